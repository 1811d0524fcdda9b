// Gather and scatter. Channel 2 holds the positions.

// The first bad position since the host last looked. See Fault in core/backends/vulkan/runtime/queue.h.
layout(binding = FAULT_BINDING, std430) buffer Fault {
  uvec4 label[2];
  uvec2 position;
  uvec2 extent;
  uint raised;
} fault;

// Stands in for the position of a patch element that has been merged into another.
const uvec2 MERGED = uvec2(0u, SIGN_BIT);

// Counts a position from the start, unless it is out of range.
Value forward_int64(const Value position, const Value extent) {
  uvec2 index = plus(position.xy, extent.xy);
  bool from_end = is_negative(position.xy) && !is_negative(index);
  return pack(from_end ? plus(index, uvec2(1u, 0u)) : position.xy);
}

// Whether the position is in the window that this dispatch has bound, and if so how far into it.
bool find_position(const uvec2 position, out uint displacement) {
  uvec2 extent = constants[EXTENT_CONSTANT].xy;
  uvec2 index = is_negative(position) ? plus(position, extent) : minus(position, uvec2(1u, 0u));
  // The record is in the host's memory, where an atomic for every bad position would be very slow.
  if (!below(index, extent) && fault.raised == 0u && atomicCompSwap(fault.raised, 0u, 1u) == 0u) {
    fault.label[0] = constants[LABEL_CONSTANT];
    fault.label[1] = constants[LABEL_CONSTANT + 1];
    fault.position = position;
    fault.extent = extent;
  }
  index = minus(index, constants[WINDOW_CONSTANT].xy);
  displacement = index.x * uint(settings.step);
  return below(index, constants[WINDOW_CONSTANT].zw);
}

// The first window also clears the results that it does not supply, so a bad position reads zero.
void gather_kernel() {
  uint point = invocation_index(), displacement;
  if (point >= settings.rows) return;
  seek_row(point);
  if (find_position(load8_2(offset_of(2u)).xy, displacement))
    store_result(offset_of(0u), load_first(offset_of(1u) + displacement));
  else if (constants[WINDOW_CONSTANT].xy == uvec2(0u))
    store_result(offset_of(0u), Value(0u));
}

// Only the points of one row can reach the same element, so one invocation takes them in order.
void scatter_kernel() {
  uint row = invocation_index(), displacement;
  if (row >= settings.rows) return;
  seek_row(row);
  ivec4 start = offsets[0];
  for (uint i = 0u; i < settings.row_length; i++) {
    offsets[0] = start;
    walk(i, settings.outer_ndim, settings.ndim);
    uvec2 position = load8_2(offset_of(2u)).xy;
    if (settings.skips_merged != 0u && position == MERGED) continue;
    if (!find_position(position, displacement)) continue;
    uint target = offset_of(0u) + displacement;
    store_result(target, combine(load_result(target), load_first(offset_of(1u))));
  }
}

// One level of a tree that merges each run of equal positions (channel 1) into the run's first
// value (channel 0). Channel 2 gets the positions again, with all but each run's first as MERGED.
void merge_runs_kernel() {
  uint point = invocation_index();
  if (point >= settings.rows * settings.row_length) return;
  uint i = point % settings.row_length, row = point - i;
  uint values = origin_of(0u) + row, positions = origin_of(1u) + row;
  uvec2 position = load8_1(positions + i).xy;
  bool leads = i == 0u || load8_1(positions + i - 1u).xy != position;
  uvec2 kept = position == MERGED ? MERGED + uvec2(1u, 0u) : position;
  store8_2(origin_of(2u) + point, pack(leads ? kept : MERGED));

  uint span = settings.gap * RUN_RADIX;
  if (!leads && i % span != 0u) return;
  uint end = min(i - i % span + span, settings.row_length);
  Value total = load_result(values + i);
  for (uint j = i - i % settings.gap + settings.gap; j < end; j += settings.gap) {
    if (load8_1(positions + j).xy != position) break;
    total = combine(total, load_result(values + j));
  }
  store_result(values + i, total);
}
