/* Works out the permutations that multiply a group of tiny matrices in registers. */
#include <string.h>

#include "backends/cpu/kernels/matmul/matmul.h"

enum { MIN_MATRICES = 64 }; /* fewer do not repay the planning */

/* How many elements a matrix reaches over, or more than any register holds if it runs backwards. */
static int64_t span_of(Matrix matrix, int64_t rows, int64_t columns, int item_size) {
  if (matrix.row_step < 0 || matrix.column_step < 0 || matrix.stack_step < 0)
    return INT32_MAX;
  return ((rows - 1) * matrix.row_step + (columns - 1) * matrix.column_step) / item_size + 1;
}

static void list_lanes(const Product *unit, int item_size, Permutations *plan) {
  int a_row = (int)(unit->a.row_step / item_size), a_term = (int)(unit->a.column_step / item_size);
  int b_term = (int)(unit->b.row_step / item_size);
  int b_column = (int)(unit->b.column_step / item_size);
  memset(plan->a_lanes, 0, sizeof plan->a_lanes);
  memset(plan->b_lanes, 0, sizeof plan->b_lanes);
  int lane = 0;
  for (int matrix = 0; matrix < plan->group; matrix++)
    for (int row = 0; row < unit->rows; row++)
      for (int column = 0; column < unit->columns; column++, lane++)
        for (int term = 0; term < unit->inner; term++) {
          plan->a_lanes[term][lane] = matrix * plan->a_step + row * a_row + term * a_term;
          plan->b_lanes[term][lane] = matrix * plan->b_step + term * b_term + column * b_column;
        }
}

static bool plan_stack(const Product *unit, int item_size, Permutations *plan) {
  int64_t lanes = PERMUTED_BYTES / item_size, c_span = unit->rows * unit->columns;
  int64_t a_span = span_of(unit->a, unit->rows, unit->inner, item_size);
  int64_t b_span = span_of(unit->b, unit->inner, unit->columns, item_size);
  int64_t a_step = unit->a.stack_step / item_size, b_step = unit->b.stack_step / item_size;
  bool is_dense = unit->c.column_step == item_size && unit->c.stack_step == c_span * item_size &&
                  (unit->rows == 1 || unit->c.row_step == unit->columns * item_size);
  if (!is_dense || c_span > MAX_PERMUTED_VECTORS * lanes || larger(a_span, b_span) > 2 * lanes ||
      larger(a_step, b_step) > INT16_MAX)
    return false;
  int64_t group = larger(lanes / c_span, 1);
  while (larger((group - 1) * a_step + a_span, (group - 1) * b_step + b_span) > 2 * lanes)
    group--;
  plan->group = (int)group;
  plan->a_span = (int)a_span, plan->b_span = (int)b_span, plan->c_span = (int)c_span;
  plan->a_step = (int)a_step, plan->b_step = (int)b_step;
  list_lanes(unit, item_size, plan);
  return true;
}

bool plan_permutations(const Product *product, int item_size, Permutations *permutations) {
  /* Rows that fill over half a vector do as well by the outer method. */
  if (product->inner > MAX_PERMUTED_INNER || 2 * product->columns * item_size > PERMUTED_BYTES)
    return false;
  permutations->by_rows = false;
  if (product->stacks >= MIN_MATRICES && plan_stack(product, item_size, permutations))
    return true;
  if (product->stacks * product->rows < MIN_MATRICES * 4 || product->rows < MIN_MATRICES / 4)
    return false;
  Product rows = *product;
  rows.rows = 1;
  rows.a.stack_step = product->a.row_step;
  rows.b.stack_step = 0;
  rows.c.stack_step = product->c.row_step;
  permutations->by_rows = true;
  return plan_stack(&rows, item_size, permutations) && permutations->group > 2;
}
