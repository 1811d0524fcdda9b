/* The entry point of each family of kernels. Every operand's `at.address` is a pointer by now, and
 * its `slot` means nothing. Any number of threads may be inside these at once. */
#ifndef TNP_CPU_KERNELS_FAMILIES_H
#define TNP_CPU_KERNELS_FAMILIES_H

#include "ir/kernel.h"

/* A matmul's instructions, made ready to run. */
typedef struct Epilogue Epilogue;

/* Part of a matmul's result. Stacks are counted in C order over all the stack axes. */
typedef struct ResultBlock {
  int64_t stack, stack_count;
  int64_t row, row_count;
  int64_t column, column_count;
} ResultBlock;

/* Runs the instructions over a block whose product is complete, on the calling thread. Threads may
 * run different blocks at once. Blocks of whole rows and of some thousand elements run fastest. */
void epilogue_run(const Epilogue *epilogue, const Kernel *kernel, const ResultBlock *block);

/* `epilogue` is NULL if the kernel has no instructions; else it must run once on every element. */
tnp_status cpu_matmul(const Kernel *kernel, const Epilogue *epilogue);

tnp_status cpu_sort(const Kernel *kernel);
tnp_status cpu_gather(const Kernel *kernel);
tnp_status cpu_scatter(const Kernel *kernel);
tnp_status cpu_prefix_scan(const Kernel *kernel);

#endif
