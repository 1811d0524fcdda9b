/* Cumulative sums and products. A long row is cumulated in blocks; then the blocks' totals are, and
 * each is combined into the block after it. */
#include "backends/vulkan/generator/instructions.h"

enum { ROWS_ABREAST = 32, POINTS_PER_LANE = 64 };

static int lanes_for(const Kernel *kernel, bool *adjacent) {
  int last = kernel->ndim - 1;
  *adjacent = rows_are_adjacent(kernel, &kernel->operands[1], last);
  int64_t abreast =
      *adjacent ? 1 : smaller(ROWS_ABREAST, power_of_two_from(points_over(kernel, 0, last)));
  return (int)smaller(DEFAULT_GROUP_SIZE / abreast, power_of_two_from(kernel->shape[last]));
}

static tnp_status add_dispatch(Builder *builder, const Kernel *kernel, const void *context) {
  (void)context;
  int last = kernel->ndim - 1;
  Dispatch dispatch;
  dispatch_begin(&dispatch, builder, kernel, "cumulate", last);
  dispatch_bind_in_order(&dispatch, 2);
  dispatch.recipe.hooks[HOOK_COMBINE] = combiner_for(kernel->code, kernel->operands[0].dtype);
  dispatch_share(&dispatch, kernel->operands[0].dtype, DEFAULT_GROUP_SIZE);
  bool adjacent;
  int lanes = lanes_for(kernel, &adjacent);
  return dispatch_end(&dispatch, dispatch_lanes(&dispatch, lanes, adjacent, kernel->shape[last]),
                      4.0 * ELEMENT_WORK * points_over(kernel, 0, kernel->ndim));
}

static tnp_status add_short_rows(Builder *builder, const Kernel *kernel) {
  return add_in_pieces(builder, kernel, kernel->ndim - 1, point_limit(builder->gpu), add_dispatch,
                       NULL);
}

/* Sets the kernel's result to `before` combined with `after`. */
static tnp_status add_carry(Builder *builder, const Kernel *kernel, Operand before, Operand after) {
  Kernel map = blank_kernel(FAMILY_MAP, kernel, kernel->ndim);
  int x = push_load(&map, before), y = push_load(&map, after);
  int code = kernel->code == OP_CUMSUM ? OP_ADD : OP_MULTIPLY;
  push_store(&map, kernel->operands[0], push_operation(&map, code, after.dtype, x, y));
  return add_map(builder, &map);
}

/* For rows whose neighbouring elements are too far apart to share a binding, and so are few. */
static tnp_status add_one_by_one(Builder *builder, const Kernel *kernel) {
  int last = kernel->ndim - 1;
  Kernel current = piece_of(kernel, last, 0, 1);
  TRY(add_copying(builder, &current, current.operands[0], current.operands[1]));
  for (int64_t i = 1; i < kernel->shape[last]; i++) {
    Operand previous = current.operands[0];
    current = piece_of(kernel, last, i, 1);
    TRY(add_carry(builder, &current, previous, current.operands[1]));
  }
  return TNP_OK;
}

static tnp_status add_in_blocks(Builder *builder, const Kernel *kernel, int64_t length) {
  int last = kernel->ndim - 1;
  int64_t count = kernel->shape[last] / length, rest = kernel->shape[last] % length;
  Kernel blocks = folded(kernel, last, length);
  Kernel tail = piece_of(kernel, last, count * length, rest);
  TRY(add_short_rows(builder, &blocks));
  if (rest > 0)
    TRY(add_short_rows(builder, &tail));

  Kernel totals = piece_of(kernel, last, length - 1, count);
  totals.operands[1] = totals.operands[0];
  totals.operands[1].strides[last] *= length;
  Operand carries = temporary(builder, &totals, totals.ndim, kernel->operands[0].dtype);
  totals.operands[0] = carries;
  TRY(add_cumulate(builder, &totals));

  carries.strides[last] = 0;
  if (rest > 0)
    TRY(add_carry(builder, &tail, shifted(carries, count - 1), tail.operands[0]));
  if (count == 1)
    return TNP_OK;
  for (int axis = kernel->ndim; axis > 0; axis--)
    carries.strides[axis] = carries.strides[axis - 1];
  carries.strides[0] = 1;
  blocks = piece_of(&blocks, 0, 1, count - 1);
  return add_carry(builder, &blocks, carries, blocks.operands[0]);
}

tnp_status add_cumulate(Builder *builder, const Kernel *kernel) {
  int last = kernel->ndim - 1;
  bool adjacent;
  int64_t length = POINTS_PER_LANE * lanes_for(kernel, &adjacent);
  for (int i = 0; i < 2; i++)
    length = smaller(length, length_that_fits(builder->gpu, &kernel->operands[i],
                                              kernel->operands[i].strides[last]));
  if (kernel->shape[last] <= length)
    return add_short_rows(builder, kernel);
  return length == 1 ? add_one_by_one(builder, kernel) : add_in_blocks(builder, kernel, length);
}
