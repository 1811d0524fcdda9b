// The states (accumulators) of reductions and prefix scans. `enter` turns an element into a state, `combine` merges two
// states, and `finish` turns one into a result. For most operations the state is just the element.

Value unchanged(const Value x) { return x; }
Value unchanged(const Value x, const uint index) { return x; }
Value second_of(const Value x, const Value y) { return y; }

// A float32 maximum or minimum is found on unsigned keys, with one integer instruction. A NaN wins.
uint flipped(const uint bits) { return bits ^ (uint(int(bits) >> 31) | SIGN_BIT); }
uint unflipped(const uint key) { return key ^ (uint(int(~key) >> 31) | SIGN_BIT); }

Value enter_max_float32(const Value x, const uint index) { return pack(mix(flipped(x.x), ~0u, is_nan32(x.x))); }
Value enter_min_float32(const Value x, const uint index) { return pack(mix(~flipped(x.x), ~0u, is_nan32(x.x))); }
Value finish_max_float32(const Value key) { return pack(key.x == ~0u ? 0x7FC00000u : unflipped(key.x)); }
Value finish_min_float32(const Value key) { return pack(key.x == ~0u ? 0x7FC00000u : unflipped(~key.x)); }

// A product is computed in parts, and a part could overflow where the running product does not. So its state is a
// mantissa, followed by a word with a wide exponent.
#define SCALED_PRODUCT(type, Real, bits, exponent)                                                 \
  Value enter_product_##type(const Value x, const uint index) {                                    \
    Real value = from_bits(x.bits);                                                                \
    int twos = 0;                                                                                  \
    if (is_finite(value) && !is_zero(value)) value = with_sign(mantissa_of(value, twos), value);   \
    Value state = pack(value);                                                                     \
    state.exponent = uint(twos);                                                                   \
    return state;                                                                                  \
  }                                                                                                \
  Value combine_product_##type(const Value x, const Value y) {                                     \
    Value state = enter_product_##type(multiply_##type(x, y), 0u);                                 \
    state.exponent = uint(clamp(int(state.exponent + x.exponent + y.exponent), -1 << 29, 1 << 29)); \
    return state;                                                                                  \
  }                                                                                                \
  Value finish_product_##type(const Value x) { return pack(scaled(from_bits(x.bits), int(x.exponent))); }

SCALED_PRODUCT(float32, float, x, y)
SCALED_PRODUCT(float64, double, xy, z)

// Skips the identity, since multiplying a complex infinity by 1 would make a NaN.
Value combine_product_complex64(const Value x, const Value y) {
  const uvec2 one = uvec2(0x3F800000u, 0u);
  return x.xy == one ? y : y.xy == one ? x : multiply_complex64(x, y);
}

Value combine_product_complex128(const Value x, const Value y) {
  const Value one = Value(0u, 0x3FF00000u, 0u, 0u);
  return x == one ? y : y == one ? x : multiply_complex128(x, y);
}
