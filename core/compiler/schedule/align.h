/* Changing the shape that a step walks, so that two can become one. A step does the same work
 * afterwards. Of two steps, the host is the earlier and the guest the later. */
#ifndef TNP_COMPILER_SCHEDULE_ALIGN_H
#define TNP_COMPILER_SCHEDULE_ALIGN_H

#include "compiler/schedule/step.h"

/* align.c */

/* Whether the sizes of the two allow one shape, once these axes of each are unrolled. */
bool sizes_can_align(const Step *host, Axes host_unrolled, const Step *guest, Axes guest_unrolled);

/* Tries to give the drafts `host` and `guest` one shape. `maker` is the step that the first is a
 * draft of. */
bool align_steps(Step *host, Step *guest, const Step *maker);

/* unroll.c */

/* The axes that a step could unroll, up to this length. */
Axes short_axes(const Step *step, int64_t longest);

/* Makes `unrolled` the step without these axes, and with terms and stores for each place along
 * them. Returns false if no kernel could hold that many. */
bool unroll_step(Compiler *compiler, const Step *step, Axes axes, Step *unrolled);

#endif
