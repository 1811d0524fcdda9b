// Loading and storing. The generator gives each array an ARRAY, and then a LOADS, a STORES or both.
//
// An array has two views: of single items of `size` bytes, and of packs of `width` items, which
// have `bytes`. Index 0 is `origin` items past the array's address or the start of its binding.

// UNIT is the lvalue, `bytes` wide, that holds item `i`.
#if HAS_ADDRESSES
#define VIEW(view, Unit, bytes, access, slot)                                                      \
  layout(buffer_reference, std430, buffer_reference_align = bytes) access buffer view { Unit unit; };
// A base plus a 32-bit offset matches the addressing mode of GPUs' load instructions.
#define UNIT(view, address, i, size, bytes) view(packUint2x32(address) + uint64_t((i) * size)).unit
#else
#define VIEW(view, Unit, bytes, access, slot)                                                      \
  layout(binding = slot, std430) access buffer Block_##view { Unit units[]; } view;
#define UNIT(view, address, i, size, bytes) view.units[(i) / (bytes / size)]
#endif

#define VIEW_4(view, access, slot) VIEW(view, uint, 4, access, slot)
#define VIEW_8(view, access, slot) VIEW(view, uvec2, 8, access, slot)
#define VIEW_16(view, access, slot) VIEW(view, uvec4, 16, access, slot)
#define READ_4(view, address, i, size) Value(UNIT(view, address, i, size, 4), 0u, 0u, 0u)
#define READ_8(view, address, i, size) Value(UNIT(view, address, i, size, 8), 0u, 0u)
#define READ_16(view, address, i, size) UNIT(view, address, i, size, 16)
#define WRITE_4(view, address, i, size, bits) UNIT(view, address, i, size, 4) = bits.x
#define WRITE_8(view, address, i, size, bits) UNIT(view, address, i, size, 8) = bits.xy
#define WRITE_16(view, address, i, size, bits) UNIT(view, address, i, size, 16) = bits

#if HAS_NARROW_STORAGE
#define VIEW_1(view, access, slot) VIEW(view, uint8_t, 1, access, slot)
#define VIEW_2(view, access, slot) VIEW(view, uint16_t, 2, access, slot)
#define READ_1(view, address, i, size) Value(uint(UNIT(view, address, i, size, 1)), 0u, 0u, 0u)
#define READ_2(view, address, i, size) Value(uint(UNIT(view, address, i, size, 2)), 0u, 0u, 0u)
#define WRITE_1(view, address, i, size, bits) UNIT(view, address, i, size, 1) = uint8_t(bits.x)
#define WRITE_2(view, address, i, size, bits) UNIT(view, address, i, size, 2) = uint16_t(bits.x)
#else
// Without 8- and 16-bit storage, neighbouring items share a word, so a store changes its part atomically.
#define VIEW_1 VIEW_4
#define VIEW_2 VIEW_4
#define WORD_AT(view, address, byte) UNIT(view, address, (byte) / 4u, 4, 4)
#define READ_PART(view, address, byte, bytes)                                                      \
  item_of(pack(WORD_AT(view, address, byte)), (byte) % 4u / bytes, bytes)
#define WRITE_PART(view, address, byte, bytes, bits)                                               \
  atomicAnd(WORD_AT(view, address, byte), ~placed(Value(~0u), (byte) % 4u / bytes, bytes).x);      \
  atomicOr(WORD_AT(view, address, byte), placed(bits, (byte) % 4u / bytes, bytes).x)
#define READ_1(view, address, i, size) READ_PART(view, address, (i) * size, 1u)
#define READ_2(view, address, i, size) READ_PART(view, address, (i) * size, 2u)
#define WRITE_1(view, address, i, size, bits) WRITE_PART(view, address, (i) * size, 1u, bits)
#define WRITE_2(view, address, i, size, bits) WRITE_PART(view, address, (i) * size, 2u, bits)
#endif

Value item_of(const Value bits, const uint lane, const uint size) {
  if (size == 16u) return bits;
  if (size == 8u) return Value(lane == 0u ? bits.xy : bits.zw, 0u, 0u);
  uint word = bits[lane * size / 4u];
  if (size < 4u) word = word >> lane * size % 4u * 8u & (1u << size * 8u) - 1u;
  return Value(word, 0u, 0u, 0u);
}

// The pack that has the item in this lane, and zeros in the others.
Value placed(const Value item, const uint lane, const uint size) {
  if (size == 16u) return item;
  if (size == 8u) return lane == 0u ? Value(item.xy, 0u, 0u) : Value(0u, 0u, item.xy);
  uint word = size < 4u ? (item.x & (1u << size * 8u) - 1u) << lane * size % 4u * 8u : item.x;
  return mix(Value(0u), Value(word), equal(Value(0u, 1u, 2u, 3u), Value(lane * size / 4u)));
}

#define ARRAY(name, size, bytes, access, slot)                                                     \
  VIEW_##size(Items_##name, access, slot) VIEW_##bytes(Packs_##name, access, slot)

// A pack may reach past the array's end, but never past its allocation's.
#define LOADS(name, size, width, bytes, address, origin)                                           \
  Value load_##name(const uint i) { return READ_##size(Items_##name, address, origin + i, size); } \
  Value pack_of_##name(const uint i) {                                                             \
    return READ_##bytes(Packs_##name, address, origin + i, size);                                  \
  }                                                                                                \
  void load_##name(const uint i, out Value items[width]) {                                         \
    Value bits = pack_of_##name(i);                                                                \
    FOR(lane, width) items[lane] = item_of(bits, lane, size);                                      \
  }

// `clean` takes the payload off a NaN, or does nothing. Only the first `count` of a pack are stored.
#define STORES(name, size, width, bytes, address, origin, clean)                                   \
  void store_##name(const uint i, const Value item) {                                              \
    Value bits = clean(item);                                                                      \
    WRITE_##size(Items_##name, address, origin + i, size, bits);                                   \
  }                                                                                                \
  void store_##name(const uint i, const uint count, const Value items[width]) {                    \
    if (count == width) {                                                                          \
      Value bits = Value(0u);                                                                      \
      FOR(lane, width) bits |= placed(clean(items[lane]), lane, size);                             \
      WRITE_##bytes(Packs_##name, address, origin + i, size, bits);                                \
    } else {                                                                                       \
      FOR(lane, width) if (lane < count) store_##name(i + lane, items[lane]);                      \
    }                                                                                              \
  }
