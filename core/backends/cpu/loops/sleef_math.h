/* SLEEF's functions for the vectors of reals.h, or the C library's where SLEEF has none. */
#ifndef TNP_CPU_LOOPS_SLEEF_MATH_H
#define TNP_CPU_LOOPS_SLEEF_MATH_H

#ifdef TNP_HAS_SLEEF
#include <sleef.h>
#endif

#include "backends/cpu/loops/reals.h"

/* No lane may affect another. Before SLEEF 4, only the cinz and finz families promise that. Since
 * then every function does, and needs a processor with FMA. */
#if SLEEF_VERSION_MAJOR >= 4
#define SLEEF_SYMBOL(family, function, lanes, accuracy, set)                                       \
  Sleef_##function##lanes##_##accuracy##set
#else
#define SLEEF_SYMBOL(family, function, lanes, accuracy, set)                                       \
  Sleef_##family##_##function##lanes##_##accuracy##set
#endif
#define SLEEF_NAME(...) SLEEF_SYMBOL(__VA_ARGS__)

#if !defined(TNP_HAS_SLEEF)
#elif VECTOR_BYTES == 64
#define SLEEF_FUNCTION(function, accuracy)                                                         \
  SLEEF_NAME(finz, function, BY_PRECISION(f16, d8), accuracy, avx512f)
#elif VECTOR_BYTES == 32
#define SLEEF_FUNCTION(function, accuracy)                                                         \
  SLEEF_NAME(finz, function, BY_PRECISION(f8, d4), accuracy, avx2)
#elif defined(__x86_64__) && SLEEF_VERSION_MAJOR < 4
#define SLEEF_FUNCTION(function, accuracy)                                                         \
  SLEEF_NAME(cinz, function, BY_PRECISION(f4, d2), accuracy, sse2)
#elif defined(__aarch64__)
#define SLEEF_FUNCTION(function, accuracy)                                                         \
  SLEEF_NAME(finz, function, BY_PRECISION(f4, d2), accuracy, advsimd)
#endif

#ifndef SLEEF_FUNCTION
#include "backends/cpu/loops/libm_math.h"
#define SLEEF_FUNCTION(function, accuracy) function##_by_lane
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
