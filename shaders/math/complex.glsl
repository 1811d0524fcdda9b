// Complex numbers. They are ordered by real part, then by imaginary part.

bool has_nan(const Real2 x) { return is_nan(x.x) || is_nan(x.y); }
bool is_equal(const Real2 x, const Real2 y) { return is_equal(x.x, y.x) && is_equal(x.y, y.y); }

bool is_less(const Real2 x, const Real2 y) {
  return is_equal(x.x, y.x) ? is_less(x.y, y.y) : is_less(x.x, y.x) && are_ordered(x.y, y.y);
}

precise Real2 product_of(const Real2 x, const Real2 y) {
  return Real2(x.x * y.x - x.y * y.y, x.x * y.y + x.y * y.x);
}

// Smith's method, which avoids intermediate overflow.
precise Real2 quotient_of(Real2 x, Real2 y) {
  if (is_zero(y.x) && is_zero(y.y)) return x * INFINITY;
  if (below(size_bits(y.x), size_bits(y.y))) {
    x = Real2(x.y, negated(x.x));
    y = Real2(y.y, negated(y.x));
  }
  Real ratio = quotient_of(y.y, y.x), divisor = y.x + y.y * ratio;
  return Real2(quotient_of(x.x + x.y * ratio, divisor), quotient_of(x.y - x.x * ratio, divisor));
}

Real2 times_i(const Real2 z) { return Real2(negated(z.y), z.x); }
bool has_huge_part(const Real2 z) {
  return is_less(HUGE_ARGUMENT, unsigned_part(z.x)) || is_less(HUGE_ARGUMENT, unsigned_part(z.y));
}

Real2 square_root(const Real2 z) {
  if (is_infinite(z.y)) return Real2(INFINITY, z.y);
  if (is_zero(z.x) && is_zero(z.y)) return Real2(0.0, z.y);
  Real larger = INFINITY, smaller = is_nan(z.y) ? z.y : 0.0;
  if (!is_infinite(z.x)) {
    int twos = (max(exponent_field(z.x), exponent_field(z.y)) - BIAS) >> 1;
    Real x = scaled(unsigned_part(z.x), -2 * twos), y = scaled(z.y, -2 * twos);
    larger = scaled(square_root(0.5 * (x + hypotenuse(x, y))), twos);
    smaller = unsigned_part(z.y) / (2.0 * larger);
  }
  return has_sign(z.x) ? Real2(smaller, with_sign(larger, z.y))
                       : Real2(larger, with_sign(smaller, z.y));
}

// exp(x) * 2^shift * factors, which may be finite though the exponential is not.
Real2 grown(const Real x, const int shift, const Real2 factors) {
  return x > 20.0 ? exponential(x, shift - 16) * factors * 65536.0
                  : exponential(x, shift) * factors;
}

Real2 complex_exponential(const Real2 z) {
  if (is_infinite(z.x) && !is_finite(z.y)) return has_sign(z.x) ? Real2(0.0) : Real2(z.x, NAN);
  Real2 result = grown(z.x, 0, sine_cosine(z.y).yx);
  return Real2(result.x, is_zero(z.y) ? z.y : result.y);
}

precise Real logarithm_of_size(const Real2 z) {
  bool huge = has_huge_part(z);
  Real size = huge ? hypotenuse(0.5 * z.x, 0.5 * z.y) : hypotenuse(z.x, z.y);
  if (!is_less(Real(0.5), size) || !is_less(size, Real(2)))
    return logarithm(size) + (huge ? LN2 : 0.0);
  Real2 excess =
      pair_sum(pair_sum(exact_product(z.x, z.x), Real2(-1.0, 0.0)), exact_product(z.y, z.y));
  return 0.5 * logarithm_one_plus(excess.x + excess.y);
}

Real2 logarithm(const Real2 z) { return Real2(logarithm_of_size(z), angle_of(z.y, z.x)); }

// sinh z, or cosh z if `even`.
Real2 hyperbolic(const Real2 z, const bool even) {
  if (is_infinite(z.x) && !is_finite(z.y)) return Real2(INFINITY, NAN);
  Real2 circular = sine_cosine(z.y).yx, result;
  if (unsigned_part(z.x) > 20.0) {
    Real2 signs = Real2(with_sign(Real(1), z.x), 1.0);
    result = grown(unsigned_part(z.x), -1, circular * (even ? signs.yx : signs));
  } else {
    Real2 both = Real2(hyperbolic_sine(z.x), hyperbolic_cosine(z.x));
    result = circular * (even ? both.yx : both);
  }
  // A zero part stays zero, even when multiplied by an infinity or a NaN.
  if (is_nan(result.x) && is_zero(z.x) && !even) result.x = z.x;
  if (is_nan(result.y) && (is_zero(z.y) || is_zero(z.x) && even)) result.y = 0.0;
  return result;
}

Real2 hyperbolic_tangent(const Real2 z) {
  if (is_infinite(z.x) && !is_finite(z.y)) return Real2(with_sign(Real(1), z.x), 0.0);
  if (has_nan(z) || is_infinite(z.y))
    return Real2(is_zero(z.x) ? z.x : NAN, is_zero(z.y) ? z.y : NAN);
  Real2 circular = sine_cosine(z.y);
  if (unsigned_part(z.x) > 20.0)
    return Real2(with_sign(Real(1), z.x),
                 circular.x * circular.y * exponential(-2.0 * unsigned_part(z.x), 2));
  Real sine = hyperbolic_sine(z.x), divisor = sine * sine + circular.y * circular.y;
  return Real2(sine * sqrt(1.0 + sine * sine), circular.x * circular.y) / divisor;
}

// Kahan's formulas, which respect signed zeros on branch cuts. Gives the real part of arcsin z,
// then that of arccos z, then the imaginary part of arcsin z, of which arccos z has the opposite.
void inverse_circular(const Real2 z, out Real sine, out Real cosine, out Real imaginary) {
  if (has_huge_part(z)) {
    sine = angle_of(z.x, unsigned_part(z.y));
    cosine = angle_of(unsigned_part(z.y), z.x);
    imaginary = with_sign(logarithm_of_size(z) + LN2, z.y);
    return;
  }
  Real2 under = square_root(Real2(1.0 - z.x, negated(z.y)));
  Real2 over = square_root(Real2(1.0 + z.x, z.y));
  sine = is_zero(z.x) ? z.x : angle_of(z.x, under.x * over.x - under.y * over.y);
  cosine = is_zero(z.x) ? 0.5 * PI : 2.0 * angle_of(under.x, over.x);
  imaginary = with_sign(area_sine(under.x * over.y - under.y * over.x), z.y);
}

Real2 inverse_sine(const Real2 z) {
  Real sine, cosine, imaginary;
  inverse_circular(z, sine, cosine, imaginary);
  return Real2(sine, imaginary);
}

Real2 inverse_cosine(const Real2 z) {
  Real sine, cosine, imaginary;
  inverse_circular(z, sine, cosine, imaginary);
  return Real2(cosine, negated(imaginary));
}

Real2 area_cosine(const Real2 z) {
  Real2 angle = inverse_cosine(z);
  return Real2(unsigned_part(angle.y), is_nan(z.y) ? angle.x : with_sign(angle.x, z.y));
}

precise Real2 area_tangent(const Real2 z) {
  Real x = unsigned_part(z.x), y = unsigned_part(z.y);
  Real2 result;
  if (has_huge_part(z)) {
    Real size = hypotenuse(0.5 * x, 0.5 * y);
    result = is_infinite(size) ? Real2(0.0) : 0.25 * Real2(x, y) / size / size;
    result.y = is_nan(y) ? y : 0.5 * PI - result.y;
  } else {
    bool at_pole = is_equal(x, Real(1)) && is_tiny(y);
    result.x = at_pole ? 0.5 * (LN2 - logarithm(y))
                       : 0.25 * logarithm_one_plus(4.0 * x / ((1.0 - x) * (1.0 - x) + y * y));
    result.y = 0.5 * angle_of(2.0 * y, (1.0 - x) * (1.0 + x) - (is_zero(y) ? 0.0 : y * y));
  }
  return Real2(is_zero(x) ? z.x : with_sign(result.x, z.x), with_sign(result.y, z.y));
}

// As in NumPy, a small whole power is a product.
Real2 raise(Real2 base, const Real2 exponent) {
  if (is_equal(exponent, Real2(0.0))) return Real2(1.0, 0.0);
  if (is_equal(base, Real2(0.0))) return Real2(is_less(Real(0), exponent.x) ? 0.0 : NAN);
  Real size = unsigned_part(exponent.x);
  if (!is_zero(exponent.y) || !is_less(size, Real(100)) || !is_equal(size, round_to_zero(size)))
    return complex_exponential(product_of(exponent, logarithm(base)));
  Real2 result = Real2(1.0, 0.0);
  bool started = false;
  for (int bits = int(size); bits != 0; bits >>= 1) {
    if ((bits & 1) != 0) {
      result = started ? product_of(result, base) : base;
      started = true;
    }
    base = product_of(base, base);
  }
  return has_sign(exponent.x) ? quotient_of(Real2(1.0, 0.0), result) : result;
}

#define ELEMENT Real2
#define UNPACK UNPACK_COMPLEX
UNARY(COMPLEX(negative), Real2(negated(x.x), negated(x.y)))
UNARY(COMPLEX(absolute), hypotenuse(x.x, x.y))
UNARY(COMPLEX(real), x.x)
UNARY(COMPLEX(imag), x.y)
UNARY(COMPLEX(conjugate), Real2(x.x, negated(x.y)))
UNARY(COMPLEX(sqrt), square_root(x))
UNARY(COMPLEX(exp), complex_exponential(x))
UNARY(COMPLEX(log), logarithm(x))
UNARY(COMPLEX(sin), hyperbolic(x.yx, false).yx)
UNARY(COMPLEX(cos), hyperbolic(times_i(x), true))
UNARY(COMPLEX(tan), hyperbolic_tangent(x.yx).yx)
UNARY(COMPLEX(arcsin), inverse_sine(x))
UNARY(COMPLEX(arccos), inverse_cosine(x))
UNARY(COMPLEX(arctan), area_tangent(x.yx).yx)
UNARY(COMPLEX(sinh), hyperbolic(x, false))
UNARY(COMPLEX(cosh), hyperbolic(x, true))
UNARY(COMPLEX(tanh), hyperbolic_tangent(x))
UNARY(COMPLEX(arcsinh), inverse_sine(x.yx).yx)
UNARY(COMPLEX(arccosh), area_cosine(x))
UNARY(COMPLEX(arctanh), area_tangent(x))
BINARY(COMPLEX(power), raise(x, y))
BINARY(COMPLEX(add), Real2(sum_of(x.x, y.x), sum_of(x.y, y.y)))
BINARY(COMPLEX(subtract), Real2(difference_of(x.x, y.x), difference_of(x.y, y.y)))
BINARY(COMPLEX(multiply), product_of(x, y))
BINARY(COMPLEX(divide), quotient_of(x, y))
BINARY(COMPLEX(maximum), has_nan(x) || !has_nan(y) && !is_less(x, y) ? x : y)
BINARY(COMPLEX(minimum), has_nan(x) || !has_nan(y) && !is_less(y, x) ? x : y)
BINARY(COMPLEX(equal), is_equal(x, y))
BINARY(COMPLEX(not_equal), !is_equal(x, y))
BINARY(COMPLEX(less), is_less(x, y))
BINARY(COMPLEX(less_equal), is_less(x, y) || is_equal(x, y))

Value COMPLEX(accumulate)(const Value sum, const Value x, const Value y) {
  return pack(UNPACK(sum) + product_of(UNPACK(x), UNPACK(y)));
}
#undef ELEMENT
#undef UNPACK
