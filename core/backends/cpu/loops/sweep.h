/* Turns an operation on vectors into a loop. The last elements of a row go through the same
 * operation as a partial vector, so a result never depends on where its element lies. */
#ifndef TNP_CPU_LOOPS_SWEEP_H
#define TNP_CPU_LOOPS_SWEEP_H

#include "backends/cpu/loops/vector.h"

/* A row being read. A broadcast one points at a vector full of its value, and never advances. */
typedef struct RowReader {
  const char *next;
  int64_t step;
} RowReader;

INLINE RowReader open_stream(const char *row, bool varies, int size, int64_t step, Bits *spare) {
  if (varies)
    return (RowReader){row, step};
  *spare = splat(row, size);
  return (RowReader){(const char *)spare, 0};
}

INLINE Bits read_vector(RowReader *stream) {
  Bits lanes = load(stream->next);
  stream->next += stream->step;
  return lanes;
}

/* The unused lanes hold an ordinary number of either floating type, which takes no slow path. A
 * lone item moves unmasked, since only then can the next loop load it without waiting for the
 * cache. */
INLINE Bits read_rest(RowReader stream, int64_t count, int size) {
  return count == 1 ? splat(stream.next, size)
                    : load_part(stream.next, count, size, (Bits){0} + 0x3F3F3F3F);
}

INLINE void write_rest(char *to, int64_t count, int size, Bits lanes) {
  if (count == 1)
    memcpy(to, &lanes, size);
  else
    store_part(to, count, size, lanes);
}

typedef enum Signature { UNARY, BINARY, TEST, COMPARISON } Signature;

INLINE void sweep(LaneOperation operation, Signature signature, int size, LOOP_PARAMETERS) {
  const bool pairs = signature == BINARY || signature == COMPARISON;
  const bool truths = signature == TEST || signature == COMPARISON;
  const int lanes = VECTOR_BYTES / size;
  const LoopStrides at = *layout; /* which the stores could otherwise be changing */
  for (int64_t row = 0; row < extent.rows; row++) {
    Bits spare_a, spare_b;
    char *to = result + row * at.row_bytes[0];
    RowReader a = open_stream(x + row * at.row_bytes[1], !pairs || at.column_bytes[1], size,
                              VECTOR_BYTES, &spare_a);
    RowReader b = a;
    if (pairs)
      b = open_stream(y + row * at.row_bytes[2], at.column_bytes[2], size, VECTOR_BYTES, &spare_b);
    const char *wanted_later = z + row * at.row_bytes[3];
    int64_t left = extent.columns;
#pragma GCC unroll 2
    for (; left >= lanes; left -= lanes, to += truths ? lanes : VECTOR_BYTES) {
      __builtin_prefetch(wanted_later, 0, 2);
      wanted_later += VECTOR_BYTES;
      Bits values = operation(read_vector(&a), read_vector(&b));
      truths ? store_truths(to, lanes, size, values) : store(to, values);
    }
    if (left > 0) {
      Bits values = operation(read_rest(a, left, size), read_rest(b, left, size));
      truths ? store_truths(to, left, size, values) : write_rest(to, left, size, values);
    }
  }
}

/* Defines the LaneOperation `name` and the Loop `name_loop`. */
#define SWEEP(name, signature, Vector, expression)                                                 \
  LANEWISE(name, Vector, expression)                                                               \
  static void name##_loop(LOOP_PARAMETERS) {                                                       \
    sweep(name, signature, sizeof((Vector){0}[0]), LOOP_VALUES);                                   \
  }

#endif
