/* What the parts of sorting share. Every type is sorted as signed integer keys of 32 or 64 bits:
 * sort.c makes the keys, and keys.h sorts them. */
#ifndef TNP_CPU_KERNELS_SORT_SORT_H
#define TNP_CPU_KERNELS_SORT_SORT_H

#include <stdbool.h>
#include <stdint.h>

#include "backends/cpu/runtime/isa.h"

/* Keys to be sorted, all known to lie from `low` to `high`. */
typedef struct KeyRange {
  void *keys;
  int64_t count;
  int64_t low, high;
  int lopsided_splits; /* on the way here */
} KeyRange;

/* How the bits of a value become a key that orders as the value does. Floats run from -inf through
 * -0 and 0 to inf, and then the NaNs of both signs. */
typedef enum Encoding { ENCODE_SIGNED, ENCODE_UNSIGNED, ENCODE_FLOAT } Encoding;

Encoding encoding_of(int dtype);

typedef struct KeySorter {
  int64_t lowest, highest;
  /* Of contiguous values as wide as the keys, in place or not. Returns whether there is a -0 or a
   * NaN among them, which can equal a value with other bits. */
  bool (*encode)(void *keys, const void *values, int64_t count, Encoding encoding);
  void (*decode)(void *keys, int64_t count, Encoding encoding);
  /* Partitions a range of at least MIN_SPLIT keys: it keeps the lower ones, and returns the rest.
   */
  KeyRange (*split)(KeyRange *range);
  void (*sort)(const KeyRange *range);
  /* Sorts each of `count` adjacent rows of at most `short_row` keys, into another place. */
  void (*sort_rows)(void *sorted, const void *keys, int64_t count, int length);
  int short_row;
} KeySorter;

enum { MIN_SPLIT = 512 };

DECLARE_FOR_EACH_ISA(const KeySorter, sorter32);
DECLARE_FOR_EACH_ISA(const KeySorter, sorter64);

/* One line of an array along the sorted axis. */
typedef struct Line {
  char *data;
  int64_t step; /* in bytes */
  int64_t count;
  int dtype;
} Line;

/* Sorts keys on up to `threads` threads, and then decodes them. */
void sort_keys(const KeySorter *sorter, void *keys, int64_t count, Encoding encoding, int threads);

/* Fills `order` with the indices, from 0, that sort the line stably. */
typedef void OrderFinder(const Line *line, int64_t *order, int threads);
DECLARE_FOR_EACH_ISA(OrderFinder, sort_order);

#endif
