// How a workgroup divides rows: each has LANES invocations, a power of two.
//
//   ADJACENT   whether neighbouring invocations share a row, or take neighbouring rows
//   ROW_COUNT  of the whole kernel
const uint ROWS_PER_GROUP = THREADS / LANES;
const uint LANE_SPACING = ADJACENT ? 1u : ROWS_PER_GROUP;

// How many lanes of a row are in one subgroup.
const uint TEAM = ADJACENT ? min(LANES, SUBGROUP) : 1u;

#define LANE (ADJACENT ? THREAD % LANES : THREAD / ROWS_PER_GROUP)

uint nominal_row() {
  if (ROWS_PER_GROUP == 1u) return GROUP;
  return GROUP * ROWS_PER_GROUP + (ADJACENT ? THREAD / LANES : THREAD % ROWS_PER_GROUP);
}

bool has_row() { return ROWS_PER_GROUP == 1u || nominal_row() < ROW_COUNT; }

// Invocations past the last row repeat the first row, and store nothing.
uint own_row() { return has_row() ? nominal_row() : 0u; }
