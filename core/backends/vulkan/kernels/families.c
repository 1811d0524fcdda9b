/* Which kernels a device can run, and which family each goes to. */
#include <string.h>

#include "backends/vulkan/kernels/kernels.h"

enum { DOUBLES = 1 << TNP_FLOAT64 | 1 << TNP_COMPLEX128 };

/* Whether the kernel needs float64 arithmetic. Moves, selects and casts between floats work on
 * bits, and do not. */
static bool computes_on_doubles(const Kernel *kernel) {
  Family family = kernel->family;
  bool computes = kernel->code == OP_SCATTER_ADD || family == FAMILY_PREFIX_SCAN ||
                  family == FAMILY_SORT || family == FAMILY_MATMUL || family == FAMILY_COMPOSITE;
  if (computes && type_is(kernel->operands[family != FAMILY_COMPOSITE].dtype, DOUBLES))
    return true;
  for (int i = 0; i < kernel->instruction_count; i++) {
    const Instruction *at = &kernel->instructions[i];
    if (at->code == OP_WHERE || at->code == OP_IOTA || at->code >= OP_LOAD || at->code == OP_GATHER)
      continue;
    tnp_dtype input = kernel->instructions[at->inputs[0]].dtype;
    if (at->code == OP_CAST ? type_is(input, BITS) && type_is(at->dtype, DOUBLES)
                            : type_is(input, DOUBLES))
      return true;
  }
  return false;
}

/* A composite's kernel cannot be cut to fit bindings. If an array is too large, its definition in
 * primitives runs instead. */
static bool has_composite(const Gpu *gpu, const Kernel *kernel) {
  for (int i = 0; i < kernel->operand_count; i++)
    if (!operand_fits(gpu, kernel, i))
      return false;
  switch (kernel->composite.kind) {
  case TNP_CONVOLUTION: return type_is(kernel->operands[0].dtype, FLOATS);
  case TNP_FOURIER: return can_transform(gpu, kernel);
  case TNP_LINEAR: return can_multiply_weights(kernel);
  default: return can_attend(gpu, kernel);
  }
}

static tnp_status add_composite(Builder *builder, const Kernel *kernel) {
  switch (kernel->composite.kind) {
  case TNP_CONVOLUTION: return add_convolution(builder, kernel);
  case TNP_FOURIER: return add_fourier(builder, kernel);
  case TNP_LINEAR: return add_linear(builder, kernel);
  default: return add_attention(builder, kernel);
  }
}

const char *gpu_lacks(const Gpu *gpu, const Kernel *kernel) {
  if (!gpu->traits.float64 && computes_on_doubles(kernel))
    return "float64";
  if (kernel->family == FAMILY_COMPOSITE && !has_composite(gpu, kernel))
    return composite_names[kernel->composite.kind];
  if (kernel->family == FAMILY_SORT && !can_sort(gpu, kernel))
    return "room to sort an axis this long";
  bool searches =
      kernel->family == FAMILY_REDUCE && (kernel->code == OP_ARGMAX || kernel->code == OP_ARGMIN);
  if (searches && kernel->shape[kernel->ndim - 1] > INT32_MAX)
    return "an order for axes of 2^31 elements or more";
  return kernel->family == FAMILY_LOOP ? "carried loops" : NULL;
}

static bool overlap_in_step(const Kernel *kernel, int first, int second) {
  const Operand *a = &kernel->operands[first], *b = &kernel->operands[second];
  if (a->slot != b->slot || (!a->slot && a->at.buffer != b->at.buffer) ||
      type_info[a->dtype].size != type_info[b->dtype].size ||
      memcmp(a->strides, b->strides, (size_t)kernel->ndim * sizeof *a->strides) != 0)
    return false;
  int64_t a_low, a_high, b_low, b_high, apart = (int64_t)(b->at.address - a->at.address);
  kernel_operand_span(kernel, first, &a_low, &a_high);
  kernel_operand_span(kernel, second, &b_low, &b_high);
  return a_low < apart + b_high && apart + b_low < a_high;
}

/* Makes loads and stores of the same memory use one operand, so that drivers see the dependence. */
static void join_loads_to_stores(Kernel *kernel) {
  uint32_t written = kernel_writes(kernel),
           candidates = kernel->family == FAMILY_MATMUL ? written & ~1U : written;
  int homes[MAX_OPERANDS];
  for (int loaded = 0; loaded < kernel->operand_count; loaded++) {
    homes[loaded] = loaded;
    for (int stored = 0; stored < kernel->operand_count && !(written >> loaded & 1); stored++)
      if (candidates >> stored & 1 && overlap_in_step(kernel, loaded, stored))
        homes[loaded] = stored;
  }
  for (Instruction *at = kernel->instructions;
       at < kernel->instructions + kernel->instruction_count; at++) {
    if (at->code != OP_LOAD)
      continue;
    uintptr_t apart =
        kernel->operands[at->operand].at.address - kernel->operands[homes[at->operand]].at.address;
    at->offset += (int64_t)apart / type_info[at->dtype].size;
    at->operand = (uint8_t)homes[at->operand];
  }
}

static tnp_status add_by_family(Builder *builder, const Kernel *kernel) {
  switch (kernel->family) {
  case FAMILY_REDUCE: return add_reduce(builder, kernel);
  case FAMILY_ROWS: return add_rows(builder, kernel);
  case FAMILY_PREFIX_SCAN: return add_prefix_scan(builder, kernel);
  case FAMILY_SORT: return add_sort(builder, kernel);
  case FAMILY_GATHER: return add_gather(builder, kernel);
  case FAMILY_SCATTER: return add_scatter(builder, kernel);
  case FAMILY_MATMUL: return add_matmul(builder, kernel);
  case FAMILY_COMPOSITE: return add_composite(builder, kernel);
  case FAMILY_SHADER: return add_user_shader(builder, kernel);
  default: return add_map(builder, kernel);
  }
}

tnp_status steps_add_kernel(Gpu *gpu, StepList *list, const Kernel *kernel,
                            const bool *unaligned_slots) {
  const char *missing = gpu_lacks(gpu, kernel);
  if (missing)
    return FAIL(TNP_INVALID, "%s lacks %s", gpu->device.name, missing);

  /* From here on, a counter operand's address holds its first count, scaled like an int64
   * offset. */
  Kernel own = *kernel;
  for (uint32_t counters = kernel_counters(kernel); counters; counters &= counters - 1) {
    Operand *counter = &own.operands[__builtin_ctz(counters)];
    counter->at.address = 0;
    counter->dtype = TNP_INT64;
  }
  if (own.instruction_count > 0)
    join_loads_to_stores(&own);
  Builder builder = {.gpu = gpu, .list = list, .whole = kernel, .unaligned_slots = unaligned_slots};
  return add_by_family(&builder, &own);
}
