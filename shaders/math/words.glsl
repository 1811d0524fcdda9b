// Integer arithmetic on one word, and on two (low word first), which needs no optional feature.
// Shift counts are below the width.

uint plus(const uint x, const uint y) { return x + y; }
uint minus(const uint x, const uint y) { return x - y; }
uint times(const uint x, const uint y) { return x * y; }
bool below(const uint x, const uint y) { return x < y; }
bool is_negative(const uint x) { return x >= SIGN_BIT; }
uint low_word(const uint x) { return x; }
uint shift_left(const uint x, const uint count) { return x << count; }
uint shift_right(const uint x, const uint count) { return x >> count; }
int highest_bit(const uint x) { return findMSB(x); }
uint lowest_bit(const uint x) { return uint(findLSB(x)); }

uint divide_words(const uint x, const uint y, out uint rest) {
  uint quotient = x / y;
  rest = x - quotient * y;
  return quotient;
}

uvec2 plus(const uvec2 x, const uvec2 y) {
  uint low = x.x + y.x;
  return uvec2(low, x.y + y.y + uint(low < x.x));
}

uvec2 minus(const uvec2 x, const uvec2 y) { return uvec2(x.x - y.x, x.y - y.y - uint(x.x < y.x)); }

uvec2 full_product(const uint x, const uint y) {
  uvec2 product;
  umulExtended(x, y, product.y, product.x);
  return product;
}

uvec2 times(const uvec2 x, const uvec2 y) {
  return full_product(x.x, y.x) + uvec2(0u, x.x * y.y + x.y * y.x);
}

bool below(const uvec2 x, const uvec2 y) { return x.y == y.y ? x.x < y.x : x.y < y.y; }
bool is_negative(const uvec2 x) { return x.y >= SIGN_BIT; }
uint low_word(const uvec2 x) { return x.x; }
int highest_bit(const uvec2 x) { return x.y != 0u ? findMSB(x.y) + 32 : findMSB(x.x); }
uint lowest_bit(const uvec2 x) { return uint(x.x != 0u ? findLSB(x.x) : findLSB(x.y) + 32); }

uvec2 shift_left(const uvec2 x, const uint count) {
  uint n = count & 31u;
  uvec2 shifted = uvec2(x.x << n, x.y << n | x.x >> 1 >> (31u - n));
  return count < 32u ? shifted : uvec2(0u, shifted.x);
}

uvec2 shift_right(const uvec2 x, const uint count) {
  uint n = count & 31u;
  uvec2 shifted = uvec2(x.x >> n | x.y << 1 << (31u - n), x.y >> n);
  return count < 32u ? shifted : uvec2(shifted.y, 0u);
}

uvec2 divide_words(const uvec2 x, const uvec2 y, out uvec2 rest) {
  uvec2 quotient = uvec2(0u);
  rest = x;
  if ((x.y | y.y) == 0u) return uvec2(divide_words(x.x, y.x, rest.x), 0u);
  for (int bit = highest_bit(x) - highest_bit(y); bit >= 0; bit--) {
    uvec2 part = shift_left(y, uint(bit));
    bool fits = !below(rest, part);
    if (fits) rest = minus(rest, part);
    quotient = shift_left(quotient, 1u) | uvec2(fits, 0u);
  }
  return quotient;
}

// `x` is an element offset, which may be negative, and `first` the count at offset 0.
Value iota(const uint x, const uvec2 first) { return pack(plus(first, uvec2(x, int(x) >> 31))); }
