// The circular functions and their inverses.

// The sine and cosine of |x| <= pi / 4.
Real2 small_sine_cosine(const Real x) {
  Real z = x * x;
#if WIDE
  Real p = 1.0lf / 355687428096000.0lf;
  TERM(-1.0lf / 1307674368000.0lf) TERM(1.0lf / 6227020800.0lf) TERM(-1.0lf / 39916800.0lf)
  TERM(1.0lf / 362880.0lf)
#else
  Real p = 1.0 / 362880.0;
#endif
  TERM(-1.0lf / 5040.0lf) TERM(1.0lf / 120.0lf) TERM(-1.0lf / 6.0lf)
  Real sine = x + x * z * p;
#if WIDE
  p = 1.0lf / 20922789888000.0lf;
  TERM(-1.0lf / 87178291200.0lf) TERM(1.0lf / 479001600.0lf) TERM(-1.0lf / 3628800.0lf)
#else
  p = -1.0 / 3628800.0;
#endif
  TERM(1.0lf / 40320.0lf) TERM(-1.0lf / 720.0lf) TERM(1.0lf / 24.0lf) TERM(-0.5)
  return Real2(sine, 1.0 + z * p);
}

Real2 sine_cosine(const Real x) {
  if (!is_finite(x)) return Real2(NAN);
  if (is_tiny(x)) return Real2(x, 1.0);
  uint quadrant = 0u;
  Real rest = unsigned_part(x);
  if (rest > 0.25 * PI) rest = quarter_turns(rest, quadrant) * (0.5 * PI);
  Real2 result = small_sine_cosine(rest);
  if ((quadrant & 1u) != 0u) result = Real2(result.y, -result.x);
  if ((quadrant & 2u) != 0u) result = -result;
  return Real2(has_sign(x) ? -result.x : result.x, result.y);
}

Real tangent(const Real x) {
  Real2 both = sine_cosine(x);
  return is_tiny(x) ? x : both.x / both.y;
}

// For 0 <= x <= 1.
precise Real small_arctangent(const Real x) {
  bool shifted = x > 0.41421356;
  Real t = shifted ? (x - 1.0) / (x + 1.0) : x, z = -t * t;
  Real angle = t + t * z * (Real(1.0lf / 3.0lf) + z * odd_series(z));
  return shifted ? 0.25 * PI + angle : angle;
}

Real angle_of(const Real y, const Real x) {
  if (!are_ordered(x, y)) return NAN;
  bool steep = below(size_bits(x), size_bits(y));
  Real shorter = unsigned_part(steep ? x : y), longer = unsigned_part(steep ? y : x);
  if (exponent_field(longer) == 0) {
    // The ratio of two subnormals is that of their bits as integers, which no driver flushes.
    shorter = whole_to_real(to_bits(shorter));
    longer = whole_to_real(to_bits(longer));
  }
  Real ratio = is_zero(shorter)            ? 0.0
               : is_equal(shorter, longer) ? 1.0
                                           : quotient_of(shorter, longer);
  Real angle = small_arctangent(ratio);
  if (steep) angle = 0.5 * PI - angle;
  return with_sign(has_sign(x) ? PI - angle : angle, y);
}

// sqrt(1 - x^2), without cancellation.
precise Real other_leg(const Real x) { return square_root((1.0 - x) * (1.0 + x)); }
