/* SLEEF's functions for the vectors of reals.h. */
#ifndef TNP_CPU_LOOPS_SLEEF_MATH_H
#define TNP_CPU_LOOPS_SLEEF_MATH_H

#include <sleef.h>

#include "backends/cpu/loops/reals.h"

/* The cinz and finz families are those in which no lane affects another. */
#define SLEEF_SYMBOL(family, function, lanes, accuracy, set)                                       \
  Sleef_##family##_##function##lanes##_##accuracy##set
#define SLEEF_NAME(...) SLEEF_SYMBOL(__VA_ARGS__)

#if VECTOR_BYTES == 64
#define SLEEF_FUNCTION(function, accuracy)                                                         \
  SLEEF_NAME(finz, function, BY_PRECISION(f16, d8), accuracy, avx512f)
#elif VECTOR_BYTES == 32
#define SLEEF_FUNCTION(function, accuracy)                                                         \
  SLEEF_NAME(finz, function, BY_PRECISION(f8, d4), accuracy, avx2)
#elif defined(__x86_64__)
#define SLEEF_FUNCTION(function, accuracy)                                                         \
  SLEEF_NAME(cinz, function, BY_PRECISION(f4, d2), accuracy, sse2)
#elif defined(__aarch64__)
#define SLEEF_FUNCTION(function, accuracy)                                                         \
  SLEEF_NAME(finz, function, BY_PRECISION(f4, d2), accuracy, advsimd)
#else
#error "tnp's vector math needs x86-64 or AArch64"
#endif

/* SLEEF makes a NaN by setting every bit, and LuaJIT takes one like that for nil or a pointer. */
INLINE Reals without_payloads(Reals a) { return SELECT(is_nan(a), with_sign(reals(NAN), a), a); }

#define SLEEF(function, accuracy, ...)                                                             \
  without_payloads(SLEEF_FUNCTION(function, accuracy)(__VA_ARGS__))

static __attribute__((cold)) Reals redo_lanes(Real (*function)(Real), Wholes lanes, Reals a,
                                              Reals values) {
  for (int i = 0; i < LANES; i++)
    if (lanes[i])
      values[i] = function(a[i]);
  return values;
}

/* `values`, but for some rare lanes in which libm's function of `a` takes over. */
INLINE Reals redone_where(Wholes lanes, Reals values, Reals a, Real (*function)(Real)) {
  return any_of(lanes) ? redo_lanes(function, lanes, a, values) : values;
}

/* SLEEF's inverse hyperbolic functions overflow where a square does. */
#define SLEEF_UP_TO_SQUARES(function, a)                                                           \
  redone_where(magnitude(a) > BY_PRECISION(1e18F, 1e150), SLEEF(function, u10, a), a,              \
               LIBM(function))

#endif
