// One level of a tree reduction that merges each run of equal positions into the run's first update.
// It combines up to RADIX partial results of the previous level, which are GAP apart.
//
//   find_row  the row's index in the updates and in the sorted positions
//   LENGTH    a divisor
void main() {
  uint point = GROUP * THREADS + THREAD;
  if (point >= POINT_COUNT) return;
  uint i = split_off(point, LENGTH), span = GAP * RADIX;
  uvec4 row = find_row(point);
  Value position = load_positions(row.y + i);
  bool leads = i == 0u || load_positions(row.y + i - 1u) != position;
  if (!leads && (i & span - 1u) != 0u) return;

  uint end = min((i | span - 1u) + 1u, LENGTH.x);
  Value total = load_updates(row.x + i);
  for (uint next = (i | GAP - 1u) + 1u; next < end; next += GAP) {
    if (load_positions(row.y + next) != position) break;
    total = COMBINE(total, load_updates(row.x + next));
  }
  store_updates(row.x + i, total);
}
