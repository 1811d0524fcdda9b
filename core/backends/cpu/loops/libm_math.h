/* The C library's functions, one lane at a time, in place of SLEEF's. They work in float64, since
 * some C libraries' float32 functions are several units in the last place off. */
#ifndef TNP_CPU_LOOPS_LIBM_MATH_H
#define TNP_CPU_LOOPS_LIBM_MATH_H

#include "backends/cpu/loops/reals.h"

#define UNARY_BY_LANE(function)                                                                    \
  INLINE Reals function##_by_lane(Reals a) {                                                       \
    for (int i = 0; i < LANES; i++)                                                                \
      a[i] = (Real)function((double)a[i]);                                                         \
    return a;                                                                                      \
  }

#define BINARY_BY_LANE(function)                                                                   \
  INLINE Reals function##_by_lane(Reals a, Reals b) {                                              \
    for (int i = 0; i < LANES; i++)                                                                \
      a[i] = (Real)function((double)a[i], (double)b[i]);                                           \
    return a;                                                                                      \
  }

UNARY_BY_LANE(cbrt)
UNARY_BY_LANE(exp2)
UNARY_BY_LANE(log)
UNARY_BY_LANE(log2)
UNARY_BY_LANE(log10)
UNARY_BY_LANE(sin)
UNARY_BY_LANE(cos)
UNARY_BY_LANE(tan)
UNARY_BY_LANE(asin)
UNARY_BY_LANE(acos)
UNARY_BY_LANE(atan)
UNARY_BY_LANE(asinh)
UNARY_BY_LANE(atanh)
UNARY_BY_LANE(erfc)
BINARY_BY_LANE(pow)
BINARY_BY_LANE(atan2)
BINARY_BY_LANE(hypot)

/* musl's gives a number for some negative arguments. */
INLINE Reals acosh_by_lane(Reals a) {
  for (int i = 0; i < LANES; i++)
    a[i] = a[i] < 1 ? (Real)NAN : (Real)acosh((double)a[i]);
  return a;
}

#endif
