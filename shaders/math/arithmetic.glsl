// Classifying, comparing, rounding and dividing reals.

BITS size_bits(const Real x) { return to_bits(x) & ~TOP(SIGN_BIT); }
bool has_sign(const Real x) { return is_negative(to_bits(x)); }
bool is_zero(const Real x) { return size_bits(x) == BITS(0u); }
bool is_nan(const Real x) { return KEEPS_SPECIALS ? isnan(x) : below(INFINITY_BITS, size_bits(x)); }
bool is_infinite(const Real x) { return size_bits(x) == INFINITY_BITS; }
bool is_finite(const Real x) { return below(size_bits(x), INFINITY_BITS); }
Real negated(const Real x) { return from_bits(to_bits(x) ^ TOP(SIGN_BIT)); }
Real unsigned_part(const Real x) { return from_bits(size_bits(x)); }

// x, hidden from the optimiser. Without float controls a driver may fold x - x to 0, even for an infinity.
Real disguised(const Real x) {
  return KEEPS_SPECIALS ? x : from_bits(to_bits(x) ^ SMALL(other_hidden_zero()));
}

// A program's own additions round as written: none is fused with a product, or rearranged.
precise Real sum_of(const Real x, const Real y) { return x + disguised(y); }
precise Real difference_of(const Real x, const Real y) { return x - disguised(y); }

Real with_sign(const Real x, const Real signed) {
  return from_bits(size_bits(x) | to_bits(signed) & TOP(SIGN_BIT));
}

// An unsigned integer with the same order as x, in which -0 equals 0.
BITS rank_of(const Real x) { return negate_if(has_sign(x), size_bits(x)) ^ TOP(SIGN_BIT); }

bool are_ordered(const Real x, const Real y) { return !is_nan(x) && !is_nan(y); }
bool is_equal(const Real x, const Real y) { return !is_nan(x) && rank_of(x) == rank_of(y); }
bool is_less(const Real x, const Real y) {
  return are_ordered(x, y) && below(rank_of(x), rank_of(y));
}

bool is_less_or_equal(const Real x, const Real y) {
  return are_ordered(x, y) && !below(rank_of(y), rank_of(x));
}

Real next_towards(const Real x, const Real y) {
  if (!are_ordered(x, y)) return NAN;
  if (is_equal(x, y)) return y;
  if (is_zero(x)) return with_sign(from_bits(SMALL(1u)), y);
  return from_bits(plus(to_bits(x), negate_if(is_less(x, y) == has_sign(x), SMALL(1u))));
}

#define IMPLICIT_BIT shift_left(SMALL(1u), uint(FRACTION_BITS))
#define POWER_OF_TWO(n) from_bits(shift_left(SMALL(uint((n) + BIAS)), uint(FRACTION_BITS)))

int exponent_field(const Real x) {
  return int(low_word(shift_right(size_bits(x), uint(FRACTION_BITS))));
}

// The significand of a finite x other than zero, with its top bit at IMPLICIT_BIT.
BITS significand_of(const Real x, out int exponent) {
  int field = exponent_field(x);
  BITS bits = size_bits(x) & minus(IMPLICIT_BIT, SMALL(1u));
  int shift = field == 0 ? FRACTION_BITS - highest_bit(bits) : 0;
  exponent = max(field, 1) - shift - BIAS;
  return shift_left(bits, uint(shift)) | IMPLICIT_BIT;
}

// Likewise, as a real in [1, 2).
Real mantissa_of(const Real x, out int exponent) {
  return from_bits(significand_of(x, exponent) | to_bits(Real(1)));
}

// x * 2^n, in two steps because 2^n itself may be out of range.
precise Real scaled_within_reach(const Real x, const int n) {
  return x * POWER_OF_TWO(n >> 1) * POWER_OF_TWO(n - (n >> 1));
}

Real scaled(const Real x, const int n) { return scaled_within_reach(x, clamp(n, 2 - 2 * BIAS, 2 * BIAS)); }

Real round_to_zero(const Real x) {
  int exponent = exponent_field(x) - BIAS;
  if (exponent < 0) return with_sign(Real(0), x);
  return from_bits(to_bits(x) & shift_left(~BITS(0u), uint(max(FRACTION_BITS - exponent, 0))));
}

precise Real round_down(const Real x) {
  Real whole = round_to_zero(x);
  return has_sign(x) && to_bits(whole) != to_bits(x) ? whole - 1.0 : whole;
}

// Avoids roundEven: on some processors, lavapipe rounds a double's halfway cases towards zero.
precise Real round_to_even(const Real x) {
  if (exponent_field(x) - BIAS >= FRACTION_BITS) return x;
  Real whole = round_to_zero(unsigned_part(x)), rest = unsigned_part(x) - whole;
  bool is_odd = round_to_zero(0.5 * whole) != 0.5 * whole;
  return with_sign(rest > 0.5 || rest == 0.5 && is_odd ? whole + 1.0 : whole, x);
}

// Double-word arithmetic: a pair holds a rounded value and its error, for twice the precision. None of it relies on
// fma, which a driver may split.
precise Real2 exact_sum(const Real x, const Real y) {
  Real sum = x + y, part = sum - x;
  return Real2(sum, (x - (sum - part)) + (y - part));
}

precise Real2 exact_product(const Real x, const Real y) {
  Real product = x * y;
  Real x_high = upper_half(x), x_low = x - x_high, y_high = upper_half(y), y_low = y - y_high;
  return Real2(product,
               (x_high * y_high - product) + x_high * y_low + x_low * y_high + x_low * y_low);
}

precise Real2 pair_sum(const Real2 x, const Real2 y) {
  Real2 sum = exact_sum(x.x, y.x);
  return Real2(sum.x, sum.y + (x.y + y.y));
}

precise Real2 pair_product(const Real2 x, const Real2 y) {
  Real2 product = exact_product(x.x, y.x);
  return Real2(product.x, product.y + (x.x * y.y + x.y * y.x));
}

// One Newton step towards estimate * factor = target. A GPU's division and square root may be a few ULP off, even where
// the true result is whole. The step is slightly damped, so that a correctly rounded estimate does not change.
precise Real refined(const Real estimate, const Real factor, const Real target, const Real slope) {
  Real high = upper_half(estimate), low = estimate - high;
  Real factor_high = upper_half(factor), factor_low = factor - factor_high;
  Real rest = fma(-high, factor_low, fma(-high, factor_high, target));
  rest = fma(-low, factor_low, fma(-low, factor_high, rest));
  return fma(rest, 0.999999 / slope, estimate);
}

// Vulkan bounds the error of a division only while the divisor and its reciprocal are normal.
precise Real quotient_of(const Real x, const Real y) {
  int field = exponent_field(y);
  Real scale = field >= 2 * BIAS - 1 ? 0.25 : field == 0 ? POWER_OF_TWO(FRACTION_BITS) : 1.0;
  Real dividend = x * scale, divisor = y * scale, estimate = dividend / divisor;
  Real better = refined(estimate, divisor, dividend, divisor);
  // Near the subnormals, the refinement's own products would underflow.
  bool in_range = min(abs(estimate), min(abs(dividend), abs(divisor))) >= POWER_OF_TWO(2 * FRACTION_BITS + 3 - BIAS);
  return mix(estimate, better, all(bvec2(in_range, is_finite(better))));
}

Real square_root(const Real x) {
  // The usual case: positive, and far enough from both ends of the range to be refined as it is.
  BITS least = to_bits(POWER_OF_TWO(2 * FRACTION_BITS + 4 - BIAS));
  if (below(minus(to_bits(x), least), minus(to_bits(POWER_OF_TWO(BIAS - 1)), least)))
    return refined(sqrt(x), sqrt(x), x, 2.0 * sqrt(x));

  if (is_zero(x) || to_bits(x) == INFINITY_BITS) return x;
  if (has_sign(x) || is_nan(x)) return NAN;
  int exponent;
  Real square = mantissa_of(x, exponent);
  if ((exponent & 1) != 0) square *= 2.0;
  Real root = sqrt(square);
  return refined(root, root, square, 2.0 * root) * POWER_OF_TWO(exponent >> 1);
}

Real hypotenuse(const Real x, const Real y) {
  if (is_infinite(x) || is_infinite(y)) return INFINITY;
  if (!are_ordered(x, y)) return NAN;
  if (is_zero(x) || is_zero(y)) return from_bits(size_bits(x) | size_bits(y));
  int exponent = max(exponent_field(x), exponent_field(y)) - BIAS;
  Real a = scaled(x, -exponent), b = scaled(y, -exponent);
  return scaled(square_root(a * a + b * b), exponent);
}

// Long division of the significands, which is exact. Mesa 22 miscompiles it as a do-while loop.
Real truncated_remainder(const Real x, const Real y) {
  if (!is_finite(x) || is_nan(y) || is_zero(y)) return NAN;
  if (below(size_bits(x), size_bits(y))) return x;
  int x_exponent, y_exponent;
  BITS rest = significand_of(x, x_exponent), divisor = significand_of(y, y_exponent);
  for (int remaining = x_exponent - y_exponent; remaining >= 0; remaining -= 8)
    rest = shifted_remainder(rest, uint(min(remaining, 8)), divisor);
  return with_sign(scaled(whole_to_real(rest), y_exponent - FRACTION_BITS), x);
}

precise Real floored_remainder(const Real x, const Real y) {
  Real rest = truncated_remainder(x, y);
  if (is_zero(rest)) return with_sign(rest, y);
  return has_sign(rest) == has_sign(y) ? rest : rest + y;
}

precise Real floored_quotient(const Real x, const Real y) {
  if (is_zero(y)) return quotient_of(x, y);
  Real rest = truncated_remainder(x, y);
  if (is_nan(rest)) return rest;
  Real quotient = round_to_even(quotient_of(x - rest, y));
  if (!is_zero(rest) && has_sign(rest) != has_sign(y)) quotient -= 1.0;
  return with_sign(quotient, from_bits(to_bits(x) ^ to_bits(y)));
}
