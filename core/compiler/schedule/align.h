/* Changing a step's loop shape, without changing what it computes, so that two steps can be joined.
 * The earlier of the two is called the host, and the later the guest. */
#ifndef TNP_COMPILER_SCHEDULE_ALIGN_H
#define TNP_COMPILER_SCHEDULE_ALIGN_H

#include "compiler/schedule/step.h"

/* align.c */

/* Whether the two could have the same loop size once these axes of each are unrolled. */
bool sizes_can_align(const Step *host, Axes host_unrolled, const Step *guest, Axes guest_unrolled);

/* Tries to give `host` and `guest`, which are scratch copies, the same shape. `maker` is the
 * original of `host`. */
bool align_steps(Step *host, Step *guest, const Step *maker);

/* unroll.c */

/* The axes that a step could unroll, up to this length. */
Axes short_axes(const Step *step, int64_t longest);

/* Makes `unrolled` a copy of the step without these axes, with its terms and stores repeated for
 * each index along them. Returns false if no kernel could hold that many. */
bool unroll_step(Compiler *compiler, const Step *step, Axes axes, Step *unrolled);

#endif
