/* The exponential, the logarithm and their near relations. These are what networks spend their time
 * in, and SLEEF's take from two to ten times as long. */
#ifndef TNP_CPU_LOOPS_EXPONENTIALS_H
#define TNP_CPU_LOOPS_EXPONENTIALS_H

#include <float.h>

#include "backends/cpu/loops/sleef_math.h"

/* Chebyshev fits, highest power first: of (e^r - 1 - r) / r^2 for |r| <= ln(2) / 2, and of
 * (2 atanh(s) / s - 2) / s^2 as a function of s^2, for |s| <= 3 - 2 sqrt(2). The high part of ln(2)
 * is short enough that its product with an exponent is exact. */
#if REAL_BITS == 32
static const Real exp_series[] = {0.00139263256F, 0.00836329275F, 0.0416665538F, 0.166665763F,
                                  0.5F};
static const Real log_series[] = {0.295799494F, 0.399887806F, 0.66666685F};
static const Real ln2_high = 0x1.62e400p-1F, ln2_low = 1.42860682e-06F;
#else
static const Real exp_series[] = {
    2.5100569275813683e-08, 2.7620327428268239e-07, 2.7557268072890098e-06, 2.4801520792572694e-05,
    0.00019841269863303223, 0.0013888888917538296,  0.0083333333333300112,  0.041666666666623477,
    0.16666666666666669,    0.50000000000000011};
static const Real log_series[] = {0.14616449685043406, 0.15331721600556042, 0.18182889125261723,
                                  0.22222211134795081, 0.28571428625975487, 0.39999999999899505,
                                  0.66666666666666696};
static const Real ln2_high = 0x1.62e42fee00000p-1, ln2_low = 1.9082149292705877e-10;
#endif

enum { EXPONENT_BIAS = BY_PRECISION(127, 1023) };

/* The last whole number whose exponential is finite. */
#define EXP_LIMIT BY_PRECISION(88, 709)

/* Adding this rounds a small number to a whole one, which then stands in the lowest bits. */
static const Real shifter = BY_PRECISION(0x1.8p23F, 0x1.8p52);

INLINE Reals polynomial(Reals x, const Real *coefficients, int count) {
  Reals sum = reals(coefficients[0]);
#pragma GCC unroll 16
  for (int i = 1; i < count; i++)
    sum = multiply_add(sum, x, reals(coefficients[i]));
  return sum;
}

#define POLYNOMIAL(x, coefficients) polynomial(x, coefficients, sizeof coefficients / sizeof(Real))

INLINE Reals nearest_whole(Reals a, Real factor) {
  return multiply_add(a, reals(factor), reals(shifter)) - shifter;
}

/* For a whole n that gives a normal number. */
INLINE Reals two_to_the(Reals n) {
  return (Reals)((Patterns)(n + (shifter + EXPONENT_BIAS)) << FRACTION_BITS);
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
  return multiply_add(*n, reals(-ln2_low), multiply_add(*n, reals(-ln2_high), a));
}

/* False for a NaN. Baseline x86 cannot compare 64-bit integers. */
INLINE bool is_all_within(Reals a, Real limit) {
  return !any_of(
      BY_PRECISION((Wholes)magnitude(a) > (Wholes)reals(limit), ~(magnitude(a) <= limit)));
}

/* e^a over 2^n. */
INLINE Reals exp_within_octave(Reals a, Reals *n) {
  const Reals r = less_whole_octaves(a, n);
  return multiply_add(multiply_add(POLYNOMIAL(r, exp_series), r, reals(1)), r, reals(1));
}

INLINE Reals exponential(Reals a) {
  Reals n;
  /* Only AVX-512 scales in one step. Where every result is normal, adding to the exponent does. */
  if (VECTOR_BYTES < 64 && __builtin_expect(is_all_within(a, EXP_LIMIT - 2), true)) {
    const Patterns fraction = (Patterns)exp_within_octave(a, &n);
    const Patterns octaves = (Patterns)multiply_add(a, reals((Real)M_LOG2E), reals(shifter));
    return (Reals)(fraction + (octaves << FRACTION_BITS));
  }
  const Reals fraction = exp_within_octave(clamped(a, BY_PRECISION(-105, -746), EXP_LIMIT + 1), &n);
  return scaled(fraction, n);
}

/* For a from 1 - EXP_LIMIT to EXP_LIMIT. Loses the sign of a zero. */
INLINE Reals moderate_expm1(Reals a) {
  Reals n;
  const Reals r = less_whole_octaves(a, &n);
  const Reals power = two_to_the(n);
  return multiply_add(power, multiply_add(POLYNOMIAL(r, exp_series), r * r, r), power - 1);
}

/* Beyond this, e^-a is lost beside 1. */
static const Real saturation = BY_PRECISION(20, 40);

INLINE Reals exponential_minus_one(Reals a) {
  const Reals values = with_sign(moderate_expm1(clamped(a, -saturation, EXP_LIMIT)), a);
  return redone_where(a > EXP_LIMIT, values, a, LIBM(expm1));
}

INLINE Reals hyperbolic_tangent(Reals a) {
  const Reals grown = moderate_expm1(lower(reals(saturation), 2 * magnitude(a)));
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
  const Reals n = (Reals)(exponent | (Patterns)reals(shifter)) - (shifter + EXPONENT_BIAS);
  const Reals f = (Reals)(bits - (exponent << FRACTION_BITS) + root_half) - 1;
  const Reals s = f / (2 + f), square = s * s;
  const Reals shortfall = multiply_add(square, POLYNOMIAL(square, log_series), -f);
  const Reals lesser = multiply_add(s, shortfall, multiply_add(n, reals(ln2_low), small));
  return multiply_add(n, reals(ln2_high), f + lesser);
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
