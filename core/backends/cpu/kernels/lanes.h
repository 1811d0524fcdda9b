/* Vectors as wide as this instruction set's registers, for the kernels that work on registers by
 * hand. Before including this, a *_simd.c source defines `Lane`, the type of one lane, and
 * `LaneIndex`, the signed integer of the same size. */
#ifndef TNP_CPU_KERNELS_LANES_H
#define TNP_CPU_KERNELS_LANES_H

#include <stdint.h>
#include <string.h>

#if VECTOR_BYTES > 16
#include <immintrin.h>
#endif

/* Arrays of vectors stay in registers only if every loop over them is unrolled. Under a sanitizer
 * that would take minutes to compile, and gain nothing. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define INLINE static inline
#define UNROLLED
#elif defined(__clang__)
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("clang loop unroll(full)")
#pragma clang diagnostic ignored "-Wpass-failed"
#else
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")
#endif

#if VECTOR_BYTES == 64 || defined(__aarch64__)
#define VECTOR_REGISTERS 32
#else
#define VECTOR_REGISTERS 16
#endif

typedef Lane Vector __attribute__((vector_size(VECTOR_BYTES)));
typedef LaneIndex Indices __attribute__((vector_size(VECTOR_BYTES)));

enum { LANES = VECTOR_BYTES / sizeof(Lane) };

INLINE Vector load(const void *source) {
  Vector vector;
  memcpy(&vector, source, sizeof vector);
  return vector;
}

INLINE void store(void *target, Vector vector) { memcpy(target, &vector, sizeof vector); }

/* Subtracting 0 changes nothing, not even -0, so only the broadcast is left. */
INLINE Vector splat(Lane value) { return value - (Vector){0}; }

INLINE Indices lane_numbers(void) {
  Indices numbers = {0};
  UNROLLED for (int i = 0; i < LANES; i++) numbers[i] = (LaneIndex)i;
  return numbers;
}

/* Lane i is lane indices[i] of `a` followed by `b`. Fast for constant indices. */
INLINE Vector shuffle(Vector a, Vector b, Indices indices) {
#ifdef __clang__
  Indices from_a = (Indices)(indices < LANES);
  return (Vector)(((Indices)__builtin_shufflevector(a, indices) & from_a) |
                  ((Indices)__builtin_shufflevector(b, indices) & ~from_a));
#else
  return __builtin_shuffle(a, b, indices);
#endif
}

/* Moves each lane to the number that differs from its own by `bits`. */
INLINE Vector swap_lanes(Vector vector, int bits) {
  return shuffle(vector, vector, lane_numbers() ^ (LaneIndex)bits);
}

/* Reorders `count` vectors, a power of two up to 16, to run through lane 0 of each, then lane 1 of
 * each, and so on. For LANES vectors that is a transpose. */
INLINE void interleave(Vector *vectors, int count) {
  Indices low = (lane_numbers() >> 1) + (lane_numbers() & 1) * LANES;
  UNROLLED for (int round = 0; round < __builtin_ctz(count); round++) {
    Vector zipped[16];
    UNROLLED for (int i = 0; i < count / 2; i++) {
      zipped[2 * i] = shuffle(vectors[i], vectors[i + count / 2], low);
      zipped[2 * i + 1] = shuffle(vectors[i], vectors[i + count / 2], low + LANES / 2);
    }
    UNROLLED for (int i = 0; i < count; i++) vectors[i] = zipped[i];
  }
}

/* Reads the first `count` lanes, from 0 to all of them, and no memory beyond. The rest are 0. */
INLINE Vector load_first(const void *source, int count) {
#if VECTOR_BYTES == 64
  if (sizeof(Lane) >= 4)
    return (Vector)_mm512_maskz_loadu_epi32(_bzhi_u32(~0U, count * sizeof(Lane) / 4), source);
  return (Vector)_mm512_maskz_loadu_epi8(_bzhi_u64(~0ULL, count * sizeof(Lane)), source);
#else
#if VECTOR_BYTES == 32
  if (sizeof(Lane) >= 4)
    return (Vector)_mm256_maskload_epi32(source, (__m256i)(lane_numbers() < (LaneIndex)count));
#endif
  Vector vector = {0};
  if (LANES > 4) {
    memcpy(&vector, source, count * sizeof(Lane));
    return vector;
  }
  UNROLLED for (int i = 0; i < LANES; i++) {
    Lane lane = 0;
    if (i < count)
      memcpy(&lane, (const Lane *)source + i, sizeof lane);
    vector[i] = lane;
  }
  return vector;
#endif
}

INLINE void store_first(void *target, Vector vector, int count) {
#if VECTOR_BYTES == 64
  if (sizeof(Lane) >= 4)
    _mm512_mask_storeu_epi32(target, _bzhi_u32(~0U, count * sizeof(Lane) / 4), (__m512i)vector);
  else
    _mm512_mask_storeu_epi8(target, _bzhi_u64(~0ULL, count * sizeof(Lane)), (__m512i)vector);
#else
  /* In pieces, since AVX2's masked store is microcoded on AMD processors. */
  size_t bytes = count * sizeof(Lane), done = 0;
  if (count == LANES) {
    store(target, vector);
    return;
  }
  UNROLLED for (int halvings = 1; halvings <= __builtin_ctz(LANES); halvings++) {
    size_t piece = VECTOR_BYTES >> halvings;
    if (bytes & piece) {
      memcpy((char *)target + done, (const char *)&vector + done, piece);
      done += piece;
    }
  }
#endif
}

#endif
