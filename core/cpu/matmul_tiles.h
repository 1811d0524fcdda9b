/* The arithmetic of matrix products, written once for every type. A source defines what lanes.h
 * needs, KERNELS as the name of its table, and one of FLOATING, COMPLEX, INTEGER and BOOLEAN. */
#ifndef TNP_CPU_MATMUL_TILES_H
#define TNP_CPU_MATMUL_TILES_H

#include "lanes.h"
#include "matmul.h"

#ifdef __aarch64__
#include <arm_neon.h>
#endif

/* A tile's sums fill the registers that a row of b leaves free. The rarer types get fewer shapes of
 * tile, which keeps the library small. */
#if defined(FLOATING)
enum { PARTS = 1, TILE_ROWS = 6, TILE_VECTORS = VECTOR_REGISTERS / 8 };
#elif defined(COMPLEX)
enum { PARTS = 2, TILE_ROWS = 4, TILE_VECTORS = 2 };
#else
enum { PARTS = 1, TILE_ROWS = 4, TILE_VECTORS = 1 };
#endif

enum { ITEM_SIZE = PARTS * sizeof(Lane), ITEMS = LANES / PARTS, DOT_ROWS = 4, DOT_COLUMNS = 2 };

enum { PREFETCHED_ROWS = 8, PREFETCHING_DEPTH = 128 };

#ifdef BOOLEAN
#define ADD(a, b) ((a) | (b))
#else
#define ADD(a, b) ((a) + (b))
#endif

INLINE Vector multiply_add(Vector a, Vector b, Vector sum) {
#if defined(BOOLEAN)
  return (a & b) | sum;
#elif defined(INTEGER)
  return a * b + sum;
#elif VECTOR_BYTES == 64
  return sizeof(Lane) == 4 ? (Vector)_mm512_fmadd_ps((__m512)a, (__m512)b, (__m512)sum)
                           : (Vector)_mm512_fmadd_pd((__m512d)a, (__m512d)b, (__m512d)sum);
#elif VECTOR_BYTES == 32
  return sizeof(Lane) == 4 ? (Vector)_mm256_fmadd_ps((__m256)a, (__m256)b, (__m256)sum)
                           : (Vector)_mm256_fmadd_pd((__m256d)a, (__m256d)b, (__m256d)sum);
#elif defined(__aarch64__)
  return sizeof(Lane) == 4 ? (Vector)vfmaq_f32((float32x4_t)sum, (float32x4_t)a, (float32x4_t)b)
                           : (Vector)vfmaq_f64((float64x2_t)sum, (float64x2_t)a, (float64x2_t)b);
#else
  return a * b + sum;
#endif
}

/* Adds `row` times the element at `factor`. */
INLINE Vector add_multiple(Vector sum, const Lane *factor, Vector row) {
  sum = multiply_add(splat(factor[0]), row, sum);
#ifdef COMPLEX
  Vector row_times_i = shuffle(-row, row, (lane_numbers() ^ 1) + (lane_numbers() & 1) * LANES);
  sum = multiply_add(splat(factor[1]), row_times_i, sum);
#endif
  return sum;
}

INLINE void write_item(char *target, const Lane *item, bool accumulate) {
  Lane *parts = (Lane *)target;
  for (int part = 0; part < PARTS; part++)
    parts[part] = accumulate ? ADD(parts[part], item[part]) : item[part];
}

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
  for (int64_t left = tiles->inner; left > 0; left--, a += a_column, b += b_row) {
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

/* A long sum hides the wait for a result that has left the cache. */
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

#ifndef COMPLEX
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

#if defined(FLOATING) && VECTOR_BYTES == 64
#define HAS_PERMUTATIONS

/* Up to two vectors of elements. */
typedef struct Pair {
  Vector low, high;
} Pair;

INLINE Pair load_pair(const Lane *source, int count) {
  if (count <= LANES)
    return (Pair){load_first(source, count), {0}};
  return (Pair){load(source), load_first(source + LANES, count - LANES)};
}

INLINE Vector permute(Pair pair, __m512i lanes) {
  return sizeof(Lane) == 4
             ? (Vector)_mm512_permutex2var_ps((__m512)pair.low, lanes, (__m512)pair.high)
             : (Vector)_mm512_permutex2var_pd((__m512d)pair.low, lanes, (__m512d)pair.high);
}

INLINE __m512i widen_lanes(const uint8_t *lanes) {
  return sizeof(Lane) == 4 ? _mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)lanes))
                           : _mm512_cvtepu8_epi64(_mm_loadl_epi64((const void *)lanes));
}

/* Multiplies `count` groups of `group` matrices, one vector of each group's result at a time. */
INLINE void permute_groups(const Lane *a, const Lane *b, Lane *c, int64_t count, int group,
                           const Permutations *plan, int inner) {
  int a_span = (group - 1) * plan->a_step + plan->a_span, a_step = group * plan->a_step;
  int b_span = (group - 1) * plan->b_step + plan->b_span, b_step = group * plan->b_step;
  int c_span = group * plan->c_span;
  for (int lane = 0; lane < c_span; lane += LANES) {
    __m512i a_lanes[MAX_PERMUTED_INNER], b_lanes[MAX_PERMUTED_INNER];
    UNROLLED for (int term = 0; term < inner; term++) {
      a_lanes[term] = widen_lanes(plan->a_lanes[term] + lane);
      b_lanes[term] = widen_lanes(plan->b_lanes[term] + lane);
    }
    for (int64_t i = 0; i < count; i++) {
      Pair x = load_pair(a + i * a_step, a_span), y = load_pair(b + i * b_step, b_span);
      Vector sum = {0};
      UNROLLED for (int term = 0; term < inner; term++) {
        sum = multiply_add(permute(x, a_lanes[term]), permute(y, b_lanes[term]), sum);
      }
      store_first(c + i * c_span + lane, sum, (int)smaller(LANES, c_span - lane));
    }
  }
}

static void permute_run(const Lane *a, const Lane *b, Lane *c, int64_t count, int group,
                        const Permutations *plan, int64_t inner) {
  switch (inner) {
  case 1: permute_groups(a, b, c, count, group, plan, 1); break;
  case 2: permute_groups(a, b, c, count, group, plan, 2); break;
  case 3: permute_groups(a, b, c, count, group, plan, 3); break;
  default: permute_groups(a, b, c, count, group, plan, MAX_PERMUTED_INNER);
  }
}

static void multiply_permuted(const Product *product, const Permutations *plan) {
  int64_t runs = plan->by_rows ? product->stacks : 1;
  int64_t length = plan->by_rows ? product->rows : product->stacks;
  int64_t groups = length / plan->group, done = groups * plan->group;
  for (int64_t run = 0; run < runs; run++) {
    const Lane *a = (const Lane *)matrix_from(product->a, run, 0, 0).data;
    const Lane *b = (const Lane *)matrix_from(product->b, run, 0, 0).data;
    Lane *c = (Lane *)matrix_from(product->c, run, 0, 0).data;
    permute_run(a, b, c, groups, plan->group, plan, product->inner);
    if (done < length)
      permute_run(a + done * plan->a_step, b + done * plan->b_step, c + done * plan->c_span, 1,
                  (int)(length - done), plan, product->inner);
  }
}
#endif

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

const MatmulKernels FOR_THIS_ISA(KERNELS) = {
    .lane_bits = __builtin_ctz(ITEMS),
    .outer = {multiply_outer, TILE_ROWS, TILE_VECTORS *ITEMS},
#ifndef COMPLEX
    .dot = {multiply_dot, DOT_ROWS, DOT_COLUMNS},
#endif
#ifdef HAS_PERMUTATIONS
    .multiply_permuted = multiply_permuted,
#endif
    .pack = pack,
};

#endif
