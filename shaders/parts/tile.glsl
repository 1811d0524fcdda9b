// Which tile of a product a workgroup has, and where its sums go.
//
//   ROW_COUNT, COLUMN_COUNT    of each matrix of the result
//   TILE_ROWS, TILE_COLUMNS    of a tile
//   TILES_DOWN, TILES_ACROSS   divisors

// Runs the epilogue on a pack of WIDTH neighbouring sums, and stores what it gives.
void finish(const uint matrix, const uvec2 point, const Value sums[WIDTH]);

uint find_tile(out uvec2 corner) {
  uint matrix = GROUP;
  corner.y = split_off(matrix, TILES_ACROSS) * TILE_COLUMNS;
  corner.x = split_off(matrix, TILES_DOWN) * TILE_ROWS;
  return matrix;
}

void finish_quad(const uint matrix, const uvec2 point, const Value quad[4]) {
  FOR(i, 4u / WIDTH) {
    Value sums[WIDTH];
    FOR(lane, WIDTH) sums[lane] = quad[i * WIDTH + lane];
    uvec2 at = point + uvec2(0u, i * WIDTH);
    if (at.x < ROW_COUNT && at.y < COLUMN_COUNT) finish(matrix, at, sums);
  }
}
