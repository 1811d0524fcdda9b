// Conversions, named SOURCE_to_TARGET. core/backends/vulkan/generator/functions.c chains them.

// LuaJIT takes a NaN with a payload for a value of another type, and some GPUs make such NaNs.
Value clean_float32(const Value x) {
  return pack((x.x & ~SIGN_BIT) > 0x7F800000u ? x.x & SIGN_BIT | 0x7FC00000u : x.x);
}

Value clean_float64(const Value x) {
  bool unordered = below(uvec2(0u, 0x7FF00000u), uvec2(x.x, x.y & ~SIGN_BIT));
  return pack(unordered ? uvec2(0u, x.y & SIGN_BIT | 0x7FF80000u) : x.xy);
}

Value clean_complex64(const Value x) { return pack(uvec2(clean_float32(x).x, clean_float32(x.yyyy).x)); }
Value clean_complex128(const Value x) { return Value(clean_float64(x).xy, clean_float64(x.zwzw).xy); }

Value int32_to_int64(const Value x) { return pack(uvec2(x.x, int(x.x) >> 31)); }
Value uint32_to_int64(const Value x) { return pack(x.x); }
Value int64_to_bool(const Value x) { return pack(x.xy != uvec2(0u)); }
Value float32_to_bool(const Value x) { return pack((x.x << 1) != 0u); }
Value float64_to_bool(const Value x) { return pack((x.x | x.y << 1) != 0u); }

// Drops the low `count` bits, rounding to nearest and ties to even. Vulkan leaves the rounding of
// its own conversions to the driver.
uvec2 round_off(const uvec2 x, const uint count) {
  uvec2 kept = shift_right(x, count), dropped = shift_left(x, 64u - count);
  bool up = below(uvec2(0u, SIGN_BIT), dropped | uvec2(kept.x & 1u, 0u));
  return plus(kept, uvec2(up, 0u));
}

// The bits of the float nearest to size * 2^exponent, in a format that fits one word.
uint nearest_float(const uvec2 size, const int exponent, const int fraction_bits, const int bias) {
  int top = highest_bit(size), field = top + exponent + bias;
  int dropped = 62 - fraction_bits + max(1 - field, 0);
  if (top < 0 || dropped > 63) return 0u;
  uvec2 aligned =
      top == 63 ? shift_right(size, 1u) | uvec2(size.x & 1u, 0u) : shift_left(size, uint(62 - top));
  uint bits =
      (uint(clamp(field - 1, 0, 2 * bias)) << fraction_bits) + round_off(aligned, uint(dropped)).x;
  return min(bits, uint(2 * bias + 1) << fraction_bits);
}

Value uint64_to_float32(const Value x) { return pack(nearest_float(x.xy, 0, 23, 127)); }
Value uint64_to_float64(const Value x) { return pack(whole_to_real(x.xy)); }

// Both halves convert exactly, so the one rounding is the addition's.
Value uint32_to_float32(const Value x) {
  return pack(float(x.x >> 16) * 65536.0 + float(x.x & 0xFFFFu));
}
Value uint32_to_float64(const Value x) { return pack(double(x.x)); }
Value int32_to_float32(const Value x) {
  return pack(float(int(x.x) >> 16) * 65536.0 + float(x.x & 0xFFFFu));
}
Value int32_to_float64(const Value x) { return pack(double(int(x.x))); }

Value int64_to_float32(const Value x) {
  return uint64_to_float32(pack(magnitude(x.xy))) | pack(x.y & SIGN_BIT);
}

Value int64_to_float64(const Value x) {
  return pack(double(int(x.y)) * 4294967296.0lf + double(x.x));
}

// A float of any format, as sign, size * 2^exponent, and whether it is infinite or NaN instead.
struct Parts {
  bool negative;
  bool special;
  uvec2 size; // when special, zero only for an infinity
  int exponent;
};

Parts parts_of(const uvec2 bits, const uint fraction_bits, const uint exponent_bits) {
  uint top = shift_right(bits, fraction_bits).x;
  uint ones = (1u << exponent_bits) - 1u, field = top & ones;
  uvec2 implicit = shift_left(uvec2(1u, 0u), fraction_bits);
  uvec2 size = bits & minus(implicit, uvec2(1u, 0u));
  if (field != 0u && field != ones) size |= implicit;
  int exponent = int(max(field, 1u) - ones / 2u - fraction_bits);
  return Parts((top >> exponent_bits & 1u) != 0u, field == ones, size, exponent);
}

Parts float32_parts(const Value x) { return parts_of(uvec2(x.x, 0u), 23u, 8u); }
Parts float64_parts(const Value x) { return parts_of(x.xy, 52u, 11u); }

Value narrow_float(const Parts x, const int fraction_bits, const int exponent_bits) {
  int ones = (1 << exponent_bits) - 1;
  uint bits = uint(2 * ones + int(x.size != uvec2(0u))) << (fraction_bits - 1);
  if (!x.special) bits = nearest_float(x.size, x.exponent, fraction_bits, ones / 2);
  return pack(bits | uint(x.negative) << (fraction_bits + exponent_bits));
}

Value float64_to_float32(const Value x) { return narrow_float(float64_parts(x), 23, 8); }
Value float64_to_float16(const Value x) { return narrow_float(float64_parts(x), 10, 5); }
Value float64_to_bfloat16(const Value x) { return narrow_float(float64_parts(x), 7, 8); }
Value uint64_to_bfloat16(const Value x) { return pack(nearest_float(x.xy, 0, 7, 127)); }
Value int64_to_bfloat16(const Value x) {
  return uint64_to_bfloat16(pack(magnitude(x.xy))) | pack(x.y >> 16 & 0x8000u);
}

// Narrow floats are loaded and stored in hot loops, so they have short conversions of their own.
// GLSL's may flush subnormals and round either way.
Value float16_to_float32(const Value x) {
  uint size = x.x & 0x7FFFu, rebias = size >= 0x7C00u ? 224u : 112u;
  uint bits = mix((size << 13) + (rebias << 23), to_bits(float(size) * exp2(-24.0)), size < 0x400u);
  return pack(bits | (x.x & 0x8000u) << 16);
}

Value float32_to_float16(const Value x) {
  uint size = x.x & ~SIGN_BIT, rounded = size + 0xFFFu + (size >> 13 & 1u);
  uint normal = min((rounded >> 13) - (112u << 10), 0x7C00u);
  uint bits = mix(normal, uint(roundEven(from_bits(size) * exp2(24.0))), size < 113u << 23);
  return pack((size > 0x7F800000u ? 0x7E00u : bits) | x.x >> 16 & 0x8000u);
}

Value bfloat16_to_float32(const Value x) { return pack(x.x << 16); }

Value float32_to_bfloat16(const Value x) {
  uint bits = clean_float32(x).x;
  return pack((bits + 0x7FFFu + (bits >> 16 & 1u)) >> 16);
}

Value float32_to_float64(const Value x) {
  Parts parts = float32_parts(x);
  int top = highest_bit(parts.size);
  uint field = parts.special ? 2047u : top < 0 ? 0u : uint(top + parts.exponent + 1023);
  uvec2 bits = shift_left(parts.size, uint(parts.special ? 29 : 52 - top)) & uvec2(~0u, 0xFFFFFu);
  return pack(bits | uvec2(0u, field << 20 | x.x & SIGN_BIT));
}

// Truncates. NaN gives 0, and a size beyond `most` saturates.
Value truncate(const Parts x, const uvec2 most) {
  if (x.special && x.size != uvec2(0u)) return Value(0u);
  uvec2 limit = x.negative ? uvec2(0u, SIGN_BIT) : most;
  uvec2 size = x.exponent >= 0 ? shift_left(x.size, uint(x.exponent))
                               : shift_right(x.size, uint(min(-x.exponent, 63)));
  if (x.special || highest_bit(x.size) + x.exponent > 63 || below(limit, size)) size = limit;
  return pack(negate_if(x.negative, size));
}

Value float32_to_int64(const Value x) { return truncate(float32_parts(x), uvec2(~0u, ~SIGN_BIT)); }
Value float64_to_int64(const Value x) { return truncate(float64_parts(x), uvec2(~0u, ~SIGN_BIT)); }
Value float32_to_uint64(const Value x) { return truncate(float32_parts(x), uvec2(~0u)); }
Value float64_to_uint64(const Value x) { return truncate(float64_parts(x), uvec2(~0u)); }

Value float32_to_complex64(const Value x) { return pack(uvec2(x.x, hidden_zero())); }
Value float64_to_complex128(const Value x) { return Value(x.xy, uvec2(hidden_zero())); }
Value complex64_to_float32(const Value x) { return pack(x.x); }
Value complex128_to_float64(const Value x) { return pack(x.xy); }
Value complex64_to_bool(const Value x) { return float32_to_bool(x | x.yyyy); }
Value complex128_to_bool(const Value x) { return float64_to_bool(x | x.zwzw); }

Value complex64_to_complex128(const Value x) {
  return Value(float32_to_float64(x).xy, float32_to_float64(x.yyyy).xy);
}

Value complex128_to_complex64(const Value x) {
  return pack(uvec2(float64_to_float32(x).x, float64_to_float32(x.zwzw).x));
}
