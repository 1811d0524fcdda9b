// Sorts short rows with a bitonic network in shared memory. A workgroup takes as many as fit a
// BLOCK, each padded there to 2^LOG_PADDED entries. Indices break ties, so the sort is stable.
//
//   KEY, KEY_WORDS  see math/order.glsl
//   find_row        the row's index in the result and the source
#define SHARED_WORDS ITEM_WORDS
#define SHARED_SLOTS BLOCK
#include "parts/sharing.glsl"

shared uint indices[BLOCK];

bool precedes(const Value x, const uint x_index, const Value y, const uint y_index) {
  bool earlier = x_index < y_index;
  if (max(x_index, y_index) >= LENGTH) return earlier;
  FOR(word, KEY_WORDS) if (KEY(x, word) != KEY(y, word)) earlier = KEY(x, word) < KEY(y, word);
  return earlier;
}

void order_pair(const uint lower, const uint upper, const bool ascending) {
  Value x = shared_value(lower, ITEM_WORDS), y = shared_value(upper, ITEM_WORDS);
  uint x_index = indices[lower], y_index = indices[upper];
  if (precedes(y, y_index, x, x_index) != ascending) return;
  share(lower, y, ITEM_WORDS);
  share(upper, x, ITEM_WORDS);
  indices[lower] = y_index;
  indices[upper] = x_index;
}

void main() {
  const uint mask = (1u << LOG_PADDED) - 1u, first_row = GROUP * (BLOCK >> LOG_PADDED);
  const uint used = min(ROW_COUNT - first_row, BLOCK >> LOG_PADDED) << LOG_PADDED;
  for (uint slot = THREAD; slot < used; slot += THREADS) {
    uint index = min(slot & mask, LENGTH - 1u), row = first_row + (slot >> LOG_PADDED);
    share(slot, load_source(find_row(row).y + index * SOURCE_STEP), ITEM_WORDS);
    indices[slot] = slot & mask;
  }

  for (uint run = 2u; run <= mask + 1u; run *= 2u) {
    for (uint gap = run / 2u; gap > 0u; gap /= 2u) {
      barrier();
      for (uint pair = THREAD; pair < used / 2u; pair += THREADS) {
        uint lower = 2u * pair - (pair & gap - 1u);
        order_pair(lower, lower + gap, (lower & mask & run) == 0u);
      }
    }
  }
  barrier();

  for (uint slot = THREAD; slot < used; slot += THREADS) {
    if ((slot & mask) >= LENGTH) continue;
    uint at = find_row(first_row + (slot >> LOG_PADDED)).x + (slot & mask) * RESULT_STEP;
    store_result(at, GIVES_POSITIONS != 0 ? pack(indices[slot] + 1u) : shared_value(slot, ITEM_WORDS));
  }
}
