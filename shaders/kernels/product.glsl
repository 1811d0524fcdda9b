// A workgroup computes one tile of a product, taking the inner axis DEPTH at a time. The next panels
// are prefetched while the current ones are multiplied.
//
//   QUADS_DOWN, QUADS_ACROSS  how many blocks of 4 by 4 sums an invocation keeps in registers
//   ACCUMULATE                adds a product to a sum
//   LONG_EPILOGUE             whether to compile the epilogue once, and not for each quad
#include "parts/tile.glsl"

#define OWN(name) a_##name
#define PANEL_SIDE TILE_ROWS
#define PANEL_ALONG_INNER A_ALONG_INNER
#define PANEL_WIDEN(x) A_WIDEN(x)
#include "parts/panel.glsl"

#define OWN(name) b_##name
#define PANEL_SIDE TILE_COLUMNS
#define PANEL_ALONG_INNER B_ALONG_INNER
#define PANEL_WIDEN(x) B_WIDEN(x)
#include "parts/panel.glsl"

// An invocation's blocks interleave with its neighbours', this many quads apart.
const uvec2 SPACING = uvec2(TILE_ROWS / QUADS_DOWN, TILE_COLUMNS / QUADS_ACROSS) / 4u;
const uint QUAD_COUNT = QUADS_DOWN * 4u * QUADS_ACROSS;

Value sums[QUAD_COUNT][4];

// Each 32 invocations cover 4 by 8 blocks, so that they read few distinct words of a panel.
uvec2 own_block() {
  uint cluster = THREAD / 32u, across = SPACING.y / 8u;
  return uvec2(cluster / across * 4u + THREAD % 32u / 8u, cluster % across * 8u + THREAD % 8u);
}

void multiply_panels(const uint copy) {
  FOR(inner, DEPTH) {
    Value left[QUADS_DOWN][4], right[QUADS_ACROSS][4];
    FOR(i, QUADS_DOWN) a_read(copy, inner, own_block().x + i * SPACING.x, left[i]);
    FOR(i, QUADS_ACROSS) b_read(copy, inner, own_block().y + i * SPACING.y, right[i]);
    FOR(quad, QUAD_COUNT) {
      uint row = quad / QUADS_ACROSS;
      FOR(j, 4u)
        sums[quad][j] = ACCUMULATE(sums[quad][j], left[row / 4u][row % 4u], right[quad % QUADS_ACROSS][j]);
    }
  }
}

uvec2 quad_start(const uint quad) {
  uint row = quad / QUADS_ACROSS;
  return (own_block() + uvec2(row / 4u, quad % QUADS_ACROSS) * SPACING) * 4u + uvec2(row % 4u, 0u);
}

void main() {
  uvec2 corner;
  uint matrix = find_tile(corner);
  FOR(quad, QUAD_COUNT) FOR(j, 4u) sums[quad][j] = Value(0u);

  a_prefetch(matrix, corner.x, 0u);
  b_prefetch(matrix, corner.y, 0u);
  [[dont_unroll]] for (uint start = 0u, copy = 0u; start < INNER_LENGTH; start += DEPTH, copy ^= 1u) {
    a_share(copy);
    b_share(copy);
    barrier();
    if (start + DEPTH < INNER_LENGTH) {
      a_prefetch(matrix, corner.x, start + DEPTH);
      b_prefetch(matrix, corner.y, start + DEPTH);
    }
    multiply_panels(copy);
  }

#if LONG_EPILOGUE
  // Shift each quad down to sums[0] in turn. Indexing by a variable would spill the sums from registers.
  [[dont_unroll]] for (uint quad = 0u; quad < QUAD_COUNT; quad++) {
    finish_quad(matrix, corner + quad_start(quad), sums[0]);
    FOR(i, QUAD_COUNT - 1u) sums[i] = sums[i + 1u];
  }
#else
  FOR(quad, QUAD_COUNT) finish_quad(matrix, corner + quad_start(quad), sums[quad]);
#endif
}
