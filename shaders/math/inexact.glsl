// The operations on float32 and complex64, or on float64 and complex128.

#if WIDE
#define Real double
#define Real2 dvec2
#define BITS uvec2
#define SMALL(n) uvec2(n, 0u)
#define TOP(n) uvec2(0u, n)
#define FRACTION_BITS 52
#define BIAS 1023
#define KEEPS_SPECIALS keeps_specials64
#define INFINITY_BITS TOP(0x7FF00000u)
#define UNPACK_REAL(v) from_bits(v.xy)
#define UNPACK_COMPLEX(v) dvec2(from_bits(v.xy), from_bits(v.zw))
#define REAL(name) name##_float64
#define COMPLEX(name) name##_complex128
#define BY_WIDTH(narrow, wide) double(wide)
#else
#define Real float
#define Real2 vec2
#define BITS uint
#define SMALL(n) n
#define TOP(n) n
#define FRACTION_BITS 23
#define BIAS 127
#define KEEPS_SPECIALS keeps_specials32
#define INFINITY_BITS 0x7F800000u
#define UNPACK_REAL(v) from_bits(v.x)
#define UNPACK_COMPLEX(v) uintBitsToFloat(v.xy)
#define REAL(name) name##_float32
#define COMPLEX(name) name##_complex64
#define BY_WIDTH(narrow, wide) float(narrow)
#endif

#define INFINITY from_bits(INFINITY_BITS)
#define NAN from_bits(INFINITY_BITS | shift_right(INFINITY_BITS, 1u))
#define PI Real(3.14159265358979323846lf)
#define LN2 Real(0.69314718055994530942lf)
#define LOG2E Real(1.44269504088896340736lf)

// One step of Horner's rule, on the variables p and z.
#define TERM(coefficient) p = fma(p, z, Real(coefficient));

#include "math/arithmetic.glsl"
#include "math/exponential.glsl"
#include "math/trigonometric.glsl"

#define ELEMENT Real
#define UNPACK UNPACK_REAL
UNARY(REAL(negative), negated(x))
UNARY(REAL(absolute), unsigned_part(x))
UNARY(REAL(sign), is_nan(x) ? x : is_zero(x) ? Real(0) : with_sign(Real(1), x))
UNARY(REAL(sqrt), square_root(x))
UNARY(REAL(cbrt), cube_root(x))
UNARY(REAL(exp), exponential(x, 0))
UNARY(REAL(exp2), exponential2(x))
UNARY(REAL(expm1), exponential_minus_one(x))
UNARY(REAL(log), logarithm(x))
UNARY(REAL(log2), logarithm2(x))
UNARY(REAL(log10), logarithm10(x))
UNARY(REAL(log1p), logarithm_one_plus(x))
UNARY(REAL(sin), sine_cosine(x).x)
UNARY(REAL(cos), sine_cosine(x).y)
UNARY(REAL(tan), tangent(x))
UNARY(REAL(arcsin), angle_of(x, other_leg(x)))
UNARY(REAL(arccos), angle_of(other_leg(x), x))
UNARY(REAL(arctan), angle_of(x, Real(1)))
UNARY(REAL(sinh), hyperbolic_sine(x))
UNARY(REAL(cosh), hyperbolic_cosine(x))
UNARY(REAL(tanh), hyperbolic_tangent(x))
UNARY(REAL(arcsinh), area_sine(x))
UNARY(REAL(arccosh), area_cosine(x))
UNARY(REAL(arctanh), area_tangent(x))
UNARY(REAL(erfc), complementary_error(x))
UNARY(REAL(floor), round_down(x))
UNARY(REAL(ceil), negated(round_down(negated(x))))
UNARY(REAL(trunc), round_to_zero(x))
UNARY(REAL(rint), round_to_even(x))
UNARY(REAL(signbit), has_sign(x))
BINARY(REAL(add), sum_of(x, y))
BINARY(REAL(subtract), difference_of(x, y))
BINARY(REAL(multiply), x * y)
BINARY(REAL(divide), quotient_of(x, y))
BINARY(REAL(floor_divide), floored_quotient(x, y))
BINARY(REAL(remainder), floored_remainder(x, y))
BINARY(REAL(fmod), truncated_remainder(x, y))
BINARY(REAL(power), raise(x, y))
BINARY(REAL(maximum), is_nan(x) || is_less(y, x) ? x : y)
BINARY(REAL(minimum), is_nan(x) || is_less(x, y) ? x : y)
BINARY(REAL(lead), is_less(y, x) ? Real(1) : is_equal(x, y) ? Real(0.5) : Real(0))
BINARY(REAL(weigh), is_equal(y, Real(0)) ? Real(0) : x * y)
BINARY(REAL(arctan2), angle_of(x, y))
BINARY(REAL(hypot), hypotenuse(x, y))
BINARY(REAL(copysign), with_sign(x, y))
BINARY(REAL(nextafter), next_towards(x, y))
BINARY(REAL(equal), is_equal(x, y))
BINARY(REAL(not_equal), !is_equal(x, y))
BINARY(REAL(less), is_less(x, y))
BINARY(REAL(less_equal), is_less_or_equal(x, y))
BINARY(REAL(complex), Real2(x, y))

Value REAL(accumulate)(const Value sum, const Value x, const Value y) {
  return pack(fma(UNPACK(x), UNPACK(y), UNPACK(sum)));
}
#undef ELEMENT
#undef UNPACK

#include "math/complex.glsl"

#undef Real
#undef Real2
#undef BITS
#undef SMALL
#undef TOP
#undef FRACTION_BITS
#undef BIAS
#undef KEEPS_SPECIALS
#undef INFINITY_BITS
#undef UNPACK_REAL
#undef UNPACK_COMPLEX
#undef REAL
#undef COMPLEX
#undef BY_WIDTH
