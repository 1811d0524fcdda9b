// What the two kernels of a radix sort's pass share. A workgroup has one tile of one row.
//
// Between passes a row is stored as planes: one array for each word of its elements, then one for their
// indices if those are wanted. `counts` is (rows, digits, tiles).
//
//   FROM_SOURCE  whether this pass reads the kernel's source, and not planes
//   KEY_BYTE     the byte of the key that this pass orders by
//   TILES        a divisor
const uint DIGITS = 256u, TILE = THREADS * ITEMS, PLANES = ITEM_WORDS + GIVES_POSITIONS;

uint digit_of(const Value x) { return KEY(x, KEY_BYTE / 4u) >> KEY_BYTE % 4u * 8u & DIGITS - 1u; }
uint in_plane(const uint row, const uint plane, const uint i) { return (row * PLANES + plane) * LENGTH + i; }
uint in_counts(const uint row, const uint digit, const uint tile) { return (row * DIGITS + digit) * TILES.x + tile; }

#if FROM_SOURCE
Value element_at(const uint row, const uint i) { return load_source(find_row(row).y + i * SOURCE_STEP); }
uint index_at(const uint row, const uint i) { return i; }
#else
Value element_at(const uint row, const uint i) {
  Value x = Value(0u);
  FOR(word, ITEM_WORDS) x[word] = load_source(in_plane(row, word, i)).x;
  return x;
}
uint index_at(const uint row, const uint i) { return load_source(in_plane(row, ITEM_WORDS, i)).x; }
#endif
