/* The loops behind random numbers: counters, and Threefry-2x32 (Salmon and others, 2011). */
#include "backends/cpu/loops/each.h"

static void iota(LOOP_PARAMETERS) {
  const int64_t step = layout->column_bytes[1];
  for (int64_t row = 0; row < extent.rows; row++) {
    int64_t *results = (int64_t *)(result + row * layout->row_bytes[0]);
    int64_t next = (intptr_t)x + row * layout->row_bytes[1];
    for (int64_t column = 0; column < extent.columns; column++, next += step)
      results[column] = next;
  }
}

static inline __attribute__((always_inline)) uint64_t threefry(uint64_t key, uint64_t counter) {
  static const int rotations[8] = {13, 15, 26, 6, 17, 29, 16, 24};
  const uint32_t low_key = (uint32_t)key, high_key = (uint32_t)(key >> 32);
  const uint32_t keys[3] = {low_key, high_key, low_key ^ high_key ^ 0x1BD11BDA};
  uint32_t low = (uint32_t)counter + keys[0], high = (uint32_t)(counter >> 32) + keys[1];
#pragma GCC unroll 20
  for (int round = 0; round < 20; round++) {
    const int rotation = rotations[round % 8];
    low += high;
    high = (high << rotation | high >> (32 - rotation)) ^ low;
    if (round % 4 == 3) {
      const int injection = round / 4 + 1;
      low += keys[injection % 3];
      high += keys[(injection + 1) % 3] + injection;
    }
  }
  return (uint64_t)high << 32 | low;
}

EACH_PAIR(threefry_in_general, uint64_t, uint64_t, threefry(a, b))

/* A draw is many counters under one key, which the compiler can vectorise. */
static void threefry_loop(LOOP_PARAMETERS) {
  if (layout->column_bytes[1] || !layout->column_bytes[2]) {
    threefry_in_general(LOOP_VALUES);
    return;
  }
  for (int64_t row = 0; row < extent.rows; row++) {
    uint64_t *results = (uint64_t *)(result + row * layout->row_bytes[0]);
    const uint64_t key = *(const uint64_t *)(x + row * layout->row_bytes[1]);
    const uint64_t *counters = (const uint64_t *)(y + row * layout->row_bytes[2]);
    INDEPENDENT_ITERATIONS
    for (int64_t column = 0; column < extent.columns; column++)
      results[column] = threefry(key, counters[column]);
  }
}

void FOR_THIS_ISA(install_random_loops)(Loops *loops) {
  loops->iota = iota;
  set_loop(loops, OP_THREEFRY, KEYS, threefry_loop, 12);
}
