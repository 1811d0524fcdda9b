/* Reads narrow and quantised weights a vector at a time. */
#define REAL_BITS 32
#include "backends/cpu/kernels/composites/linear.h"
#include "backends/cpu/kernels/composites/sums.h"

enum { ROWS_AT_ONCE = 4, PREFETCH_DISTANCE = 2048, LINE_BYTES = 64 };

/* Loads one integer of this type for each lane. GCC would widen them one at a time. */
#if VECTOR_BYTES == 64
#define WIDENED(Type, name, from) (Wholes) _mm512_cvt##name##_epi32(LOADED(Type, from))
#elif VECTOR_BYTES == 32
#define WIDENED(Type, name, from) (Wholes) _mm256_cvt##name##_epi32(LOADED(Type, from))
#else
#define WIDENED(Type, name, from)                                                                  \
  (Wholes) {                                                                                       \
    ((const Type *)(from))[0], ((const Type *)(from))[1], ((const Type *)(from))[2],               \
        ((const Type *)(from))[3]                                                                  \
  }
#endif
#define LOADED(Type, from) LOADED_##Type((const void *)(from))
#define LOADED_int8_t LOADED_uint8_t
#if VECTOR_BYTES == 64
#define LOADED_uint8_t _mm_loadu_si128
#define LOADED_uint16_t _mm256_loadu_si256
#else
#define LOADED_uint8_t _mm_loadl_epi64
#define LOADED_uint16_t _mm_loadu_si128
#endif

INLINE Reals as_reals(Wholes a) { return __builtin_convertvector(a, Reals); }

/* The number in the lowest 4 bits of each lane. */
INLINE Reals from_nibbles(Wholes a) {
#if VECTOR_BYTES == 64
  return _mm512_permutexvar_ps((__m512i)a,
                               (Reals){-8, -7, -6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7});
#else
  return as_reals((a & 15) - 8);
#endif
}

INLINE Reals load_whole_bytes(int dtype, const char *row, int64_t column) {
#ifdef __F16C__
  if (dtype == TNP_FLOAT16)
    return X86(cvtph)(LOADED(uint16_t, row + 2 * column));
#endif
  if (dtype == TNP_INT8)
    return as_reals(WIDENED(int8_t, epi8, row + column));
  return (Reals)((Patterns)WIDENED(uint16_t, epu16, row + 2 * column) << 16);
}

typedef struct Halves {
  Reals low, high;
} Halves;

/* Unscaled, from `offset` in each half of the group that starts at the column `start`. */
INLINE Halves load_halves(int dtype, const char *row, int64_t start, int64_t offset, int64_t half) {
  if (dtype == TNP_UINT8) {
    const Wholes pairs = WIDENED(uint8_t, epu8, row + (start >> 1) + offset);
    return (Halves){from_nibbles(pairs), from_nibbles(pairs >> 4)};
  }
  return (Halves){load_whole_bytes(dtype, row, start + offset),
                  load_whole_bytes(dtype, row, start + half + offset)};
}

INLINE bool is_quantised(int dtype) { return dtype == TNP_INT8 || dtype == TNP_UINT8; }

/* Short rows that are read side by side defeat the hardware's prefetching, although together they
 * are one run of memory. So this fetches ahead along that run. */
INLINE void multiply_rows(const Weights *weights, int dtype, int64_t group, int64_t first,
                          int count, const float *x, float *y) {
  const int64_t half = group / 2, groups = weights->inputs / group, pitch = weights->row_bytes;
  const int64_t step_bytes = count * LANES * (dtype == TNP_UINT8 ? 1 : dtype == TNP_INT8 ? 2 : 4);
  const char *rows = weights->data + first * pitch,
             *ahead = rows + count * pitch + PREFETCH_DISTANCE;
  Reals sums[ROWS_AT_ONCE] = {0};
  for (int64_t index = 0, start = 0; index < groups; index++, start += group) {
    if (is_quantised(dtype))
      __builtin_prefetch(weights->scales + first * groups + index * count + PREFETCH_DISTANCE / 8);
    for (int64_t offset = 0; offset < half; offset += LANES, ahead += step_bytes) {
      const Reals low = (Reals)load((const char *)(x + start + offset));
      const Reals high = (Reals)load((const char *)(x + start + half + offset));
#pragma GCC unroll 4
      for (int64_t line = 0; line < step_bytes; line += LINE_BYTES)
        __builtin_prefetch(ahead + line, 0, 2);
#pragma GCC unroll 4
      for (int row = 0; row < count; row++) {
        const Halves w = load_halves(dtype, rows + row * pitch, start, offset, half);
        const Reals terms = multiply_add(w.low, low, w.high * high);
        sums[row] =
            is_quantised(dtype)
                ? multiply_add(terms, reals(weights->scales[(first + row) * groups + index]),
                               sums[row])
                : sums[row] + terms;
      }
    }
  }
#pragma GCC unroll 4
  for (int row = 0; row < count; row++)
    y[first + row] = sum_of_lanes(sums[row]);
}

INLINE void multiply_as(int dtype, int64_t group, const Weights *weights, Range rows,
                        const float *x, float *y) {
  for (; rows.first + ROWS_AT_ONCE <= rows.end; rows.first += ROWS_AT_ONCE)
    multiply_rows(weights, dtype, group, rows.first, ROWS_AT_ONCE, x, y);
  for (; rows.first < rows.end; rows.first++)
    multiply_rows(weights, dtype, group, rows.first, 1, x, y);
}

INLINE void widen_as(int dtype, int64_t group, const Weights *weights, Range rows, float *target) {
  const int64_t half = group / 2, groups = weights->inputs / group;
  for (int64_t row = rows.first; row < rows.end; row++) {
    const char *source = weights->data + row * weights->row_bytes;
    for (int64_t index = 0; index < groups; index++, target += group) {
      const float scale = is_quantised(dtype) ? weights->scales[row * groups + index] : 1;
      for (int64_t offset = 0; offset < half; offset += LANES) {
        const Halves w = load_halves(dtype, source, index * group, offset, half);
        store((char *)(target + offset), (Bits)(w.low * scale));
        store((char *)(target + half + offset), (Bits)(w.high * scale));
      }
    }
  }
}

/* Calls a function with the type as a constant, and the group too if it is the shortest. */
#define SPECIALISED(function, ...)                                                                 \
  (weights->dtype == TNP_BFLOAT16  ? function(TNP_BFLOAT16, WEIGHT_RUN, __VA_ARGS__)               \
   : weights->dtype == TNP_FLOAT16 ? function(TNP_FLOAT16, WEIGHT_RUN, __VA_ARGS__)                \
   : weights->dtype == TNP_INT8    ? FOR_GROUP(function, TNP_INT8, __VA_ARGS__)                    \
                                   : FOR_GROUP(function, TNP_UINT8, __VA_ARGS__))
#define FOR_GROUP(function, dtype, ...)                                                            \
  (weights->group == WEIGHT_RUN ? function(dtype, WEIGHT_RUN, __VA_ARGS__)                         \
                                : function(dtype, weights->group, __VA_ARGS__))

static void multiply(const Weights *weights, Range rows, const float *x, float *y) {
  SPECIALISED(multiply_as, weights, rows, x, y);
}

static void widen(const Weights *weights, Range rows, float *target) {
  SPECIALISED(widen_as, weights, rows, target);
}

const WeightKernels FOR_THIS_ISA(weight_kernels) = {
#ifdef __F16C__
    1 << TNP_FLOAT16 |
#endif
        1 << TNP_BFLOAT16 | 1 << TNP_INT8 | 1 << TNP_UINT8,
    multiply, widen};
