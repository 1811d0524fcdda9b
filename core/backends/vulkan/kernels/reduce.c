/* Reductions. A long row is reduced in parts, whose results another pass reduces. The order of
 * additions depends only on the shape, the layout and the device's limits. */
#include "backends/vulkan/generator/instructions.h"

/* Rows side by side in a workgroup, when neighbouring rows are adjacent in memory. */
enum { ROWS_ABREAST = 16, POINTS_PER_LANE = 64, LOOPING_POINTS_PER_LANE = 2, BUSY_LANE = 4 };
enum { ROWS_WORTH_CUTTING = 1 << 20 };

/* Values enter as states, which combine, and the last is finished into the result. */
typedef struct Pass {
  Function enter, combine, finish;
  tnp_dtype state;
  int64_t first_index;
} Pass;

static tnp_status add_pass(Builder *builder, const Kernel *kernel, Pass pass);

static const Instruction *reduction_of(const Kernel *kernel) {
  return &kernel->instructions[kernel->instruction_count - 1];
}

static int outer_ndim_of(const Kernel *kernel) { return kernel->ndim - kernel->reduced_ndim; }

/* Room for `count` states of each row, side by side. */
static Operand take_states(Builder *builder, const Kernel *kernel, tnp_dtype state, int64_t count) {
  int outer = outer_ndim_of(kernel);
  Kernel rows = blank_kernel(FAMILY_MAP, kernel, outer + 1);
  rows.shape[outer] = count;
  Operand states = temporary(builder, &rows, outer + 1, state);
  states.strides[outer] = 0;
  return states;
}

static tnp_status add_merging(Builder *builder, const Kernel *kernel, Pass pass, Operand states,
                              int64_t count) {
  int outer = outer_ndim_of(kernel);
  Kernel merging = blank_kernel(FAMILY_REDUCE, kernel, outer + 1);
  merging.reduced_ndim = 1;
  merging.shape[outer] = count;
  states.strides[outer] = 1;
  push_access(&merging, OP_SUM, kernel->operands[reduction_of(kernel)->operand],
              push_load(&merging, states));
  return add_pass(builder, &merging,
                  (Pass){.combine = pass.combine, .finish = pass.finish, .state = pass.state});
}

static Pass unfinished(Pass pass) {
  pass.finish = 0;
  return pass;
}

static const Operand *largest_input(const Kernel *kernel) {
  const Operand *largest = kernel->operands;
  int64_t most = 0;
  for (uint32_t reads = kernel_reads(kernel); reads; reads &= reads - 1) {
    int64_t low, high;
    kernel_operand_span(kernel, __builtin_ctz(reads), &low, &high);
    if (high - low > most) {
      most = high - low;
      largest = &kernel->operands[__builtin_ctz(reads)];
    }
  }
  return largest;
}

static tnp_status add_dispatch(Builder *builder, const Kernel *whole, Pass pass) {
  int outer = outer_ndim_of(whole);
  int64_t rows = points_over(whole, 0, outer), length = points_over(whole, outer, whole->ndim);
  bool adjacent = rows_are_adjacent(whole, largest_input(whole), outer);
  int64_t abreast = adjacent ? 1 : smaller(ROWS_ABREAST, power_of_two_from(rows));
  int64_t per_lane = has_long_loops(whole) ? LOOPING_POINTS_PER_LANE : POINTS_PER_LANE;
  int64_t lanes = smaller(DEFAULT_GROUP_SIZE / abreast,
                          power_of_two_from(divide_up(length, smaller(BUSY_LANE, per_lane))));
  int64_t parts = divide_up(length, lanes * per_lane);

  Kernel kernel = *whole;
  const Instruction *reduction = reduction_of(&kernel);
  Operand *result = &kernel.operands[reduction->operand];
  if (parts > 1)
    *result = take_states(builder, whole, pass.state, parts);

  Dispatch dispatch;
  dispatch_begin(&dispatch, builder, &kernel, "reduce", outer);
  dispatch_bind(&dispatch, reduction->operand, true);
  dispatch.step.bindings[0].high += (parts - 1) * type_info[pass.state].size;
  Function *hooks = dispatch.recipe.hooks;
  hooks[HOOK_STORE_RESULT] = dispatch_storer(&dispatch, 0);
  hooks[HOOK_ENTER] = pass.enter;
  hooks[HOOK_COMBINE] = pass.combine;
  hooks[HOOK_FINISH] = pass.finish;
  /* Adding zero to a partial sum is harmless, and lets both passes share a pipeline. */
  if (parts > 1 && pass.finish != pass.combine)
    hooks[HOOK_FINISH] = 0;
  dispatch.settings->first_index = pass.first_index;
  dispatch_share(&dispatch, pass.state, DEFAULT_GROUP_SIZE);
  dispatch_evaluate(&dispatch, kernel.instruction_count - 1, reduction->inputs[0]);
  TRY(dispatch_end(&dispatch, dispatch_lanes(&dispatch, lanes, adjacent, lanes * per_lane),
                   rows * length * work_per_point(&kernel)));
  return parts > 1 ? add_merging(builder, whole, pass, *result, parts) : TNP_OK;
}

/* Runs the kernel as a map that leaves the values to reduce in a temporary. */
static tnp_status add_values(Builder *builder, const Kernel *kernel, Operand *values) {
  const Instruction *reduction = reduction_of(kernel);
  tnp_dtype dtype = kernel->instructions[reduction->inputs[0]].dtype;
  Kernel map = *kernel;
  map.family = FAMILY_MAP;
  *values = map.operands[reduction->operand] = temporary(builder, kernel, kernel->ndim, dtype);
  map.instructions[map.instruction_count - 1].code = OP_STORE;
  map.instructions[map.instruction_count - 1].dtype = dtype;
  return add_map(builder, &map);
}

static Kernel blank_reduction(const Kernel *like) {
  Kernel kernel = blank_kernel(FAMILY_REDUCE, like, like->ndim);
  kernel.reduced_ndim = like->reduced_ndim;
  return kernel;
}

/* For devices with few bindings. */
static tnp_status add_in_two_stages(Builder *builder, const Kernel *kernel, Pass pass) {
  Operand values;
  TRY(add_values(builder, kernel, &values));
  Kernel plain = blank_reduction(kernel);
  push_access(&plain, OP_SUM, kernel->operands[reduction_of(kernel)->operand],
              push_load(&plain, values));
  return add_pass(builder, &plain, pass);
}

static tnp_status add_halves(Builder *builder, const Kernel *kernel, Pass pass, int axis) {
  bool reduced = axis >= outer_ndim_of(kernel);
  Operand states = reduced ? take_states(builder, kernel, pass.state, 2) : (Operand){0};
  for (int side = 0; side < 2; side++) {
    Kernel piece = half_of(kernel, axis, side);
    Pass part = reduced ? unfinished(pass) : pass;
    if (reduced) {
      piece.operands[reduction_of(kernel)->operand] = shifted(states, side);
      part.first_index += side * (kernel->shape[axis] - piece.shape[axis]);
    }
    TRY(add_pass(builder, &piece, part));
  }
  return reduced ? add_merging(builder, kernel, pass, states, 2) : TNP_OK;
}

static tnp_status add_pass(Builder *builder, const Kernel *kernel, Pass pass) {
  const Gpu *gpu = builder->gpu;
  int outer = outer_ndim_of(kernel);
  int axis = axis_to_cut(gpu, kernel, kernel->ndim, fused_point_limit(gpu, kernel));
  /* Cutting a reduced axis takes room for every row, so have fewer rows first. */
  if (axis >= outer && points_over(kernel, 0, outer) > ROWS_WORTH_CUTTING)
    for (axis = 0; kernel->shape[axis] == 1;)
      axis++;

  int64_t top = builder->scratch_top;
  tnp_status status = axis >= 0 ? add_halves(builder, kernel, pass, axis)
                      : needs_too_many_bindings(gpu, kernel)
                          ? add_in_two_stages(builder, kernel, pass)
                          : add_dispatch(builder, kernel, pass);
  builder->scratch_top = top;
  return status;
}

/* No entry holds a complex128, so find each row's extreme, and then its first occurrence. */
static tnp_status add_wide_search(Builder *builder, const Kernel *kernel) {
  const Instruction *reduction = reduction_of(kernel);
  Operand values, extremes = take_states(builder, kernel, TNP_COMPLEX128, 1);
  TRY(add_values(builder, kernel, &values));
  Kernel stage = blank_reduction(kernel);
  push_access(&stage, reduction->code == OP_ARGMAX ? OP_MAX : OP_MIN, extremes,
              push_load(&stage, values));
  TRY(add_reduce(builder, &stage));

  stage = blank_reduction(kernel);
  int value = push_load(&stage, values), extreme = push_load(&stage, extremes);
  push_access(&stage, OP_ARGMAX, kernel->operands[reduction->operand],
              push_operation(&stage, OP_ATTAINS, TNP_BOOL, value, extreme));
  return add_reduce(builder, &stage);
}

tnp_status add_reduce(Builder *builder, const Kernel *kernel) {
  const Instruction *reduction = reduction_of(kernel);
  Opcode code = reduction->code;
  tnp_dtype dtype = kernel->instructions[reduction->inputs[0]].dtype;
  Pass pass = {.combine = combiner_for(code, dtype), .state = dtype};
  if (code == OP_ARGMAX || code == OP_ARGMIN) {
    if (dtype == TNP_COMPLEX128)
      return add_wide_search(builder, kernel);
    pass.enter = function_for(operation_info[code].name, dtype);
    pass.finish = library_function("entry_position");
    pass.state = entry_dtype(dtype);
  } else if (code == OP_SUM) {
    /* A sum starts from +0, so even negative zeros add up to that. */
    pass.finish = pass.combine;
  }
  return add_pass(builder, kernel, pass);
}
