/* Why a kernel failed. Loops cannot stop it, so they note the cause here and carry on. */
#ifndef TNP_CPU_LOOPS_FAULT_H
#define TNP_CPU_LOOPS_FAULT_H

#include <stdatomic.h>

#include "ir/kernel.h"

typedef struct Fault {
  const Kernel *kernel;
  atomic_bool is_locked;
  const Instruction *cause; /* a gather or a check, or NULL while all is well */
  int64_t position;
} Fault;

/* Of several faults, the same one is kept in whatever order threads report them. */
void fault_report(Fault *fault, const Instruction *cause, int64_t position);

/* Sets this thread's error. */
tnp_status fault_raise(const Fault *fault);

/* The index from 0 that a position names. It is below `extent` only if the position is good. */
static inline uint64_t index_of(const char *position, uint64_t extent) {
  int64_t value = *(const int64_t *)position;
  return (uint64_t)value + (value < 0 ? extent : UINT64_MAX);
}

#endif
