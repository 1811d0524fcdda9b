// One factor's share of a product's tile: PANEL_SIDE rows or columns by DEPTH of the inner axis. There
// are two copies in shared memory, so that one is filled while the other is read. This file is
// included once for each factor, with OWN giving names their prefix.
//
//   OWN(fetch)  loads a quad: four elements along the inner axis if PANEL_ALONG_INNER, and otherwise
//               along the side. Past the inner axis they are zeros, and past the side anything
//   PANEL_WIDEN  converts an element to the type of the sums

// In shared memory, quads always lie along the side. Padding avoids bank conflicts in transposing stores.
const uint OWN(pitch) = PANEL_SIDE / 4u + (PANEL_ALONG_INNER ? 1u : 0u);
const uint OWN(quad_count) = PANEL_SIDE * DEPTH / 4u;
const uint OWN(rounds) = (OWN(quad_count) + THREADS - 1u) / THREADS;
shared uvec4 OWN(panels)[SUM_WORDS][2][DEPTH][OWN(pitch)];
Value OWN(next)[OWN(rounds)][4];

bool OWN(has_quad)(const uint i) {
  return (i + 1u) * THREADS <= OWN(quad_count) || i * THREADS + THREAD < OWN(quad_count);
}

// Where the invocation's `i`th quad starts, along the side and along the inner axis.
uvec2 OWN(quad_start)(const uint i) {
  uint quad = i * THREADS + THREAD;
  if (PANEL_ALONG_INNER) return uvec2(quad / (DEPTH / 4u), quad % (DEPTH / 4u) * 4u);
  return uvec2(quad % (PANEL_SIDE / 4u) * 4u, quad / (PANEL_SIDE / 4u));
}

void OWN(prefetch)(const uint matrix, const uint corner, const uint start) {
  FOR(i, OWN(rounds)) {
    uvec2 at = uvec2(corner, start) + OWN(quad_start)(i);
    if (OWN(has_quad)(i)) OWN(fetch)(matrix, at.x, at.y, OWN(next)[i]);
  }
}

void OWN(share)(const uint copy) {
  FOR(i, OWN(rounds)) if (OWN(has_quad)(i)) {
    uvec2 at = OWN(quad_start)(i);
    FOR(word, SUM_WORDS) {
      uvec4 quad;
      FOR(j, 4u) quad[j] = PANEL_WIDEN(OWN(next)[i][j])[word];
      if (PANEL_ALONG_INNER)
        FOR(j, 4u) OWN(panels)[word][copy][at.y + j][at.x / 4u][at.x % 4u] = quad[j];
      else
        OWN(panels)[word][copy][at.y][at.x / 4u] = quad;
    }
  }
}

void OWN(read)(const uint copy, const uint inner, const uint quad, out Value items[4]) {
  FOR(j, 4u) items[j] = Value(0u);
  FOR(word, SUM_WORDS) {
    uvec4 words = OWN(panels)[word][copy][inner][quad];
    FOR(j, 4u) items[j][word] = words[j];
  }
}

#undef OWN
#undef PANEL_SIDE
#undef PANEL_ALONG_INNER
#undef PANEL_WIDEN
