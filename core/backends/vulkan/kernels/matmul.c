/* Matrix products. Wide ones go through tiles; a product with a vector or a narrow matrix is a
 * fused multiply and sum, whose lanes follow the matrix's layout. */
#include <stdlib.h>

#include "backends/vulkan/generator/instructions.h"

enum { NARROW_SIDE = 16, SHALLOW_INNER = 4 };

/* The inner axis of one dispatch stays far below the 65,535 iterations that some drivers allow. */
enum { LONGEST_INNER = 4096, SHORTEST_SPLIT_INNER = 512, BUSY_GROUPS = 256 };

typedef struct Tiling {
  int size, depth, block_rows, block_columns;
  int widest_item; /* that leaves enough registers and shared memory */
} Tiling;

static const Tiling tilings[] = {
    {128, 8, 8, 8, 4}, {64, 16, 8, 4, 4}, {32, 16, 4, 4, 8}, {16, 16, 2, 2, 16}};
enum { TILING_COUNT = sizeof tilings / sizeof *tilings };

static uint32_t group_size(const Tiling *tiling) {
  return tiling->size / tiling->block_rows * (tiling->size / tiling->block_columns);
}

static int64_t tile_count(const Kernel *kernel, const Tiling *tiling) {
  int down = kernel->ndim - 3;
  return points_over(kernel, 0, down) * divide_up(kernel->shape[down], tiling->size) *
         divide_up(kernel->shape[down + 1], tiling->size);
}

/* The largest tiles that the matrices fill, and of which there are enough to fill the device. */
static const Tiling *choose_tiling(const Gpu *gpu, const Kernel *kernel) {
  int down = kernel->ndim - 3, item_size = type_info[kernel->operands[0].dtype].size;
  int64_t side = smaller(kernel->shape[down], kernel->shape[down + 1]);
  const Tiling *tiling = tilings;
  for (; tiling < tilings + TILING_COUNT - 1; tiling++) {
    bool allowed = item_size <= tiling->widest_item &&
                   group_size(tiling) <= gpu->traits.group_size[0] &&
                   group_size(tiling) <= gpu->traits.group_invocations;
    if (allowed &&
        (tiling->size <= 32 || (side >= tiling->size && tile_count(kernel, tiling) >= BUSY_GROUPS)))
      break;
  }
  return tiling;
}

static double work_of(const Kernel *kernel) {
  int inner = kernel->ndim - 1;
  double products = kernel->shape[inner] * arithmetic_work(kernel->operands[1].dtype);
  return points_over(kernel, 0, inner) * (products + work_per_point(kernel));
}

static tnp_status add_dispatch(Builder *builder, const Kernel *kernel, const void *context) {
  (void)context;
  const Tiling *tiling = choose_tiling(builder->gpu, kernel);
  int down = kernel->ndim - 3, across = down + 1, inner = down + 2;
  Dispatch dispatch;
  dispatch_begin(&dispatch, builder, kernel, "matmul", down);
  dispatch_bind_in_order(&dispatch, 3);
  tnp_dtype dtype = kernel->operands[1].dtype;
  dispatch.recipe.hooks[HOOK_ACCUMULATE] = function_for("accumulate", dtype);
  uint32_t *constants = dispatch.recipe.constants;
  constants[GROUP_SIZE] = group_size(tiling);
  constants[TILE_SIZE] = tiling->size;
  constants[TILE_DEPTH] = tiling->depth;
  constants[BLOCK_ROWS] = tiling->block_rows;
  constants[BLOCK_COLUMNS] = tiling->block_columns;
  dispatch_share(&dispatch, dtype, 2 * tiling->depth * (tiling->size + 1));
  const int64_t *a = kernel->operands[1].strides, *b = kernel->operands[2].strides;
  dispatch.settings->first_along_inner = llabs(a[inner]) < llabs(a[down]);
  dispatch.settings->second_along_inner = llabs(b[inner]) < llabs(b[across]);
  dispatch_evaluate(&dispatch, kernel->instruction_count, -1);
  return dispatch_end(&dispatch, tile_count(kernel, tiling), work_of(kernel));
}

/* Too much work is cut along the stack, and then along the longer side, so that tiles stay full. */
static tnp_status add_tiles(Builder *builder, const Kernel *kernel) {
  int inner = kernel->ndim - 1, down = inner - 2, axis = 0;
  if (work_of(kernel) <= builder->gpu->traits.work_limit)
    return add_in_pieces(builder, kernel, inner, INT64_MAX, add_dispatch, NULL);
  while (axis < down && kernel->shape[axis] == 1)
    axis++;
  if (axis == down && kernel->shape[down + 1] > kernel->shape[down])
    axis++;
  for (int side = 0; side < 2; side++) {
    Kernel half = half_of(kernel, axis, side);
    TRY(add_tiles(builder, &half));
  }
  return TNP_OK;
}

static tnp_status add_sum_of_products(Builder *builder, const Kernel *kernel) {
  Kernel sum = blank_kernel(FAMILY_REDUCE, kernel, kernel->ndim);
  sum.reduced_ndim = 1;
  int a = push_load(&sum, kernel->operands[1]), b = push_load(&sum, kernel->operands[2]);
  push_access(&sum, OP_SUM, kernel->operands[0],
              push_operation(&sum, OP_MULTIPLY, kernel->operands[1].dtype, a, b));
  return add_reduce(builder, &sum);
}

/* Multiplies each `length` of the inner axis on its own, and sums the products. */
static tnp_status add_split(Builder *builder, const Kernel *kernel, int64_t length) {
  int inner = kernel->ndim - 1;
  int64_t whole = kernel->shape[inner] / length, rest = kernel->shape[inner] % length;
  Kernel parts = folded(kernel, inner, length);
  parts.shape[0] += rest > 0;
  parts.operands[0] = temporary(builder, &parts, parts.ndim - 1, kernel->operands[0].dtype);
  Kernel piece = piece_of(&parts, 0, 0, whole);
  TRY(add_tiles(builder, &piece));
  if (rest > 0) {
    piece = piece_of(&parts, 0, whole, 1);
    piece.shape[inner + 1] = rest;
    TRY(add_tiles(builder, &piece));
  }

  Operand products = parts.operands[0];
  for (int axis = 0; axis <= inner; axis++)
    products.strides[axis] = parts.operands[0].strides[axis == inner ? 0 : axis + 1];
  Kernel sum = blank_kernel(FAMILY_REDUCE, kernel, kernel->ndim);
  sum.reduced_ndim = 1;
  sum.shape[inner] = parts.shape[0];
  push_access(&sum, OP_SUM, kernel->operands[0], push_load(&sum, products));
  return add_reduce(builder, &sum);
}

/* How much of the inner axis one workgroup should take. */
static int64_t inner_length(const Gpu *gpu, const Kernel *kernel) {
  int inner = kernel->ndim - 1;
  int64_t length = kernel->shape[inner];
  int64_t wanted_parts = BUSY_GROUPS / tile_count(kernel, choose_tiling(gpu, kernel));
  if (wanted_parts > 1 && length >= 2 * SHORTEST_SPLIT_INNER)
    length = larger(SHORTEST_SPLIT_INNER, power_of_two_from(length / wanted_parts));
  for (int i = 1; i <= 2; i++)
    length = smaller(
        length, length_that_fits(gpu, &kernel->operands[i], kernel->operands[i].strides[inner]));
  return smaller(length, LONGEST_INNER);
}

tnp_status add_matmul(Builder *builder, const Kernel *kernel) {
  int inner = kernel->ndim - 1;
  int64_t length = inner_length(builder->gpu, kernel);
  bool splits = length < kernel->shape[inner];
  bool tiles = smaller(kernel->shape[inner - 2], kernel->shape[inner - 1]) >= NARROW_SIDE &&
               length >= SHALLOW_INNER && !(splits && kernel->ndim == MAX_KERNEL_DIMS);
  if (tiles && !splits && !has_long_loops(kernel) && !needs_too_many_bindings(builder->gpu, kernel))
    return add_tiles(builder, kernel);

  Kernel product = *kernel;
  product.operand_count = 3;
  product.instruction_count = 0;
  TRY(!tiles   ? add_sum_of_products(builder, &product)
      : splits ? add_split(builder, &product, length)
               : add_tiles(builder, &product));
  if (kernel->instruction_count == 0)
    return TNP_OK;
  Kernel epilogue = *kernel;
  epilogue.family = FAMILY_MAP;
  epilogue.ndim--;
  return add_map(builder, &epilogue);
}
