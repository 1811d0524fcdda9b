#include "backends/vulkan/kernels/fitting.h"

#include <stdlib.h>

#include "backends/vulkan/generator/body.h"
#include "backends/vulkan/kernels/rewriting.h"

static int64_t reach_along(const Kernel *kernel, const Operand *operand, int axis) {
  return llabs(operand->strides[axis]) * (kernel->shape[axis] - 1);
}

bool operand_fits(const Gpu *gpu, const Kernel *kernel, int operand) {
  int64_t low, high, reach = 0;
  kernel_operand_span(kernel, operand, &low, &high);
  for (int axis = 0; axis < kernel->ndim; axis++)
    reach += reach_along(kernel, &kernel->operands[operand], axis);
  bool only_counts = kernel_counters(kernel) >> operand & 1;
  return only_counts ? reach < MOST_POINTS : high - low <= gpu->traits.binding_bytes;
}

int64_t length_that_fits(const Gpu *gpu, const Operand *operand, int64_t stride) {
  if (stride == 0)
    return INT64_MAX;
  return larger(1,
                gpu->traits.binding_bytes / 2 / (llabs(stride) * type_info[operand->dtype].size));
}

/* How many elements apart the accesses of an operand at one point can be. Cutting the kernel does
 * not reduce this. */
static int64_t spread_of(const Kernel *kernel, int index) {
  const Operand *operand = &kernel->operands[index];
  int64_t least = INT64_MAX, most = INT64_MIN, gathered = 0;
  for (int i = 0; i < kernel->instruction_count; i++) {
    const Instruction *at = &kernel->instructions[i];
    if (at->operand != index || !(is_load(at->code) || at->code == OP_STORE))
      continue;
    least = smaller(least, at->offset);
    most = larger(most, at->offset);
    if (at->code == OP_GATHER)
      gathered = llabs(operand->step) * (operand->extent - 1);
  }
  return least <= most ? most - least + gathered : 0;
}

bool can_fuse(const Gpu *gpu, const Kernel *kernel) {
  for (int i = 0; i < kernel->operand_count; i++)
    if (!operand_fits(gpu, kernel, i) &&
        spread_of(kernel, i) > length_that_fits(gpu, &kernel->operands[i], 1))
      return false;
  bool fails = false;
  for (int i = 0; i < kernel->instruction_count; i++)
    fails |= can_fail(kernel->instructions[i].code);
  int bindings = __builtin_popcount(kernel_reads(kernel) | kernel_writes(kernel)) + fails;
  return gpu->traits.addresses || bindings <= gpu->traits.binding_count;
}

static int widest_axis(const Kernel *kernel, const Operand *operand, int end) {
  int widest = -1;
  int64_t most = 0;
  for (int axis = 0; axis < end; axis++) {
    if (reach_along(kernel, operand, axis) > most) {
      most = reach_along(kernel, operand, axis);
      widest = axis;
    }
  }
  return widest;
}

int axis_to_cut(const Gpu *gpu, const Kernel *kernel, int end, int64_t max_points) {
  for (int i = 0; i < kernel->operand_count; i++)
    if (!operand_fits(gpu, kernel, i))
      return widest_axis(kernel, &kernel->operands[i], end);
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
  for (int side = 0; side < 2; side++) {
    Kernel half = half_of(kernel, axis, side);
    TRY(add_in_pieces(builder, &half, end, max_points, add, context));
  }
  return TNP_OK;
}

int looping_count(const Kernel *kernel) {
  int count = 0;
  for (int i = 0; i < kernel->instruction_count; i++)
    count += may_loop(&kernel->instructions[i]);
  return count;
}

/* Consumer cards run float64 at a thirty-second of the rate of float32, or less. */
double arithmetic_work(tnp_dtype dtype) {
  switch (dtype) {
  case TNP_COMPLEX128: return 128;
  case TNP_FLOAT64: return 32;
  case TNP_COMPLEX64:
  case TNP_INT64:
  case TNP_UINT64: return 4;
  default: return 1;
  }
}

static int operations_in(const Instruction *instruction) {
  int code = instruction->code;
  if (may_loop(instruction))
    return 512;
  bool is_function = (code >= OP_SQRT && code <= OP_ERFC) || code == OP_POWER ||
                     code == OP_ARCTAN2 || code == OP_HYPOT || code == OP_THREEFRY;
  return is_function ? 64 : code == OP_DIVIDE ? 24 : 2;
}

double work_per_point(const Kernel *kernel) {
  double work = ELEMENT_WORK;
  for (int i = 0; i < kernel->instruction_count; i++) {
    const Instruction *at = &kernel->instructions[i];
    work +=
        at->code >= OP_LOAD ? ELEMENT_WORK / 2.0 : operations_in(at) * arithmetic_work(at->dtype);
  }
  return work;
}
