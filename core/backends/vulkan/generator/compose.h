/* Making new kernels, and cutting kernels into pieces. */
#ifndef TNP_VULKAN_GENERATOR_COMPOSE_H
#define TNP_VULKAN_GENERATOR_COMPOSE_H

#include "backends/vulkan/kernels/kernels.h"

/* The number of points over the axes [first, end). */
int64_t points_over(const Kernel *kernel, int first, int end);

/* A contiguous temporary over the kernel's first `ndim` axes. */
Operand temporary(Builder *builder, const Kernel *kernel, int ndim, tnp_dtype dtype);

Operand shifted(Operand operand, int64_t elements);

/* A kernel over the first `ndim` axes of `like`, with no operands or instructions yet. */
Kernel blank_kernel(Family family, const Kernel *like, int ndim);

/* Each of these adds an instruction, and returns its value. */
int push_access(Kernel *kernel, int code, Operand operand, int input);
int push_constant(Kernel *kernel, tnp_dtype dtype, uint64_t bits);
int push_operation(Kernel *kernel, int code, tnp_dtype dtype, int x, int y);

static inline int push_load(Kernel *kernel, Operand operand) {
  return push_access(kernel, OP_LOAD, operand, 0);
}

static inline void push_store(Kernel *kernel, Operand operand, int value) {
  push_access(kernel, OP_STORE, operand, value);
}

tnp_status add_copying(Builder *builder, const Kernel *like, Operand target, Operand source);

/* The points [start, start + length) along an axis. */
Kernel piece_of(const Kernel *kernel, int axis, int64_t start, int64_t length);

/* Side 0 or 1 of a cut at a power of two. */
Kernel half_of(const Kernel *kernel, int axis, int side);

/* The whole runs of `length` along an axis, counted by a new first axis. */
Kernel folded(const Kernel *kernel, int axis, int64_t length);

/* The most points that one dispatch of an elementwise kernel may have. */
int64_t point_limit(const Gpu *gpu);

/* How many elements at this stride fill half a binding, leaving the rest for other axes. */
int64_t length_that_fits(const Gpu *gpu, const Operand *operand, int64_t stride);

/* Which axis below `end` to halve so that the kernel comes closer to fitting its bindings and
 * `max_points`, or -1 if it fits or none helps. */
int axis_to_cut(const Gpu *gpu, const Kernel *kernel, int end, int64_t max_points);

typedef tnp_status AddPiece(Builder *builder, const Kernel *piece, const void *context);

/* Cuts along the axes below `end` until the pieces fit. */
tnp_status add_in_pieces(Builder *builder, const Kernel *kernel, int end, int64_t max_points,
                         AddPiece *add, const void *context);

#endif
