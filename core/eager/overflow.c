/* Whether integer arithmetic with a number stays within the array's type. Each operation is at its
 * largest where an operand is, so only the least and the greatest element are tried. */
#include <math.h>

#include "array/array.h"
#include "device/device.h"

enum { MOST_SCANNED = 4096 }; /* beyond this, a reduction finds the extremes sooner */

typedef __int128 Wide;

typedef struct Extremes {
  Wide least, greatest;
} Extremes;

#define SCAN(CODE, Type)                                                                           \
  case TNP_##CODE: {                                                                               \
    const Type *items = (const Type *)array->address;                                              \
    Type least = items[0], greatest = items[0];                                                    \
    for (int i = 1; i < (int)array->size; i++) {                                                   \
      least = items[i] < least ? items[i] : least;                                                 \
      greatest = items[i] > greatest ? items[i] : greatest;                                        \
    }                                                                                              \
    return (Extremes){least, greatest};                                                            \
  }

static Extremes extremes_of(const tnp_array *array) {
  switch (array->dtype) {
    SCAN(INT8, int8_t)
    SCAN(INT16, int16_t)
    SCAN(INT32, int32_t)
    SCAN(INT64, int64_t)
    SCAN(UINT8, uint8_t)
    SCAN(UINT16, uint16_t)
    SCAN(UINT32, uint32_t)
    SCAN(UINT64, uint64_t)
  default: return (Extremes){0, 0};
  }
}

static bool power_overflows(Wide base, Wide exponent, Wide *power) {
  *power = 1;
  for (; exponent > 0 && (base > 1 || base < -1); exponent--)
    if (__builtin_mul_overflow(*power, base, power))
      return true;
  return false;
}

static bool fits(int code, Wide a, Wide b, tnp_dtype dtype) {
  Wide result = code == OP_ADD ? a + b : a - b;
  if ((code == OP_MULTIPLY && __builtin_mul_overflow(a, b, &result)) ||
      (code == OP_POWER && power_overflows(a, b, &result)))
    return false;
  const Wide count = (Wide)1 << (8 * type_info[dtype].size);
  const Wide least = type_is(dtype, SIGNED) ? -count / 2 : 0;
  return result >= least && result < least + count;
}

int tnp_cannot_overflow(int code, const tnp_array *x, double number, int number_first) {
  if (x->size == 0 || number != floor(number))
    return 1;
  if (!array_is_stored(x) || x->device != CPU || !x->contiguous || x->size > MOST_SCANNED ||
      fabs(number) >= 0x1p63)
    return 0;
  const Extremes ends = extremes_of(x);
  const Wide whole = (int64_t)number;
  if (number_first)
    return fits(code, whole, ends.least, x->dtype) && fits(code, whole, ends.greatest, x->dtype);
  return fits(code, ends.least, whole, x->dtype) && fits(code, ends.greatest, whole, x->dtype);
}
