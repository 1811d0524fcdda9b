/* Sums and products of vectors, for the type that the including source names. */
#ifndef TNP_CPU_KERNELS_MATMUL_ARITHMETIC_H
#define TNP_CPU_KERNELS_MATMUL_ARITHMETIC_H

#include "backends/cpu/kernels/lanes.h"
#include "backends/cpu/kernels/matmul/matmul.h"

#ifdef __aarch64__
#include <arm_neon.h>
#endif

#ifdef COMPLEX
enum { PARTS = 2 };
#else
enum { PARTS = 1 };
#endif

enum { ITEM_SIZE = PARTS * sizeof(Lane), ITEMS = LANES / PARTS };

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

#endif
