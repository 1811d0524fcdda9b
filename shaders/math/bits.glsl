// Floats as bits. Drivers may assume that no NaN occurs and may flush subnormals, but they cannot
// change what integer code sees.

uint to_bits(const float x) { return floatBitsToUint(x); }
uvec2 to_bits(const double x) { return unpackDouble2x32(x); }
float from_bits(const uint bits) { return uintBitsToFloat(bits); }
double from_bits(const uvec2 bits) { return packDouble2x32(bits); }

// The upper half of the significand, so that a product of two halves is exact.
float upper_half(const float x) { return from_bits(to_bits(x) & 0xFFFFF000u); }
double upper_half(const double x) { return from_bits(to_bits(x) & uvec2(0xF8000000u, ~0u)); }

// Exact, for a whole number that the float of the same width can hold.
float whole_to_real(const uint x) { return float(x); }
double whole_to_real(const uvec2 x) { return double(x.y) * 4294967296.0lf + double(x.x); }

// (x << count) mod y for significands, with count <= 8.
uint shifted_remainder(const uint x, const uint count, const uint y) { return (x << count) % y; }

uvec2 shifted_remainder(const uvec2 x, const uint count, const uvec2 y) {
  uvec2 rest = shift_left(x, count);
  float ratio = float(whole_to_real(rest)) / float(whole_to_real(y));
  rest = minus(rest, times(y, uvec2(uint(ratio + 0.5), 0u)));
  return is_negative(rest) ? plus(rest, y) : rest;
}
