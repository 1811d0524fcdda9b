/* Questions about a kernel, and the merging of its axes. */
#include "ir/kernel.h"

#include <stdbool.h>

static bool is_reduction(int code) {
  return code < OPERATION_COUNT && operation_info[code].family == FAMILY_REDUCE;
}

static uint32_t first_operands(int count) { return (UINT32_C(1) << count) - 1; }

uint32_t kernel_reads(const Kernel *kernel) {
  uint32_t loaded = 0;
  for (int i = 0; i < kernel->instruction_count; i++)
    if (kernel->instructions[i].code == OP_LOAD)
      loaded |= UINT32_C(1) << kernel->instructions[i].operand;

  switch (kernel->family) {
  case FAMILY_MAP:
  case FAMILY_REDUCE: return loaded;
  /* What an epilogue loads from the result is the product, not what was there before. */
  case FAMILY_MATMUL: return (loaded | first_operands(3)) & ~UINT32_C(1);
  case FAMILY_SCATTER: return first_operands(3);
  case FAMILY_SHADER: return first_operands(kernel->operand_count - kernel->result_count);
  default: return first_operands(kernel->operand_count) & ~UINT32_C(1);
  }
}

uint32_t kernel_writes(const Kernel *kernel) {
  if (kernel->family == FAMILY_SHADER)
    return first_operands(kernel->operand_count) &
           ~first_operands(kernel->operand_count - kernel->result_count);
  uint32_t written = kernel->family != FAMILY_MAP && kernel->family != FAMILY_REDUCE;
  for (int i = 0; i < kernel->instruction_count; i++) {
    const Instruction *instruction = &kernel->instructions[i];
    if (instruction->code == OP_STORE || is_reduction(instruction->code))
      written |= UINT32_C(1) << instruction->operand;
  }
  return written;
}

void kernel_operand_span(const Kernel *kernel, int operand, int64_t *low, int64_t *high) {
  const int64_t *strides = kernel->operands[operand].strides;
  int64_t first = 0, end = 1;
  if (kernel->family == FAMILY_SHADER)
    end = strides[0];
  else
    for (int axis = 0; axis < kernel->ndim; axis++)
      *(strides[axis] < 0 ? &first : &end) += strides[axis] * (kernel->shape[axis] - 1);

  if ((kernel->family == FAMILY_GATHER && operand == 1) ||
      (kernel->family == FAMILY_SCATTER && operand == 0))
    *(kernel->step < 0 ? &first : &end) += kernel->step * (kernel->extent - 1);

  *low = first * type_info[kernel->operands[operand].dtype].size;
  *high = end * type_info[kernel->operands[operand].dtype].size;
}

static bool can_join(const Kernel *kernel, int outer, int inner) {
  for (int i = 0; i < kernel->operand_count; i++) {
    const int64_t *strides = kernel->operands[i].strides;
    if (strides[outer] != strides[inner] * kernel->shape[inner])
      return false;
  }
  return true;
}

static void move_axis(Kernel *kernel, int to, int from, int64_t length) {
  kernel->shape[to] = length;
  for (int i = 0; i < kernel->operand_count; i++)
    kernel->operands[i].strides[to] = kernel->operands[i].strides[from];
}

/* Merges the axes [begin, end) down to `to` and onwards, and returns where they now end. */
static int merge_group(Kernel *kernel, int begin, int end, int to) {
  int next = to;
  for (int axis = begin; axis < end; axis++) {
    int64_t length = kernel->shape[axis];
    if (length == 1)
      continue;
    if (next > to && can_join(kernel, next - 1, axis))
      move_axis(kernel, next - 1, axis, kernel->shape[next - 1] * length);
    else
      move_axis(kernel, next++, axis, length);
  }
  return next;
}

static int append_unit_axis(Kernel *kernel, int axis) {
  kernel->shape[axis] = 1;
  for (int i = 0; i < kernel->operand_count; i++)
    kernel->operands[i].strides[axis] = 0;
  return axis + 1;
}

/* How many axes at the end have a meaning of their own. */
static int special_axes(const Kernel *kernel) {
  switch (kernel->family) {
  case FAMILY_REDUCE: return kernel->reduced_ndim;
  case FAMILY_PREFIX_SCAN:
  case FAMILY_SORT: return 1;
  case FAMILY_MATMUL: return 3;
  default: return 0;
  }
}

void kernel_merge_axes(Kernel *kernel) {
  if (kernel->family == FAMILY_SHADER)
    return;
  int split = kernel->ndim - special_axes(kernel);
  int outer = merge_group(kernel, 0, split, 0), ndim = outer;
  if (kernel->family == FAMILY_REDUCE) {
    ndim = merge_group(kernel, split, kernel->ndim, outer);
    if (ndim == outer)
      ndim = append_unit_axis(kernel, ndim);
    kernel->reduced_ndim = ndim - outer;
  } else {
    for (int axis = split; axis < kernel->ndim; axis++)
      move_axis(kernel, ndim++, axis, kernel->shape[axis]);
  }
  kernel->ndim = ndim > 0 ? ndim : append_unit_axis(kernel, 0);
}
