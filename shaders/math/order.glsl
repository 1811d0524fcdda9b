// Sort keys: unsigned numbers with the same order as the elements, with NaN last and -0 equal to 0.

bool is_nan32(const uint x) { return is_nan(from_bits(x)); }
bool is_nan64(const uvec2 x) { return is_nan(from_bits(x)); }
uint key32(const uint x) { return is_nan32(x) ? ~0u : rank_of(from_bits(x)); }
uvec2 key64(const uvec2 x) { return is_nan64(x) ? uvec2(~0u) : rank_of(from_bits(x)); }

// NumPy's order of complex NaNs: none, then only the imaginary part, then only the real part, then both.
uint nan_class(const bool real, const bool imaginary) { return 2u * uint(real) + uint(imaginary); }
uvec3 complex_key(const Value x) {
  return uvec3(key32(x.y), key32(x.x), nan_class(is_nan32(x.x), is_nan32(x.y)));
}

// One word of a key, counting from the least significant. Narrow integers come as they are stored.
uint key_int8(const Value x, const uint word) { return x.x ^ 0x80u; }
uint key_int16(const Value x, const uint word) { return x.x ^ 0x8000u; }
uint key_int32(const Value x, const uint word) { return x.x ^ SIGN_BIT; }
uint key_int64(const Value x, const uint word) { return word == 0u ? x.x : x.y ^ SIGN_BIT; }
uint key_uint32(const Value x, const uint word) { return x.x; }
uint key_uint64(const Value x, const uint word) { return word == 0u ? x.x : x.y; }
uint key_float32(const Value x, const uint word) { return key32(x.x); }
uint key_float64(const Value x, const uint word) { return key64(x.xy)[word]; }
uint key_complex64(const Value x, const uint word) { return complex_key(x)[word]; }
uint key_complex128(const Value x, const uint word) {
  if (word == 4u) return nan_class(is_nan64(x.xy), is_nan64(x.zw));
  return key64(word < 2u ? x.zw : x.xy)[word % 2u];
}

// The state of argmax and argmin is an entry: a 128-bit number with the index in word x and the key above it. So the
// least entry is the first occurrence of the best value. Types of up to 32 bits use only words x and y.
Value earlier_entry(const Value x, const Value y) {
  return (x.zw == y.zw ? below(y.xy, x.xy) : below(y.zw, x.zw)) ? y : x;
}

Value entry_position(const Value entry) { return pack(entry.x + 1u); }

// A NaN wins both argmin and argmax.
#define ENTRIES(type, key, unordered, used)                                                        \
  Value enter_argmin_##type(const Value x, const uint index) {                                     \
    return Value(index, unordered ? uvec3(0u) : key);                                              \
  }                                                                                                \
  Value enter_argmax_##type(const Value x, const uint index) {                                     \
    return Value(index, unordered ? uvec3(0u) : key ^ used);                                       \
  }

ENTRIES(uint32, uvec3(x.x, 0u, 0u), false, uvec3(~0u, 0u, 0u))
ENTRIES(int32, uvec3(x.x ^ SIGN_BIT, 0u, 0u), false, uvec3(~0u, 0u, 0u))
ENTRIES(float32, uvec3(key32(x.x), 0u, 0u), is_nan32(x.x), uvec3(~0u, 0u, 0u))
ENTRIES(uint64, uvec3(x.xy, 0u), false, uvec3(~0u))
ENTRIES(int64, uvec3(x.x, x.y ^ SIGN_BIT, 0u), false, uvec3(~0u))
ENTRIES(float64, uvec3(key64(x.xy), 0u), is_nan64(x.xy), uvec3(~0u))
ENTRIES(complex64, complex_key(x), is_nan32(x.x) || is_nan32(x.y), uvec3(~0u))

// A complex128 key does not fit an entry, so its search looks for the first element equal to the row's extreme.
Value attains_complex128(const Value x, const Value extreme) {
  return pack(is_nan64(x.xy) || is_nan64(x.zw) || equal_complex128(x, extreme).x != 0u);
}
