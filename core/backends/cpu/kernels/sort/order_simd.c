/* Finds the stable order of a line. Each element becomes one 64-bit item: as many leading bits of
 * its key as fit, above its index. Items that tie on those bits are sorted again by the next. */
#include <math.h>
#include <string.h>

#include "backends/cpu/kernels/sort/sort.h"
#include "ir/operations.h"

enum { KEY_BATCH = 256, COMPLEX_WORDS = 3, MAX_RANKED = VECTOR_BYTES / 4 };

#define TOP_BIT (UINT64_C(1) << 63)

typedef struct Ordering {
  const Line *line;
  const KeySorter *sorter;
  int index_bits;
  int word_count; /* of a key */
  int threads;
} Ordering;

/* Keys are unsigned. Both zeros share one, and so do all NaNs. */
static inline uint64_t float_key(float value) {
  uint32_t bits, sign = UINT32_C(1) << 31;
  memcpy(&bits, &value, sizeof bits);
  uint32_t negative = -(bits >> 31), magnitude = bits & ~sign;
  return isnan(value) ? UINT32_MAX : sign + ((magnitude ^ negative) - negative);
}

static inline uint64_t double_key(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  uint64_t negative = -(bits >> 63), magnitude = bits & ~TOP_BIT;
  return isnan(value) ? UINT64_MAX : TOP_BIT + ((magnitude ^ negative) - negative);
}

static inline uint64_t signed_key(int64_t value) { return (uint64_t)value ^ TOP_BIT; }

/* NumPy orders complex numbers by where their NaNs are, then by real part, then by imaginary. */
static inline uint64_t complex_key(double real, double imaginary, int word) {
  if (word == 0)
    return (isnan(real) ? 2 : 0) + (isnan(imaginary) ? 1 : 0);
  return double_key(word == 1 ? real : imaginary);
}

/* Reads the keys of ascending indices. A run without gaps is read as a plain array. */
static void read_keys(const Line *line, int word, const int64_t *indices, int count,
                      uint64_t *restrict keys) {
  const char *data = line->data;
  int64_t step = line->step;
  bool is_run = step == type_info[line->dtype].size && indices[count - 1] - indices[0] == count - 1;
#define READ_EACH(type, address, key)                                                              \
  for (int i = 0; i < count; i++) {                                                                \
    const type *value = address;                                                                   \
    keys[i] = key;                                                                                 \
  }
#define READ(type, parts, key)                                                                     \
  if (is_run)                                                                                      \
    READ_EACH(type, (const type *)data + (indices[0] + i) * parts, key)                            \
  else                                                                                             \
    READ_EACH(type, (const type *)(data + indices[i] * step), key)                                 \
  break
  switch (line->dtype) {
  case TNP_INT8: READ(int8_t, 1, signed_key(*value));
  case TNP_INT16: READ(int16_t, 1, signed_key(*value));
  case TNP_INT32: READ(int32_t, 1, signed_key(*value));
  case TNP_INT64: READ(int64_t, 1, signed_key(*value));
  case TNP_UINT16: READ(uint16_t, 1, *value);
  case TNP_UINT32: READ(uint32_t, 1, *value);
  case TNP_UINT64: READ(uint64_t, 1, *value);
  case TNP_FLOAT32: READ(float, 1, float_key(*value));
  case TNP_FLOAT64: READ(double, 1, double_key(*value));
  case TNP_COMPLEX64: READ(float, 2, complex_key(value[0], value[1], word));
  case TNP_COMPLEX128: READ(double, 2, complex_key(value[0], value[1], word));
  default: READ(uint8_t, 1, *value);
  }
#undef READ
#undef READ_EACH
}

static int bit_length(uint64_t number) { return number ? 64 - __builtin_clzll(number) : 0; }

static int batch_length(int64_t left) { return left < KEY_BATCH ? (int)left : KEY_BATCH; }

/* Turns indices into items, and returns how many low bits of the keys did not fit. If the keys are
 * all equal it changes nothing and returns -1. */
static int make_items(const Ordering *ordering, int word, int64_t *items, int64_t count) {
  uint64_t keys[KEY_BATCH], low = UINT64_MAX, high = 0;
  for (int64_t start = 0; start < count; start += KEY_BATCH) {
    int length = batch_length(count - start);
    read_keys(ordering->line, word, items + start, length, keys);
    for (int i = 0; i < length; i++) {
      low = keys[i] < low ? keys[i] : low;
      high = keys[i] > high ? keys[i] : high;
    }
  }
  if (low == high)
    return -1;
  int index_bits = ordering->index_bits, dropped = bit_length(high - low) + index_bits - 63;
  dropped = dropped < 0 ? 0 : dropped;
  for (int64_t start = 0; start < count; start += KEY_BATCH) {
    int length = batch_length(count - start);
    if (count > KEY_BATCH)
      read_keys(ordering->line, word, items + start, length, keys);
    for (int i = 0; i < length; i++)
      items[start + i] |= (int64_t)((keys[i] - low) >> dropped << index_bits);
  }
  return dropped;
}

static bool is_ascending(const int64_t *items, int64_t count) {
  for (int64_t i = 1; i < count; i++)
    if (items[i] < items[i - 1])
      return false;
  return true;
}

/* Sorts ascending indices whose keys agree before this word. */
static void refine(const Ordering *ordering, int word, int64_t *items, int64_t count) {
  int dropped;
  while ((dropped = make_items(ordering, word, items, count)) < 0)
    if (++word == ordering->word_count)
      return;
  if (!is_ascending(items, count))
    sort_keys(ordering->sorter, items, count, ENCODE_SIGNED, ordering->threads);

  int64_t index_mask = (INT64_C(1) << ordering->index_bits) - 1;
  int next_word = dropped ? word : word + 1;
  if (next_word == ordering->word_count) {
    for (int64_t i = 0; i < count; i++)
      items[i] &= index_mask;
    return;
  }
  for (int64_t start = 0, end = 0; start < count; start = end) {
    int64_t last_tied = items[start] | index_mask;
    while (end < count && items[end] <= last_tied)
      items[end++] &= index_mask;
    if (end - start > 1)
      refine(ordering, next_word, items + start, end - start);
  }
}

/* In a very short line, an element's place is the count of those that come before it. */
static void order_by_rank(const Line *line, int64_t *order) {
  int count = (int)line->count;
  uint64_t keys[MAX_RANKED] = {0};
  int64_t ranks[MAX_RANKED] = {0};
  read_keys(line, 0, order, count, keys);
  for (int64_t other = 0; other < count; other++) {
#pragma GCC unroll 1 /* so that it is still a loop to vectorise */
    for (int64_t i = 0; i < MAX_RANKED; i++)
      ranks[i] += (keys[other] < keys[i]) | ((keys[other] == keys[i]) & (other < i));
  }
  for (int i = 0; i < count; i++)
    order[ranks[i]] = i;
}

void FOR_THIS_ISA(sort_order)(const Line *line, int64_t *order, int threads) {
  Ordering ordering = {line, FOR_BEST_ISA(sorter64), bit_length(line->count - 1),
                       COMPLEXES >> line->dtype & 1 ? COMPLEX_WORDS : 1, threads};
  for (int64_t i = 0, count = line->count; i < count; i++)
    order[i] = i;
  if (line->count <= MAX_RANKED && ordering.word_count == 1)
    order_by_rank(line, order);
  else
    refine(&ordering, 0, order, line->count);
}
