#include "backends/vulkan/kernels/rewriting.h"

#include <string.h>

#include "backends/vulkan/runtime/gpu.h"

int64_t points_over(const Kernel *kernel, int first, int end) {
  int64_t points = 1;
  for (int axis = first; axis < end; axis++)
    points *= kernel->shape[axis];
  return points;
}

Operand flat_temporary(Builder *builder, int64_t count, tnp_dtype dtype) {
  Operand operand = {.at.address = builder->scratch_top, .slot = SCRATCH_SLOT, .dtype = dtype};
  builder->scratch_top +=
      round_up(count * type_info[dtype].size, (int64_t)builder->gpu->traits.alignment);
  builder->list->scratch_bytes = larger(builder->list->scratch_bytes, builder->scratch_top);
  return operand;
}

Operand temporary(Builder *builder, const Kernel *kernel, int ndim, tnp_dtype dtype) {
  Operand operand = flat_temporary(builder, points_over(kernel, 0, ndim), dtype);
  for (int axis = 0; axis < ndim; axis++)
    operand.strides[axis] = kernel->shape[axis] > 1 ? points_over(kernel, axis + 1, ndim) : 0;
  return operand;
}

Operand shifted(Operand operand, int64_t elements) {
  operand.at.address += (uintptr_t)(elements * type_info[operand.dtype].size);
  operand.bounds = (Interval){operand.bounds.low - elements, operand.bounds.high - elements};
  return operand;
}

Kernel blank_kernel(Family family, const Kernel *like, int ndim) {
  Kernel kernel = {.family = family, .ndim = ndim};
  memcpy(kernel.shape, like->shape, sizeof kernel.shape);
  memcpy(kernel.label, like->label, sizeof kernel.label);
  return kernel;
}

int push_instruction(Kernel *kernel, Instruction instruction) {
  kernel->instructions[kernel->instruction_count] = instruction;
  return kernel->instruction_count++;
}

int push_access(Kernel *kernel, int code, Operand operand, int input) {
  int index = kernel->operand_count++;
  kernel->operands[index] = operand;
  return push_instruction(kernel,
                          (Instruction){code, operand.dtype, .operand = index, .inputs = {input}});
}

int push_constant(Kernel *kernel, int64_t number) {
  return push_instruction(kernel,
                          (Instruction){OP_CONSTANT, TNP_INT64, .constant = {(uint64_t)number}});
}

int push_operation(Kernel *kernel, int code, tnp_dtype dtype, int x, int y) {
  return push_instruction(kernel, (Instruction){code, dtype, .inputs = {x, y}});
}

int push_cast(Kernel *kernel, tnp_dtype dtype, int x) {
  return kernel->instructions[x].dtype == dtype ? x : push_operation(kernel, OP_CAST, dtype, x, 0);
}

static void swap(int64_t *list, int a, int b) {
  int64_t held = list[a];
  list[a] = list[b];
  list[b] = held;
}

void swap_axes(Kernel *kernel, int a, int b) {
  swap(kernel->shape, a, b);
  for (int i = 0; i < kernel->operand_count; i++)
    swap(kernel->operands[i].strides, a, b);
}

static void prepend(int64_t *list, int count, int64_t value) {
  memmove(list + 1, list, (size_t)count * sizeof *list);
  list[0] = value;
}

void prepend_axis(Kernel *kernel, int64_t length) {
  prepend(kernel->shape, kernel->ndim, length);
  for (int i = 0; i < kernel->operand_count; i++)
    prepend(kernel->operands[i].strides, kernel->ndim, 0);
  kernel->ndim++;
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

Kernel folded(const Kernel *kernel, int axis, int64_t length) {
  Kernel runs = *kernel;
  runs.shape[axis] = length;
  prepend_axis(&runs, kernel->shape[axis] / length);
  for (int i = 0; i < runs.operand_count; i++)
    runs.operands[i].strides[0] = length * kernel->operands[i].strides[axis];
  return runs;
}
