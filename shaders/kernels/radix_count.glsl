// Counts how often each digit occurs in each tile.
#include "parts/radix.glsl"

shared uint tallies[DIGITS];

void main() {
  uint row = GROUP, tile = split_off(row, TILES), digits[ITEMS];
  FOR(i, ITEMS) digits[i] = digit_of(element_at(row, min(tile * TILE + i * THREADS + THREAD, LENGTH - 1u)));
  FOR(i, DIGITS / THREADS) tallies[i * THREADS + THREAD] = 0u;
  barrier();
  FOR(i, ITEMS) if (tile * TILE + i * THREADS + THREAD < LENGTH) atomicAdd(tallies[digits[i]], 1u);
  barrier();
  FOR(i, DIGITS / THREADS) {
    uint digit = i * THREADS + THREAD;
    store_counts(in_counts(row, digit, tile), pack(tallies[digit]));
  }
}
