/* Turns an operation on vectors into the folds of a reduction. */
#ifndef TNP_CPU_LOOPS_FOLDS_H
#define TNP_CPU_LOOPS_FOLDS_H

#include "backends/cpu/loops/vector.h"

/* Four running results hide the operation's latency, and lose fewer digits than one. */
enum { CHAINS = 4 };

/* A long row is taken in blocks of this many bytes. */
enum { BLOCK_BYTES = 2048 };

typedef struct Reducer {
  LaneOperation operation;
  int size;
  Bits identity;
  bool rounds; /* so that it pays to keep chains short */
} Reducer;

/* Reduces `count` whole vectors that lie `step` bytes apart, or the first `width` lanes of each.
 * The running result is the second operand, which a maximum does not have to test for NaN. */
INLINE Bits fold_vectors(Reducer reducer, const char *from, int64_t step, int64_t count,
                         int64_t width) {
  const LaneOperation operation = reducer.operation;
  const bool whole = width == VECTOR_BYTES / reducer.size;
#define VECTOR(i)                                                                                  \
  (whole ? load(from + (i)*step) : load_part(from + (i)*step, width, reducer.size, (Bits){0}))
  Bits a = reducer.identity;
  int64_t i = 0;
  if (count >= CHAINS) {
    Bits b = a, c = a, d = a;
    for (; i + CHAINS <= count; i += CHAINS) {
      a = operation(VECTOR(i), a);
      b = operation(VECTOR(i + 1), b);
      c = operation(VECTOR(i + 2), c);
      d = operation(VECTOR(i + 3), d);
    }
    a = operation(operation(a, b), operation(c, d));
  }
  for (; i < count; i++)
    a = operation(VECTOR(i), a);
#undef VECTOR
  return a;
}

INLINE Bits fold_block(Reducer reducer, const char *row, int64_t columns) {
  const int lanes = VECTOR_BYTES / reducer.size;
  const int64_t whole = (uint64_t)columns / lanes, rest = columns - whole * lanes;
  Bits folded = fold_vectors(reducer, row, VECTOR_BYTES, whole, lanes);
  if (rest == 0)
    return folded;
  return reducer.operation(
      folded, load_part(row + whole * VECTOR_BYTES, rest, reducer.size, reducer.identity));
}

INLINE int64_t at_most(int64_t count, int64_t limit) { return count < limit ? count : limit; }

/* Reduces a row as far as one vector. */
INLINE Bits fold_row(Reducer reducer, const char *row, int64_t columns) {
  const int64_t block = BLOCK_BYTES / reducer.size;
  if (!reducer.rounds || columns <= block)
    return fold_block(reducer, row, columns);
  Bits folded = reducer.identity;
  for (; columns > 0; columns -= block, row += BLOCK_BYTES)
    folded = reducer.operation(fold_block(reducer, row, at_most(columns, block)), folded);
  return folded;
}

/* Lanes are reduced in groups of at least 4 bytes, since not every processor can shuffle less. */
INLINE int groups_of(int size) { return VECTOR_BYTES / (size < 4 ? 4 : size); }

INLINE Bits fold_within_groups(Reducer reducer, Bits groups) {
  for (int bytes = 2; bytes >= reducer.size; bytes /= 2)
    groups = reducer.operation(groups, groups >> (8 * bytes));
  return groups;
}

/* Puts the reduction of all lanes in the first. */
INLINE Bits fold_vector(Reducer reducer, Bits a) {
  for (int width = groups_of(reducer.size); width > 1; width /= 2)
    a = reducer.operation(even_lanes(a, a, reducer.size), odd_lanes(a, a, reducer.size));
  return fold_within_groups(reducer, a);
}

/* Reduces the lanes of each of `count` vectors, and puts the result of vector i first in group i.
 * Halving two vectors into one shares the shuffles between them. There must be room for an even
 * count. */
INLINE Bits fold_lanes(Reducer reducer, Bits *vectors, int count) {
  for (int width = groups_of(reducer.size); width > 1; width /= 2) {
    if (count % 2)
      vectors[count] = vectors[count - 1];
    count = (count + 1) / 2;
    for (int i = 0; i < count; i++) {
      const Bits a = vectors[2 * i], b = vectors[2 * i + 1];
      vectors[i] = reducer.operation(even_lanes(a, b, reducer.size), odd_lanes(a, b, reducer.size));
    }
  }
  return fold_within_groups(reducer, vectors[0]);
}

INLINE void fold_columns(Reducer reducer, LOOP_PARAMETERS) {
  const int groups = groups_of(reducer.size);
  const int64_t step = layout->row_bytes[1];
  for (int64_t first = 0; first < extent.rows; first += groups) {
    Bits vectors[VECTOR_BYTES / 4];
    const int count = (int)at_most(extent.rows - first, groups);
    const char *row = x + first * step;
    if (extent.columns <= VECTOR_BYTES / reducer.size) {
      for (int i = 0; i < count; i++, row += step)
        vectors[i] = reducer.operation(
            load_part(row, extent.columns, reducer.size, reducer.identity), reducer.identity);
    } else {
      for (int i = 0; i < count; i++, row += step)
        vectors[i] = fold_row(reducer, row, extent.columns);
    }
    Bits folded = fold_lanes(reducer, vectors, count);
    char *to = result + first * reducer.size;
    if (reducer.size >= 4) {
      store_part(to, count, reducer.size, folded);
    } else {
      for (int i = 0; i < count; i++)
        memcpy(to + i * reducer.size, (const char *)&folded + 4 * i, reducer.size);
    }
  }
}

INLINE void fold_rows(Reducer reducer, LOOP_PARAMETERS) {
  const int lanes = VECTOR_BYTES / reducer.size;
  const int64_t step = layout->row_bytes[1];
  int64_t left = extent.columns;
  for (; left >= lanes; left -= lanes, x += VECTOR_BYTES, result += VECTOR_BYTES)
    store(result, fold_vectors(reducer, x, step, extent.rows, lanes));
  if (left > 0)
    store_part(result, left, reducer.size, fold_vectors(reducer, x, step, extent.rows, left));
}

/* Finds each row's extreme from those of its blocks, and then looks for it in the first block that
 * has it. `beats` says where its first operand is strictly the better one. */
INLINE void lead_columns(Reducer reducer, LaneOperation beats, LOOP_PARAMETERS) {
  const int size = reducer.size, lanes = VECTOR_BYTES / size;
  const int64_t block = BLOCK_BYTES / size;
  Leader *leaders = (Leader *)result;
  for (int64_t row = 0; row < extent.rows; row++) {
    const char *from = x + row * layout->row_bytes[1];
    Bits extremes[MAX_FOLDED_COLUMNS * 8 / BLOCK_BYTES];
    Bits folded = extremes[0] = reducer.identity;
    for (int64_t i = 0; i * block < extent.columns; i++) {
      extremes[i] =
          fold_block(reducer, from + i * BLOCK_BYTES, at_most(extent.columns - i * block, block));
      folded = reducer.operation(extremes[i], folded);
    }
    /* The search's mispredicted branches would otherwise leave the memory idle. */
    for (int line = 0; line < 16 && extent.columns > block; line++)
      __builtin_prefetch(from + layout->row_bytes[1] + 64 * line);

    folded = fold_vector(reducer, folded);
    const Bits extreme = splat(&folded, size);
    int64_t column = 0;
    while (column + block < extent.columns &&
           !any_lane(~beats(extreme, extremes[column / block]), size))
      column += block;
    while (column + lanes < extent.columns &&
           !any_lane(~beats(extreme, load(from + column * size)), size))
      column += lanes;
    const Bits last =
        load_part(from + column * size, at_most(extent.columns - column, lanes), size, extreme);
    memcpy(leaders[row].value, &extreme, size);
    leaders[row].position = *(const int64_t *)y + column + first_lane(~beats(extreme, last), size);
  }
}

/* Keeps each column's best value so far, and its row in a lane of the same size. */
INLINE void lead_rows(LaneOperation beats, int size, LOOP_PARAMETERS) {
  enum { CAPACITY = MAX_PARTIAL_BYTES / sizeof(Leader) * 8 / VECTOR_BYTES + 1 };
  const int lanes = VECTOR_BYTES / size;
  Bits best[CAPACITY], best_rows[CAPACITY] = {0};
  for (int64_t row = 0; row < extent.rows; row++) {
    const char *from = x + row * layout->row_bytes[1];
    const Bits this_row = splat_bits(row, size);
    for (int64_t i = 0, left = extent.columns; left > 0; i++, left -= lanes, from += VECTOR_BYTES) {
      __builtin_prefetch(from + 4 * layout->row_bytes[1]);
      const Bits next = left >= lanes ? load(from) : load_part(from, left, size, (Bits){0});
      if (row == 0)
        best[i] = next;
      const Bits better = beats(next, best[i]);
      best[i] = blend(better, next, best[i]);
      best_rows[i] = blend(better, this_row, best_rows[i]);
    }
  }
  Leader *leaders = (Leader *)result;
  for (int64_t i = 0; i < extent.columns; i++) {
    memcpy(leaders[i].value, (const char *)best + i * size, size);
    leaders[i].position = *(const int64_t *)y + ((const uint8_t *)best_rows)[i * size];
  }
}

#define REDUCER(operation, Type, identity)                                                         \
  ((Reducer){operation, sizeof(Type), splat(&(Type){identity}, sizeof(Type)), false})

#define FOLD(name, direction, reducer)                                                             \
  static void name##_##direction(LOOP_PARAMETERS) { fold_##direction(reducer, LOOP_VALUES); }

#define FOLDS(name, reducer) FOLD(name, columns, reducer) FOLD(name, rows, reducer)

#define LEAD(name, reducer, beats)                                                                 \
  static void name##_columns(LOOP_PARAMETERS) { lead_columns(reducer, beats, LOOP_VALUES); }       \
  static void name##_rows(LOOP_PARAMETERS) { lead_rows(beats, reducer.size, LOOP_VALUES); }

#endif
