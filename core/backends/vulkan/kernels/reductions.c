/* Reductions and row programs. A reduction splits a long row into parts, and a second pass combines
 * their partial states. A row program never splits a row. */
#include "backends/vulkan/kernels/row_layout.h"

/* Limits on one lane's loop iterations over all passes, and on the slow instructions that it runs:
 * see may_loop. */
enum { MOST_STEPS = 1 << 14, MOST_LOOPING_STEPS = 128 };

static bool searches_complex128(const Kernel *kernel, const Instruction *at) {
  return (at->code == OP_ARGMAX || at->code == OP_ARGMIN) &&
         kernel->instructions[at->inputs[0]].dtype == TNP_COMPLEX128;
}

static tnp_status add_whole_rows(Builder *builder, const Kernel *piece, const void *context) {
  (void)context;
  Kernel kernel = *piece;
  kernel_merge_axes(&kernel);
  int outer = outer_ndim_of(&kernel);
  RowLayout layout = lay_out_rows(builder, &kernel, points_over(&kernel, outer, kernel.ndim));
  int64_t steps = layout.steps;
  bool fits = axis_to_cut(builder->gpu, &kernel, kernel.ndim, MOST_POINTS) < 0;
  for (const Instruction *at = kernel.instructions;
       at < kernel.instructions + kernel.instruction_count; at++) {
    steps += is_reduction(at->code) ? layout.steps : 0;
    fits &= !searches_complex128(&kernel, at);
  }
  fits &= steps <= MOST_STEPS && steps * looping_count(&kernel) <= MOST_LOOPING_STEPS;
  return fits ? add_row_shader(builder, &kernel, &layout, NULL) : add_unfused(builder, &kernel);
}

tnp_status add_rows(Builder *builder, const Kernel *kernel) {
  if (!can_fuse(builder->gpu, kernel))
    return add_unfused(builder, kernel);
  return add_in_pieces(builder, kernel, outer_ndim_of(kernel), MOST_POINTS, add_whole_rows, NULL);
}

/* From here on, a reduction is a row program whose last two instructions reduce and store. */
static Operand *result_of(Kernel *kernel) {
  return &kernel->operands[kernel->instructions[kernel->instruction_count - 1].operand];
}

static void store_states_in(Kernel *kernel, Operand states) {
  *result_of(kernel) = states;
  kernel->instructions[kernel->instruction_count - 1].dtype = states.dtype;
}

static tnp_status add_pass(Builder *builder, Kernel *kernel, RowPart part);

/* A temporary for `count` partial states of each row, laid out as (count, rows). */
static Operand take_states(Builder *builder, const Kernel *kernel, tnp_dtype state, int64_t count) {
  int outer = outer_ndim_of(kernel);
  Operand states = flat_temporary(builder, count * points_over(kernel, 0, outer), state);
  for (int axis = 0; axis < outer; axis++)
    states.strides[axis] = points_over(kernel, axis + 1, outer);
  return states;
}

static tnp_status add_merging(Builder *builder, Kernel *kernel, Reducer reducer, Operand states,
                              int64_t count) {
  int outer = outer_ndim_of(kernel);
  Kernel merging = blank_kernel(FAMILY_ROWS, kernel, outer + 1);
  merging.reduced_ndim = 1;
  merging.shape[outer] = count;
  states.strides[outer] = points_over(kernel, 0, outer);
  Operand result = *result_of(kernel);
  push_store(&merging, result,
             push_operation(&merging, OP_SUM, result.dtype, push_load(&merging, states), 0));
  return add_pass(builder, &merging, (RowPart){.reducer = taking_states(reducer)});
}

static tnp_status add_in_parts(Builder *builder, Kernel *kernel, RowPart part) {
  int outer = outer_ndim_of(kernel);
  int64_t count = divide_up(points_over(kernel, outer, kernel->ndim), part.length);
  Operand states = take_states(builder, kernel, part.reducer.state, count);
  Kernel parts = *kernel;
  store_states_in(&parts, states);
  prepend_axis(&parts, count);
  result_of(&parts)->strides[0] = points_over(kernel, 0, outer);
  RowLayout layout = lay_out_rows(builder, &parts, part.length);
  TRY(add_row_shader(builder, &parts, &layout,
                     &(RowPart){giving_states(part.reducer), part.length, part.first_index}));
  return add_merging(builder, kernel, part.reducer, states, count);
}

static tnp_status add_halves(Builder *builder, Kernel *kernel, RowPart part, int axis) {
  int outer = outer_ndim_of(kernel);
  bool reduced = axis >= outer;
  Operand states = reduced ? take_states(builder, kernel, part.reducer.state, 2) : (Operand){0};
  for (int side = 0; side < 2; side++) {
    Kernel half = half_of(kernel, axis, side);
    RowPart own = part;
    if (reduced) {
      store_states_in(&half, shifted(states, side * points_over(kernel, 0, outer)));
      own.reducer = giving_states(part.reducer);
      own.first_index += side * (kernel->shape[axis] - half.shape[axis]);
    }
    TRY(add_pass(builder, &half, own));
  }
  return reduced ? add_merging(builder, kernel, part.reducer, states, 2) : TNP_OK;
}

static tnp_status add_fitting(Builder *builder, Kernel *kernel, RowPart part) {
  int outer = outer_ndim_of(kernel);
  int64_t length = points_over(kernel, outer, kernel->ndim);
  RowLayout layout = lay_out_rows(builder, kernel, length);
  int64_t part_length = part_length_for(kernel, &layout);
  if (part_length >= length)
    return add_row_shader(builder, kernel, &layout, &part);
  /* Splitting needs a binding that holds the states, and a spare axis for the parts. */
  int64_t state_bytes = points_over(kernel, 0, outer) * divide_up(length, part_length) *
                        type_info[part.reducer.state].size;
  if (state_bytes > builder->gpu->traits.binding_bytes || kernel->ndim == MAX_KERNEL_DIMS)
    return add_halves(builder, kernel, part, axis_to_cut(builder->gpu, kernel, kernel->ndim, 0));
  part.length = part_length;
  return add_in_parts(builder, kernel, part);
}

static tnp_status add_pass(Builder *builder, Kernel *kernel, RowPart part) {
  kernel_merge_axes(kernel);
  int outer = outer_ndim_of(kernel),
      axis = axis_to_cut(builder->gpu, kernel, kernel->ndim, MOST_POINTS);
  /* Cutting a reduced axis takes two states for every row, and they must fit a binding. */
  if (axis >= outer && 2 * points_over(kernel, 0, outer) * type_info[part.reducer.state].size >
                           builder->gpu->traits.binding_bytes)
    axis = 0;
  int64_t top = builder->scratch_top;
  TRY(axis >= 0 ? add_halves(builder, kernel, part, axis) : add_fitting(builder, kernel, part));
  builder->scratch_top = top;
  return TNP_OK;
}

static Kernel blank_reduction(const Kernel *like) {
  Kernel kernel = blank_kernel(FAMILY_REDUCE, like, like->ndim);
  kernel.reduced_ndim = like->reduced_ndim;
  return kernel;
}

/* Runs the kernel as a map that leaves the values to reduce in a temporary. */
static tnp_status add_values(Builder *builder, const Kernel *kernel, Operand *values) {
  Kernel map = *kernel;
  Instruction *last = &map.instructions[map.instruction_count - 1];
  map.family = FAMILY_MAP;
  map.reduced_ndim = 0;
  *last = (Instruction){OP_STORE, map.instructions[last->inputs[0]].dtype, .operand = last->operand,
                        .inputs = {last->inputs[0]}};
  *values = map.operands[last->operand] = temporary(builder, kernel, kernel->ndim, last->dtype);
  return add_map(builder, &map);
}

/* argmax or argmin of complex128: finds each row's extreme, and then its first occurrence. */
static tnp_status add_wide_search(Builder *builder, const Kernel *kernel, int code, Operand result,
                                  Operand values) {
  Operand extremes = temporary(builder, kernel, outer_ndim_of(kernel), TNP_COMPLEX128);
  Kernel stage = blank_reduction(kernel);
  push_access(&stage, code == OP_ARGMAX ? OP_MAX : OP_MIN, extremes, push_load(&stage, values));
  TRY(add_reduce(builder, &stage));

  stage = blank_reduction(kernel);
  int value = push_load(&stage, values), extreme = push_load(&stage, extremes);
  push_access(&stage, OP_ARGMAX, result,
              push_operation(&stage, OP_ATTAINS, TNP_BOOL, value, extreme));
  return add_reduce(builder, &stage);
}

tnp_status add_reduce(Builder *builder, const Kernel *kernel) {
  int last = kernel->instruction_count - 1;
  const Instruction *reduction = &kernel->instructions[last];
  Operand values, result = shifted(kernel->operands[reduction->operand], reduction->offset);
  bool wide = searches_complex128(kernel, reduction);
  if (wide || !can_fuse(builder->gpu, kernel) || kernel->instruction_count == MAX_INSTRUCTIONS) {
    TRY(add_values(builder, kernel, &values));
    if (wide)
      return add_wide_search(builder, kernel, reduction->code, result, values);
    Kernel plain = blank_reduction(kernel);
    push_access(&plain, reduction->code, result, push_load(&plain, values));
    return add_reduce(builder, &plain);
  }

  Kernel rows = *kernel;
  rows.family = FAMILY_ROWS;
  rows.operands[reduction->operand] = result;
  push_instruction(&rows, (Instruction){OP_STORE, reduction->dtype, .operand = reduction->operand,
                                        .inputs = {last}});
  return add_pass(
      builder, &rows,
      (RowPart){.reducer = reducer_for(reduction->code,
                                       kernel->instructions[reduction->inputs[0]].dtype)});
}
