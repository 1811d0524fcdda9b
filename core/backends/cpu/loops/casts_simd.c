/* Casts between real types, written for the compiler to vectorise. */
#include <math.h>

#include "backends/cpu/loops/each.h"
#include "backends/cpu/loops/vector.h"

static inline uint32_t bits_of(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static inline float float_from(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static inline uint16_t float_to_half(float value) {
  uint32_t sign = bits_of(value) >> 16 & 0x8000, rest = bits_of(value) & 0x7FFFFFFF;
  /* Beside one half, a float's last bit is worth the smallest float16, so the addition rounds. */
  uint32_t subnormal = bits_of(float_from(rest) + 0.5F) - bits_of(0.5F);
  uint32_t normal = (rest - (112 << 23) + 0xFFF + (rest >> 13 & 1)) >> 13;
  uint32_t finite = rest < bits_of(0x1p-14F) ? subnormal : normal;
  uint32_t special = rest > bits_of(INFINITY) ? 0x7E00 : 0x7C00;
  return (uint16_t)(sign | (rest < bits_of(0x1p16F) ? finite : special));
}

/* A bfloat16 is the top half of a float. */
static inline uint16_t float_to_bfloat(float value) {
  uint32_t bits = bits_of(value), rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
  return (uint16_t)(isnan(value) ? (bits >> 16 & 0x8000) | 0x7FC0 : rounded);
}

/* Rounding to odd on the way keeps a second rounding from seeing a tie that was not there. */
static inline float rounded_to_odd(double value) {
  float nearest = (float)value;
  uint32_t truncated = bits_of(nearest) - (fabs(nearest) > fabs(value));
  return float_from(truncated | (nearest != value));
}

#ifdef __F16C__
enum { FLOATS_AT_ONCE = VECTOR_BYTES / sizeof(float) };

#if VECTOR_BYTES == 64
typedef __m256i Halves;
#define WIDENED(halves) (Bits) _mm512_cvtph_ps(halves)
#define ROUNDED(floats) _mm512_cvtps_ph((__m512)floats, 0)
#else
typedef __m128i Halves;
#define WIDENED(halves) (Bits) _mm256_cvtph_ps(halves)
#define ROUNDED(floats) _mm256_cvtps_ph((__m256)floats, 0)
#endif

INLINE void convert_some(bool widens, char *to, const char *from, int64_t count) {
  Halves halves = {0};
  Bits floats = {0};
  if (widens) {
    memcpy(&halves, from, 2 * count);
    floats = WIDENED(halves);
    memcpy(to, &floats, 4 * count);
  } else {
    memcpy(&floats, from, 4 * count);
    halves = ROUNDED(floats);
    memcpy(to, &halves, 2 * count);
  }
}

INLINE void convert_halves(bool widens, LOOP_PARAMETERS) {
  const int from_size = widens ? 2 : 4, to_size = widens ? 4 : 2;
  for (int64_t row = 0; row < extent.rows; row++) {
    char *to = result + row * layout->row_bytes[0];
    const char *from = x + row * layout->row_bytes[1];
    int64_t done = 0;
    for (; done + FLOATS_AT_ONCE <= extent.columns; done += FLOATS_AT_ONCE)
      convert_some(widens, to + done * to_size, from + done * from_size, FLOATS_AT_ONCE);
    if (done < extent.columns)
      convert_some(widens, to + done * to_size, from + done * from_size, extent.columns - done);
  }
}

static void FLOAT16_to_float(LOOP_PARAMETERS) { convert_halves(true, LOOP_VALUES); }
static void FLOAT32_to_half(LOOP_PARAMETERS) { convert_halves(false, LOOP_VALUES); }
#else
static inline float half_to_float(uint16_t half) {
  uint32_t sign = (uint32_t)(half & 0x8000) << 16, rest = half & 0x7FFF;
  uint32_t normal = (rest << 13) + (rest >= 0x7C00 ? 224 << 23 : 112 << 23);
  uint32_t subnormal = bits_of((float)(int32_t)rest * 0x1p-24F);
  return float_from(sign | (rest < 0x400 ? subnormal : normal));
}

EACH_ONE(FLOAT16_to_float, float, uint16_t, half_to_float(a))
EACH_ONE(FLOAT32_to_half, uint16_t, float, float_to_half(a))
#endif
EACH_ONE(FLOAT64_to_half, uint16_t, double, float_to_half(rounded_to_odd(a)))
EACH_ONE(BFLOAT16_to_float, float, uint16_t, float_from((uint32_t)a << 16))
EACH_ONE(FLOAT32_to_bfloat, uint16_t, float, float_to_bfloat(a))
EACH_ONE(FLOAT64_to_bfloat, uint16_t, double, float_to_bfloat(rounded_to_odd(a)))

#define AS_IS(a) (a)
#define TRUNCATED(a)                                                                               \
  ((a) >= 0x1p63F ? INT64_MAX : (a) > -0x1p63F ? (int64_t)(a) : (a) < 0 ? INT64_MIN : 0)
#define TRUNCATED_UNSIGNED(a)                                                                      \
  ((a) >= 0x1p64F ? UINT64_MAX : (a) >= 0x1p63F ? (uint64_t)(a) : (uint64_t)TRUNCATED(a))

EACH_ONE(FLOAT32_to_uint64, uint64_t, float, TRUNCATED_UNSIGNED(a))
EACH_ONE(FLOAT64_to_uint64, uint64_t, double, TRUNCATED_UNSIGNED(a))

/* X(type's name, Type, how it becomes an integer) */
#define SOURCES(X)                                                                                 \
  X(INT8, int8_t, AS_IS)                                                                           \
  X(INT16, int16_t, AS_IS)                                                                         \
  X(INT32, int32_t, AS_IS)                                                                         \
  X(INT64, int64_t, AS_IS)                                                                         \
  X(UINT8, uint8_t, AS_IS)                                                                         \
  X(UINT16, uint16_t, AS_IS)                                                                       \
  X(UINT32, uint32_t, AS_IS)                                                                       \
  X(UINT64, uint64_t, AS_IS)                                                                       \
  X(FLOAT32, float, TRUNCATED)                                                                     \
  X(FLOAT64, double, TRUNCATED)

/* A signed target has the same bits as the unsigned one. */
#define X(NAME, Type, whole)                                                                       \
  EACH_ONE(NAME##_to_bool, uint8_t, Type, a != 0)                                                  \
  EACH_ONE(NAME##_to_8, uint8_t, Type, (uint8_t)whole(a))                                          \
  EACH_ONE(NAME##_to_16, uint16_t, Type, (uint16_t)whole(a))                                       \
  EACH_ONE(NAME##_to_32, uint32_t, Type, (uint32_t)whole(a))                                       \
  EACH_ONE(NAME##_to_64, uint64_t, Type, (uint64_t)whole(a))                                       \
  EACH_ONE(NAME##_to_float, float, Type, (float)a)                                                 \
  EACH_ONE(NAME##_to_double, double, Type, (double)a)
SOURCES(X)
#undef X

void FOR_THIS_ISA(install_cast_loops)(Loops *loops) {
#define X(NAME, Type, whole)                                                                       \
  {                                                                                                \
    Loop *to = loops->casts[TNP_##NAME];                                                           \
    to[TNP_BOOL] = NAME##_to_bool;                                                                 \
    to[TNP_INT8] = to[TNP_UINT8] = NAME##_to_8;                                                    \
    to[TNP_INT16] = to[TNP_UINT16] = NAME##_to_16;                                                 \
    to[TNP_INT32] = to[TNP_UINT32] = NAME##_to_32;                                                 \
    to[TNP_INT64] = to[TNP_UINT64] = NAME##_to_64;                                                 \
    to[TNP_FLOAT32] = NAME##_to_float;                                                             \
    to[TNP_FLOAT64] = NAME##_to_double;                                                            \
  }
  SOURCES(X)
#undef X
  memcpy(loops->casts[TNP_BOOL], loops->casts[TNP_UINT8], sizeof loops->casts[TNP_BOOL]);
  loops->casts[TNP_FLOAT32][TNP_UINT64] = FLOAT32_to_uint64;
  loops->casts[TNP_FLOAT64][TNP_UINT64] = FLOAT64_to_uint64;
  loops->casts[TNP_FLOAT16][TNP_FLOAT32] = FLOAT16_to_float;
  loops->casts[TNP_FLOAT32][TNP_FLOAT16] = FLOAT32_to_half;
  loops->casts[TNP_FLOAT64][TNP_FLOAT16] = FLOAT64_to_half;
  loops->casts[TNP_BFLOAT16][TNP_FLOAT32] = BFLOAT16_to_float;
  loops->casts[TNP_FLOAT32][TNP_BFLOAT16] = FLOAT32_to_bfloat;
  loops->casts[TNP_FLOAT64][TNP_BFLOAT16] = FLOAT64_to_bfloat;
}
