/* The outer method keeps a tile of c in registers, and adds to it a column of a times a row of b
 * for each step along the inner axis. */
#ifndef TNP_CPU_KERNELS_MATMUL_OUTER_H
#define TNP_CPU_KERNELS_MATMUL_OUTER_H

#include "backends/cpu/kernels/matmul/arithmetic.h"

/* A tile's sums fill the registers that a row of b leaves free. The rarer types get fewer shapes of
 * tile, which keeps the library small. */
#if defined(FLOATING)
enum { TILE_ROWS = 6, TILE_VECTORS = VECTOR_REGISTERS / 8 };
#elif defined(COMPLEX)
enum { TILE_ROWS = 4, TILE_VECTORS = 2 };
#else
enum { TILE_ROWS = 4, TILE_VECTORS = 1 };
#endif

enum { PREFETCHING_DEPTH = 128 };

/* An AVX2 tile does so little in each iteration that the loop's overhead matters. */
#if defined(FLOATING) && VECTOR_BYTES == 32 && defined(NDEBUG)
#define IN_FOURS _Pragma("GCC unroll 4")
#else
#define IN_FOURS
#endif

/* Writes a tile whose rows are not contiguous in c. */
__attribute__((noinline)) static void write_strided(const Product *tiles, char *c,
                                                    const Lane *sums) {
  int64_t rows = tiles->rows, columns = tiles->columns;
  int64_t row_step = tiles->c.row_step, column_step = tiles->c.column_step;
  bool accumulate = tiles->accumulate;
  for (int64_t row = 0; row < rows; row++, c += row_step, sums += TILE_VECTORS * LANES)
    for (int64_t column = 0; column < columns; column++)
      write_item(c + column * column_step, sums + column * PARTS, accumulate);
}

typedef Vector TileSums[TILE_ROWS][TILE_VECTORS];

INLINE void write_tile(const Product *tiles, char *c, TileSums sums, int rows, int vectors,
                       int last_lanes) {
  if (tiles->c.column_step != ITEM_SIZE) {
    Lane spilled[TILE_ROWS][TILE_VECTORS * LANES];
    UNROLLED for (int row = 0; row < rows; row++) {
      UNROLLED for (int v = 0; v < vectors; v++) store(&spilled[row][v * LANES], sums[row][v]);
    }
    write_strided(tiles, c, spilled[0]);
    return;
  }
  int64_t row_step = tiles->c.row_step;
  int last = vectors - 1;
  if (tiles->accumulate) {
    UNROLLED for (int row = 0; row < rows; row++) {
      const char *old = c + row * row_step;
      UNROLLED for (int v = 0; v < last; v++) {
        sums[row][v] = ADD(sums[row][v], load(old + v * VECTOR_BYTES));
      }
      sums[row][last] = ADD(sums[row][last], load_first(old + last * VECTOR_BYTES, last_lanes));
    }
  }
  UNROLLED for (int row = 0; row < rows; row++, c += row_step) {
    UNROLLED for (int v = 0; v < last; v++) store(c + v * VECTOR_BYTES, sums[row][v]);
    store_first(c + last * VECTOR_BYTES, sums[row][last], last_lanes);
  }
}

INLINE void sum_rows(const Product *tiles, const char *a, const char *b, TileSums sums, int rows,
                     int vectors, int last_lanes) {
  int64_t a_row = tiles->a.row_step, a_column = tiles->a.column_step, b_row = tiles->b.row_step;
  IN_FOURS for (int64_t left = tiles->inner; left > 0; left--, a += a_column, b += b_row) {
    Vector line[TILE_VECTORS];
    UNROLLED for (int v = 0; v < vectors; v++) {
      bool whole = v < vectors - 1 || (__builtin_constant_p(last_lanes) && last_lanes == LANES);
      line[v] = whole ? load(b + v * VECTOR_BYTES) : load_first(b + v * VECTOR_BYTES, last_lanes);
    }
    UNROLLED for (int row = 0; row < rows; row++) {
      UNROLLED for (int v = 0; v < vectors; v++) {
        sums[row][v] = add_multiple(sums[row][v], (const Lane *)(a + row * a_row), line[v]);
      }
    }
  }
}

/* The result may have left the cache. A long inner loop hides the latency of fetching it. */
__attribute__((noinline)) static void prefetch_tile(const Product *tiles, const char *c) {
  for (int64_t row = 0; row < tiles->rows; row++, c += tiles->c.row_step)
    for (int64_t offset = 0; offset < tiles->columns * ITEM_SIZE; offset += 64)
      __builtin_prefetch(c + offset, 1);
  __asm__ volatile(""); /* or the call counts as having no effect */
}

INLINE void outer_tiles(const Product *tiles, int rows, int vectors) {
  int last_lanes = (int)tiles->columns * PARTS - (vectors - 1) * LANES;
  bool reads_whole_vectors = VECTOR_BYTES < 64 && (tiles->padded || last_lanes == LANES);
  const char *a = tiles->a.data, *b = tiles->b.data;
  char *c = tiles->c.data;
  for (int64_t left = tiles->stacks; left > 0; left--) {
    if (tiles->inner >= PREFETCHING_DEPTH)
      prefetch_tile(tiles, c);
    TileSums sums;
    UNROLLED for (int row = 0; row < rows; row++) {
      UNROLLED for (int v = 0; v < vectors; v++) sums[row][v] = (Vector){0};
    }
    if (reads_whole_vectors)
      sum_rows(tiles, a, b, sums, rows, vectors, LANES);
    else
      sum_rows(tiles, a, b, sums, rows, vectors, last_lanes);
    write_tile(tiles, c, sums, rows, vectors, last_lanes);
    a += tiles->a.stack_step, b += tiles->b.stack_step, c += tiles->c.stack_step;
  }
}

/* Each shape of tile is a function of its own. Those too large for this type are left empty. */
#define OUTER_SHAPES_OF_HEIGHT(X, rows) X(rows, 1) X(rows, 2) X(rows, 3) X(rows, 4)
#define OUTER_SHAPES(X)                                                                            \
  OUTER_SHAPES_OF_HEIGHT(X, 1)                                                                     \
  OUTER_SHAPES_OF_HEIGHT(X, 2)                                                                     \
  OUTER_SHAPES_OF_HEIGHT(X, 3)                                                                     \
  OUTER_SHAPES_OF_HEIGHT(X, 4)                                                                     \
  OUTER_SHAPES_OF_HEIGHT(X, 5)                                                                     \
  OUTER_SHAPES_OF_HEIGHT(X, 6)

#define DEFINE_OUTER(rows, vectors)                                                                \
  static void outer_##rows##_by_##vectors(const Product *tiles) {                                  \
    if (rows <= TILE_ROWS && vectors <= TILE_VECTORS)                                              \
      outer_tiles(tiles, rows, vectors);                                                           \
  }
OUTER_SHAPES(DEFINE_OUTER)

static void multiply_outer(const Product *tiles) {
#define NAME_OUTER(rows, vectors) [rows - 1][vectors - 1] = outer_##rows##_by_##vectors,
  static void (*const by_shape[6][4])(const Product *) = {OUTER_SHAPES(NAME_OUTER)};
  by_shape[tiles->rows - 1][(uint64_t)(tiles->columns - 1) / ITEMS](tiles);
}

#endif
