/* What merge.c asks of align.c. The host is the earlier step. */
#ifndef TNP_COMPILER_SCHEDULE_ALIGN_H
#define TNP_COMPILER_SCHEDULE_ALIGN_H

#include "compiler/schedule/step.h"

/* Whether the guest loads something that the host makes. */
bool steps_are_linked(const Step *host, const Step *guest);

/* Tries to give the two one shape, in which the guest needs at each point only what the host makes
 * at that point. */
bool align_steps(Step *host, Step *guest);

#endif
