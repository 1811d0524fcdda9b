// Shared memory, and how invocations divide rows among themselves.

#define GROUP_SIZE gl_WorkGroupSize.x
#define THREAD gl_LocalInvocationID.x

// Dispatches are two-dimensional only because one axis may hold as few as 65,535 workgroups.
uint group_index() { return gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x; }
uint invocation_index() { return group_index() * GROUP_SIZE + THREAD; }
uint divide_up(const uint x, const uint y) { return (x + y - 1u) / y; }

// A plane for each word, so that neighbouring slots are in different banks.
shared uint planes[WORDS * SLOTS];

void share(const uint slot, const Value x) {
  planes[slot] = x.x;
  if (WORDS > 1u) planes[slot + SLOTS] = x.y;
  if (WORDS > 2u) {
    planes[slot + 2u * SLOTS] = x.z;
    planes[slot + 3u * SLOTS] = x.w;
  }
}

Value shared_value(const uint slot) {
  Value x = Value(planes[slot], 0u, 0u, 0u);
  if (WORDS > 1u) x.y = planes[slot + SLOTS];
  if (WORDS > 2u) x.zw = uvec2(planes[slot + 2u * SLOTS], planes[slot + 3u * SLOTS]);
  return x;
}

// An invocation's place, when a workgroup takes one part of each of several rows.
struct Place {
  uint row;
  uint part;
  uint first;   // the part's first element
  uint count;   // its length, or 0 past the last row
  uint lane;
  uint spacing; // between the invocations of neighbouring lanes
};

Place find_place() {
  uint rows = GROUP_SIZE / settings.lanes;
  bool adjacent = settings.lanes_adjacent != 0u;
  Place place;
  place.row = group_index() / settings.parts * rows;
  place.row += adjacent ? THREAD / settings.lanes : THREAD % rows;
  place.part = group_index() % settings.parts;
  place.first = place.part * settings.part_length;
  place.count = min(settings.part_length, settings.row_length - place.first);
  if (place.row >= settings.rows) place.count = 0u;
  place.lane = adjacent ? THREAD % settings.lanes : THREAD / rows;
  place.spacing = adjacent ? 1u : rows;
  return place;
}
