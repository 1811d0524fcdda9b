// Reduces one part of each row: a few elements in each lane, and then a tree across the lanes.
// With several parts, a row's results lie side by side, for another pass to reduce.
void reduce_kernel() {
  Place place = find_place();
  seek_row(place.row);
  ivec4 row[CHANNEL_COUNT / 4] = offsets;

  Value total = Value(0u);
  for (uint i = place.lane; i < place.count; i += settings.lanes) {
    offsets = row;
    walk(place.first + i, settings.outer_ndim, settings.ndim);
    Value x = enter(evaluate(Value(0u)), Value(settings.first_index + place.first + i, 0u, 0u, 0u));
    total = i == place.lane ? x : combine(total, x);
  }

  for (uint gap = settings.lanes / 2u; gap > 0u; gap /= 2u) {
    if (place.lane < 2u * gap) share(THREAD, total);
    barrier();
    if (place.lane < gap && place.lane + gap < place.count)
      total = combine(total, shared_value(THREAD + gap * place.spacing));
  }
  if (place.lane == 0u && place.count > 0u)
    store_result(uint(row[0].x) + place.part, finish(total, Value(hidden_zero())));
}
