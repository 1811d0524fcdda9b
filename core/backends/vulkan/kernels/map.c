/* Elementwise kernels. */
#include <stdlib.h>

#include "backends/vulkan/generator/instructions.h"

enum { TRANSPOSE_TILE = 32, UNFUSED_POINTS = 1 << 20 };

static void swap_axes(Kernel *kernel, int a, int b) {
  int64_t length = kernel->shape[a];
  kernel->shape[a] = kernel->shape[b];
  kernel->shape[b] = length;
  for (int i = 0; i < kernel->operand_count; i++) {
    int64_t *strides = kernel->operands[i].strides, stride = strides[a];
    strides[a] = strides[b];
    strides[b] = stride;
  }
}

/* The long axis, other than the last, along which every load that moves is contiguous; or -1. */
static int transposed_axis(const Kernel *kernel) {
  int last = kernel->ndim - 1, found = -1;
  uint32_t writes = kernel_writes(kernel), reads = kernel_reads(kernel);
  const Instruction *store = &kernel->instructions[kernel->instruction_count - 1];
  if (kernel->shape[last] < TRANSPOSE_TILE || writes != 1u << store->operand || reads & writes ||
      store->code != OP_STORE || type_info[store->dtype].size > 8 || has_long_loops(kernel))
    return -1;
  for (int i = 0; i < kernel->operand_count; i++) {
    const int64_t *strides = kernel->operands[i].strides;
    if (!(reads >> i & 1) || strides[last] == 0)
      continue;
    if (llabs(strides[last]) == 1)
      return -1;
    for (int axis = 0; axis < last; axis++)
      if (llabs(strides[axis]) == 1 && kernel->shape[axis] >= TRANSPOSE_TILE)
        found = axis;
  }
  return found;
}

static tnp_status add_transpose(Builder *builder, const Kernel *original, int axis) {
  Kernel kernel = *original;
  int down = kernel.ndim - 2, count = kernel.instruction_count - 1;
  swap_axes(&kernel, axis, down);
  const Instruction *store = &kernel.instructions[count];

  Dispatch dispatch;
  dispatch_begin(&dispatch, builder, &kernel, "transpose", down);
  dispatch.recipe.hooks[HOOK_STORE_RESULT] =
      dispatch_storer(&dispatch, dispatch_bind(&dispatch, store->operand, true));
  dispatch.recipe.constants[TILE_SIZE] = TRANSPOSE_TILE;
  dispatch_share(&dispatch, store->dtype, TRANSPOSE_TILE * (TRANSPOSE_TILE + 1));
  dispatch_evaluate(&dispatch, count, store->inputs[0]);
  int64_t tiles = points_over(&kernel, 0, down) * divide_up(kernel.shape[down], TRANSPOSE_TILE) *
                  divide_up(kernel.shape[down + 1], TRANSPOSE_TILE);
  return dispatch_end(&dispatch, tiles,
                      points_over(&kernel, 0, kernel.ndim) * work_per_point(&kernel));
}

static tnp_status add_fused(Builder *builder, const Kernel *kernel, const void *context) {
  (void)context;
  int axis = transposed_axis(kernel);
  if (axis >= 0)
    return add_transpose(builder, kernel, axis);
  Dispatch dispatch;
  dispatch_begin(&dispatch, builder, kernel, "map", kernel->ndim);
  dispatch_evaluate(&dispatch, kernel->instruction_count, -1);
  int64_t points = dispatch.settings->rows;
  return dispatch_end_flat(&dispatch, points, points * work_per_point(kernel));
}

/* Adds to `single` the instruction that gives it value `value` of `kernel`. */
static int push_value(Kernel *single, const Kernel *kernel, const Operand *homes, int value) {
  const Instruction *source = &kernel->instructions[value];
  if (source->code == OP_CONSTANT) {
    single->instructions[single->instruction_count] = *source;
    return single->instruction_count++;
  }
  return push_access(single, source->code == OP_IOTA ? OP_IOTA : OP_LOAD, homes[value], 0);
}

/* For devices with few bindings: one dispatch an instruction, through temporaries. */
static tnp_status add_unfused(Builder *builder, const Kernel *kernel, const void *context) {
  (void)context;
  Operand homes[MAX_INSTRUCTIONS];
  const Instruction *instructions = kernel->instructions;
  for (int i = 0; i < kernel->instruction_count; i++) {
    const Instruction *instruction = &instructions[i];
    int count = term_inputs(instruction);
    if (count == 0 && instruction->code != OP_CONSTANT)
      homes[i] = kernel->operands[instruction->operand];
    if (count == 0 ||
        (instruction->code == OP_STORE && instructions[instruction->inputs[0]].code != OP_LOAD))
      continue;
    /* A load that is stored as it is gets copied too, since another store may overwrite it. */
    Kernel single = blank_kernel(FAMILY_MAP, kernel, kernel->ndim);
    Instruction computed = *instruction;
    for (int input = 0; input < count; input++)
      computed.inputs[input] = push_value(&single, kernel, homes, instruction->inputs[input]);
    if (instruction->code != OP_STORE)
      single.instructions[single.instruction_count++] = computed;
    int last = single.instruction_count - 1;
    homes[i] = temporary(builder, kernel, kernel->ndim, single.instructions[last].dtype);
    push_store(&single, homes[i], last);
    TRY(add_map(builder, &single));
  }
  for (int i = 0; i < kernel->instruction_count; i++) {
    if (instructions[i].code != OP_STORE)
      continue;
    int value = instructions[i].inputs[0];
    Kernel single = blank_kernel(FAMILY_MAP, kernel, kernel->ndim);
    push_store(&single, kernel->operands[instructions[i].operand],
               push_value(&single, kernel, homes, instructions[value].code == OP_LOAD ? i : value));
    TRY(add_map(builder, &single));
  }
  return TNP_OK;
}

tnp_status add_map(Builder *builder, const Kernel *kernel) {
  if (needs_too_many_bindings(builder->gpu, kernel))
    return add_in_pieces(builder, kernel, kernel->ndim, UNFUSED_POINTS, add_unfused, NULL);
  return add_in_pieces(builder, kernel, kernel->ndim, fused_point_limit(builder->gpu, kernel),
                       add_fused, NULL);
}
