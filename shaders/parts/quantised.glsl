// A product with quantised weights, which are widened as they are fetched. This gives kernels/product.glsl
// its fetches. The packing is in core/binding/composites.h.
//
//   BITS          8 or 4
//   GROUP_LENGTH  a divisor
//   WHOLE_QUADS   whether four neighbouring weights are always in one aligned word, and in one group

// Gives a weight's scale, the index of its byte, and its shift within that.
float find_weight(const uint row, const uint column, out uint index, out int shift) {
  uint group = row * INPUTS + column, within = split_off(group, GROUP_LENGTH);
  uint bytes = GROUP_LENGTH.x * BITS / 8u;
  shift = within < bytes ? 0 : 4;
  index = group * bytes + (within < bytes ? within : within - bytes);
  return from_bits(load_scales(group).x);
}

float number_in(const uint word, const int shift) {
  return float(BITS == 8 ? bitfieldExtract(int(word), shift, 8) : int(bitfieldExtract(word, shift, 4)) - 8);
}

void a_fetch(const uint matrix, const uint row, const uint inner, out Value quad[4]) {
  vec4 numbers = x_quad(min(row, ROW_COUNT - 1u), inner);
  FOR(i, 4u) quad[i] = pack(numbers[i]);
}

void b_fetch(const uint matrix, const uint side, const uint inner, out Value quad[4]) {
  uint row = B_ALONG_INNER ? side : inner, column = B_ALONG_INNER ? inner : side, index;
  int shift;
  FOR(i, 4u) quad[i] = Value(0u);
  if (row >= OUTPUTS || column >= INPUTS) return;
#if WHOLE_QUADS
  float scale = find_weight(row, column, index, shift);
  uint word = pack_of_weights(index).x;
  FOR(i, 4u) quad[i] = pack(number_in(word, shift + 8 * int(i)) * scale);
#else
  FOR(i, 4u) if (column + i < INPUTS) {
    float scale = find_weight(row, column + i, index, shift);
    quad[i] = pack(number_in(load_weights(index).x, shift) * scale);
  }
#endif
}
