// A prefix scan of one value from each of a row's LANES adjacent invocations.
//
//   COMBINE, IDENTITY, STATE_WORDS  the operation
#define SHARED_WORDS STATE_WORDS
#define SHARED_SLOTS THREADS
#include "parts/sharing.glsl"

// An exclusive scan: returns the earlier lanes' values combined. The whole workgroup must call it.
Value scan_lanes(Value x, out Value total) {
  const uint team_size = min(LANES, SUBGROUP), teams = LANES / team_size;
  uint member = THREAD % team_size;
  [[unroll]] for (uint gap = 1u; gap < team_size; gap *= 2u) {
    Value earlier = shuffled(x, THREAD - gap, STATE_WORDS);
    if (member >= gap) x = COMBINE(earlier, x);
  }
  Value before = IDENTITY;
  total = x;
  if (team_size > 1u) {
    Value previous = shuffled(x, THREAD - 1u, STATE_WORDS);
    if (member > 0u) before = previous;
    total = shuffled(x, THREAD | team_size - 1u, STATE_WORDS);
  }
  if (teams == 1u) return before;

  uint own_team = THREAD / team_size, first_team = own_team - own_team % teams;
  barrier();
  if (member == 0u) share(own_team, total, STATE_WORDS);
  barrier();
  total = IDENTITY;
  Value before_team = total;
  for (uint i = 0u; i < teams; i++) {
    if (first_team + i == own_team) before_team = total;
    total = COMBINE(total, shared_value(first_team + i, STATE_WORDS));
  }
  return COMBINE(before_team, before);
}
