/* Turns an operation on vectors into the folds of a reduction. */
#ifndef TNP_CPU_FOLDS_H
#define TNP_CPU_FOLDS_H

#include "vector.h"

/* Four running results hide the operation's latency, and lose fewer digits than one. */
enum { CHAINS = 4 };

typedef struct Reducer {
  LaneOperation operation;
  int size;
  Bits identity;
} Reducer;

/* Reduces `count` whole vectors that lie `step` bytes apart, or the first `width` lanes of each. */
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
      a = operation(a, VECTOR(i));
      b = operation(b, VECTOR(i + 1));
      c = operation(c, VECTOR(i + 2));
      d = operation(d, VECTOR(i + 3));
    }
    a = operation(operation(a, b), operation(c, d));
  }
  for (; i < count; i++)
    a = operation(a, VECTOR(i));
#undef VECTOR
  return a;
}

/* Reduces a row as far as one vector. */
INLINE Bits fold_row(Reducer reducer, const char *row, int64_t columns) {
  const int lanes = VECTOR_BYTES / reducer.size;
  const int64_t whole = (uint64_t)columns / lanes, rest = columns - whole * lanes;
  Bits folded = fold_vectors(reducer, row, VECTOR_BYTES, whole, lanes);
  if (rest == 0)
    return folded;
  return reducer.operation(
      folded, load_part(row + whole * VECTOR_BYTES, rest, reducer.size, reducer.identity));
}

/* Lanes are reduced in groups of at least 4 bytes, since not every processor can shuffle less. */
INLINE int groups_of(int size) { return VECTOR_BYTES / (size < 4 ? 4 : size); }

/* Reduces the lanes of each of `count` vectors, and puts the result of vector i first in group i.
 * Halving two vectors into one shares the shuffles between them. */
INLINE Bits fold_lanes(Reducer reducer, Bits *vectors, int count) {
  for (int width = groups_of(reducer.size); width > 1; width /= 2) {
    for (int i = 0; i < count; i += 2) {
      Bits a = vectors[i], b = vectors[i + 1 < count ? i + 1 : i];
      vectors[i / 2] =
          reducer.operation(even_lanes(a, b, reducer.size), odd_lanes(a, b, reducer.size));
    }
    count = (count + 1) / 2;
  }
  Bits folded = vectors[0];
  for (int bytes = 2; bytes >= reducer.size; bytes /= 2)
    folded = reducer.operation(folded, folded >> (8 * bytes));
  return folded;
}

INLINE void fold_columns(Reducer reducer, LOOP_PARAMETERS) {
  const int groups = groups_of(reducer.size);
  for (int64_t first = 0; first < extent.rows; first += groups) {
    Bits vectors[VECTOR_BYTES / 4];
    const int count = extent.rows - first < groups ? (int)(extent.rows - first) : groups;
    for (int i = 0; i < count; i++)
      vectors[i] = fold_row(reducer, x + (first + i) * layout->row_bytes[1], extent.columns);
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

/* Finds each row's extreme, and then its first place, while the row is in cache. `beats` says where
 * its first operand is strictly the better one. */
INLINE void lead_columns(Reducer reducer, LaneOperation beats, LOOP_PARAMETERS) {
  const int size = reducer.size, lanes = VECTOR_BYTES / size;
  Leader *leaders = (Leader *)result;
  for (int64_t row = 0; row < extent.rows; row++) {
    const char *from = x + row * layout->row_bytes[1];
    Bits folded = fold_row(reducer, from, extent.columns);
    folded = fold_lanes(reducer, &folded, 1);
    const Bits extreme = splat(&folded, size);
    int64_t column = 0;
    while (column + lanes < extent.columns &&
           first_lane(~beats(extreme, load(from + column * size)), size) < 0)
      column += lanes;
    const int64_t left = extent.columns - column;
    const Bits last = load_part(from + column * size, left < lanes ? left : lanes, size, extreme);
    memcpy(leaders[row].value, &extreme, size);
    leaders[row].position = *(const int64_t *)y + column + first_lane(~beats(extreme, last), size);
  }
}

INLINE void lead_rows(LaneOperation beats, int size, LOOP_PARAMETERS) {
  const int lanes = VECTOR_BYTES / size;
  for (int64_t column = 0; column < extent.columns; column += lanes) {
    const int64_t count = extent.columns - column < lanes ? extent.columns - column : lanes;
    Bits best = load_part(x + column * size, count, size, (Bits){0});
    Bits best_row = {0};
    for (int64_t row = 1; row < extent.rows; row++) {
      Bits next = load_part(x + row * layout->row_bytes[1] + column * size, count, size, (Bits){0});
      Bits better = beats(next, best);
      best = blend(better, next, best);
      best_row = blend(better, splat_bits(row, size), best_row);
    }
    Leader *leaders = (Leader *)result + column;
    for (int i = 0; i < count; i++) {
      memcpy(leaders[i].value, (const char *)&best + i * size, size);
      leaders[i].position = *(const int64_t *)y + ((const uint8_t *)&best_row)[i * size];
    }
  }
}

#define REDUCER(operation, Type, identity)                                                         \
  ((Reducer){operation, sizeof(Type), splat(&(Type){identity}, sizeof(Type))})

#define FOLD(name, direction, reducer)                                                             \
  static void name##_##direction(LOOP_PARAMETERS) { fold_##direction(reducer, LOOP_VALUES); }

#define LEAD(name, reducer, beats)                                                                 \
  static void name##_columns(LOOP_PARAMETERS) { lead_columns(reducer, beats, LOOP_VALUES); }       \
  static void name##_rows(LOOP_PARAMETERS) { lead_rows(beats, reducer.size, LOOP_VALUES); }

#endif
