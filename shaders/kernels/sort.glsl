// A bitonic sort of entries (math/order.glsl), in rows whose length is a power of two.

// The lower of the two entries in the `pair`th comparison at this gap.
uint lower_of_pair(const uint pair, const uint gap) { return 2u * pair - (pair & (gap - 1u)); }

bool out_of_order(const Value lower, const Value upper, const uint index, const uint size) {
  bool ascending = ((settings.first_index + index) & (settings.row_length - 1u) & size) == 0u;
  return entry_precedes(upper, lower) == ascending;
}

// Does every comparison that stays within a block, for runs of first_size up to last_size.
void sort_block_kernel() {
  uint first = group_index() * SORT_BLOCK;
  uint count = first < settings.rows ? min(SORT_BLOCK, settings.rows - first) : 0u;
  for (uint i = THREAD; i < count; i += GROUP_SIZE)
    share(i, load_result(origin_of(0u) + first + i));

  for (uint half_size = settings.first_size / 2u; half_size < settings.last_size; half_size *= 2u) {
    for (uint gap = min(half_size, SORT_BLOCK / 2u); gap > 0u; gap /= 2u) {
      barrier();
      for (uint pair = THREAD; pair < count / 2u; pair += GROUP_SIZE) {
        uint i = lower_of_pair(pair, gap);
        Value lower = shared_value(i), upper = shared_value(i + gap);
        if (out_of_order(lower, upper, first + i, 2u * half_size)) {
          share(i, upper);
          share(i + gap, lower);
        }
      }
    }
  }
  barrier();
  for (uint i = THREAD; i < count; i += GROUP_SIZE)
    store_result(origin_of(0u) + first + i, shared_value(i));
}

// One comparison for each pair, at a gap too wide for a block. Channel 1 starts `gap` entries after
// channel 0, so the two may be further apart than one binding reaches.
void sort_step_kernel() {
  uint pair = invocation_index();
  if (pair >= settings.rows) return;
  uint i = lower_of_pair(pair, settings.gap);
  Value lower = load_result(origin_of(0u) + i), upper = load_first(origin_of(1u) + i);
  if (out_of_order(lower, upper, i, settings.last_size)) {
    store_result(origin_of(0u) + i, upper);
    store_first(origin_of(1u) + i, lower);
  }
}
