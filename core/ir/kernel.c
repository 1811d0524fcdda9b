/* What a kernel reads and writes, and the merging of its axes. */
#include "ir/kernel.h"

const char *const composite_names[TNP_COMPOSITE_COUNT] = {
    [TNP_CONVOLUTION] = "convolution", [TNP_FOURIER] = "fft",
    [TNP_ATTENTION] = "attention",     [TNP_ATTENTION_GRADIENT] = "attention_gradient",
    [TNP_LINEAR] = "linear",
};

int input_count(int code) {
  if (code < ELEMENTWISE_COUNT)
    return operation_info[code].operand_count;
  return code != OP_LOAD && code != OP_CONSTANT && !is_counter(code);
}

static uint32_t first_operands(int count) { return (UINT32_C(1) << count) - 1; }

static uint32_t operands_of(const Kernel *kernel, bool (*chosen)(int code)) {
  uint32_t operands = 0;
  for (int i = 0; i < kernel->instruction_count; i++)
    if (chosen(kernel->instructions[i].code))
      operands |= UINT32_C(1) << kernel->instructions[i].operand;
  return operands;
}

uint32_t kernel_counters(const Kernel *kernel) { return operands_of(kernel, is_counter); }

uint32_t kernel_reads(const Kernel *kernel) {
  uint32_t loaded = operands_of(kernel, is_load);
  switch (kernel->family) {
  case FAMILY_MAP:
  case FAMILY_REDUCE:
  case FAMILY_ROWS:
  case FAMILY_LOOP: return loaded;
  /* What an epilogue loads from the result is the product, not what was there before. */
  case FAMILY_MATMUL: return (loaded | first_operands(3)) & ~UINT32_C(1);
  case FAMILY_SCATTER: return first_operands(3);
  case FAMILY_SHADER:
  case FAMILY_COMPOSITE: return first_operands(kernel->operand_count - kernel->result_count);
  default: return first_operands(kernel->operand_count) & ~UINT32_C(1);
  }
}

uint32_t kernel_writes(const Kernel *kernel) {
  Family family = kernel->family;
  if (takes_whole_arrays(family))
    return first_operands(kernel->operand_count) &
           ~first_operands(kernel->operand_count - kernel->result_count);
  uint32_t written = !is_program(family);
  for (int i = 0; i < kernel->instruction_count; i++)
    if (is_store(kernel, kernel->instructions[i].code))
      written |= UINT32_C(1) << kernel->instructions[i].operand;
  return written;
}

/* Widens an interval to hold `count` copies of itself, `stride` apart. */
static void sweep(Interval *interval, int64_t stride, int64_t count) {
  *(stride < 0 ? &interval->low : &interval->high) += stride * (count - 1);
}

static Interval intersection(Interval a, Interval b) {
  return (Interval){a.low > b.low ? a.low : b.low, a.high < b.high ? a.high : b.high};
}

/* The elements that an operand can touch. A masked load may touch none. */
static Interval touched_elements(const Kernel *kernel, int index) {
  const Operand *operand = &kernel->operands[index];
  if (takes_whole_arrays(kernel->family))
    return (Interval){0, operand->strides[0]};
  Interval strided = {0, 1};
  for (int axis = 0; axis < kernel->ndim; axis++)
    sweep(&strided, operand->strides[axis], kernel->shape[axis]);
  if ((kernel->family == FAMILY_GATHER && index == 1) ||
      (kernel->family == FAMILY_SCATTER && index == 0))
    sweep(&strided, kernel->step, kernel->extent);
  if (kernel->instruction_count == 0 || (kernel->family == FAMILY_MATMUL && index < 3))
    return strided;

  Interval all = {INT64_MAX, INT64_MIN};
  for (int i = 0; i < kernel->instruction_count; i++) {
    const Instruction *use = &kernel->instructions[i];
    if (use->operand != index || !(is_load(use->code) || is_store(kernel, use->code)))
      continue;
    Interval own = {strided.low + use->offset, strided.high + use->offset};
    if (use->code == OP_GATHER)
      sweep(&own, operand->step, operand->extent);
    if (use->code == OP_LOAD_IF)
      own = intersection(own, operand->bounds);
    if (own.low < own.high)
      all = (Interval){own.low < all.low ? own.low : all.low,
                       own.high > all.high ? own.high : all.high};
  }
  return all.low < all.high ? all : (Interval){0, 0};
}

void kernel_operand_span(const Kernel *kernel, int operand, int64_t *low, int64_t *high) {
  Interval elements = touched_elements(kernel, operand);
  *low = elements.low * type_info[kernel->operands[operand].dtype].size;
  *high = elements.high * type_info[kernel->operands[operand].dtype].size;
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

/* Merges the axes [begin, end), writing the result from axis `to` on. Returns the new end. */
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

/* The number of trailing axes that have a special role in the kernel's family. */
static int special_axes(const Kernel *kernel) {
  switch (kernel->family) {
  case FAMILY_REDUCE:
  case FAMILY_ROWS: return kernel->reduced_ndim;
  case FAMILY_LOOP:
  case FAMILY_PREFIX_SCAN:
  case FAMILY_SORT: return 1;
  case FAMILY_MATMUL: return 3;
  default: return 0;
  }
}

void kernel_merge_axes(Kernel *kernel) {
  if (takes_whole_arrays(kernel->family))
    return;
  int split = kernel->ndim - special_axes(kernel);
  int outer = merge_group(kernel, 0, split, 0), ndim = outer;
  if (kernel->family == FAMILY_REDUCE || kernel->family == FAMILY_ROWS) {
    ndim = merge_group(kernel, split, kernel->ndim, outer);
    if (ndim == outer)
      ndim = append_unit_axis(kernel, ndim);
    kernel->reduced_ndim = ndim - outer;
  } else if (kernel->family == FAMILY_LOOP && outer == 0) {
    move_axis(kernel, 1, split, kernel->shape[split]);
    ndim = append_unit_axis(kernel, 0) + 1;
  } else {
    for (int axis = split; axis < kernel->ndim; axis++)
      move_axis(kernel, ndim++, axis, kernel->shape[axis]);
  }
  kernel->ndim = ndim > 0 ? ndim : append_unit_axis(kernel, 0);
}
