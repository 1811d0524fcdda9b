// Threefry-2x32 with 20 rounds.

uvec2 threefry_round(uvec2 x, const uint rotation) {
  x.x += x.y;
  return uvec2(x.x, (x.y << rotation | x.y >> (32u - rotation)) ^ x.x);
}

uvec2 threefry_rounds(const uvec2 x, const uvec4 by) {
  return threefry_round(threefry_round(threefry_round(threefry_round(x, by.x), by.y), by.z), by.w);
}

Value threefry_int64(const Value key, const Value counter) {
  const uvec4 even = uvec4(13u, 15u, 26u, 6u), odd = uvec4(17u, 29u, 16u, 24u);
  uvec3 keys = uvec3(key.xy, key.x ^ key.y ^ 0x1BD11BDAu);
  uvec2 x = counter.xy + keys.xy;
  x = threefry_rounds(x, even) + keys.yz + uvec2(0u, 1u);
  x = threefry_rounds(x, odd) + keys.zx + uvec2(0u, 2u);
  x = threefry_rounds(x, even) + keys.xy + uvec2(0u, 3u);
  x = threefry_rounds(x, odd) + keys.yz + uvec2(0u, 4u);
  return pack(threefry_rounds(x, even) + keys.zx + uvec2(0u, 5u));
}
