/* A fused kernel as one small kernel for each instruction. */
#include "backends/vulkan/kernels/kernels.h"

/* Temporaries are not reused, so a kernel is cut until they total about this many elements. */
enum { TEMPORARY_ELEMENTS = 1 << 24 };

typedef struct Unfusing {
  Builder *builder;
  const Kernel *kernel;
  Variation variation;
  Operand homes[MAX_INSTRUCTIONS]; /* where each value is, constants apart */
} Unfusing;

/* A map over the points at which a value may differ: all, or one for each row. */
static Kernel map_for(const Unfusing *unfusing, int value) {
  const Kernel *kernel = unfusing->kernel;
  Kernel map = blank_kernel(FAMILY_MAP, kernel, kernel->ndim);
  if (!(unfusing->variation.axes[value] & row_axes(kernel)))
    for (int axis = outer_ndim_of(kernel); axis < kernel->ndim; axis++)
      map.shape[axis] = 1;
  return map;
}

static int push_value(Kernel *single, const Unfusing *unfusing, int value) {
  const Instruction *source = &unfusing->kernel->instructions[value];
  return source->code == OP_CONSTANT ? push_instruction(single, *source)
                                     : push_load(single, unfusing->homes[value]);
}

static Operand accessed(const Kernel *kernel, const Instruction *access) {
  return shifted(kernel->operands[access->operand], access->offset);
}

static tnp_status add_reduction(Unfusing *unfusing, int value, Kernel *single) {
  const Kernel *kernel = unfusing->kernel;
  const Instruction *reduction = &kernel->instructions[value];
  *single = blank_kernel(FAMILY_REDUCE, kernel, kernel->ndim);
  single->code = reduction->code;
  single->reduced_ndim = kernel->reduced_ndim;
  push_access(single, reduction->code, unfusing->homes[value],
              push_value(single, unfusing, reduction->inputs[0]));
  return add_reduce(unfusing->builder, single);
}

/* It goes through add_gather, which can take a source that is larger than a binding. */
static tnp_status add_gathering(Unfusing *unfusing, int value, Kernel *single) {
  const Instruction *gather = &unfusing->kernel->instructions[value];
  Operand source = accessed(unfusing->kernel, gather);
  single->family = FAMILY_GATHER;
  single->extent = source.extent;
  single->step = source.step;
  single->operand_count = 3;
  single->operands[0] = unfusing->homes[value];
  single->operands[1] = source;
  single->operands[2] = unfusing->homes[gather->inputs[0]];
  return add_gather(unfusing->builder, single);
}

static tnp_status add_value(Unfusing *unfusing, int value) {
  const Kernel *kernel = unfusing->kernel;
  Instruction instruction = kernel->instructions[value];
  Kernel single = map_for(unfusing, value);
  unfusing->homes[value] = temporary(unfusing->builder, &single, single.ndim, instruction.dtype);
  if (is_reduction(instruction.code))
    return add_reduction(unfusing, value, &single);
  if (instruction.code == OP_GATHER)
    return add_gathering(unfusing, value, &single);

  for (int i = 0; i < inputs_of(instruction.code); i++)
    instruction.inputs[i] = push_value(&single, unfusing, instruction.inputs[i]);
  if (is_load(instruction.code) || is_counter(instruction.code)) {
    single.operands[single.operand_count] = kernel->operands[instruction.operand];
    instruction.operand = single.operand_count++;
  }
  push_store(&single, unfusing->homes[value], push_instruction(&single, instruction));
  return add_map(unfusing->builder, &single);
}

/* Whether a value needs a temporary. A load is normally read in place, but not if it feeds a store
 * directly, since an earlier store could overwrite it. A constant needs one only as a gather's
 * position. */
static bool needs_home(const Kernel *kernel, int value) {
  int code = kernel->instructions[value].code;
  if (code != OP_LOAD && code != OP_CONSTANT)
    return code != OP_STORE;
  for (const Instruction *user = kernel->instructions + value;
       user < kernel->instructions + kernel->instruction_count; user++)
    if (user->code == (code == OP_LOAD ? OP_STORE : OP_GATHER) && user->inputs[0] == value)
      return true;
  return false;
}

static tnp_status add_piece(Builder *builder, const Kernel *kernel) {
  Unfusing unfusing = {.builder = builder, .kernel = kernel, .variation = variation_of(kernel)};
  for (int i = 0; i < kernel->instruction_count; i++) {
    if (needs_home(kernel, i))
      TRY(add_value(&unfusing, i));
    else if (kernel->instructions[i].code == OP_LOAD)
      unfusing.homes[i] = accessed(kernel, &kernel->instructions[i]);
  }
  for (int i = 0; i < kernel->instruction_count; i++) {
    const Instruction *store = &kernel->instructions[i];
    if (store->code != OP_STORE)
      continue;
    Kernel single = map_for(&unfusing, i);
    push_store(&single, accessed(kernel, store), push_value(&single, &unfusing, store->inputs[0]));
    TRY(add_map(builder, &single));
  }
  return TNP_OK;
}

/* Cuts only to bound the temporaries. Each small kernel is cut to fit its bindings later. */
tnp_status add_unfused(Builder *builder, const Kernel *kernel) {
  int axis = 0, outer = outer_ndim_of(kernel);
  while (axis < outer && kernel->shape[axis] == 1)
    axis++;
  if (axis == outer ||
      points_over(kernel, 0, kernel->ndim) <= TEMPORARY_ELEMENTS / kernel->instruction_count) {
    int64_t top = builder->scratch_top;
    TRY(add_piece(builder, kernel));
    builder->scratch_top = top;
    return TNP_OK;
  }
  for (int side = 0; side < 2; side++) {
    Kernel half = half_of(kernel, axis, side);
    TRY(add_unfused(builder, &half));
  }
  return TNP_OK;
}
