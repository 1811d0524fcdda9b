/* Making one step of two. merge.c decides which two, and where the result goes. */
#ifndef TNP_COMPILER_SCHEDULE_JOIN_H
#define TNP_COMPILER_SCHEDULE_JOIN_H

#include "compiler/schedule/step.h"

/* A join is tried on scratch copies of the steps, so that a failed one changes nothing. Their
 * memory is reused. */
typedef struct Joiner {
  Compiler *compiler;
  Step host, guest, joined;
} Joiner;

/* Moves the work of `guest` into `host`, which comes before it, if one kernel should do both. */
bool join_steps(Joiner *joiner, Step *host, const Step *guest);

#endif
