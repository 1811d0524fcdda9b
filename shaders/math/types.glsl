// The elementwise operations of core/ir/operations.h. Code that is the same for two widths is written
// once over overloaded helpers, and included for each.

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

#include "words.glsl"

#define WIDE 0
#include "integer.glsl"
#undef WIDE
#define WIDE 1
#include "integer.glsl"
#undef WIDE

#include "bits.glsl"
#include "angle.glsl"

#define WIDE 0
#include "inexact.glsl"
#undef WIDE
#define WIDE 1
#include "inexact.glsl"
#undef WIDE

#include "cast.glsl"
#include "order.glsl"
#include "random.glsl"
