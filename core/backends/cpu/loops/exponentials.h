/* The exponential, the logarithm and their near relations. These are what networks spend their time
 * in, and SLEEF's take from two to ten times as long. generator/lower_reals.c does the same
 * arithmetic, so a change here needs one there. */
#ifndef TNP_CPU_LOOPS_EXPONENTIALS_H
#define TNP_CPU_LOOPS_EXPONENTIALS_H

#include <float.h>

#include "backends/cpu/loops/series.h"
#include "backends/cpu/loops/sleef_math.h"

#define EXP_LOG BY_PRECISION(float32_numbers, float64_numbers)
#define EXP_LIMIT ((Real)EXP_LOG.exp_limit)
#define SHIFTER ((Real)EXP_LOG.shifter)
#define SATURATION ((Real)EXP_LOG.saturation)
#define LN2_HIGH ((Real)EXP_LOG.ln2_high)
#define LN2_LOW ((Real)EXP_LOG.ln2_low)

enum { EXPONENT_BIAS = BY_PRECISION(127, 1023) };

INLINE Reals polynomial(Reals x, const Series *series) {
  Reals sum = reals((Real)series->coefficients[0]);
#pragma GCC unroll 16
  for (int i = 1; i < series->count; i++)
    sum = multiply_add(sum, x, reals((Real)series->coefficients[i]));
  return sum;
}

INLINE Reals nearest_whole(Reals a, Real factor) {
  return multiply_add(a, reals(factor), reals(SHIFTER)) - SHIFTER;
}

/* For a whole n that gives a normal number. */
INLINE Reals two_to_the(Reals n) {
  return (Reals)((Patterns)(n + (SHIFTER + EXPONENT_BIAS)) << FRACTION_BITS);
}

/* a * 2^n, which may overflow or be subnormal. */
INLINE Reals scaled(Reals a, Reals n) {
#if VECTOR_BYTES == 64
  return X86(scalef)(a, n);
#else
  const Reals half = nearest_whole(n, 0.5F);
  return a * two_to_the(half) * two_to_the(n - half);
#endif
}

/* A NaN stays. */
INLINE Reals clamped(Reals a, Real low, Real high) {
  return lower(reals(high), higher(reals(low), a));
}

/* Splits a into n ln(2) + r, and returns r. */
INLINE Reals less_whole_octaves(Reals a, Reals *n) {
  *n = nearest_whole(a, (Real)M_LOG2E);
  return multiply_add(*n, reals(-LN2_LOW), multiply_add(*n, reals(-LN2_HIGH), a));
}

/* False for a NaN. Baseline x86 cannot compare 64-bit integers. */
INLINE bool is_all_within(Reals a, Real limit) {
  return !any_of(
      BY_PRECISION((Wholes)magnitude(a) > (Wholes)reals(limit), ~(magnitude(a) <= limit)));
}

INLINE Reals exp_of_remainder(Reals r) {
  return multiply_add(multiply_add(polynomial(r, &EXP_LOG.exp), r, reals(1)), r, reals(1));
}

INLINE Reals exponential(Reals a) {
  Reals n;
  /* Only AVX-512 scales in one step. Where every result is normal, adding to the exponent does. */
  if (VECTOR_BYTES < 64 && __builtin_expect(is_all_within(a, EXP_LIMIT - 2), true)) {
    const Patterns fraction = (Patterns)exp_of_remainder(less_whole_octaves(a, &n));
    const Patterns octaves = (Patterns)multiply_add(a, reals((Real)M_LOG2E), reals(SHIFTER));
    return (Reals)(fraction + (octaves << FRACTION_BITS));
  }
  /* Underflow costs about 100 cycles, and masked attention scores are full of -inf. So lanes that
   * would underflow are multiplied by 0 instead. */
  const Real lowest = (Real)EXP_LOG.exp_floor;
  const Reals r = less_whole_octaves(clamped(a, lowest, EXP_LIMIT + 1), &n);
  return scaled(SELECT(a < lowest, reals(0), exp_of_remainder(r)), n);
}

#if REAL_BITS == 32 && (defined(__FMA__) || defined(__aarch64__))
/* What rounding takes from a^2 is put back, since the exponential would magnify the loss. */
INLINE Reals complementary_error(Reals x) {
  const Reals a = lower(reals(ERFC_LIMIT), magnitude(x)), t = 2 / (a + 2), u = a * t;
  const Reals factor = t * multiply_add(polynomial(u, &erfc_series), u, reals(1));
  const Reals minus_square = -a * a;
  Reals n;
  const Reals r = less_whole_octaves(minus_square, &n) - multiply_add(a, a, minus_square);
  const Reals tail = scaled(exp_of_remainder(r) * factor, n);
  return SELECT(x < 0, 2 - tail, tail);
}
enum { ERFC_EFFORT = 12 };
#else
INLINE Reals complementary_error(Reals x) { return SLEEF(erfc, u15, x); }
enum { ERFC_EFFORT = 80 };
#endif

/* For a from 1 - EXP_LIMIT to EXP_LIMIT. Loses the sign of a zero. */
INLINE Reals moderate_expm1(Reals a) {
  Reals n;
  const Reals r = less_whole_octaves(a, &n);
  const Reals power = two_to_the(n);
  return multiply_add(power, multiply_add(polynomial(r, &EXP_LOG.exp), r * r, r), power - 1);
}

INLINE Reals exponential_minus_one(Reals a) {
  const Reals values = with_sign(moderate_expm1(clamped(a, -SATURATION, EXP_LIMIT)), a);
  return redone_where(a > EXP_LIMIT, values, a, LIBM(expm1));
}

INLINE Reals hyperbolic_tangent(Reals a) {
  const Reals grown = moderate_expm1(lower(reals(SATURATION), 2 * magnitude(a)));
  return with_sign(grown / (grown + 2), a);
}

INLINE Reals hyperbolic_sine(Reals a) {
  const Reals grown = moderate_expm1(magnitude(a));
  const Reals values = with_sign((grown + grown / (grown + 1)) * 0.5F, a);
  return redone_where(magnitude(a) > EXP_LIMIT, values, a, LIBM(sinh));
}

INLINE Reals hyperbolic_cosine(Reals a) {
  const Reals grown = exponential(magnitude(a));
  return redone_where(magnitude(a) > EXP_LIMIT, grown * 0.5F + 0.5F / grown, a, LIBM(cosh));
}

/* log(a) + small, for a positive normal number. With a = 2^n (1 + f) and s = f / (2 + f), log(1 +
 * f) is 2 atanh(s), arranged so that the rounding of s touches only the lesser term. */
INLINE Reals normal_log(Reals a, Reals small) {
  const Patterns root_half = (Patterns)reals((Real)M_SQRT1_2);
  const Patterns bits = (Patterns)a + ((Patterns)reals(1) - root_half);
  const Patterns exponent = bits >> FRACTION_BITS;
  const Reals n = (Reals)(exponent | (Patterns)reals(SHIFTER)) - (SHIFTER + EXPONENT_BIAS);
  const Reals f = (Reals)(bits - (exponent << FRACTION_BITS) + root_half) - 1;
  const Reals s = f / (2 + f), square = s * s;
  const Reals shortfall = multiply_add(square, polynomial(square, &EXP_LOG.log), -f);
  const Reals lesser = multiply_add(s, shortfall, multiply_add(n, reals(LN2_LOW), small));
  return multiply_add(n, reals(LN2_HIGH), f + lesser);
}

INLINE Wholes is_not_positive_normal(Reals a) {
  return ~((a >= BY_PRECISION(FLT_MIN, DBL_MIN)) & (a < (Real)INFINITY));
}

INLINE Reals logarithm(Reals a) {
  const Reals values = normal_log(a, reals(0));
  const Wholes unusual = is_not_positive_normal(a);
  return any_of(unusual) ? SELECT(unusual, SLEEF(log, u10, a), values) : values;
}

INLINE Reals logarithm_of_one_plus(Reals a) {
  const Reals sum = 1 + a, lost = a - (sum - 1);
  const Reals values = with_sign(normal_log(sum, lost / sum), a);
  return redone_where(is_not_positive_normal(sum), values, a, LIBM(log1p));
}

#endif
