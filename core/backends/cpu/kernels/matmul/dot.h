/* The dot method runs its vectors along the inner axis, for results too narrow to fill them. */
#ifndef TNP_CPU_KERNELS_MATMUL_DOT_H
#define TNP_CPU_KERNELS_MATMUL_DOT_H

#include "backends/cpu/kernels/matmul/arithmetic.h"

enum { DOT_ROWS = 4, DOT_COLUMNS = 2 };

/* Leaves the total of each of `count` vectors, a power of two, in successive lanes from the first
 * vector on. Merging pairs of vectors shares the work that separate totals would repeat. */
INLINE void total_each(Vector *sums, int count) {
  Indices evens = lane_numbers() * 2;
  UNROLLED for (int round = 0; round < __builtin_ctz(LANES); round++) {
    int left = count >> round, pairs = left > 1 ? left / 2 : 1;
    UNROLLED for (int i = 0; i < pairs; i++) {
      Vector first = sums[2 * i], second = left > 1 ? sums[2 * i + 1] : first;
      sums[i] = ADD(shuffle(first, second, evens), shuffle(first, second, evens + 1));
    }
  }
}

INLINE void add_dot_terms(Vector *sums, const char *const *a, int rows, const char *b,
                          int64_t b_column, int columns, int64_t offset, int lanes) {
  bool whole = __builtin_constant_p(lanes) && lanes == LANES;
  UNROLLED for (int row = 0; row < rows; row++) {
    Vector x = whole ? load(a[row] + offset) : load_first(a[row] + offset, lanes);
    UNROLLED for (int column = 0; column < columns; column++) {
      const char *terms = b + column * b_column + offset;
      Vector y = whole ? load(terms) : load_first(terms, lanes);
      sums[row * columns + column] = multiply_add(x, y, sums[row * columns + column]);
    }
  }
}

/* A tile with fewer than `rows` rows repeats its last one. A single row and column is summed in
 * four strands instead, to hide the latency of each addition. */
INLINE void dot_tiles(const Product *shared, int rows, int columns) {
  const Product tiles = *shared;
  int64_t bytes = tiles.inner * ITEM_SIZE, b_column = tiles.b.column_step;
  int strands = rows * columns == 1 ? 4 : 1;
  for (int64_t stack = 0; stack < tiles.stacks; stack++) {
    const char *a[DOT_ROWS], *b = matrix_from(tiles.b, stack, 0, 0).data;
    UNROLLED for (int row = 0; row < rows; row++) {
      a[row] = matrix_from(tiles.a, stack, smaller(row, tiles.rows - 1), 0).data;
    }
    Vector sums[DOT_ROWS * DOT_COLUMNS] = {0};
    int64_t offset = 0;
    if (strands > 1) {
      while (offset + strands * VECTOR_BYTES <= bytes) {
        UNROLLED for (int strand = 0; strand < strands; strand++, offset += VECTOR_BYTES) {
          add_dot_terms(sums + strand, a, 1, b, 0, 1, offset, LANES);
        }
      }
      sums[0] = ADD(ADD(sums[0], sums[1]), ADD(sums[2], sums[3]));
    }
    for (; offset + VECTOR_BYTES <= bytes; offset += VECTOR_BYTES)
      add_dot_terms(sums, a, rows, b, b_column, columns, offset, LANES);
    if (offset < bytes)
      add_dot_terms(sums, a, rows, b, b_column, columns, offset, (bytes - offset) / ITEM_SIZE);
    total_each(sums, rows * columns);

    Matrix c = matrix_from(tiles.c, stack, 0, 0);
    if (rows * columns <= LANES && !tiles.accumulate && c.row_step == columns * ITEM_SIZE &&
        c.column_step == ITEM_SIZE) {
      store_first(c.data, sums[0], (int)tiles.rows * columns);
      continue;
    }
    UNROLLED for (int i = 0; i < rows * columns; i++) {
      Lane total = sums[i / LANES][i % LANES];
      if (i / columns < tiles.rows)
        write_item(matrix_from(c, 0, i / columns, i % columns).data, &total, tiles.accumulate);
    }
  }
}

static void multiply_dot(const Product *tiles) {
  if (tiles->columns == DOT_COLUMNS)
    dot_tiles(tiles, DOT_ROWS, DOT_COLUMNS);
  else if (tiles->rows > 1)
    dot_tiles(tiles, DOT_ROWS, 1);
  else
    dot_tiles(tiles, 1, 1);
}

#endif
