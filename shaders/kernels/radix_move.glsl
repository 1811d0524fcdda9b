// One pass of a stable radix sort: moves each element to its place by one digit. `counts` has been prefix-summed along
// its tiles. A tile is first sorted in shared memory, so that stores coalesce.
//
//   SQUAD      invocations that rank a run of the tile together: at most 32, and within a subgroup
//   TO_RESULT  whether this pass writes the kernel's result, and not planes
#include "parts/radix.glsl"

Value add_words(const Value x, const Value y) { return x + y; }
#define LANES THREADS
#define COMBINE add_words
#define IDENTITY Value(0u)
#define STATE_WORDS 2u
#include "parts/lane_scan.glsl"

const uint SQUADS = THREADS / SQUAD, OWN_DIGITS = DIGITS / THREADS;

// For each squad and digit: a mask of the invocations that hold it now, and a count of those seen so far.
shared uint members[SQUADS * DIGITS], tallies[SQUADS * DIGITS];
// For each digit, what to add to a place in the sorted tile to get the place in the row.
shared uint shifts[DIGITS];

void wait_for_squad() {
#if SUBGROUP > 1
  subgroupBarrier();
#else
  barrier();
#endif
}

// How many earlier elements of the squad's run have this digit.
uint rank_in_squad(const uint slot) {
  uint own_bit = 1u << THREAD % SQUAD;
  atomicOr(members[slot], own_bit);
  wait_for_squad();
  uint alike = members[slot], seen = tallies[slot], earlier = alike & own_bit - 1u;
  wait_for_squad();
  if (earlier == 0u) {
    members[slot] = 0u;
    tallies[slot] = seen + bitCount(alike);
  }
  wait_for_squad();
  return seen + bitCount(earlier);
}

// Turns each tally into the first place in the tile of that squad's elements with that digit.
void place_digits(const uint row, const uint tile) {
  uint in_row[OWN_DIGITS];
  Value own = Value(0u), total;
  FOR(i, OWN_DIGITS) {
    uint digit = THREAD * OWN_DIGITS + i;
    in_row[i] = load_counts(in_counts(row, digit, TILES.x - 1u)).x;
    own.y += in_row[i];
    FOR(squad, SQUADS) own.x += tallies[squad * DIGITS + digit];
  }
  uvec2 lower = scan_lanes(own, total).xy; // elements with lower digits, in the tile and in the row
  FOR(i, OWN_DIGITS) {
    uint digit = THREAD * OWN_DIGITS + i;
    uint in_earlier_tiles = tile > 0u ? load_counts(in_counts(row, digit, tile - 1u)).x : 0u;
    shifts[digit] = lower.y + in_earlier_tiles - lower.x;
    lower.y += in_row[i];
    FOR(squad, SQUADS) {
      uint count = tallies[squad * DIGITS + digit];
      tallies[squad * DIGITS + digit] = lower.x;
      lower.x += count;
    }
  }
}

// Sends each word to its place in the tile, and takes back those at this invocation's own places.
void exchange(inout uint words[ITEMS], const uint places[ITEMS]) {
  barrier();
  FOR(i, ITEMS) members[places[i]] = words[i];
  barrier();
  FOR(i, ITEMS) words[i] = members[i * THREADS + THREAD];
}

void main() {
  uint row = GROUP, tile = split_off(row, TILES), squad = THREAD / SQUAD;
  uint words[PLANES][ITEMS], slots[ITEMS], places[ITEMS];
  FOR(i, ITEMS) {
    uint at = tile * TILE + (squad * ITEMS + i) * SQUAD + THREAD % SQUAD;
    Value x = element_at(row, min(at, LENGTH - 1u));
    FOR(word, ITEM_WORDS) words[word][i] = x[word];
    if (GIVES_POSITIONS != 0) words[PLANES - 1u][i] = index_at(row, min(at, LENGTH - 1u));
    // Padding past the end of the row gets the highest digit, so that it stays last.
    slots[i] = squad * DIGITS + (at < LENGTH ? digit_of(x) : DIGITS - 1u);
  }
  FOR(i, SQUADS * OWN_DIGITS) members[i * THREADS + THREAD] = tallies[i * THREADS + THREAD] = 0u;
  barrier();
  FOR(i, ITEMS) places[i] = rank_in_squad(slots[i]);
  barrier();
  place_digits(row, tile);
  barrier();
  FOR(i, ITEMS) places[i] += tallies[slots[i]];
  FOR(plane, PLANES) exchange(words[plane], places);

  FOR(i, ITEMS) {
    uint place = i * THREADS + THREAD;
    Value x = Value(0u);
    FOR(word, ITEM_WORDS) x[word] = words[word][i];
    uint at = place + shifts[digit_of(x)];
    if (tile * TILE + place < LENGTH) {
#if TO_RESULT
      if (GIVES_POSITIONS != 0) x = pack(words[PLANES - 1u][i] + 1u);
      store_result(find_row(row).x + at * RESULT_STEP, x);
#else
      FOR(plane, PLANES) store_result(in_plane(row, plane, at), pack(words[plane][i]));
#endif
    }
  }
}
