// An entry is an element's index in word x, under a key that orders as the element does. Comparing
// entries as 128-bit numbers makes a sort stable, and makes argmax find the first of several.
// Types of up to 32 bits use only words x and y.

bool entry_precedes(const Value x, const Value y) {
  return x.zw == y.zw ? below(x.xy, y.xy) : below(x.zw, y.zw);
}
Value earlier_entry(const Value x, const Value y) { return entry_precedes(y, x) ? y : x; }

// The second parameter lets this stand in for `finish`.
Value entry_position(const Value entry, const Value zero) {
  return pack(plus(uvec2(entry.x, 0u), uvec2(1u, 0u)));
}

// NaN sorts last, and wins both argmin and argmax.
#define ENTRIES(type, key, unordered, used)                                                        \
  Value sort_##type(const Value x, const Value index) { return Value(index.x, key); }              \
  Value argmin_##type(const Value x, const Value index) {                                          \
    return Value(index.x, unordered ? uvec3(0u) : key);                                            \
  }                                                                                                \
  Value argmax_##type(const Value x, const Value index) {                                          \
    return Value(index.x, unordered ? uvec3(0u) : key ^ used);                                     \
  }

bool is_nan32(const uint x) { return is_nan(from_bits(x)); }
bool is_nan64(const uvec2 x) { return is_nan(from_bits(x)); }
uint key32(const uint x) { return is_nan32(x) ? ~0u : rank_of(from_bits(x)); }
uvec2 key64(const uvec2 x) { return is_nan64(x) ? uvec2(~0u) : rank_of(from_bits(x)); }

// As NumPy sorts them: no NaN, then an imaginary one, then a real one, then both.
uvec3 complex_key(const Value x) {
  return uvec3(key32(x.y), key32(x.x), 2u * uint(is_nan32(x.x)) + uint(is_nan32(x.y)));
}

// complex128 has too many bits for a key, so it is sorted by its imaginary parts and then by this.
Value sort_complex128(const Value x, const Value index) {
  return Value(index.x, key64(x.xy), 2u * uint(is_nan64(x.xy)) + uint(is_nan64(x.zw)));
}

// Whether x is the extreme of its row, which is NaN if any element is.
Value attains_complex128(const Value x, const Value extreme) {
  return pack(is_nan64(x.xy) || is_nan64(x.zw) || equal_complex128(x, extreme).x != 0u);
}

ENTRIES(uint32, uvec3(x.x, 0u, 0u), false, uvec3(~0u, 0u, 0u))
ENTRIES(int32, uvec3(x.x ^ SIGN_BIT, 0u, 0u), false, uvec3(~0u, 0u, 0u))
ENTRIES(float32, uvec3(key32(x.x), 0u, 0u), is_nan32(x.x), uvec3(~0u, 0u, 0u))
ENTRIES(uint64, uvec3(x.xy, 0u), false, uvec3(~0u))
ENTRIES(int64, uvec3(x.x, x.y ^ SIGN_BIT, 0u), false, uvec3(~0u))
ENTRIES(float64, uvec3(key64(x.xy), 0u), is_nan64(x.xy), uvec3(~0u))
ENTRIES(complex64, complex_key(x), is_nan32(x.x) || is_nan32(x.y), uvec3(~0u))
