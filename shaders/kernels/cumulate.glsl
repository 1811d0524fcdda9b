// Cumulates each part of each row on its own, one element a lane at a time.
void cumulate_kernel() {
  Place place = find_place();
  uint along = settings.outer_ndim;
  uint last_lane = THREAD + (settings.lanes - 1u - place.lane) * place.spacing;
  seek_row(place.row);

  Value carry = Value(0u);
  for (uint start = 0u; start < settings.part_length; start += settings.lanes) {
    bool present = start + place.lane < place.count;
    uint i = place.first + start + place.lane;
    Value x = Value(0u);
    if (present) x = load_first(offset_of(1u) + i * stride_of(1u, along));
    if (start > 0u && place.lane == 0u) x = combine(carry, x);

    for (uint gap = 1u; gap < settings.lanes; gap *= 2u) {
      share(THREAD, x);
      barrier();
      if (place.lane >= gap) x = combine(shared_value(THREAD - gap * place.spacing), x);
      barrier();
    }
    if (present) store_result(offset_of(0u) + i * stride_of(0u, along), x);

    share(THREAD, x);
    barrier();
    carry = shared_value(last_lane);
    barrier();
  }
}
