/* Making new kernels out of old ones. */
#ifndef TNP_VULKAN_KERNELS_REWRITING_H
#define TNP_VULKAN_KERNELS_REWRITING_H

#include "backends/vulkan/runtime/steps.h"

/* The number of points over the axes [first, end). */
int64_t points_over(const Kernel *kernel, int first, int end);

static inline int outer_ndim_of(const Kernel *kernel) {
  return kernel->ndim - kernel->reduced_ndim;
}

/* A contiguous temporary over the kernel's first `ndim` axes. */
Operand temporary(Builder *builder, const Kernel *kernel, int ndim, tnp_dtype dtype);
Operand flat_temporary(Builder *builder, int64_t count, tnp_dtype dtype);

Operand shifted(Operand operand, int64_t elements);

/* A kernel over the first `ndim` axes of `like`, with no operands or instructions yet. */
Kernel blank_kernel(Family family, const Kernel *like, int ndim);

/* Each of these adds an instruction, and returns its value. */
int push_instruction(Kernel *kernel, Instruction instruction);
int push_access(Kernel *kernel, int code, Operand operand, int input);
int push_constant(Kernel *kernel, int64_t number); /* an int64 */
int push_operation(Kernel *kernel, int code, tnp_dtype dtype, int x, int y);
int push_cast(Kernel *kernel, tnp_dtype dtype, int x);

static inline int push_load(Kernel *kernel, Operand operand) {
  return push_access(kernel, OP_LOAD, operand, 0);
}

static inline void push_store(Kernel *kernel, Operand operand, int value) {
  push_access(kernel, OP_STORE, operand, value);
}

void swap_axes(Kernel *kernel, int a, int b);

/* Inserts a new first axis, with a stride of 0 for every operand. */
void prepend_axis(Kernel *kernel, int64_t length);

/* The points [start, start + length) along an axis. */
Kernel piece_of(const Kernel *kernel, int axis, int64_t start, int64_t length);

/* The first (`side` 0) or second (`side` 1) part of the kernel, cut at a power of two along an
 * axis. */
Kernel half_of(const Kernel *kernel, int axis, int side);

/* Splits an axis into blocks of `length`, indexed by a new first axis. A shorter last block is left
 * out. */
Kernel folded(const Kernel *kernel, int axis, int64_t length);

#endif
