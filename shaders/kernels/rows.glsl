// Reductions and row programs. The generator writes `main`, with an OVER_ROW for each pass.
//
// An invocation takes packs of WIDTH: neighbours along its row if lanes are ADJACENT, and otherwise
// one element from each of WIDTH neighbouring rows. It loads CHUNKS packs before it waits for any.
//
//   HOLDS_ROW  whether that covers the row, so that values stay in registers between passes
//   EVEN       whether every chunk of every lane lies within the row
//   RAGGED     whether the row's last pack is only partly filled
#include "parts/lanes.glsl"
#define SHARED_SLOTS THREADS
#include "parts/sharing.glsl"

const uint PACK_LENGTH = ADJACENT ? WIDTH : 1u, CHUNK_LENGTH = LANES * PACK_LENGTH;

#if HOLDS_ROW
#define OVER_ROW FOR(chunk, CHUNKS)
#define CHUNK_START (chunk * CHUNK_LENGTH)
#else
#define OVER_ROW                                                                                   \
  [[dont_unroll]] for (uint start = first; start < end; start += CHUNKS * CHUNK_LENGTH)            \
    FOR(chunk, CHUNKS)
#define CHUNK_START (start + chunk * CHUNK_LENGTH)
#endif

// A chunk past the end loads the first pack again, since a branch would stall the later loads.
#define ENTER_CHUNK                                                                                \
  uint element = CHUNK_START + LANE * PACK_LENGTH;                                                 \
  const bool present = EVEN || HOLDS_ROW != 0 && chunk + 1u < CHUNKS || element < end;             \
  if (!present) element = first;                                                                   \
  const uint count = RAGGED ? min(end - element, WIDTH) : WIDTH;                                   \
  live = present && has_row();

// Native subgroup reductions. They share one signature, for ACROSS_ROW.
#if SUBGROUP > 1
Value subgroup_sum(const Value x) { return pack(subgroupAdd(uintBitsToFloat(x.x))); }
Value subgroup_greatest(const Value x) { return pack(subgroupMax(x.x)); }
#endif

// Defines a function that combines a value from each lane, and gives all of them the result: by
// shuffles within a subgroup, and then by a tree in shared memory.
#define ACROSS_ROW(name, combine, words, is_native, native)                                        \
  Value name(Value x) {                                                                            \
    if (is_native && TEAM == SUBGROUP)                                                             \
      x = native(x);                                                                               \
    else [[unroll]] for (uint gap = 1u; gap < TEAM; gap *= 2u)                                     \
      x = combine(x, shuffled(x, THREAD ^ gap, words));                                            \
    if (TEAM == LANES) return x;                                                                   \
                                                                                                   \
    const uint teams = LANES / TEAM, spacing = TEAM * LANE_SPACING, last_few = min(teams, 8u);     \
    bool leads = LANE % TEAM == 0u;                                                                \
    barrier();                                                                                     \
    if (leads) share(THREAD, x, words);                                                            \
    barrier();                                                                                     \
    [[unroll]] for (uint gap = teams / 2u; gap >= last_few; gap /= 2u) {                           \
      if (leads && LANE / TEAM < gap) {                                                            \
        x = combine(x, shared_value(THREAD + gap * spacing, words));                               \
        share(THREAD, x, words);                                                                   \
      }                                                                                            \
      barrier();                                                                                   \
    }                                                                                              \
    uint first_lane = THREAD - LANE * LANE_SPACING;                                                \
    x = shared_value(first_lane, words);                                                           \
    FOR(i, last_few - 1u) x = combine(x, shared_value(first_lane + (i + 1u) * spacing, words));    \
    return x;                                                                                      \
  }
