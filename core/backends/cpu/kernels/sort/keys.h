/* Quicksort on vectors of integer keys, ending in sorting networks. A source defines what lanes.h
 * needs, `Bits` as the unsigned key, and SORTER as the name of its table. */
#ifndef TNP_CPU_KERNELS_SORT_KEYS_H
#define TNP_CPU_KERNELS_SORT_KEYS_H

#include <stdbool.h>

#include "backends/cpu/kernels/lanes.h"
#include "backends/cpu/kernels/sort/sort.h"

#define HIGHEST_KEY ((Lane)((Bits)-1 >> 1))
#define LOWEST_KEY (-HIGHEST_KEY - 1)

enum {
  NETWORK_VECTORS = 16,
  NETWORK_KEYS = NETWORK_VECTORS * LANES,
  BATCH_VECTORS = 8, /* read at once by a partition */
  BATCH_KEYS = BATCH_VECTORS * LANES,
  NARROW = sizeof(Lane) == 4
};

INLINE Vector choose(Indices condition, Vector yes, Vector no) {
  return (condition & yes) | (~condition & no);
}

INLINE Vector lower(Vector a, Vector b) {
#if VECTOR_BYTES == 64
  return (Vector)(NARROW ? _mm512_min_epi32((__m512i)a, (__m512i)b)
                         : _mm512_min_epi64((__m512i)a, (__m512i)b));
#elif VECTOR_BYTES == 32
  return (Vector)(NARROW ? _mm256_min_epi32((__m256i)a, (__m256i)b)
                         : _mm256_blendv_epi8((__m256i)a, (__m256i)b, (__m256i)(a > b)));
#else
  return a ^ ((a ^ b) & (a > b));
#endif
}

INLINE Vector higher(Vector a, Vector b) {
#if VECTOR_BYTES == 64
  return (Vector)(NARROW ? _mm512_max_epi32((__m512i)a, (__m512i)b)
                         : _mm512_max_epi64((__m512i)a, (__m512i)b));
#elif VECTOR_BYTES == 32
  return (Vector)(NARROW ? _mm256_max_epi32((__m256i)a, (__m256i)b)
                         : _mm256_blendv_epi8((__m256i)b, (__m256i)a, (__m256i)(a > b)));
#else
  return b ^ ((a ^ b) & (a > b));
#endif
}

/* Takes `set` in the lanes whose number has this bit, and `clear` in the others. */
INLINE Vector blend(Vector clear, Vector set, int bit) {
  return shuffle(clear, set, lane_numbers() + (((lane_numbers() & bit) != 0) & LANES));
}

/* The network numbers its keys down the vectors first, lane * count + vector, so that most steps
 * compare whole vectors. A step orders each pair of keys whose numbers differ by `bits`. */
INLINE void network_step(Vector *vectors, int count, int bits) {
  int vector_bits = bits % count, lane_bits = bits / count;
  int top_lane_bit = lane_bits ? 1 << (31 - __builtin_clz(lane_bits)) : 0;
  UNROLLED for (int i = 0; i < count; i++) {
    int partner = i ^ vector_bits;
    if (partner < i)
      continue;
    Vector other = lane_bits ? swap_lanes(vectors[partner], lane_bits) : vectors[partner];
    Vector low = lower(vectors[i], other), high = higher(vectors[i], other);
    vectors[partner] = lane_bits ? swap_lanes(blend(high, low, top_lane_bit), lane_bits) : high;
    vectors[i] = lane_bits ? blend(low, high, top_lane_bit) : low;
  }
}

/* A bitonic sort of `count` vectors, a power of two. */
INLINE void network(Vector *vectors, int count) {
  UNROLLED for (int level = 1; level <= __builtin_ctz(count * LANES); level++) {
    network_step(vectors, count, (1 << level) - 1);
    UNROLLED for (int bit = 6; bit >= 0; bit--) {
      if (bit <= level - 2)
        network_step(vectors, count, 1 << bit);
    }
  }
  interleave(vectors, count);
}

/* Sorts keys that fill more than half of `count` vectors, or any part of one. */
INLINE void sort_by_network(Lane *sorted, const Lane *keys, int key_count, int count) {
  Vector vectors[NETWORK_VECTORS];
  int filled[NETWORK_VECTORS];
  UNROLLED for (int i = 0; i < count; i++) {
    int left = key_count - i * LANES;
    filled[i] = left < 0 ? 0 : left < LANES ? left : LANES;
    vectors[i] = i < count / 2
                     ? load(keys + i * LANES)
                     : choose(lane_numbers() < filled[i], load_first(keys + i * LANES, filled[i]),
                              splat(HIGHEST_KEY));
  }
  network(vectors, count);
  UNROLLED for (int i = 0; i < count; i++) {
    if (i < count / 2)
      store(sorted + i * LANES, vectors[i]);
    else
      store_first(sorted + i * LANES, vectors[i], filled[i]);
  }
}

__attribute__((noinline)) static void sort_few(Lane *sorted, const Lane *keys, int count) {
  if (count <= LANES)
    sort_by_network(sorted, keys, count, 1);
  else if (count <= 2 * LANES)
    sort_by_network(sorted, keys, count, 2);
  else if (count <= 4 * LANES)
    sort_by_network(sorted, keys, count, 4);
  else if (count <= 8 * LANES)
    sort_by_network(sorted, keys, count, 8);
  else
    sort_by_network(sorted, keys, count, 16);
}

#if VECTOR_BYTES > 16
/* For each mask of eight lanes, where each lane of the result comes from, in four bits each: first
 * the lanes in the mask, and then the others. */
#define COUNT_BELOW(mask, lane) __builtin_popcount((mask) & ((1 << (lane)) - 1))
#define PLACE(mask, lane)                                                                          \
  ((uint32_t)(lane) << 4 * ((mask) >> (lane)&1                                                     \
                                ? COUNT_BELOW(mask, lane)                                          \
                                : COUNT_BELOW(mask, 8) + COUNT_BELOW(~(mask), lane)))
#define ORDER(m)                                                                                   \
  PLACE(m, 1) | PLACE(m, 2) | PLACE(m, 3) | PLACE(m, 4) | PLACE(m, 5) | PLACE(m, 6) | PLACE(m, 7)
#define ORDERS_4(m) ORDER(m), ORDER(m + 1), ORDER(m + 2), ORDER(m + 3)
#define ORDERS_16(m) ORDERS_4(m), ORDERS_4(m + 4), ORDERS_4(m + 8), ORDERS_4(m + 12)
#define ORDERS_64(m) ORDERS_16(m), ORDERS_16(m + 16), ORDERS_16(m + 32), ORDERS_16(m + 48)
static const uint32_t masked_first[256] = {ORDERS_64(0), ORDERS_64(64), ORDERS_64(128),
                                           ORDERS_64(192)};
#endif

/* The gap that a partition has yet to fill. */
typedef struct Gap {
  Lane *start, *end;
} Gap;

INLINE void place_key(Gap *gap, Lane key, Lane pivot) {
  bool below = key < pivot;
  gap->start[0] = gap->end[-1] = key;
  gap->start += below;
  gap->end -= !below;
}

/* Puts the keys below the pivot at the start of the gap, and the others at its end. May overwrite a
 * vector's room at each end, so the gap must be exactly one vector long or at least two. */
INLINE void place_vector(Gap *gap, Vector keys, Lane pivot) {
#if VECTOR_BYTES == 16
  UNROLLED for (int i = 0; i < LANES; i++) place_key(gap, keys[i], pivot);
#else
#if VECTOR_BYTES == 32
  unsigned mask = _mm256_movemask_ps((__m256)(keys < pivot));
  int64_t below = __builtin_popcountll(mask) / (NARROW ? 1 : 2);
  __m256i order = _mm256_srlv_epi32(_mm256_set1_epi32((int)masked_first[mask]),
                                    _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28));
  keys = (Vector)_mm256_permutevar8x32_epi32((__m256i)keys, order);
#else
  unsigned mask = NARROW ? _mm512_cmplt_epi32_mask((__m512i)keys, (__m512i)splat(pivot))
                         : _mm512_cmplt_epi64_mask((__m512i)keys, (__m512i)splat(pivot));
  int64_t below = __builtin_popcountll(mask);
  __m512i all = (__m512i)keys;
  if (NARROW) {
    Vector others = (Vector)_mm512_mask_compress_epi32(all, _knot_mask16(mask), all);
    keys = (Vector)_mm512_mask_compress_epi32((__m512i)swap_lanes(others, LANES - 1), mask, all);
  } else {
    __m512i order = _mm512_srlv_epi64(_mm512_set1_epi32((int)masked_first[mask]),
                                      _mm512_setr_epi64(0, 4, 8, 12, 16, 20, 24, 28));
    keys = (Vector)_mm512_permutexvar_epi64(order, all);
  }
#endif
  store(gap->start, keys);
  store(gap->end - LANES, keys);
  gap->start += below;
  gap->end -= LANES - below;
#endif
}

/* Moves the keys below the pivot to the front, and counts them. Setting a batch aside from each end
 * opens room there; reading on from the end with less room keeps enough at both. */
static int64_t partition(Lane *keys, int64_t count, Lane pivot) {
  Lane aside[3 * BATCH_KEYS];
  Gap gap = {keys, keys + count};
  Lane *unread = keys + BATCH_KEYS, *unread_end = gap.end - BATCH_KEYS;
  memcpy(aside, keys, BATCH_KEYS * sizeof(Lane));
  memcpy(aside + BATCH_KEYS, unread_end, BATCH_KEYS * sizeof(Lane));

  while (unread_end - unread >= BATCH_KEYS) {
    bool from_start = unread - gap.start <= BATCH_KEYS;
    const Lane *source = from_start ? unread : unread_end - BATCH_KEYS;
    unread += from_start ? BATCH_KEYS : 0;
    unread_end -= from_start ? 0 : BATCH_KEYS;
    Vector batch[BATCH_VECTORS];
    UNROLLED for (int i = 0; i < BATCH_VECTORS; i++) batch[i] = load(source + i * LANES);
    UNROLLED for (int i = 0; i < BATCH_VECTORS; i++) place_vector(&gap, batch[i], pivot);
  }

  /* A whole batch is readable here, though only its start is still needed. */
  memcpy(aside + 2 * BATCH_KEYS, unread, BATCH_KEYS * sizeof(Lane));
  int64_t left = gap.end - gap.start;
  while (left % LANES)
    place_key(&gap, aside[--left], pivot);
  for (int64_t i = 0; i < left; i += LANES)
    place_vector(&gap, load(aside + i), pivot);
  return gap.start - keys;
}

/* The median of an even sample, which is larger where a bad split would cost more. */
static Lane sample_median(const Lane *keys, int64_t count) {
  Lane sample[NETWORK_KEYS];
  int size = count > 256 * NETWORK_KEYS ? NETWORK_KEYS : LANES < 8 ? 8 : LANES;
  int64_t step = (count / size - 1) | 1;
  for (int i = 0; i < size; i++)
    sample[i] = keys[step / 2 + i * step];
  sort_few(sample, sample, size);
  return sample[size / 2];
}

/* After every third lopsided split, the pivot halves the span of values instead. That can happen
 * only once for each bit of a key, so no input takes quadratic time. */
static KeyRange split(KeyRange *range) {
  bool halves_span = range->lopsided_splits % 4 == 3;
  int64_t pivot = halves_span
                      ? range->high - (int64_t)(((uint64_t)range->high - (uint64_t)range->low) / 2)
                      : sample_median(range->keys, range->count);
  if (pivot == range->low)
    pivot++;
  int64_t below = partition(range->keys, range->count, (Lane)pivot), above = range->count - below;
  range->lopsided_splits += halves_span || below < above / 8 || above < below / 8;
  KeyRange upper = {(Lane *)range->keys + below, above, pivot, range->high, range->lopsided_splits};
  range->count = below;
  range->high = pivot - 1;
  return upper;
}

static void sort(const KeyRange *whole) {
  KeyRange range = *whole;
  while (range.count > NETWORK_KEYS && range.low < range.high) {
    KeyRange upper = split(&range);
    /* Recursing into the shorter part bounds the depth. */
    if (upper.count < range.count) {
      sort(&upper);
    } else {
      sort(&range);
      range = upper;
    }
  }
  if (range.count > 1 && range.low < range.high)
    sort_few(range.keys, range.keys, (int)range.count);
}

static void sort_rows(void *sorted, const void *keys, int64_t count, int length) {
  for (int64_t row = 0; row < count; row++)
    sort_few((Lane *)sorted + row * length, (const Lane *)keys + row * length, length);
}

typedef Bits BitVector __attribute__((vector_size(VECTOR_BYTES)));

#define NANS_OF_ONE_SIGN ((Lane)(((Bits)1 << (NARROW ? 23 : 52)) - 1))

/* Flipping the magnitude of negative floats orders them as integers, with the negative NaNs first.
 * Subtracting how many of those there are wraps them round to the end. */
INLINE Vector recode(Vector bits, Encoding encoding, bool decodes) {
  if (encoding != ENCODE_FLOAT)
    return bits ^ (encoding == ENCODE_UNSIGNED ? LOWEST_KEY : 0);
  if (decodes)
    bits = (Vector)((BitVector)bits + (Bits)NANS_OF_ONE_SIGN);
  bits ^= (bits < 0) & HIGHEST_KEY;
  return decodes ? bits : (Vector)((BitVector)bits - (Bits)NANS_OF_ONE_SIGN);
}

INLINE Indices is_ambiguous(Vector float_bits) {
  return (float_bits == LOWEST_KEY) | ((float_bits & HIGHEST_KEY) > HIGHEST_KEY - NANS_OF_ONE_SIGN);
}

INLINE bool recode_all(Lane *to, const Lane *from, int64_t count, Encoding encoding, bool decodes) {
  Indices ambiguous = {0};
  for (; count >= LANES; count -= LANES, to += LANES, from += LANES) {
    ambiguous |= is_ambiguous(load(from));
    store(to, recode(load(from), encoding, decodes));
  }
  if (count) {
    Vector last = load_first(from, (int)count);
    ambiguous |= is_ambiguous(last);
    store_first(to, recode(last, encoding, decodes), (int)count);
  }
  Lane any = 0;
  for (int i = 0; i < LANES; i++)
    any |= ambiguous[i];
  return any && encoding == ENCODE_FLOAT;
}

static bool encode(void *keys, const void *values, int64_t count, Encoding encoding) {
  return recode_all(keys, values, count, encoding, false);
}

static void decode(void *keys, int64_t count, Encoding encoding) {
  if (encoding != ENCODE_SIGNED)
    recode_all(keys, keys, count, encoding, true);
}

const KeySorter FOR_THIS_ISA(SORTER) = {
    .lowest = LOWEST_KEY,
    .highest = HIGHEST_KEY,
    .encode = encode,
    .decode = decode,
    .split = split,
    .sort = sort,
    .sort_rows = sort_rows,
    .short_row = NETWORK_KEYS,
};

#endif
