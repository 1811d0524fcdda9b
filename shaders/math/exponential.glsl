// Exponentials, logarithms and the functions built on them. Polynomials are Taylor series unless noted.

#define LN2_PAIR Real2(LN2, BY_WIDTH(-1.9046543e-9lf, 2.31904681384629962e-17lf))

// Beyond this, exp is zero or infinite even after scaling by a few powers of two.
#define EXP_LIMIT BY_WIDTH(110, 760)

// (exp(z) - 1 - z) / z^2 for |z| <= ln(2) / 2.
Real exponential_series(const Real z) {
#if WIDE
  Real p = 1.0lf / 6227020800.0lf;
  TERM(1.0lf / 479001600.0lf) TERM(1.0lf / 39916800.0lf) TERM(1.0lf / 3628800.0lf)
  TERM(1.0lf / 362880.0lf) TERM(1.0lf / 40320.0lf) TERM(1.0lf / 5040.0lf)
#else
  Real p = 1.0 / 5040.0;
#endif
  TERM(1.0lf / 720.0lf) TERM(1.0lf / 120.0lf) TERM(1.0lf / 24.0lf) TERM(1.0lf / 6.0lf) TERM(0.5)
  return p;
}

Real exponential_tail(const Real z) { return z * z * exponential_series(z); }

// Range reduction: splits x into twos * ln(2) and a remainder. The leading part of ln(2) has few bits, so that its
// product is exact.
precise Real2 remove_twos(const Real x, out int twos) {
  Real bounded = clamp(x, -EXP_LIMIT, EXP_LIMIT), count = roundEven(bounded * LOG2E);
  twos = int(count);
  return Real2(fma(-count, BY_WIDTH(0.693145751953125lf, 6.93147180369123816490e-1lf), bounded),
               -count * BY_WIDTH(1.42860682030941723e-6lf, 1.90821492927058770002e-10lf));
}

// exp(x) * 2^shift.
precise Real exponential(const Real x, const int shift) {
  int twos;
  Real2 rest = remove_twos(x, twos);
  Real z = rest.x + rest.y;
  return mix(scaled_within_reach(fma(z, fma(z, exponential_series(z), 1.0), 1.0), twos + shift), x, is_nan(x));
}

// exp of a pair. It is so nearly correctly rounded that a representable result comes out exact.
precise Real exponential(const Real2 x) {
  int twos;
  Real2 rest = remove_twos(x.x, twos);
  Real2 z = exact_sum(rest.x, rest.y + (abs(x.x) < EXP_LIMIT ? x.y : 0.0));
  Real2 sum = exact_sum(Real(1), z.x);
  return scaled(sum.x + (sum.y + (z.y + z.y * z.x + exponential_tail(z.x))), twos);
}

precise Real exponential2(const Real x) {
  Real bounded = clamp(x, -2.0 * EXP_LIMIT, 2.0 * EXP_LIMIT), whole = roundEven(bounded);
  Real z = (bounded - whole) * LN2;
  return is_nan(x) ? x : scaled(1.0 + (z + exponential_tail(z)), int(whole));
}

// Whether x is so small that x * x is lost beside x.
bool is_tiny(const Real x) { return exponent_field(x) < BIAS - FRACTION_BITS - 2; }

precise Real exponential_minus_one(const Real x) {
  if (is_nan(x) || is_tiny(x)) return x;
  int twos;
  Real2 rest = remove_twos(x, twos);
  Real z = rest.x + rest.y, p = z + exponential_tail(z);
  if (abs(twos) > FRACTION_BITS) return scaled(1.0 + p, twos) - 1.0;
  return (POWER_OF_TWO(twos) - 1.0) + POWER_OF_TWO(twos) * p;
}

// 1/5 + z/7 + z^2/9 + ... for |z| < 0.172: the tail of the series of both arctanh and arctan.
Real odd_series(const Real z) {
#if WIDE
  Real p = 1.0lf / 43.0lf;
  TERM(1.0lf / 41.0lf) TERM(1.0lf / 39.0lf) TERM(1.0lf / 37.0lf) TERM(1.0lf / 35.0lf)
  TERM(1.0lf / 33.0lf) TERM(1.0lf / 31.0lf) TERM(1.0lf / 29.0lf) TERM(1.0lf / 27.0lf)
  TERM(1.0lf / 25.0lf) TERM(1.0lf / 23.0lf) TERM(1.0lf / 21.0lf) TERM(1.0lf / 19.0lf)
  TERM(1.0lf / 17.0lf)
#else
  Real p = 1.0 / 17.0;
#endif
  TERM(1.0lf / 15.0lf) TERM(1.0lf / 13.0lf) TERM(1.0lf / 11.0lf) TERM(1.0lf / 9.0lf)
  TERM(1.0lf / 7.0lf) TERM(1.0lf / 5.0lf)
  return p;
}

// f such that x = (1 + f) * 2^twos, with 1 + f between the square roots of 1/2 and 2.
precise Real distance_from_one(const Real x, out Real twos) {
  int exponent;
  Real mantissa = mantissa_of(x, exponent);
  bool halve = mantissa > 1.41421356;
  twos = Real(exponent + int(halve));
  return (halve ? 0.5 * mantissa : mantissa) - 1.0;
}

// log(1 + f) = 2 arctanh(s), arranged so that the error of the division hardly matters.
precise Real logarithm_near_one(const Real f) {
  Real s = f / (2.0 + f), z = s * s;
  return f - s * (f - 2.0 * z * (Real(1.0lf / 3.0lf) + z * odd_series(z)));
}

// `usual`, unless x is outside the domain of the logarithms or at one of its ends.
Real within_domain(const Real x, const Real usual) {
  if (is_zero(x)) return negated(INFINITY);
  return has_sign(x) ? NAN : is_finite(x) ? usual : x;
}

precise Real logarithm(const Real x) {
  Real twos, f = distance_from_one(x, twos);
  return within_domain(x, twos * LN2 + (logarithm_near_one(f) + twos * LN2_PAIR.y));
}

Real logarithm2(const Real x) {
  Real twos, f = distance_from_one(x, twos);
  return within_domain(x, twos + logarithm_near_one(f) * LOG2E);
}

precise Real2 logarithm_pair(const Real x) {
  Real twos, f = distance_from_one(x, twos);
  Real2 divisor = exact_sum(Real(2), f);
  Real2 s = Real2(f / divisor.x, 0.0), back = pair_product(s, divisor);
  s.y = ((f - back.x) - back.y) / divisor.x;
  Real2 z = pair_product(s, s);
  Real2 third = Real2(1.0lf / 3.0lf, BY_WIDTH(-9.934107465e-9lf, 1.85037170770859424e-17lf));
  Real2 series = pair_sum(third, Real2(z.x * odd_series(z.x), 0.0));
  Real2 area = pair_sum(s, pair_product(pair_product(s, z), series));
  return pair_sum(pair_product(Real2(twos, 0.0), LN2_PAIR), 2.0 * area);
}

precise Real logarithm10(const Real x) {
  Real2 log10e =
      Real2(0.43429448190325182765lf, BY_WIDTH(-1.010305005e-8lf, 1.09831965021676511e-17lf));
  Real2 result = pair_product(logarithm_pair(x), log10e);
  return within_domain(x, result.x + result.y);
}

precise Real logarithm_one_plus(const Real x) {
  if (is_tiny(x)) return x;
  Real sum = 1.0 + x, result = logarithm(sum);
  return is_finite(result) ? result + (x - (sum - 1.0)) / sum : result;
}

Real raise(const Real x, const Real y) {
  Real size = unsigned_part(x);
  if (is_zero(y) || is_equal(x, Real(1))) return 1.0;
  if (!are_ordered(x, y)) return NAN;
  bool whole = is_equal(round_to_zero(y), y);
  if (has_sign(x) && !whole && is_finite(x) && !is_zero(x)) return NAN;

  Real result;
  if (is_equal(size, Real(1))) {
    result = 1.0;
  } else if (is_zero(x) || is_infinite(x) || abs(y) > 1e30) {
    result = is_less(size, Real(1)) == has_sign(y) ? INFINITY : 0.0;
  } else {
    result = exponential(pair_product(logarithm_pair(size), Real2(y, 0.0)));
  }
  bool odd = whole && !is_equal(round_to_zero(0.5 * y), 0.5 * y);
  return odd ? with_sign(result, x) : result;
}

precise Real cube_root(const Real x) {
  if (is_zero(x) || !is_finite(x)) return x;
  int exponent;
  Real cube = mantissa_of(x, exponent);
  int third = (exponent + 3 * BIAS) / 3 - BIAS;
  cube *= Real(1 << (exponent - 3 * third));
  Real root = pow(float(cube), 1.0 / 3.0);
#if WIDE
  root -= (root * root * root - cube) / (3.0 * root * root);
#endif
  Real2 back = pair_product(exact_product(root, root), Real2(root, 0.0));
  root -= ((back.x - cube) + back.y) / (3.0 * root * root);
  return with_sign(root * POWER_OF_TWO(third), x);
}

Real hyperbolic_sine(const Real x) {
  Real size = unsigned_part(x);
  if (is_nan(x) || is_tiny(x)) return x;
  if (size > 20.0) return with_sign(exponential(size, -1), x);
  Real t = exponential_minus_one(size);
  return with_sign(0.5 * (t + t / (t + 1.0)), x);
}

Real hyperbolic_cosine(const Real x) {
  Real rising = exponential(unsigned_part(x), -1);
  return is_less(rising, Real(1e10)) ? rising + 0.25 / rising : rising;
}

Real hyperbolic_tangent(const Real x) {
  if (is_nan(x) || is_tiny(x)) return x;
  Real t = exponential_minus_one(2.0 * min(unsigned_part(x), 20.0));
  return with_sign(t > 4.0 ? 1.0 - 2.0 / (t + 2.0) : t / (t + 2.0), x);
}

// Above this, x * x + 1 rounds to x * x.
#define HUGE_ARGUMENT Real(268435456.0)

precise Real area_sine(const Real x) {
  Real size = unsigned_part(x), square = size * size;
  if (is_tiny(x)) return x;
  bool huge = !is_less(size, HUGE_ARGUMENT);
  Real result = logarithm_one_plus(huge ? size - 1.0 : size + square / (1.0 + sqrt(1.0 + square)));
  return with_sign(huge ? result + LN2 : result, x);
}

precise Real area_cosine(const Real x) {
  if (!is_less_or_equal(Real(1), x)) return NAN;
  bool huge = !is_less(x, HUGE_ARGUMENT);
  Real t = x - 1.0, result = logarithm_one_plus(huge ? t : t + sqrt(t * (t + 2.0)));
  return huge ? result + LN2 : result;
}

precise Real area_tangent(const Real x) {
  Real size = unsigned_part(x);
  if (is_tiny(x)) return x;
  if (!is_less(size, Real(1))) return is_equal(size, Real(1)) ? with_sign(INFINITY, x) : NAN;
  return with_sign(0.5 * logarithm_one_plus(2.0 * size / (1.0 - size)), x);
}

// The polynomial is a Chebyshev fit of (1 + 2x) exp(x^2) erfc(x), in z = (x - 3) / (x + 3), up to
// where erfc underflows.
Real complementary_error(const Real x) {
  if (is_nan(x)) return x;
  Real size = min(unsigned_part(x), BY_WIDTH(10.2, 27.4)), z = (size - 3.0) / (size + 3.0), p = 0.0;
#if WIDE
  TERM(-1.10040540059926915e-9lf) TERM(-6.56047903645690743e-9lf) TERM(-5.7284939391502039e-9lf)
  TERM(4.14193961232778659e-8lf) TERM(8.98856871801734346e-8lf) TERM(-1.44470543144160774e-7lf)
  TERM(-6.05907473625008993e-7lf) TERM(3.60925036590988828e-7lf) TERM(3.46639067238401002e-6lf)
  TERM(-7.342671663337912e-7lf) TERM(-2.00983749212958595e-5lf) TERM(4.9505762726475088e-6lf)
  TERM(1.25098831635437933e-4lf) TERM(-1.05160064991482507e-4lf) TERM(-7.79832193145711274e-4lf)
  TERM(1.88869039814042127e-3lf) TERM(2.52939180879284369e-3lf) TERM(-2.37705149219035844e-2lf)
  TERM(6.83080273443488716e-2lf) TERM(-1.19273663415171305e-1lf) TERM(1.29645158702751928e-1lf)
  TERM(-4.75622943534529949e-2lf) TERM(-1.35621106124581112e-1lf) TERM(1.25300805826972966lf)
#else
  TERM(-2.763902556e-4) TERM(-7.957492334e-4) TERM(1.99637574e-3) TERM(2.578845361e-3)
  TERM(-2.379134803e-2) TERM(6.829336743e-2) TERM(-1.192724743e-1) TERM(1.296466124e-1)
  TERM(-4.756228937e-2) TERM(-1.356211448e-1) TERM(1.253008058)
#endif
  Real tail = is_tiny(x) ? 1.0 : p / (1.0 + 2.0 * size) * exponential(-exact_product(size, size));
  return has_sign(x) ? 2.0 - tail : tail;
}
