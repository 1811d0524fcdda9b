/* Vectors of this instruction set's width, and the few things that C's operators cannot do to them.
 * `size` is the bytes in a lane, and is always a constant once these are inlined. */
#ifndef TNP_CPU_LOOPS_VECTOR_H
#define TNP_CPU_LOOPS_VECTOR_H

#include <string.h>

#include "backends/cpu/loops/loops.h"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define INLINE static inline __attribute__((always_inline))
#define VECTOR_OF(Type) Type __attribute__((vector_size(VECTOR_BYTES)))

typedef VECTOR_OF(int8_t) Int8s;
typedef VECTOR_OF(int16_t) Int16s;
typedef VECTOR_OF(int32_t) Int32s;
typedef VECTOR_OF(int64_t) Int64s;
typedef VECTOR_OF(uint8_t) Uint8s;
typedef VECTOR_OF(uint16_t) Uint16s;
typedef VECTOR_OF(uint32_t) Uint32s;
typedef VECTOR_OF(uint64_t) Uint64s;

/* Lanes of any type. As a mask, each lane is all ones or all zeros. */
typedef Int32s Bits;

/* An operation of one operand ignores the second. */
typedef Bits (*LaneOperation)(Bits a, Bits b);

/* Defines a LaneOperation from an expression of `a` and `b`, which have the type `Vector`. */
#define LANEWISE(name, Vector, expression)                                                         \
  static inline Bits name(Bits first, Bits second) {                                               \
    Vector a = (Vector)first, b MAYBE_UNUSED = (Vector)second;                                     \
    return (Bits)(expression);                                                                     \
  }

#define SELECT(mask, a, b) ((__typeof__(a))blend((Bits)(mask), (Bits)(a), (Bits)(b)))

INLINE Bits blend(Bits mask, Bits a, Bits b) { return (mask & a) | (~mask & b); }

INLINE Bits load(const char *from) {
  Bits lanes;
  memcpy(&lanes, from, sizeof lanes);
  return lanes;
}

INLINE void store(char *to, Bits lanes) { memcpy(to, &lanes, sizeof lanes); }

INLINE Bits splat_bits(uint64_t bits, int size) {
  switch (size) {
  case 1: return (Bits)((Uint8s){0} + (uint8_t)bits);
  case 2: return (Bits)((Uint16s){0} + (uint16_t)bits);
  case 4: return (Bits)((Uint32s){0} + (uint32_t)bits);
  default: return (Bits)((Uint64s){0} + bits);
  }
}

INLINE Bits splat(const void *item, int size) {
  uint64_t bits = 0;
  memcpy(&bits, item, size);
  return splat_bits(bits, size);
}

/* load_part and store_part touch only the first `count` lanes, and take the others from `rest`.
 * first_lane is the first that a mask has set, or -1. */
#if VECTOR_BYTES == 64

INLINE Bits load_part(const char *from, int64_t count, int size, Bits rest) {
  if (size >= 4)
    return (Bits)_mm512_mask_loadu_epi32((__m512i)rest, _bzhi_u32(~0U, count * size / 4), from);
  return (Bits)_mm512_mask_loadu_epi8((__m512i)rest, _bzhi_u64(~0ULL, count * size), from);
}

INLINE void store_part(char *to, int64_t count, int size, Bits lanes) {
  if (size >= 4)
    _mm512_mask_storeu_epi32(to, _bzhi_u32(~0U, count * size / 4), (__m512i)lanes);
  else
    _mm512_mask_storeu_epi8(to, _bzhi_u64(~0ULL, count * size), (__m512i)lanes);
}

INLINE uint64_t lane_flags(Bits mask, int size) {
  switch (size) {
  case 1: return _mm512_movepi8_mask((__m512i)mask);
  case 2: return _mm512_movepi16_mask((__m512i)mask);
  case 4: return _mm512_movepi32_mask((__m512i)mask);
  default: return _mm512_movepi64_mask((__m512i)mask);
  }
}

INLINE int first_lane(Bits mask, int size) { return __builtin_ffsll(lane_flags(mask, size)) - 1; }

#else

#if VECTOR_BYTES == 32
INLINE __m256i leading_words(int64_t count) {
  return (__m256i)((Int32s){0, 1, 2, 3, 4, 5, 6, 7} < (int32_t)count);
}
#endif

INLINE Bits load_part(const char *from, int64_t count, int size, Bits rest) {
#if VECTOR_BYTES == 32
  if (size >= 4) {
    __m256i mask = leading_words(count * size / 4);
    return (Bits)_mm256_maskload_epi32((const int *)from, mask) | (rest & ~(Bits)mask);
  }
#endif
  memcpy(&rest, from, count * size);
  return rest;
}

INLINE void store_part(char *to, int64_t count, int size, Bits lanes) {
#if VECTOR_BYTES == 32
  if (size >= 4) {
    _mm256_maskstore_epi32((int *)to, leading_words(count * size / 4), (__m256i)lanes);
    return;
  }
#endif
  memcpy(to, &lanes, count * size);
}

INLINE int first_lane(Bits mask, int size) {
#if VECTOR_BYTES == 32
  int flags = _mm256_movemask_epi8((__m256i)mask);
  return flags ? __builtin_ctz(flags) / size : -1;
#else
  Uint64s halves = (Uint64s)mask;
  if (!(halves[0] | halves[1]))
    return -1;
  return (halves[0] ? __builtin_ctzll(halves[0]) : 64 + __builtin_ctzll(halves[1])) / (8 * size);
#endif
}

#endif

INLINE bool any_lane(Bits mask, int size MAYBE_UNUSED) {
#if VECTOR_BYTES == 32
  return _mm256_movemask_epi8((__m256i)mask);
#else
  return first_lane(mask, size) >= 0;
#endif
}

#define EVERY_OTHER_2(i) i, i + 2
#define EVERY_OTHER_4(i) EVERY_OTHER_2(i), EVERY_OTHER_2(i + 4)
#define EVERY_OTHER_8(i) EVERY_OTHER_4(i), EVERY_OTHER_4(i + 8)
#define EVERY_OTHER_16(i) EVERY_OTHER_8(i), EVERY_OTHER_8(i + 16)

#if VECTOR_BYTES == 64
#define EVERY_OTHER_WORD EVERY_OTHER_16
#define EVERY_OTHER_LONG EVERY_OTHER_8
#elif VECTOR_BYTES == 32
#define EVERY_OTHER_WORD EVERY_OTHER_8
#define EVERY_OTHER_LONG EVERY_OTHER_4
#else
#define EVERY_OTHER_WORD EVERY_OTHER_4
#define EVERY_OTHER_LONG EVERY_OTHER_2
#endif

#ifdef __clang__
#define SHUFFLE(Vector, a, b, ...) (Bits) __builtin_shufflevector((Vector)a, (Vector)b, __VA_ARGS__)
#else
#define SHUFFLE(Vector, a, b, ...)                                                                 \
  (Bits) __builtin_shuffle((Vector)a, (Vector)b, (Vector){__VA_ARGS__})
#endif

/* The even or the odd lanes of a and then of b. Lanes narrower than 4 bytes move in groups of 4. */
INLINE Bits even_lanes(Bits a, Bits b, int size) {
  return size == 8 ? SHUFFLE(Int64s, a, b, EVERY_OTHER_LONG(0))
                   : SHUFFLE(Int32s, a, b, EVERY_OTHER_WORD(0));
}

INLINE Bits odd_lanes(Bits a, Bits b, int size) {
  return size == 8 ? SHUFFLE(Int64s, a, b, EVERY_OTHER_LONG(1))
                   : SHUFFLE(Int32s, a, b, EVERY_OTHER_WORD(1));
}

/* Stores the first `count` lanes of a mask as booleans. */
INLINE void store_truths(char *to, int64_t count, int size, Bits mask) {
#if VECTOR_BYTES == 64
  if (size >= 4) {
    __m128i truths = _mm_maskz_set1_epi8(lane_flags(mask, size), 1);
    if (count == VECTOR_BYTES / size)
      memcpy(to, &truths, VECTOR_BYTES / size);
    else
      _mm_mask_storeu_epi8(to, _bzhi_u32(~0U, count), truths);
  } else {
    store_part(to, count, 1, (Bits)_mm512_maskz_set1_epi8(lane_flags(mask, size), 1));
  }
#elif VECTOR_BYTES == 32
  if (size == 1) {
    store_part(to, count, 1, mask & 0x01010101);
    return;
  }
  __m128i truths = _mm_packs_epi16(_mm256_castsi256_si128((__m256i)mask),
                                   _mm256_extracti128_si256((__m256i)mask, 1));
  for (int width = size / 2; width > 1; width /= 2)
    truths = _mm_packs_epi16(truths, truths);
  truths = _mm_abs_epi8(truths);
  memcpy(to, &truths, count);
#else
  for (int width = size; width > 1; width /= 2) {
#if defined(__x86_64__)
    mask = (Bits)_mm_packs_epi16((__m128i)mask, (__m128i)mask);
#else
    mask = SHUFFLE(Int8s, mask, mask, EVERY_OTHER_16(0));
#endif
  }
  mask &= 0x01010101;
  memcpy(to, &mask, count);
#endif
}

/* Loads `count` booleans as the first lanes of a mask. */
INLINE Bits load_truths(const char *from, int64_t count, int size) {
#if VECTOR_BYTES == 64
  uint64_t flags;
  if (size >= 4) {
    const __m128i truths = _mm_maskz_loadu_epi8(_bzhi_u32(~0U, count), from);
    flags = _mm_test_epi8_mask(truths, truths);
  } else {
    const __m512i truths = (__m512i)load_part(from, count, 1, (Bits){0});
    flags = _mm512_test_epi8_mask(truths, truths);
  }
  switch (size) {
  case 1: return (Bits)_mm512_movm_epi8(flags);
  case 2: return (Bits)_mm512_movm_epi16(flags);
  case 4: return (Bits)_mm512_movm_epi32(flags);
  default: return (Bits)_mm512_movm_epi64(flags);
  }
#else
  /* By way of words, since a vector loaded just after a narrower store waits for that to finish. */
  uint64_t words[VECTOR_BYTES / 8] = {0};
  uint32_t short_word = 0;
  if (VECTOR_BYTES / size <= 4) {
    memcpy(&short_word, from, count);
    words[0] = short_word;
  } else {
    memcpy(words, from, count);
  }
  const Bits truths = VECTOR_BYTES / size <= 8 ? (Bits)(Uint64s){words[0]}
                      : size == 2              ? (Bits)(Uint64s){words[0], words[1]}
                                               : load((const char *)words);
#if VECTOR_BYTES == 32
  const __m128i low = _mm256_castsi256_si128((__m256i)truths);
  if (size >= 4)
    return size == 4 ? (Bits)_mm256_cvtepu8_epi32(low) > 0
                     : (Bits)((Int64s)_mm256_cvtepu8_epi64(low) > 0);
#endif
  Bits mask = (Bits)((Int8s)truths != 0);
  for (int width = 1; width < size; width *= 2) {
#if VECTOR_BYTES == 32
    mask = (Bits)_mm256_cvtepi8_epi16(_mm256_castsi256_si128((__m256i)mask));
#else
    mask = SHUFFLE(Int8s, mask, mask, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7);
#endif
  }
  return mask;
#endif
}

#endif
