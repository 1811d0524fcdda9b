// A scatter. Only the points of one row can collide, so one invocation applies a row's updates in order.
//
//   find_row, find_element  indices in the target, the updates and the positions
//   EXTENT                  the length of the indexed axis
//   WINDOW_FIRST, WINDOW    the positions that this dispatch's binding holds, STEP elements apart
//   SORTED_LENGTH           if defined, a divisor: positions are sorted in runs of this length. Each point is
//                           then a row, and the first of equal positions holds their merged update
void main() {
  uint row = GROUP * THREADS + THREAD;
  if (row >= ROW_COUNT) return;
  uvec4 start = find_row(row);
#ifdef SORTED_LENGTH
  bool follows = split_off(row, SORTED_LENGTH) > 0u;
  if (follows && load_positions(start.z - 1u) == load_positions(start.z)) return;
#endif
  for (uint i = 0u; i < LENGTH; i++) {
    uvec4 at = start + find_element(i);
    uvec2 index;
    if (!find_position(load_positions(at.z), EXTENT, index)) continue;
    index = minus(index, WINDOW_FIRST);
    if (!below(index, WINDOW)) continue;
    uint target = at.x + index.x * STEP;
    store_target(target, COMBINE(load_target(target), load_updates(at.y)));
  }
}
