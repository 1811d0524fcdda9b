/* Arithmetic on vectors of one floating type. The includer defines REAL_BITS as 32 or 64. */
#ifndef TNP_CPU_LOOPS_REALS_H
#define TNP_CPU_LOOPS_REALS_H

#include <math.h>

#include "backends/cpu/loops/vector.h"

#if REAL_BITS == 32
#define BY_PRECISION(float32, float64) float32
#else
#define BY_PRECISION(float32, float64) float64
#endif

typedef BY_PRECISION(float, double) Real;
typedef VECTOR_OF(Real) Reals;
typedef BY_PRECISION(Int32s, Int64s) Wholes;
typedef BY_PRECISION(Uint32s, Uint64s) Patterns;

enum { LANES = VECTOR_BYTES / sizeof(Real), FRACTION_BITS = BY_PRECISION(23, 52) };

#define LIBM(function) BY_PRECISION(function##f, function)

#if VECTOR_BYTES == 64
#define X86(function) BY_PRECISION(_mm512_##function##_ps, _mm512_##function##_pd)
#elif VECTOR_BYTES == 32
#define X86(function) BY_PRECISION(_mm256_##function##_ps, _mm256_##function##_pd)
#elif defined(__x86_64__)
#define X86(function) BY_PRECISION(_mm_##function##_ps, _mm_##function##_pd)
#endif

INLINE Reals reals(Real value) { return value - (Reals){0}; }
INLINE Patterns sign_bits(Reals a) { return (Patterns)a & (Patterns)reals(-0.0); }
INLINE Reals magnitude(Reals a) { return (Reals)((Patterns)a & ~(Patterns)reals(-0.0)); }
INLINE Reals with_sign(Reals a, Reals b) { return (Reals)((Patterns)magnitude(a) | sign_bits(b)); }
INLINE Wholes is_nan(Reals a) { return a != a; } // NOLINT(misc-redundant-expression)

INLINE bool any_of(Wholes mask) { return any_lane((Bits)mask, sizeof(Real)); }

INLINE Reals each_lane(Real (*function)(Real), Reals a) {
  for (int i = 0; i < LANES; i++)
    a[i] = function(a[i]);
  return a;
}

INLINE Reals square_root(Reals a) {
#ifdef X86
  return X86(sqrt)(a);
#else
  return each_lane(LIBM(sqrt), a);
#endif
}

/* a * b + c, rounded once where the processor can. */
INLINE Reals multiply_add(Reals a, Reals b, Reals c) {
#if defined(__FMA__)
  return X86(fmadd)(a, b, c);
#elif defined(__aarch64__)
  return BY_PRECISION(vfmaq_f32, vfmaq_f64)(c, a, b);
#else
  return a * b + c;
#endif
}

/* These give b when either is NaN. */
#ifdef X86
INLINE Reals higher(Reals a, Reals b) { return X86(max)(a, b); }
INLINE Reals lower(Reals a, Reals b) { return X86(min)(a, b); }
#else
INLINE Reals higher(Reals a, Reals b) { return SELECT(a > b, a, b); }
INLINE Reals lower(Reals a, Reals b) { return SELECT(a < b, a, b); }
#endif

/* a where it is NaN, and b elsewhere. */
INLINE Reals keeping_nan(Reals a, Reals b) {
#if VECTOR_BYTES == 64
  return X86(mask_mov)(a, BY_PRECISION(_mm512_cmp_ps_mask, _mm512_cmp_pd_mask)(a, a, _CMP_ORD_Q),
                       b);
#else
  return SELECT(is_nan(a), a, b);
#endif
}

#if VECTOR_BYTES == 64
#define ROUNDED(function, MODE, a) X86(roundscale)(a, _MM_FROUND_##MODE | _MM_FROUND_NO_EXC)
#elif VECTOR_BYTES == 32
#define ROUNDED(function, MODE, a) X86(round)(a, _MM_FROUND_##MODE | _MM_FROUND_NO_EXC)
#else
#define ROUNDED(function, MODE, a) each_lane(LIBM(function), a)
#endif

#endif
