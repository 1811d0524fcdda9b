// The operations on 32-bit or 64-bit integers. Narrower types use the 32-bit ones, and then wrap.

#if WIDE
#define ELEMENT uvec2
#define UNPACK(v) v.xy
#define SMALL(n) uvec2(n, 0u)
#define WIDTH 64u
#define SIGNED(name) name##_int64
#define UNSIGNED(name) name##_uint64
#else
#define ELEMENT uint
#define UNPACK(v) v.x
#define SMALL(n) n
#define WIDTH 32u
#define SIGNED(name) name##_int32
#define UNSIGNED(name) name##_uint32
#endif
#define ZERO ELEMENT(0u)
#define ONE SMALL(1u)

ELEMENT negate_if(const bool negate, const ELEMENT x) { return negate ? minus(ZERO, x) : x; }
ELEMENT magnitude(const ELEMENT x) { return negate_if(is_negative(x), x); }

bool signed_below(const ELEMENT x, const ELEMENT y) {
  return is_negative(x) == is_negative(y) ? below(x, y) : is_negative(x);
}

ELEMENT shift_left_by(const ELEMENT x, const ELEMENT count) {
  return below(count, SMALL(WIDTH)) ? shift_left(x, low_word(count)) : ZERO;
}

ELEMENT shift_right_by(const ELEMENT x, const ELEMENT count) {
  return below(count, SMALL(WIDTH)) ? shift_right(x, low_word(count)) : ZERO;
}

struct UNSIGNED(Division) {
  ELEMENT quotient;
  ELEMENT rest;
};
#define DIVISION UNSIGNED(Division)

// Division by zero gives zeros.
DIVISION divide_unsigned(const ELEMENT x, const ELEMENT y) {
  DIVISION result;
  result.quotient = divide_words(y == ZERO ? ZERO : x, y == ZERO ? ONE : y, result.rest);
  return result;
}

DIVISION divide_signed(const ELEMENT x, const ELEMENT y, const bool floors) {
  DIVISION result = divide_unsigned(magnitude(x), magnitude(y));
  bool opposite = is_negative(x) != is_negative(y);
  result = DIVISION(negate_if(opposite, result.quotient), negate_if(is_negative(x), result.rest));
  if (floors && opposite && result.rest != ZERO)
    result = DIVISION(minus(result.quotient, ONE), plus(result.rest, y));
  return result;
}

ELEMENT raise(ELEMENT base, ELEMENT exponent) {
  ELEMENT result = ONE;
  for (; exponent != ZERO; exponent = shift_right(exponent, 1u)) {
    if ((low_word(exponent) & 1u) != 0u) result = times(result, base);
    base = times(base, base);
  }
  return result;
}

ELEMENT raise_signed(const ELEMENT base, const ELEMENT exponent) {
  bool vanishes = is_negative(exponent) && magnitude(base) != ONE;
  return vanishes ? ZERO : raise(base, magnitude(exponent));
}

// Stein's algorithm, which needs no division.
ELEMENT common_divisor(ELEMENT x, ELEMENT y) {
  if (x == ZERO || y == ZERO) return x | y;
  uint twos = lowest_bit(x | y);
  x = shift_right(x, lowest_bit(x));
  while (y != ZERO) {
    y = shift_right(y, lowest_bit(y));
    ELEMENT smaller = below(x, y) ? x : y;
    y = minus(x ^ y ^ smaller, smaller);
    x = smaller;
  }
  return shift_left(x, twos);
}

#define EITHER_SIGN(KIND, name, expression)                                                        \
  KIND(SIGNED(name), expression) KIND(UNSIGNED(name), expression)

EITHER_SIGN(UNARY, negative, minus(ZERO, x))
EITHER_SIGN(UNARY, invert, ~x)
EITHER_SIGN(BINARY, add, plus(x, y))
EITHER_SIGN(BINARY, subtract, minus(x, y))
EITHER_SIGN(BINARY, multiply, times(x, y))
EITHER_SIGN(BINARY, equal, x == y)
EITHER_SIGN(BINARY, not_equal, x != y)
EITHER_SIGN(BINARY, bitwise_and, x & y)
EITHER_SIGN(BINARY, bitwise_or, x | y)
EITHER_SIGN(BINARY, bitwise_xor, x ^ y)
EITHER_SIGN(BINARY, left_shift, shift_left_by(x, y))

UNARY(UNSIGNED(absolute), x)
UNARY(UNSIGNED(sign), x == ZERO ? ZERO : ONE)
BINARY(UNSIGNED(floor_divide), divide_unsigned(x, y).quotient)
BINARY(UNSIGNED(remainder), divide_unsigned(x, y).rest)
BINARY(UNSIGNED(fmod), divide_unsigned(x, y).rest)
BINARY(UNSIGNED(power), raise(x, y))
BINARY(UNSIGNED(gcd), common_divisor(x, y))
BINARY(UNSIGNED(maximum), below(x, y) ? y : x)
BINARY(UNSIGNED(minimum), below(y, x) ? y : x)
BINARY(UNSIGNED(less), below(x, y))
BINARY(UNSIGNED(less_equal), !below(y, x))
BINARY(UNSIGNED(right_shift), shift_right_by(x, y))

UNARY(SIGNED(absolute), magnitude(x))
UNARY(SIGNED(sign), negate_if(is_negative(x), x == ZERO ? ZERO : ONE))
BINARY(SIGNED(floor_divide), divide_signed(x, y, true).quotient)
BINARY(SIGNED(remainder), divide_signed(x, y, true).rest)
BINARY(SIGNED(fmod), divide_signed(x, y, false).rest)
BINARY(SIGNED(power), raise_signed(x, y))
BINARY(SIGNED(gcd), common_divisor(magnitude(x), magnitude(y)))
BINARY(SIGNED(maximum), signed_below(x, y) ? y : x)
BINARY(SIGNED(minimum), signed_below(y, x) ? y : x)
BINARY(SIGNED(less), signed_below(x, y))
BINARY(SIGNED(less_equal), !signed_below(y, x))
BINARY(SIGNED(right_shift), is_negative(x) ? ~shift_right_by(~x, y) : shift_right_by(x, y))

Value SIGNED(accumulate)(const Value sum, const Value x, const Value y) {
  return pack(plus(UNPACK(sum), times(UNPACK(x), UNPACK(y))));
}

Value UNSIGNED(accumulate)(const Value sum, const Value x, const Value y) {
  return SIGNED(accumulate)(sum, x, y);
}

#if !WIDE
UNARY(invert_bool, x == 0u)
BINARY(add_bool, x | y)
Value accumulate_bool(const Value sum, const Value x, const Value y) { return sum | x & y; }

UNARY(wrap_int8, uint(bitfieldExtract(int(x), 0, 8)))
UNARY(wrap_int16, uint(bitfieldExtract(int(x), 0, 16)))
UNARY(wrap_uint8, x & 0xFFu)
UNARY(wrap_uint16, x & 0xFFFFu)
#endif

#undef ELEMENT
#undef UNPACK
#undef SMALL
#undef WIDTH
#undef SIGNED
#undef UNSIGNED
#undef ZERO
#undef ONE
