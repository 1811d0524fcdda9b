// Elementwise kernels.

void map_kernel() {
  uint point = invocation_index();
  if (point >= settings.rows) return;
  seek_row(point);
  evaluate(Value(0u));
}

// A map whose operands are adjacent along the last axis but one, and whose result along the last.
// A tile turns round in shared memory, so that loads and stores both coalesce.
void transpose_kernel() {
  uint down = settings.ndim - 2u, across = settings.ndim - 1u;
  uvec2 size = uvec2(axes[down].size, axes[across].size);
  uvec2 tiles = (size + TILE - 1u) / TILE;
  uint tile = group_index() / tiles.y;
  uvec2 corner = uvec2(tile % tiles.x, group_index() % tiles.y) * TILE;
  if (tile / tiles.x >= settings.rows) return;
  seek_row(tile / tiles.x);
  ivec4 matrix[CHANNEL_COUNT / 4] = offsets;

  for (uint i = THREAD; i < TILE * TILE; i += GROUP_SIZE) {
    uvec2 within = uvec2(i % TILE, i / TILE), at = corner + within;
    if (any(greaterThanEqual(at, size))) continue;
    offsets = matrix;
    advance(down, at.x);
    advance(across, at.y);
    share(within.x * (TILE + 1u) + within.y, evaluate(Value(0u)));
  }
  barrier();
  for (uint i = THREAD; i < TILE * TILE; i += GROUP_SIZE) {
    uvec2 within = uvec2(i / TILE, i % TILE), at = corner + within;
    if (any(greaterThanEqual(at, size))) continue;
    uint index = uint(matrix[0].x) + at.x * stride_of(0u, down) + at.y * stride_of(0u, across);
    store_result(index, shared_value(within.x * (TILE + 1u) + within.y));
  }
}
