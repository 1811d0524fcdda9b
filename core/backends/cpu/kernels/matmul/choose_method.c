/* Chooses how to compute a matrix product: which way round, by which method, and in what blocks. */
#include <stdlib.h>

#include "backends/cpu/kernels/matmul/blis_gemm.h"
#include "backends/cpu/kernels/matmul/matmul.h"
#include "base/threads.h"

enum {
  CACHE_LINE = 64,
  NEAR_BYTES = 32 << 10,   /* about what the first-level cache holds */
  BLOCK_BYTES = 512 << 10, /* of b, to stay in the second-level cache while a streams past */
  OUTER_DEPTH = 512,
  ONE_TILE_DEPTH = 64,
  DOT_DEPTH = 4096,
  STREAMING_DEPTH = 16, /* as many rows at once as the hardware prefetches */
  BLIS_BLOCK = 384,
  TASKS_PER_THREAD = 4
};

static const MatmulKernels *kernels_for(int dtype) {
  switch (dtype) {
  case TNP_BOOL: return FOR_BEST_ISA(matmul_bool);
  case TNP_INT8:
  case TNP_UINT8: return FOR_BEST_ISA(matmul_uint8);
  case TNP_INT16:
  case TNP_UINT16: return FOR_BEST_ISA(matmul_uint16);
  case TNP_INT32:
  case TNP_UINT32: return FOR_BEST_ISA(matmul_uint32);
  case TNP_FLOAT32: return FOR_BEST_ISA(matmul_float32);
  case TNP_FLOAT64: return FOR_BEST_ISA(matmul_float64);
  case TNP_COMPLEX64: return FOR_BEST_ISA(matmul_complex64);
  case TNP_COMPLEX128: return FOR_BEST_ISA(matmul_complex128);
  default: return FOR_BEST_ISA(matmul_uint64);
  }
}

static int64_t round_up(int64_t length, int64_t unit) { return pieces(length, unit) * unit; }

/* The length of the fewest equal pieces that are at most about `limit` long, in whole units. */
static int64_t even_piece(int64_t length, int64_t limit, int64_t unit) {
  return length <= limit ? length : round_up(pieces(length, pieces(length, limit)), unit);
}

static int64_t vectors_for(const MatmulPlan *plan, int64_t length) {
  return ((length - 1) >> plan->kernels->lane_bits) + 1;
}

/* An axis of length 1 counts as contiguous. */
static Matrix matrix_of(const Kernel *kernel, int operand, int row_axis, int column_axis) {
  const Operand *source = &kernel->operands[operand];
  int64_t size = type_info[source->dtype].size;
  return (Matrix){
      .data = (char *)source->at.address,
      .row_step = kernel->shape[row_axis] > 1 ? source->strides[row_axis] * size : size,
      .column_step = kernel->shape[column_axis] > 1 ? source->strides[column_axis] * size : size,
      .stack_step = kernel->ndim > 3 ? source->strides[kernel->ndim - 4] * size : 0,
  };
}

static void transpose(Product *product) {
  Matrix a = product->a;
  int64_t rows = product->rows;
  product->a = matrix_transposed(product->b);
  product->b = matrix_transposed(a);
  product->c = matrix_transposed(product->c);
  product->rows = product->columns;
  product->columns = rows;
}

/* Products that share b are one taller product, if their rows lie evenly spaced. */
static bool fold_into_rows(Product *product) {
  Matrix *a = &product->a, *c = &product->c;
  if (product->b.stack_step != 0)
    return false;
  if (product->rows == 1) {
    a->row_step = a->stack_step;
    c->row_step = c->stack_step;
  } else if (a->stack_step != product->rows * a->row_step ||
             c->stack_step != product->rows * c->row_step) {
    return false;
  }
  product->rows *= product->stacks;
  product->stacks = 1;
  return true;
}

static Fold fold_stack(Product *product) {
  if (product->stacks == 1)
    return FOLD_NONE;
  if (fold_into_rows(product))
    return FOLD_INTO_ROWS;
  transpose(product);
  bool folded = fold_into_rows(product);
  transpose(product);
  return folded ? FOLD_INTO_COLUMNS : FOLD_NONE;
}

/* Costs are in vector multiplications, which take about a cycle each. */
static double outer_cost(const MatmulPlan *plan, double rows, int64_t columns, int64_t b_step,
                         int64_t c_step) {
  double inner = (double)plan->whole.inner;
  double cost = rows * (double)vectors_for(plan, columns) * (inner + 1);
  if (b_step != plan->item_size)
    cost += 20 + inner * (double)columns * 0.75;
  if (c_step != plan->item_size)
    cost += rows * (double)columns * 1.5;
  return cost;
}

static double dot_cost(const MatmulPlan *plan, int64_t rows, double columns, int64_t b_step) {
  int64_t inner = plan->whole.inner;
  double computed_rows = (double)(rows == 1 && columns == 1 ? 1 : (rows + 3) / 4 * 4);
  double cost = computed_rows * columns * ((double)vectors_for(plan, inner) * 1.25 + 3);
  return b_step == plan->item_size ? cost : cost + 20 + (double)inner * columns;
}

/* Takes the cheapest of the two methods, either way round, and returns its cost for one matrix. */
static double choose_method(MatmulPlan *plan) {
  Product *whole = &plan->whole;
  const MatmulKernels *kernels = plan->kernels;
  int64_t rows = whole->rows, columns = whole->columns;
  double costs[4] = {
      outer_cost(plan, (double)rows, columns, whole->b.column_step, whole->c.column_step),
      outer_cost(plan, (double)columns, rows, whole->a.row_step, whole->c.row_step),
  };
  costs[2] = costs[3] = costs[0];
  if (kernels->dot.multiply && whole->a.column_step == plan->item_size)
    costs[2] = dot_cost(plan, rows, (double)columns, whole->b.row_step);
  if (kernels->dot.multiply && whole->b.row_step == plan->item_size)
    costs[3] = dot_cost(plan, columns, (double)rows, whole->a.column_step);

  int best = 0;
  for (int i = 1; i < 4; i++)
    if (costs[i] < costs[best])
      best = i;
  plan->method = best < 2 ? &kernels->outer : &kernels->dot;
  plan->transposed = best % 2;
  if (plan->transposed)
    transpose(whole);
  return costs[best];
}

/* An operand is packed if the method cannot read it, or if it is reused and too scattered to stay
 * in cache. */
static void choose_packing(MatmulPlan *plan) {
  const Product *whole = &plan->whole;
  if (plan->method == &plan->kernels->dot) {
    plan->packs_b = whole->b.row_step != plan->item_size;
    plan->depth = even_piece(whole->inner, DOT_DEPTH, CACHE_LINE);
    return;
  }
  int64_t panel_width = plan->method->columns * plan->item_size;
  int64_t a_step = llabs(whole->a.column_step), b_step = llabs(whole->b.row_step);
  bool b_scattered = b_step > panel_width && whole->inner * b_step > NEAR_BYTES;
  /* The nearer b is to fitting the cache as it lies, the more tiles it takes to repay a copy. */
  int64_t tiles_to_repay = whole->inner * b_step <= 2 * NEAR_BYTES ? 12 : 2;
  plan->packs_b = whole->b.column_step != plan->item_size ||
                  (b_scattered && whole->rows > tiles_to_repay * plan->method->rows);
  plan->packs_a = a_step > 4 * CACHE_LINE && whole->inner * a_step > 4 * NEAR_BYTES &&
                  whole->rows > plan->method->rows;
  plan->streams_b = !plan->packs_b && b_scattered && whole->inner * b_step > BLOCK_BYTES;
  plan->depth = even_piece(whole->inner, plan->streams_b ? STREAMING_DEPTH : OUTER_DEPTH, 8);
}

/* With AVX2 or AVX-512, tnp's kernels are at least as fast. Elsewhere BLIS's assembly wins. */
static bool blis_is_faster(const MatmulPlan *plan, int dtype) {
  const Product *whole = &plan->whole;
  return smaller(smaller(whole->rows, whole->columns), whole->inner) >= 128 &&
         cpu_instruction_set() == ISA_BASELINE && blis_accepts(dtype, whole);
}

/* Cuts one matrix into about `wanted` tasks. Rows come first, which suits the maps before and
 * after, unless each task would then pack the same b for only a few rows. */
static void split_matrix(MatmulPlan *plan, int64_t wanted) {
  const Product *whole = &plan->whole;
  int64_t unit = plan->method->columns;
  int64_t panels = pieces(whole->columns, unit);
  /* The shorter the sums, the less packing costs beside writing the result. */
  int64_t rows_to_repay = 8 * ROW_GROUP * whole->inner / (whole->inner + 32);
  int64_t row_parts = whole->rows / larger(plan->packs_b ? rows_to_repay : 0, 12);
  int64_t column_parts = pieces(whole->columns, plan->task_columns);
  column_parts = larger(column_parts, smaller(panels, pieces(wanted, larger(row_parts, 1))));
  plan->task_columns = pieces(panels, column_parts) * unit;
  column_parts = pieces(whole->columns, plan->task_columns);

  int64_t most_row_parts = pieces(wanted, column_parts);
  row_parts = smaller(larger(row_parts, 1), most_row_parts);
  while (row_parts < most_row_parts && row_parts * column_parts % plan->threads != 0)
    row_parts++;
  int64_t rows = pieces(whole->rows, row_parts);
  plan->task_rows = round_up(rows, plan->method->rows);
}

static void choose_tasks(MatmulPlan *plan, int64_t matrices) {
  const Product *whole = &plan->whole;
  int64_t size = plan->item_size, unit = plan->method->columns;
  plan->task_stacks = 1;
  plan->task_rows = whole->rows;
  plan->task_columns = whole->columns;
  if (plan->uses_blis) {
    /* Its rounding may depend on where blocks start, so they ignore the number of threads. */
    plan->task_rows = even_piece(whole->rows, BLIS_BLOCK, ROW_GROUP);
    plan->task_columns = even_piece(whole->columns, BLIS_BLOCK, ROW_GROUP);
    return;
  }
  int64_t column_bytes = larger(plan->depth, 16) * size;
  if (whole->columns * column_bytes > BLOCK_BYTES)
    plan->task_columns = even_piece(whole->columns, larger(BLOCK_BYTES / column_bytes, unit), unit);
  if (plan->threads > 1 && matrices < plan->threads * TASKS_PER_THREAD &&
      (!plan->permutes || plan->permutations.by_rows)) {
    split_matrix(plan, pieces(plan->threads * (plan->streams_b ? 1 : TASKS_PER_THREAD), matrices));
  } else if (whole->stacks > 1 && !plan->packs_a) {
    int64_t b_items = whole->inner * whole->columns;
    int64_t bytes = (whole->rows * (whole->inner + whole->columns) + b_items) * size;
    plan->task_stacks = smaller(whole->stacks, larger(NEAR_BYTES / bytes, 1));
    if (plan->packs_b) /* which pads each row to a vector */
      plan->task_stacks = smaller(plan->task_stacks, 64);
  }
}

static void size_scratch(MatmulPlan *plan) {
  int64_t size = plan->item_size, unit = plan->method->columns;
  bool by_columns = plan->method == &plan->kernels->dot;
  int64_t line = by_columns ? plan->depth : smaller(unit, plan->whole.columns);
  plan->packed_b_step = (vectors_for(plan, line) << plan->kernels->lane_bits) * size;
  plan->panel_bytes = plan->packed_b_step * (by_columns ? unit : plan->depth);
  plan->packed_a_step = round_up(ROW_GROUP * size, CACHE_LINE);
  plan->packed_a_bytes = plan->packs_a ? plan->depth * plan->packed_a_step : 0;
  plan->scratch_bytes = plan->packed_a_bytes;
  if (plan->packs_b)
    plan->scratch_bytes += plan->task_stacks * pieces(plan->task_columns, unit) * plan->panel_bytes;
}

/* Planning would take longer than such a product does. */
static bool fits_one_tile(const MatmulPlan *plan) {
  const Product *whole = &plan->whole;
  return whole->rows <= plan->method->rows && whole->columns <= plan->method->columns &&
         whole->inner <= ONE_TILE_DEPTH && whole->b.column_step == plan->item_size;
}

void matmul_plan(const Kernel *kernel, MatmulPlan *plan) {
  int rows = kernel->ndim - 3, columns = rows + 1, inner = rows + 2;
  int dtype = kernel->operands[0].dtype;
  Product *whole = &plan->whole;
  whole->c = matrix_of(kernel, 0, rows, columns);
  whole->a = matrix_of(kernel, 1, rows, inner);
  whole->b = matrix_of(kernel, 2, inner, columns);
  whole->stacks = rows > 0 ? kernel->shape[rows - 1] : 1;
  whole->rows = kernel->shape[rows];
  whole->columns = kernel->shape[columns];
  whole->inner = kernel->shape[inner];
  whole->accumulate = whole->padded = false;
  plan->outer_ndim = rows > 0 ? rows - 1 : 0;
  plan->item_size = type_info[dtype].size;
  plan->kernels = kernels_for(dtype);
  plan->fold = fold_stack(whole);
  plan->transposed = false;
  plan->method = &plan->kernels->outer;
  plan->is_one_tile = kernel->ndim == 3 && fits_one_tile(plan);
  if (plan->is_one_tile)
    return;

  plan->permutes = plan->kernels->multiply_permuted &&
                   plan_permutations(whole, plan->item_size, &plan->permutations);
  plan->packs_a = plan->packs_b = plan->streams_b = plan->uses_blis = false;
  plan->depth = whole->inner;
  double cost = (double)(whole->rows * whole->columns) * (double)whole->inner / 8;
  if (!plan->permutes) {
    cost = choose_method(plan);
    choose_packing(plan);
    plan->uses_blis = blis_is_faster(plan, dtype);
  }

  int64_t outer_stacks = 1;
  for (int axis = 0; axis < plan->outer_ndim; axis++)
    outer_stacks *= kernel->shape[axis];
  double items = (double)whole->rows * (double)(whole->columns + whole->inner) +
                 (double)whole->inner * (double)whole->columns;
  double result_items = (double)whole->rows * (double)whole->columns;
  double nanoseconds = cost * 0.28 + items * plan->item_size * 0.012 +
                       result_items * kernel->instruction_count * 0.03;
  plan->threads = threads_for(nanoseconds * (double)(outer_stacks * whole->stacks));

  choose_tasks(plan, outer_stacks * whole->stacks);
  plan->stack_tasks = pieces(whole->stacks, plan->task_stacks);
  plan->row_tasks = pieces(whole->rows, plan->task_rows);
  plan->column_tasks = pieces(whole->columns, plan->task_columns);
  plan->task_count = outer_stacks * plan->stack_tasks * plan->row_tasks * plan->column_tasks;
  bool shares_passes = plan->task_count == 1 && whole->stacks == 1 && whole->inner > plan->depth &&
                       whole->rows * whole->columns <= plan->depth && !plan->uses_blis;
  plan->pass_threads = shares_passes ? plan->threads : 1;
  plan->threads = (int)smaller(plan->threads, plan->task_count);
  plan->scratch_bytes = plan->packed_a_bytes = 0;
  if (plan->packs_a || plan->packs_b)
    size_scratch(plan);
}
