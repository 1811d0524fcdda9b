// An elementwise kernel with loads that are contiguous along its second-last axis, and stores that are
// contiguous along the last. The loads are transposed in shared memory, a tile at a time, so both coalesce.
//
//   HEIGHT, BREADTH           the lengths of the two axes
//   TILES_DOWN, TILES_ACROSS  divisors
#include "parts/sharing.glsl"

void stage(const uint matrix, const uvec2 point, const uint slot);
void evaluate(const uint matrix, const uvec2 point, const uint slot);

// The extra slot in each row keeps a column's elements in different banks.
uint slot_of(const uvec2 within) { return within.x * (TILE + 1u) + within.y; }

void main() {
  uint matrix = GROUP;
  uvec2 corner, last = uvec2(HEIGHT, BREADTH) - 1u;
  corner.y = split_off(matrix, TILES_ACROSS) * TILE;
  corner.x = split_off(matrix, TILES_DOWN) * TILE;
  FOR(i, TILE * TILE / THREADS) {
    uvec2 within = uvec2(THREAD % TILE, THREAD / TILE + i * THREADS / TILE);
    stage(matrix, min(corner + within, last), slot_of(within));
  }
  barrier();
  FOR(i, TILE * TILE / THREADS) {
    uvec2 within = uvec2(THREAD / TILE + i * THREADS / TILE, THREAD % TILE);
    if (all(lessThanEqual(corner + within, last))) evaluate(matrix, corner + within, slot_of(within));
  }
}
