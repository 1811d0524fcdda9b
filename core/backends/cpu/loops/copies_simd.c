/* Loops that move items without looking at them: copies between any layouts, and `where`. */
#include "backends/cpu/loops/sweep.h"

/* A copy, with the distances in the target and in the source. */
typedef struct Move {
  char *to;
  const char *from;
  int64_t rows, to_row, from_row;
  int64_t columns, to_column, from_column;
} Move;

INLINE Move with_axes_swapped(Move move) {
  return (Move){move.to,          move.from, move.columns, move.to_column,
                move.from_column, move.rows, move.to_row,  move.from_row};
}

INLINE Move part_from(Move move, int64_t row, int64_t column) {
  move.to += row * move.to_row + column * move.to_column;
  move.from += row * move.from_row + column * move.from_column;
  move.rows -= row;
  move.columns -= column;
  return move;
}

INLINE void move_items(Move move, int size) {
  if (move.columns < 8 && move.rows > move.columns)
    move = with_axes_swapped(move);
  for (int64_t row = 0; row < move.rows; row++) {
    char *to = move.to + row * move.to_row;
    const char *from = move.from + row * move.from_row;
#pragma GCC unroll 4
    for (int64_t column = 0; column < move.columns; column++)
      memcpy(to + column * move.to_column, from + column * move.from_column, size);
  }
}

/* For target rows that are contiguous, and source rows that are too or that repeat one item. */
INLINE void move_vectors(Move move, int size) {
  const int lanes = VECTOR_BYTES / size;
  int64_t row = 0;
  /* Packed rows can be stored as whole vectors, since each overwrites the excess of the last. */
  if (move.columns < lanes && move.to_row == move.columns * size) {
    for (; (move.rows - row) * move.columns >= lanes; row++) {
      const char *from = move.from + row * move.from_row;
      store(move.to + row * move.to_row,
            move.from_column ? load_part(from, move.columns, size, (Bits){0}) : splat(from, size));
    }
  }
  for (; row < move.rows; row++) {
    Bits spare;
    char *to = move.to + row * move.to_row;
    RowReader from =
        open_stream(move.from + row * move.from_row, move.from_column, size, VECTOR_BYTES, &spare);
    int64_t left = move.columns;
    for (; left >= lanes; left -= lanes, to += VECTOR_BYTES)
      store(to, read_vector(&from));
    if (left > 0)
      store_part(to, left, size, read_rest(from, left, size));
  }
}

/* How far ahead a transposition reads: the processor does not foresee such long strides. */
enum { PREFETCHED_COLUMNS = 16 };

#if VECTOR_BYTES == 32

/* AVX2 is slow to shuffle between the halves of a vector, so the loads do that part. */
INLINE void transpose_square(Move move, int size) {
  const int half = 16 / size;
#pragma GCC unroll 8
  for (int i = 0; i < 2 * half; i++)
    __builtin_prefetch(move.from + (i + PREFETCHED_COLUMNS) * move.from_column, 0, 2);
#pragma GCC unroll 2
  for (int first = 0; first < 2 * half; first += half) {
    __m256 lines[4];
#pragma GCC unroll 4
    for (int i = 0; i < half; i++) {
      const char *from = move.from + i * move.from_column + first * size;
      lines[i] =
          _mm256_loadu2_m128((const float *)(from + half * move.from_column), (const float *)from);
    }
    char *to = move.to + first * move.to_row;
    if (size == 8) {
      store(to, (Bits)_mm256_unpacklo_pd((__m256d)lines[0], (__m256d)lines[1]));
      store(to + move.to_row, (Bits)_mm256_unpackhi_pd((__m256d)lines[0], (__m256d)lines[1]));
      continue;
    }
    const __m256d low01 = (__m256d)_mm256_unpacklo_ps(lines[0], lines[1]);
    const __m256d low23 = (__m256d)_mm256_unpacklo_ps(lines[2], lines[3]);
    const __m256d high01 = (__m256d)_mm256_unpackhi_ps(lines[0], lines[1]);
    const __m256d high23 = (__m256d)_mm256_unpackhi_ps(lines[2], lines[3]);
    store(to, (Bits)_mm256_unpacklo_pd(low01, low23));
    store(to + move.to_row, (Bits)_mm256_unpackhi_pd(low01, low23));
    store(to + 2 * move.to_row, (Bits)_mm256_unpacklo_pd(high01, high23));
    store(to + 3 * move.to_row, (Bits)_mm256_unpackhi_pd(high01, high23));
  }
}

#else

/* Splitting even from odd lanes once for each bit of a lane's number transposes a square. */
INLINE void transpose_square(Move move, int size) {
  const int lanes = VECTOR_BYTES / size;
  Bits lines[2][VECTOR_BYTES / 4];
  int current = 0;
#pragma GCC unroll 16
  for (int i = 0; i < lanes; i++) {
    lines[0][i] = load(move.from + i * move.from_column);
    __builtin_prefetch(move.from + (i + PREFETCHED_COLUMNS) * move.from_column, 0, 2);
  }
#pragma GCC unroll 4
  for (int width = lanes; width > 1; width /= 2, current ^= 1) {
#pragma GCC unroll 8
    for (int i = 0; i < lanes / 2; i++) {
      const Bits a = lines[current][2 * i], b = lines[current][2 * i + 1];
      lines[!current][i] = even_lanes(a, b, size);
      lines[!current][i + lanes / 2] = odd_lanes(a, b, size);
    }
  }
#pragma GCC unroll 16
  for (int i = 0; i < lanes; i++)
    store(move.to + i * move.to_row, lines[current][i]);
}

#endif

/* For a target that is contiguous along rows, and a source that is along columns. The last squares
 * overlap their neighbours, which is harmless since target and source are apart. */
INLINE void move_transposed(Move move, int size, const char *wanted_later, int64_t wanted_row) {
  const int lanes = VECTOR_BYTES / size;
  const int64_t last_row = move.rows - lanes, last_column = move.columns - lanes;
  for (int64_t column = 0; column < move.columns; column += lanes) {
    for (int64_t row = 0; row < move.rows; row += lanes) {
      transpose_square(part_from(move, row < last_row ? row : last_row,
                                 column < last_column ? column : last_column),
                       size);
      for (int i = 0; i < lanes; i++)
        __builtin_prefetch(wanted_later + (row + i) * wanted_row + column * size, 0, 2);
    }
  }
}

/* With a constant width the compiler vectorises these across rows. */
#define DEFINE_SHORT_ROWS(Item)                                                                    \
  INLINE void spread_##Item(Item *restrict to, const Item *restrict from, Move move, int width) {  \
    if (move.from_row) {                                                                           \
      for (int64_t row = 0; row < move.rows; row++)                                                \
        for (int column = 0; column < width; column++)                                             \
          to[row * width + column] = from[row];                                                    \
    } else {                                                                                       \
      for (int64_t row = 0; row < move.rows; row++)                                                \
        for (int column = 0; column < width; column++)                                             \
          to[row * width + column] = from[column];                                                 \
    }                                                                                              \
  }                                                                                                \
  static void spread_short_##Item(Move move) {                                                     \
    switch (move.columns) {                                                                        \
    case 2: spread_##Item((Item *)move.to, (const Item *)move.from, move, 2); break;               \
    case 3: spread_##Item((Item *)move.to, (const Item *)move.from, move, 3); break;               \
    default: spread_##Item((Item *)move.to, (const Item *)move.from, move, 4);                     \
    }                                                                                              \
  }

DEFINE_SHORT_ROWS(uint32_t)
DEFINE_SHORT_ROWS(uint64_t)

/* Whether a contiguous column, or row, is being repeated into a packed tile of short rows. */
INLINE bool spreads_short_rows(Move move, int size) {
  return move.columns >= 2 && move.columns <= 4 && move.to_row == move.columns * size &&
         ((move.from_row == size && move.from_column == 0) ||
          (move.from_row == 0 && move.from_column == size));
}

INLINE void copy(int size, LOOP_PARAMETERS) {
  Move move = {result,
               x,
               extent.rows,
               layout->row_bytes[0],
               layout->row_bytes[1],
               extent.columns,
               layout->column_bytes[0],
               layout->column_bytes[1]};
  if (move.to_column != size && move.to_row == size)
    move = with_axes_swapped(move);
  const bool shuffles = size == 4 || size == 8;
  const int lanes = VECTOR_BYTES / size;
  if (size > 8 || move.to_column != size)
    move_items(move, size);
  else if (shuffles && spreads_short_rows(move, size))
    size == 4 ? spread_short_uint32_t(move) : spread_short_uint64_t(move);
  else if ((move.from_column == size || move.from_column == 0) && move.columns > 2)
    move_vectors(move, size);
  else if (shuffles && move.from_row == size && move.rows >= lanes && move.columns >= lanes)
    move_transposed(move, size, z, layout->row_bytes[3]);
  else
    move_items(move, size);
}

INLINE void choose(int size, LOOP_PARAMETERS) {
  const int lanes = VECTOR_BYTES / size;
  for (int64_t row = 0; row < extent.rows; row++) {
    Bits spares[3];
    char *to = result + row * layout->row_bytes[0];
    RowReader condition =
        open_stream(x + row * layout->row_bytes[1], layout->column_bytes[1], 1, lanes, &spares[0]);
    RowReader a = open_stream(y + row * layout->row_bytes[2], layout->column_bytes[2], size,
                              VECTOR_BYTES, &spares[1]);
    RowReader b = open_stream(z + row * layout->row_bytes[3], layout->column_bytes[3], size,
                              VECTOR_BYTES, &spares[2]);
    int64_t left = extent.columns;
    for (; left >= lanes; left -= lanes, to += VECTOR_BYTES, condition.next += condition.step)
      store(to, blend(load_truths(condition.next, lanes, size), read_vector(&a), read_vector(&b)));
    if (left > 0)
      store_part(to, left, size,
                 blend(load_truths(condition.next, left, size), read_rest(a, left, size),
                       read_rest(b, left, size)));
  }
}

INLINE void store_past_cache(char *to, Bits lanes) {
#if VECTOR_BYTES == 64
  _mm512_stream_si512((__m512i *)to, (__m512i)lanes);
#elif VECTOR_BYTES == 32
  _mm256_stream_si256((__m256i *)to, (__m256i)lanes);
#else
  store(to, lanes);
#endif
}

/* Only whole cache lines gain, so the ends of a row are stored as usual. */
static void stream(LOOP_PARAMETERS) {
  const size_t bytes = extent.columns * layout->column_bytes[0];
  for (int64_t row = 0; row < extent.rows; row++) {
    char *to = result + row * layout->row_bytes[0];
    const char *from = x + row * layout->row_bytes[1];
    size_t done = -(uintptr_t)to % 64 < bytes ? -(uintptr_t)to % 64 : bytes;
    if (done > 0)
      memcpy(to, from, done);
    for (; done + 64 <= bytes; done += 64)
      for (int part = 0; part < 64; part += VECTOR_BYTES)
        store_past_cache(to + done + part, load(from + done + part));
    if (done < bytes)
      memcpy(to + done, from + done, bytes - done);
  }
}

#define DEFINE_SIZE(size)                                                                          \
  static void copy_##size(LOOP_PARAMETERS) { copy(size, LOOP_VALUES); }                            \
  static void choose_##size(LOOP_PARAMETERS) { choose(size, LOOP_VALUES); }

DEFINE_SIZE(1)
DEFINE_SIZE(2)
DEFINE_SIZE(4)
DEFINE_SIZE(8)

static void copy_16(LOOP_PARAMETERS) { copy(16, LOOP_VALUES); }

void FOR_THIS_ISA(install_copy_loops)(Loops *loops) {
  static const Loop copies[] = {
      [1] = copy_1, [2] = copy_2, [4] = copy_4, [8] = copy_8, [16] = copy_16};
  static const Loop choices[] = {[1] = choose_1, [2] = choose_2, [4] = choose_4, [8] = choose_8};
  loops->stream = stream;
  memcpy(loops->copies, copies, sizeof copies);
  for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
    if (type_info[dtype].size <= 8)
      set_loop(loops, OP_WHERE, 1U << dtype, choices[type_info[dtype].size], 2);
}
