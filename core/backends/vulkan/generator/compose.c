#include "backends/vulkan/generator/compose.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_POINTS = 1 << 24 };

int64_t points_over(const Kernel *kernel, int first, int end) {
  int64_t points = 1;
  for (int axis = first; axis < end; axis++)
    points *= kernel->shape[axis];
  return points;
}

Operand temporary(Builder *builder, const Kernel *kernel, int ndim, tnp_dtype dtype) {
  Operand operand = {.at.address = builder->scratch_top, .slot = SCRATCH_SLOT, .dtype = dtype};
  for (int axis = 0; axis < ndim; axis++)
    operand.strides[axis] = points_over(kernel, axis + 1, ndim);
  int64_t bytes = points_over(kernel, 0, ndim) * type_info[dtype].size;
  builder->scratch_top += round_up(bytes, (int64_t)builder->gpu->traits.alignment);
  builder->list->scratch_bytes = larger(builder->list->scratch_bytes, builder->scratch_top);
  return operand;
}

Operand shifted(Operand operand, int64_t elements) {
  operand.at.address += (uintptr_t)(elements * type_info[operand.dtype].size);
  return operand;
}

Kernel blank_kernel(Family family, const Kernel *like, int ndim) {
  Kernel kernel = {.family = family, .ndim = ndim};
  memcpy(kernel.shape, like->shape, sizeof kernel.shape);
  return kernel;
}

static int push(Kernel *kernel, Instruction instruction) {
  kernel->instructions[kernel->instruction_count] = instruction;
  return kernel->instruction_count++;
}

int push_access(Kernel *kernel, int code, Operand operand, int input) {
  int index = kernel->operand_count++;
  kernel->operands[index] = operand;
  return push(kernel, (Instruction){code, operand.dtype, .operand = index, .inputs = {input}});
}

int push_constant(Kernel *kernel, tnp_dtype dtype, uint64_t bits) {
  return push(kernel, (Instruction){OP_CONSTANT, dtype, .constant = {bits, bits}});
}

int push_operation(Kernel *kernel, int code, tnp_dtype dtype, int x, int y) {
  return push(kernel, (Instruction){code, dtype, .inputs = {x, y}});
}

tnp_status add_copying(Builder *builder, const Kernel *like, Operand target, Operand source) {
  Kernel copy = blank_kernel(FAMILY_MAP, like, like->ndim);
  push_store(&copy, target, push_load(&copy, source));
  return add_map(builder, &copy);
}

Kernel piece_of(const Kernel *kernel, int axis, int64_t start, int64_t length) {
  Kernel piece = *kernel;
  piece.shape[axis] = length;
  for (int i = 0; i < piece.operand_count; i++)
    piece.operands[i] = shifted(piece.operands[i], start * piece.operands[i].strides[axis]);
  return piece;
}

Kernel half_of(const Kernel *kernel, int axis, int side) {
  int64_t cut = power_of_two_from(kernel->shape[axis]) / 2;
  return side ? piece_of(kernel, axis, cut, kernel->shape[axis] - cut)
              : piece_of(kernel, axis, 0, cut);
}

static void prepend(int64_t *list, int count, int64_t value) {
  memmove(list + 1, list, (size_t)count * sizeof *list);
  list[0] = value;
}

Kernel folded(const Kernel *kernel, int axis, int64_t length) {
  Kernel runs = *kernel;
  runs.shape[axis] = length;
  prepend(runs.shape, runs.ndim, kernel->shape[axis] / length);
  for (int i = 0; i < runs.operand_count; i++)
    prepend(runs.operands[i].strides, runs.ndim, length * runs.operands[i].strides[axis]);
  runs.ndim++;
  return runs;
}

int64_t point_limit(const Gpu *gpu) { return smaller(MOST_POINTS, gpu->traits.binding_bytes / 4); }

int64_t length_that_fits(const Gpu *gpu, const Operand *operand, int64_t stride) {
  if (stride == 0)
    return INT64_MAX;
  return larger(1,
                gpu->traits.binding_bytes / 2 / (llabs(stride) * type_info[operand->dtype].size));
}

static int widest_axis(const Kernel *kernel, const Operand *operand, int end) {
  int widest = -1;
  int64_t most = 0;
  for (int axis = 0; axis < end; axis++) {
    int64_t reach = llabs(operand->strides[axis]) * (kernel->shape[axis] - 1);
    if (reach > most) {
      most = reach;
      widest = axis;
    }
  }
  return widest;
}

int axis_to_cut(const Gpu *gpu, const Kernel *kernel, int end, int64_t max_points) {
  for (int i = 0; i < kernel->operand_count; i++) {
    int64_t low, high;
    kernel_operand_span(kernel, i, &low, &high);
    if (high - low > gpu->traits.binding_bytes)
      return widest_axis(kernel, &kernel->operands[i], end);
  }
  if (points_over(kernel, 0, kernel->ndim) > max_points)
    for (int axis = 0; axis < end; axis++)
      if (kernel->shape[axis] > 1)
        return axis;
  return -1;
}

tnp_status add_in_pieces(Builder *builder, const Kernel *kernel, int end, int64_t max_points,
                         AddPiece *add, const void *context) {
  int axis = axis_to_cut(builder->gpu, kernel, end, max_points);
  if (axis < 0) {
    int64_t top = builder->scratch_top;
    tnp_status status = add(builder, kernel, context);
    builder->scratch_top = top;
    return status;
  }
  Kernel piece = half_of(kernel, axis, 0);
  TRY(add_in_pieces(builder, &piece, end, max_points, add, context));
  piece = half_of(kernel, axis, 1);
  return add_in_pieces(builder, &piece, end, max_points, add, context);
}
