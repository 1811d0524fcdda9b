/* Division of floats with a remainder, by Python's rules. */
#ifndef TNP_CPU_LOOPS_DIVISION_H
#define TNP_CPU_LOOPS_DIVISION_H

#include "backends/cpu/loops/reals.h"

static Reals fmod_in_lanes(Wholes lanes, Reals a, Reals b, Reals values) {
  for (int i = 0; i < LANES; i++)
    if (lanes[i])
      values[i] = LIBM(fmod)(a[i], b[i]);
  return values;
}

/* C's fmod. While quotients are small enough to be told apart, the rounded one is right or one too
 * large, and a fused multiply-add gives its remainder exactly. */
INLINE Reals truncated_remainder(Reals a, Reals b) {
#if defined(__FMA__) || defined(__aarch64__)
  const Reals dividend = magnitude(a), divisor = magnitude(b);
  const Reals quotient = ROUNDED(trunc, TO_ZERO, dividend / divisor);
  const Reals rest = multiply_add(-quotient, divisor, dividend);
  const Reals values = with_sign(SELECT(rest < 0, rest + divisor, rest), a);
  const Wholes hard = ~((quotient < (Real)(1ULL << FRACTION_BITS)) & (divisor < (Real)INFINITY));
  return any_of(hard) ? fmod_in_lanes(hard, a, b, values) : values;
#else
  return fmod_in_lanes(~(Wholes){0}, a, b, a);
#endif
}

/* Where rounding the quotient down is not the same as truncating it. */
INLINE Wholes overshoots(Reals rest, Reals b) { return (rest != 0) & ((b < 0) ^ (rest < 0)); }

INLINE Reals floor_remainder(Reals a, Reals b) {
  const Reals rest = truncated_remainder(a, b);
  return with_sign(SELECT(overshoots(rest, b), rest + b, rest), b);
}

/* Found from the remainder, so that the two agree. */
INLINE Reals floor_quotient(Reals a, Reals b) {
  const Reals rest = truncated_remainder(a, b), ratio = a / b;
  const Reals nearly_whole = (a - rest) / b - SELECT(overshoots(rest, b), reals(1), reals(0));
  const Reals below = ROUNDED(floor, TO_NEG_INF, nearly_whole);
  const Reals whole = SELECT(nearly_whole - below > 0.5F, below + 1, below);
  return SELECT(b == 0, ratio, with_sign(whole, ratio));
}

#endif
