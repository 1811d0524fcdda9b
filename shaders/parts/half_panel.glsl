// One factor's share of a tile, for cooperative matrices. As in parts/panel.glsl there are two copies,
// but a panel keeps the layout that it has in memory: lines of packs of eight float16s.
const uint OWN(line_count) = PANEL_ALONG_INNER ? PANEL_SIDE : DEPTH;
const uint OWN(line_packs) = (PANEL_ALONG_INNER ? DEPTH : PANEL_SIDE) / 8u;
const uint OWN(pitch) = OWN(line_packs) + 1u; // padded against bank conflicts
const uint OWN(pack_count) = OWN(line_count) * OWN(line_packs);
const uint OWN(rounds) = (OWN(pack_count) + THREADS - 1u) / THREADS;
shared uvec4 OWN(panels)[2u * OWN(line_count) * OWN(pitch)];
uvec4 OWN(next)[OWN(rounds)];

uint OWN(slot)(const uint copy, const uint side, const uint inner) {
  uvec2 at = PANEL_ALONG_INNER ? uvec2(side, inner) : uvec2(inner, side);
  return (copy * OWN(line_count) + at.x) * OWN(pitch) + at.y / 8u;
}

bool OWN(has_pack)(const uint i) {
  return (i + 1u) * THREADS <= OWN(pack_count) || i * THREADS + THREAD < OWN(pack_count);
}

// Where the invocation's `i`th pack starts, along the side and along the inner axis.
uvec2 OWN(pack_start)(const uint i) {
  uint index = i * THREADS + THREAD;
  uvec2 at = uvec2(index / OWN(line_packs), index % OWN(line_packs) * 8u);
  return PANEL_ALONG_INNER ? at : at.yx;
}

void OWN(prefetch)(const uint start_of_matrix, const uint corner, const uint start) {
  FOR(i, OWN(rounds)) {
    uvec2 at = uvec2(corner, start) + OWN(pack_start)(i);
    uint side = min(at.x, PANEL_SIDE_LENGTH - (PANEL_ALONG_INNER ? 1u : 8u));
    OWN(next)[i] = uvec4(0u);
    if (OWN(has_pack)(i) && (EVEN_INNER || at.y < INNER_LENGTH))
      OWN(next)[i] = PANEL_PACK(start_of_matrix + side * PANEL_SIDE_STEP + at.y * PANEL_INNER_STEP);
  }
}

void OWN(share)(const uint copy) {
  FOR(i, OWN(rounds)) {
    uvec2 at = OWN(pack_start)(i);
    if (OWN(has_pack)(i)) OWN(panels)[OWN(slot)(copy, at.x, at.y)] = OWN(next)[i];
  }
}

#undef OWN
#undef PANEL_SIDE
#undef PANEL_SIDE_LENGTH
#undef PANEL_SIDE_STEP
#undef PANEL_INNER_STEP
#undef PANEL_ALONG_INNER
#undef PANEL_PACK
