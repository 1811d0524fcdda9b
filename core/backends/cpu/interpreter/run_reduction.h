/* Reductions. Each tile is folded to partial results, and those are merged pairwise. */
#ifndef TNP_CPU_INTERPRETER_RUN_REDUCTION_H
#define TNP_CPU_INTERPRETER_RUN_REDUCTION_H

#include "backends/cpu/interpreter/tiling.h"

/* Runs on as many threads as pay, with the same result on any number. */
void reduce_run(const Kernel *kernel, const Tiling *tiling, const uintptr_t *addresses);

/* Runs on this thread, in a box that has all of each reduced axis. */
void reduce_run_box(const Kernel *kernel, const Tiling *tiling, const uintptr_t *addresses,
                    const Box *box);

#endif
