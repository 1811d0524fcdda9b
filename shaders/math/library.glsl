// The math library: every elementwise operation of core/ir/operations.h, named as in `add_float32`.
// A shader gets only the definitions that it uses, and they cannot use the prelude's FOR or P.
//
// Code that is the same for two widths is written once over overloaded helpers, and included for each.
// A function is `precise` where it depends on how each step rounds. Drivers may rearrange the others.

const uint SIGN_BIT = 0x80000000u;

Value pack(const bool x) { return Value(x, 0u, 0u, 0u); }
Value pack(const uint x) { return Value(x, 0u, 0u, 0u); }
Value pack(const uvec2 x) { return Value(x, 0u, 0u); }
Value pack(const float x) { return pack(floatBitsToUint(x)); }
Value pack(const double x) { return pack(unpackDouble2x32(x)); }
Value pack(const vec2 x) { return pack(floatBitsToUint(x)); }
Value pack(const dvec2 x) { return Value(unpackDouble2x32(x.x), unpackDouble2x32(x.y)); }

// Define an operation as an expression in x and y, for the current ELEMENT and UNPACK.
#define UNARY(name, expression)                                                                    \
  Value name(const Value a) {                                                                      \
    ELEMENT x = UNPACK(a);                                                                         \
    return pack(expression);                                                                       \
  }
#define BINARY(name, expression)                                                                   \
  Value name(const Value a, const Value b) {                                                       \
    ELEMENT x = UNPACK(a), y = UNPACK(b);                                                          \
    return pack(expression);                                                                       \
  }

Value where(const Value condition, const Value x, const Value y) {
  return condition.x != 0u ? x : y;
}

#include "math/words.glsl"

#define WIDE 0
#include "math/integer.glsl"
#undef WIDE
#define WIDE 1
#include "math/integer.glsl"
#undef WIDE

#include "math/bits.glsl"
#include "math/angle.glsl"

#define WIDE 0
#include "math/inexact.glsl"
#undef WIDE
#define WIDE 1
#include "math/inexact.glsl"
#undef WIDE

#include "math/cast.glsl"
#include "math/order.glsl"
#include "math/random.glsl"
#include "math/reducing.glsl"
