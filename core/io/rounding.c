/* From a number's decimal digits to the nearest double, or to an exact integer. */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/platform.h"
#include "io/number.h"

/* strtod is exact but slow, and reads the locale's decimal mark: so it is given none. */
static double convert_slowly(const Number *number) {
  enum { DECISIVE_DIGITS = 800 }; /* a double's rounding never depends on more than 768 */
  char text[DECISIVE_DIGITS + 32] = "0";
  int length = 1;
  int64_t exponent = number->exponent - number->dropped;
  bool more = false;
  for (const char *at = number->start; at < number->end; at++) {
    if (*at < '0' || *at > '9' || (length == 1 && *at == '0'))
      continue;
    if (length < DECISIVE_DIGITS) {
      text[length++] = *at;
    } else {
      exponent++;
      more |= *at != '0';
    }
  }
  snprintf(text + length, sizeof text - length, "%de%" PRId64, more, exponent - 1);
  return strtod(text, NULL);
}

typedef unsigned __int128 Wide;

/* A power of ten is a little over mantissa x 2^exponent, where the mantissa's top bit is set. */
typedef struct Power {
  Wide mantissa;
  int exponent;
} Power;

enum { MAX_POWER = 330 };
static Power powers[2 * MAX_POWER + 1];

static Power normalized(Wide mantissa, int exponent) {
  int shift = __builtin_clzll((uint64_t)(mantissa >> 64));
  return (Power){mantissa << shift, exponent - shift};
}

/* Each step rounds down by under 2^-122, so no power is low by as much as 2^-113. */
static void fill_powers(void) {
  Power *one = &powers[MAX_POWER];
  *one = (Power){(Wide)1 << 127, -127};
  for (int n = 1; n <= MAX_POWER; n++) {
    one[n] = normalized(one[n - 1].mantissa / 16 * 10, one[n - 1].exponent + 4);
    one[-n] = normalized(one[1 - n].mantissa / 10, one[1 - n].exponent);
  }
}

/* Eisel and Lemire's idea: multiply by an approximate power of ten, and give up only in the rare
 * case that its error could change the rounding. */
static bool convert_by_estimate(const Number *number, double *value) {
  static Once once = ONCE_INITIAL;
  if (llabs(number->exponent) > MAX_POWER)
    return false;
  run_once(&once, fill_powers);
  const Power *power = &powers[MAX_POWER + number->exponent];
  int shift = __builtin_clzll(number->digits);
  Wide digits = number->digits << shift;
  Wide product =
      digits * (uint64_t)(power->mantissa >> 64) + (digits * (uint64_t)power->mantissa >> 64);
  uint64_t top = (uint64_t)(product >> 64);

  /* The exact value is from `top` to `top + error`. Digits that did not fit add under 2^shift. */
  uint64_t error = 2 + (number->truncated ? (uint64_t)1 << shift : 0);
  int spare_bits = 64 - __builtin_clzll(top) - DBL_MANT_DIG;
  uint64_t half = (uint64_t)1 << (spare_bits - 1), spare = top & (2 * half - 1);
  int exponent = power->exponent + 128 - shift + spare_bits + DBL_MANT_DIG;
  if (half - spare < error || exponent < DBL_MIN_EXP || exponent > DBL_MAX_EXP)
    return false;

  /* The mantissa's leading bit, and any carry from rounding, add themselves to the exponent. */
  uint64_t mantissa = (top >> spare_bits) + (spare > half);
  uint64_t bits = ((uint64_t)(exponent - DBL_MIN_EXP) << (DBL_MANT_DIG - 1)) + mantissa;
  memcpy(value, &bits, sizeof bits);
  return true;
}

static double convert_magnitude(const Number *number) {
  static const double exact_powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                        1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                        1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
  if (number->kind != NUMBER_FINITE)
    return number->kind == NUMBER_NAN ? NAN : INFINITY;

  /* With both operands exact, one operation rounds correctly. */
  uint64_t places = llabs(number->exponent);
  if (number->digits >> DBL_MANT_DIG == 0 && places < sizeof exact_powers / sizeof *exact_powers) {
    double digits = (double)(int64_t)number->digits;
    return number->exponent < 0 ? digits / exact_powers[places] : digits * exact_powers[places];
  }
  double value = 0;
  return number->digits == 0 || convert_by_estimate(number, &value) ? value
                                                                    : convert_slowly(number);
}

double number_to_double(const Number *number) {
  return copysign(convert_magnitude(number), 0.5 - number->negative);
}

bool number_to_magnitude(const Number *number, uint64_t *magnitude) {
  if (number->kind != NUMBER_FINITE || number->truncated)
    return false;
  uint64_t value = number->digits;
  for (int64_t exponent = number->exponent; value && exponent < 0; exponent++, value /= 10) {
    if (value % 10 != 0)
      return false;
  }
  for (int64_t exponent = number->exponent; value && exponent > 0; exponent--) {
    if (__builtin_mul_overflow(value, 10, &value))
      return false;
  }
  *magnitude = value;
  return true;
}
