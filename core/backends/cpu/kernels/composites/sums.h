/* Work across the lanes of one vector, for the precision that the includer gives as REAL_BITS. */
#ifndef TNP_CPU_KERNELS_COMPOSITES_SUMS_H
#define TNP_CPU_KERNELS_COMPOSITES_SUMS_H

#include "backends/cpu/loops/reals.h"

/* Moves each lane to the number that differs from its own by `bit`. */
INLINE Reals swapped_lanes(Reals a, int bit) {
  Wholes numbers;
  Reals moved;
#pragma GCC unroll 16
  for (int i = 0; i < LANES; i++)
    numbers[i] = i ^ bit;
#ifdef __clang__
  for (int i = 0; i < LANES; i++)
    moved[i] = a[numbers[i]];
#else
  moved = __builtin_shuffle(a, numbers);
#endif
  return moved;
}

INLINE Real sum_of_lanes(Reals a) {
#pragma GCC unroll 4
  for (int halvings = 1; halvings <= __builtin_ctz(LANES); halvings++)
    a += swapped_lanes(a, LANES >> halvings);
  return a[0];
}

/* In every lane. None may be NaN. */
INLINE Reals highest_of_lanes(Reals a) {
#pragma GCC unroll 4
  for (int halvings = 1; halvings <= __builtin_ctz(LANES); halvings++)
    a = higher(a, swapped_lanes(a, LANES >> halvings));
  return a;
}

#endif
