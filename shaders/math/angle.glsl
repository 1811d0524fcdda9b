// Payne and Hanek's reduction of an angle of any size: multiply its significand by the only bits of
// 2/pi that can affect the result, in integers. Each function takes x > 0.5, and gives the nearest
// number of quarter turns modulo 4 and what is left over, in quarter turns.

// The bits of 2/pi, after two words of zeros for angles too small to skip any bits.
const uint TWO_OVER_PI[40] = uint[](
    0u, 0u, 0xA2F9836Eu, 0x4E441529u, 0xFC2757D1u, 0xF534DDC0u, 0xDB629599u, 0x3C439041u,
    0xFE5163ABu, 0xDEBBC561u, 0xB7246E3Au, 0x424DD2E0u, 0x06492EEAu, 0x09D1921Cu, 0xFE1DEB1Cu,
    0xB129A73Eu, 0xE88235F5u, 0x2EBB4484u, 0xE99C7026u, 0xB45F7E41u, 0x3991D639u, 0x835339F4u,
    0x9C845F8Bu, 0xBDF9283Bu, 0x1FF897FFu, 0xDE05980Fu, 0xEF2F118Bu, 0x5A0A6D1Fu, 0x6D367ECFu,
    0x27CB09B7u, 0x4F463F66u, 0x9E5FEA2Du, 0x7527BAC7u, 0xEBE5F17Bu, 0x3D0739F7u, 0x8A5292EAu,
    0x6BFB5FB1u, 0x1F8D5D08u, 0x56033046u, 0xFC7B6BABu);

#define TABLE_WORDS(i)                                                                             \
  uvec4(TWO_OVER_PI[i], TWO_OVER_PI[i + 1], TWO_OVER_PI[i + 2], TWO_OVER_PI[i + 3])

// Three words that start `shift` bits into four, most significant first.
uvec3 window_of(const uvec4 words, const uint shift) {
  return words.xyz << shift | words.yzw >> 1 >> (31u - shift);
}

float quarter_turns(const float x, out uint quadrant) {
  uint significand = to_bits(x) & 0x7FFFFFu | 0x800000u;
  uint skipped = (to_bits(x) >> 23) - 120u;
  uvec4 words = skipped < 32u    ? TABLE_WORDS(1)
                : skipped < 64u  ? TABLE_WORDS(2)
                : skipped < 96u  ? TABLE_WORDS(3)
                : skipped < 128u ? TABLE_WORDS(4)
                                 : TABLE_WORDS(5);
  uvec3 window = window_of(words, skipped % 32u);
  uvec2 turns = uvec2(full_product(significand, window.z).y, significand * window.x);
  turns = plus(turns, full_product(significand, window.y));

  quadrant = (turns.y + 0x20000000u) >> 30;
  uvec2 fraction = shift_left(turns, 2u), size = magnitude(fraction);
  float rest = (float(size.y) + float(size.x) * exp2(-32.0)) * exp2(-32.0);
  return is_negative(fraction) ? -rest : rest;
}

// Adds x * y to `word`, with the carry going in and out.
void multiply_into(inout uint word, inout uint carry, const uint x, const uint y) {
  uvec2 sum = plus(plus(full_product(x, y), uvec2(word, 0u)), uvec2(carry, 0u));
  word = sum.x;
  carry = sum.y;
}

double quarter_turns(const double x, out uint quadrant) {
  uvec2 significand = to_bits(x) & uvec2(~0u, 0xFFFFFu) | uvec2(0u, 0x100000u);
  uint skipped = (to_bits(x).y >> 20) - 1013u, first = skipped / 32u;
  uint table[40] = TWO_OVER_PI;
  uvec4 words = uvec4(table[first], table[first + 1u], table[first + 2u], table[first + 3u]);
  uvec3 high = window_of(words, skipped % 32u);
  words = uvec4(words.w, table[first + 4u], table[first + 5u], table[first + 6u]);
  uvec3 low = window_of(words, skipped % 32u);

  uint window[6] = uint[](low.z, low.y, low.x, high.z, high.y, high.x);
  uint turns[6] = uint[](0u, 0u, 0u, 0u, 0u, 0u);
  [[unroll]] for (int i = 0; i < 2; i++) {
    uint carry = 0u;
    [[unroll]] for (int j = 0; j < 6; j++)
      if (i + j < 6) multiply_into(turns[i + j], carry, significand[i], window[j]);
  }

  quadrant = (turns[5] + 0x20000000u) >> 30;
  uvec4 size = uvec4(turns[2], turns[3], turns[4], turns[5] & 0x3FFFFFFFu);
  bool negative = size.w >= 0x20000000u;
  if (negative) size ^= uvec4(~0u, ~0u, ~0u, 0x3FFFFFFFu);
  double rest = (whole_to_real(size.zw) + whole_to_real(size.xy) * exp2(-64.0)) * exp2(-62.0);
  return negative ? -rest : rest;
}
