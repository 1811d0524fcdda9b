/* Copies part of an operand into the layout that a method reads fastest. */
#ifndef TNP_CPU_KERNELS_MATMUL_PACK_H
#define TNP_CPU_KERNELS_MATMUL_PACK_H

#include "backends/cpu/kernels/matmul/arithmetic.h"

enum { PREFETCHED_ROWS = 8 };

static void pack_rows(char *target, int64_t step, Matrix source, int64_t rows, int64_t columns) {
  int64_t whole_bytes = columns / ITEMS * VECTOR_BYTES;
  int last_lanes = (int)(columns % ITEMS) * PARTS;
  for (int64_t row = 0; row < rows; row++, target += step, source.data += source.row_step) {
    for (int64_t offset = 0; offset < whole_bytes; offset += VECTOR_BYTES) {
      __builtin_prefetch(source.data + PREFETCHED_ROWS * source.row_step + offset);
      store(target + offset, load(source.data + offset));
    }
    if (last_lanes)
      store(target + whole_bytes, load_first(source.data + whole_bytes, last_lanes));
  }
}

#ifdef FLOATING
static void pack_columns(char *target, int64_t step, Matrix source, int64_t rows, int64_t columns) {
  for (int64_t column = 0; column < columns; column += LANES)
    for (int64_t row = 0; row < rows; row += LANES) {
      int height = (int)smaller(LANES, rows - row), width = (int)smaller(LANES, columns - column);
      const char *from = matrix_from(source, 0, row, column).data;
      char *to = target + row * step + column * ITEM_SIZE;
      Vector square[LANES];
      UNROLLED for (int i = 0; i < LANES; i++) {
        square[i] = i < width ? load_first(from + i * source.column_step, height) : (Vector){0};
      }
      interleave(square, LANES);
      UNROLLED for (int i = 0; i < LANES; i++) {
        if (i < height)
          store(to + i * step, square[i]);
      }
    }
}
#endif

static void pack_items(char *target, int64_t step, Matrix source, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; row++, target += step, source.data += source.row_step) {
    if (columns % ITEMS)
      store(target + columns / ITEMS * VECTOR_BYTES, (Vector){0});
    for (int64_t column = 0; column < columns; column++)
      memcpy(target + column * ITEM_SIZE, source.data + column * source.column_step, ITEM_SIZE);
  }
}

static void pack(char *target, int64_t step, const Matrix *source, int64_t rows, int64_t columns) {
  if (source->column_step == ITEM_SIZE)
    pack_rows(target, step, *source, rows, columns);
#ifdef FLOATING
  else if (source->row_step == ITEM_SIZE &&
           smaller(rows, LANES) * smaller(columns, LANES) >= LANES * LANES / 4)
    pack_columns(target, step, *source, rows, columns);
#endif
  else
    pack_items(target, step, *source, rows, columns);
}

#endif
