// A few rows times quantised weights, bound by the weights' bandwidth. LANES invocations share a row of the
// weights, and each takes 16 bytes at a time. The 16 bytes always lie within one quantisation group.
//
//   ROWS         of x
//   BITS         8 or 4
//   GROUP_PACKS  a divisor: how many loads a group takes
shared float parts[ROWS][THREADS];

vec4 numbers_in(const uint word, const int shift) {
  ivec4 numbers;
  FOR(i, 4u) {
    int at = shift + 8 * int(i);
    numbers[i] = BITS == 8 ? bitfieldExtract(int(word), at, 8) : int(bitfieldExtract(word, at, 4)) - 8;
  }
  return vec4(numbers);
}

void main() {
  uint own = GROUP * (THREADS / LANES) + THREAD / LANES, first = min(own, OUTPUTS - 1u) * ROW_PACKS;
  float sums[ROWS];
  FOR(row, ROWS) sums[row] = 0.0;
  for (uint at = THREAD % LANES; at < ROW_PACKS; at += LANES) {
    uvec4 words = pack_of_weights(16u * (first + at));
    float scale = from_bits(load_scales(quotient(first + at, GROUP_PACKS)).x);
    // With 4 bits, a byte holds two weights: a group's low nibbles come first, and then its high nibbles.
    uint column = 16u * (at + (BITS == 4 ? quotient(at, GROUP_PACKS) * GROUP_PACKS.x : 0u));
    FOR(row, ROWS) {
      vec4 terms = vec4(0.0);
      FOR(high, 8u / BITS) FOR(i, 4u) {
        uint index = row * INPUTS + column + high * 16u * GROUP_PACKS.x + 4u * i;
        terms += numbers_in(words[i], 4 * int(high)) * uintBitsToFloat(pack_of_x(index));
      }
      sums[row] += (terms.x + terms.y + terms.z + terms.w) * scale;
    }
  }

  FOR(row, ROWS) parts[row][THREAD] = sums[row];
  barrier();
  uint row = THREAD % LANES;
  if (row >= ROWS || own >= OUTPUTS) return;
  float total = 0.0;
  FOR(lane, LANES) total += parts[row][THREAD - row + lane];
  store_result(row * OUTPUTS + own, pack(total));
}
