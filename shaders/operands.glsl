// Finding, loading and storing elements. Each operand of a dispatch has a channel: a set of strides
// and, unless it only counts, the binding of the same number. Channel 0 is a kernel's result.
#include "settings.h"

struct Axis {
  ivec4 strides[CHANNEL_COUNT / 4];
  uint size;
};

layout(binding = PARAMETER_BINDING, std140) uniform Parameters {
  Settings given_settings;
  ivec4 origins[CHANNEL_COUNT / 4];
  Axis axes[AXIS_COUNT];
  Value constants[CONSTANT_COUNT];
};

// Read once, since a validation layer guards every read of a buffer and then compiles very slowly.
Settings settings;

// The current element of each channel.
ivec4 offsets[CHANNEL_COUNT / 4];

uint offset_of(const uint channel) { return uint(offsets[channel / 4u][channel % 4u]); }
uint origin_of(const uint channel) { return uint(origins[0][channel]); }
uint stride_of(const uint channel, const uint axis) { return uint(axes[axis].strides[0][channel]); }
Value constant_at(const uint index) { return constants[index]; }

// Some drivers fold x * 0 and x + 0 whatever they are told, which loses NaN and the sign of zero.
uint hidden_zero() { return settings.ndim >> 31; }
uint other_hidden_zero() { return settings.outer_ndim >> 31; } // or two would cancel

// The hooks `restart` and `advance`, for up to 4, 8, 12 or 16 channels.
void restart0() {}
void advance0(const uint axis, const uint steps) {}

#define MORE_CHANNELS(count, fewer)                                                                \
  void restart##count() {                                                                          \
    restart##fewer();                                                                              \
    offsets[fewer / 4] = origins[fewer / 4];                                                       \
  }                                                                                                \
  void advance##count(const uint axis, const uint steps) {                                         \
    advance##fewer(axis, steps);                                                                   \
    offsets[fewer / 4] += axes[axis].strides[fewer / 4] * int(steps);                              \
  }

MORE_CHANNELS(4, 0) MORE_CHANNELS(8, 4) MORE_CHANNELS(12, 8) MORE_CHANNELS(16, 12)

// Moves on by the point that comes `index`th in C order over the axes [first, end).
void walk(uint index, const uint first, const uint end) {
  if (first == end) return;
  for (uint axis = end - 1u; axis > first; axis--) {
    uint size = axes[axis].size, rest = index / size;
    advance(axis, index - rest * size);
    index = rest;
  }
  advance(first, index);
}

void seek_row(const uint row) {
  restart();
  walk(row, 0u, settings.outer_ndim);
}

// Loads and stores are named for the element's size in bytes and the channel. Without narrow
// storage, neighbouring elements share a word, so it is updated atomically.
#define NARROW_ACCESS(size, n)                                                                     \
  Value load##size##_##n(const uint i) {                                                           \
    uint word = words##n[i / (4u / size)];                                                         \
    return Value(bitfieldExtract(word, int(i * size % 4u * 8u), size * 8), 0u, 0u, 0u);            \
  }                                                                                                \
  void store##size##_##n(const uint i, const Value x) {                                            \
    uint shift = i * size % 4u * 8u, mask = (1u << size * 8) - 1u;                                 \
    atomicAnd(words##n[i / (4u / size)], ~(mask << shift));                                        \
    atomicOr(words##n[i / (4u / size)], (x.x & mask) << shift);                                    \
  }

#define CHANNEL(n)                                                                                 \
  layout(binding = n, std430) buffer Bytes##n { uint8_t bytes##n[]; };                             \
  layout(binding = n, std430) buffer Halves##n { uint16_t halves##n[]; };                          \
  layout(binding = n, std430) buffer Words##n { uint words##n[]; };                                \
  layout(binding = n, std430) buffer Pairs##n { uvec2 pairs##n[]; };                               \
  layout(binding = n, std430) buffer Quads##n { uvec4 quads##n[]; };                               \
  NARROW_ACCESS(1, n)                                                                              \
  NARROW_ACCESS(2, n)                                                                              \
  Value narrow_load1_##n(const uint i) { return Value(uint(bytes##n[i]), 0u, 0u, 0u); }            \
  Value narrow_load2_##n(const uint i) { return Value(uint(halves##n[i]), 0u, 0u, 0u); }           \
  Value load4_##n(const uint i) { return Value(words##n[i], 0u, 0u, 0u); }                         \
  Value load8_##n(const uint i) { return Value(pairs##n[i], 0u, 0u); }                             \
  Value load16_##n(const uint i) { return quads##n[i]; }                                           \
  void narrow_store1_##n(const uint i, const Value x) { bytes##n[i] = uint8_t(x.x); }              \
  void narrow_store2_##n(const uint i, const Value x) { halves##n[i] = uint16_t(x.x); }            \
  void store4_##n(const uint i, const Value x) { words##n[i] = x.x; }                              \
  void store8_##n(const uint i, const Value x) { pairs##n[i] = x.xy; }                             \
  void store16_##n(const uint i, const Value x) { quads##n[i] = x; }

CHANNEL(0) CHANNEL(1) CHANNEL(2) CHANNEL(3) CHANNEL(4) CHANNEL(5) CHANNEL(6) CHANNEL(7)
CHANNEL(8) CHANNEL(9) CHANNEL(10) CHANNEL(11) CHANNEL(12) CHANNEL(13) CHANNEL(14) CHANNEL(15)
