// Bad positions and failed checks. The first one is recorded, and the host raises it at its next wait.
//
//   FAULT  a word of the Fault in core/backends/vulkan/runtime/queue.h
//   LABEL  the first of eight parameters that name the user's function

void report(const uvec2 position, const uvec2 extent) {
  // The record is in host memory, so test it first: an atomic for every bad position would be very slow.
  if (!live || FAULT(12) != 0u || atomicCompSwap(FAULT(12), 0u, 1u) != 0u) return;
  FOR(i, 8u) FAULT(i) = P((LABEL + i));
  FOR(i, 2u) {
    FAULT(8u + i) = position[i];
    FAULT(10u + i) = extent[i];
  }
}

// Converts a position to an `index` from 0, and returns whether it is in range. A bad one is reported.
bool find_position(const Value position, const uvec2 extent, out uvec2 index) {
  index = is_negative(position.xy) ? plus(position.xy, extent) : minus(position.xy, uvec2(1u, 0u));
  if (!below(index, extent)) report(position.xy, extent);
  return below(index, extent);
}

// A bad position reads the first element instead.
uint gathered_index(const Value position, const uvec2 extent) {
  uvec2 index;
  return find_position(position, extent, index) ? index.x : 0u;
}

// The same position counted from the start, or 0 for a bad one.
Value forward_position(const Value position, const Value extent) {
  uvec2 index;
  return find_position(position, extent.xy, index) ? pack(plus(index, uvec2(1u, 0u))) : Value(0u);
}

// An extent of 0 marks the fault as a failed check.
Value checked(const Value holds, const uint reason) {
  if (holds.x == 0u) report(uvec2(reason, 0u), uvec2(0u));
  return holds;
}
