// Fetching a product's factors from strided matrices, as parts/panel.glsl asks.
//
//   find_matrix  a matrix's index in the result, a and b
//   EVEN_INNER   whether the inner axis is a multiple of DEPTH

// For a factor whose quads are whole, aligned and contiguous.
#define FETCH_PACKS(name, which, along_inner, side_length, side_step, inner_step)                  \
  void name##_fetch(const uint matrix, const uint side, const uint inner, out Value quad[4]) {     \
    uint start = find_matrix(matrix)[which] + min(side, side_length - (along_inner ? 1u : 4u)) * side_step; \
    FOR(i, 4u) quad[i] = Value(0u);                                                                \
    if (EVEN_INNER || inner < INNER_LENGTH) load_##name(start + inner * inner_step, quad);         \
  }

#define FETCH_ITEMS(name, which, along_inner, side_length, side_step, inner_step)                  \
  void name##_fetch(const uint matrix, const uint side, const uint inner, out Value quad[4]) {     \
    FOR(i, 4u) {                                                                                   \
      uvec2 at = uvec2(side, inner) + (along_inner ? uvec2(0u, i) : uvec2(i, 0u));                 \
      uint start = find_matrix(matrix)[which] + min(at.x, side_length - 1u) * side_step;           \
      quad[i] = Value(0u);                                                                         \
      if (EVEN_INNER || at.y < INNER_LENGTH) quad[i] = load_##name(start + at.y * inner_step);     \
    }                                                                                              \
  }
