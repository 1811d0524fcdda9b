// A prefix scan of each row, LANES * ITEMS elements at a time.
//
//   ENTER, COMBINE, FINISH  how elements become states, how those combine, and what is stored
//   TOTALS_ONLY             stores only each row's last state, unfinished
//   EXCLUSIVE               leaves each element out of its own result
//   CARRIED                 starts each row from a state in `carries`
//   find_row                the row's index in the result, the source and the carries
#define ADJACENT true
#include "parts/lanes.glsl"
#include "parts/lane_scan.glsl"

const uint PACKS = ITEMS / WIDTH;

void main() {
  uvec4 row = find_row(own_row());
  Value carry = IDENTITY;
#if CARRIED
  carry = load_carries(row.z);
#endif

  [[dont_unroll]] for (uint start = 0u; start < LENGTH; start += LANES * ITEMS) {
    uint first = start + LANE * ITEMS;
    // Lanes past the end load from the start of the row, and use the identity instead.
    Value running[ITEMS + 1u];
    running[0] = IDENTITY;
    FOR(i, PACKS) {
      uint at = first + i * WIDTH;
      Value items[WIDTH];
      load_source(row.y + (at < LENGTH ? at : 0u) * SOURCE_STEP, items);
      FOR(lane, WIDTH) {
        uint own = i * WIDTH + lane;
        Value x = at + lane < LENGTH ? ENTER(items[lane], 0u) : IDENTITY;
        running[own + 1u] = own == 0u ? x : COMBINE(running[own], x);
      }
    }

    Value total, before = COMBINE(carry, scan_lanes(running[ITEMS], total));
    carry = COMBINE(carry, total);
#if !TOTALS_ONLY
    FOR(i, PACKS) {
      uint at = first + i * WIDTH;
      Value items[WIDTH];
      FOR(lane, WIDTH) items[lane] = FINISH(COMBINE(before, running[i * WIDTH + lane + 1u - EXCLUSIVE]));
      if (at < LENGTH && has_row()) store_result(row.x + at * RESULT_STEP, min(LENGTH - at, WIDTH), items);
    }
#endif
  }
#if TOTALS_ONLY
  if (LANE == 0u && has_row()) store_result(row.x, carry);
#endif
}
