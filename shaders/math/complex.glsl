// Complex numbers, which order by their real parts and then their imaginary ones.

bool has_nan(const Real2 x) { return is_nan(x.x) || is_nan(x.y); }
bool is_equal(const Real2 x, const Real2 y) { return is_equal(x.x, y.x) && is_equal(x.y, y.y); }

bool is_less(const Real2 x, const Real2 y) {
  return is_equal(x.x, y.x) ? is_less(x.y, y.y) : is_less(x.x, y.x) && are_ordered(x.y, y.y);
}

Real2 product_of(const Real2 x, const Real2 y) {
  return Real2(x.x * y.x - x.y * y.y, x.x * y.y + x.y * y.x);
}

// Smith's method, which does not overflow on the way.
Real2 quotient_of(Real2 x, Real2 y) {
  if (is_zero(y.x) && is_zero(y.y)) return x * INFINITY;
  if (below(size_bits(y.x), size_bits(y.y))) {
    x = Real2(x.y, negated(x.x));
    y = Real2(y.y, negated(y.x));
  }
  Real ratio = quotient_of(y.y, y.x), divisor = y.x + y.y * ratio;
  return Real2(quotient_of(x.x + x.y * ratio, divisor), quotient_of(x.y - x.x * ratio, divisor));
}

#define ELEMENT Real2
#define UNPACK UNPACK_COMPLEX
UNARY(COMPLEX(negative), Real2(negated(x.x), negated(x.y)))
UNARY(COMPLEX(absolute), hypotenuse(x.x, x.y))
UNARY(COMPLEX(real), x.x)
UNARY(COMPLEX(imag), x.y)
UNARY(COMPLEX(conjugate), Real2(x.x, negated(x.y)))
BINARY(COMPLEX(add), x + y)
BINARY(COMPLEX(subtract), x - y)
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
