// A workgroup computes a TILE x TILE block of a product, taking the inner axis DEPTH at a time
// through shared memory. Each invocation keeps BLOCK_ROWS x BLOCK_COLUMNS sums in registers.

const uint PITCH = TILE + 1u;

// Which (row or column, inner index) of a panel the `i`th load fetches, so that loads coalesce.
uvec2 panel_element(const uint i, const bool along_inner) {
  return along_inner ? uvec2(i / DEPTH, i % DEPTH) : uvec2(i % TILE, i / TILE);
}

void fetch_panels(const uvec2 corner, const uint start) {
  uint down = settings.ndim - 3u, across = down + 1u, inner = down + 2u;
  for (uint i = THREAD; i < TILE * DEPTH; i += GROUP_SIZE) {
    uvec2 within = panel_element(i, settings.first_along_inner != 0u);
    uvec2 at = within + uvec2(corner.x, start);
    Value x = Value(0u);
    if (at.x < axes[down].size && at.y < axes[inner].size)
      x = load_first(offset_of(1u) + at.x * stride_of(1u, down) + at.y * stride_of(1u, inner));
    share(within.y * PITCH + within.x, x);

    within = panel_element(i, settings.second_along_inner != 0u);
    at = within + uvec2(corner.y, start);
    x = Value(0u);
    if (at.x < axes[across].size && at.y < axes[inner].size)
      x = load_second(offset_of(2u) + at.x * stride_of(2u, across) + at.y * stride_of(2u, inner));
    share((DEPTH + within.y) * PITCH + within.x, x);
  }
}

void matmul_kernel() {
  uint down = settings.ndim - 3u, across = down + 1u;
  uvec2 size = uvec2(axes[down].size, axes[across].size);
  uvec2 tiles = (size + TILE - 1u) / TILE;
  uint tile = group_index() / tiles.y;
  uvec2 corner = uvec2(tile % tiles.x, group_index() % tiles.y) * TILE;
  if (tile / tiles.x >= settings.rows) return;
  seek_row(tile / tiles.x);

  // An invocation's rows and columns interleave with its neighbours', which avoids bank conflicts.
  uvec2 spacing = uvec2(TILE / BLOCK_ROWS, TILE / BLOCK_COLUMNS);
  uvec2 own = uvec2(THREAD / spacing.y, THREAD % spacing.y);
  Value sums[BLOCK_ROWS * BLOCK_COLUMNS];
  [[unroll]] for (uint i = 0u; i < BLOCK_ROWS * BLOCK_COLUMNS; i++) sums[i] = Value(0u);

  for (uint start = 0u; start < axes[across + 1u].size; start += DEPTH) {
    fetch_panels(corner, start);
    barrier();
    for (uint k = 0u; k < DEPTH; k++) {
      Value right[BLOCK_COLUMNS];
      [[unroll]] for (uint j = 0u; j < BLOCK_COLUMNS; j++)
        right[j] = shared_value((DEPTH + k) * PITCH + own.y + j * spacing.y);
      [[unroll]] for (uint i = 0u; i < BLOCK_ROWS; i++) {
        Value left = shared_value(k * PITCH + own.x + i * spacing.x);
        [[unroll]] for (uint j = 0u; j < BLOCK_COLUMNS; j++)
          sums[i * BLOCK_COLUMNS + j] = accumulate(sums[i * BLOCK_COLUMNS + j], left, right[j]);
      }
    }
    barrier();
  }

  // The sums file past the first register, so that the epilogue is compiled once and no array is
  // indexed by a variable, which would move it out of registers.
  ivec4 matrix[CHANNEL_COUNT / 4] = offsets;
  [[dont_unroll]] for (uint n = 0u; n < BLOCK_ROWS * BLOCK_COLUMNS; n++) {
    uvec2 at = corner + own + uvec2(n / BLOCK_COLUMNS, n % BLOCK_COLUMNS) * spacing;
    if (all(lessThan(at, size))) {
      offsets = matrix;
      advance(down, at.x);
      advance(across, at.y);
      evaluate(sums[0]);
    }
    [[unroll]] for (uint i = 1u; i < BLOCK_ROWS * BLOCK_COLUMNS; i++) sums[i - 1u] = sums[i];
  }
}
