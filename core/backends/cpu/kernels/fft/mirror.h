/* The step between the transform of a real line and that of half its length: see halved.c. The
 * includer defines what lanes.h needs. Here a vector holds neighbouring complex numbers of one
 * line. */
#ifndef TNP_CPU_KERNELS_FFT_MIRROR_H
#define TNP_CPU_KERNELS_FFT_MIRROR_H

#include "backends/cpu/kernels/fft/fourier.h"
#include "backends/cpu/kernels/lanes.h"

INLINE Vector alternating(double even, double odd) {
  return shuffle(splat((Lane)even), splat((Lane)odd), (lane_numbers() & 1) * LANES);
}

/* Mixes `count` numbers from k on, which is 1 or all that a vector holds, with their mirror images.
 */
INLINE void mix_run(const Mirroring *mirroring, const Lane *from, Lane *to, int64_t k, int count) {
  const int64_t far = 2 * (mirroring->half - k - count + 1);
  const int lanes = 2 * count, reversal = lanes - 2;
  const Vector conjugate = alternating(1, -1), before = alternating(1, mirroring->flip_before);
  const Vector after = alternating(mirroring->scale, mirroring->scale * mirroring->flip_after);
  const Vector own = load_first(from + 2 * k, lanes) * before;
  const Vector mirrored = swap_lanes(load_first(from + far, lanes), reversal) * before * conjugate;
  const Vector roots = load_first((const Lane *)mirroring->roots + 2 * k, lanes);
  const Vector sum = own + mirrored, difference = (own - mirrored) * (Lane)mirroring->turn;
  const Vector real = shuffle(roots, roots, lane_numbers() & ~1);
  const Vector imaginary = shuffle(roots, roots, lane_numbers() | 1);
  const Vector turned = -(swap_lanes(difference, 1) * conjugate * real + difference * imaginary);
  /* Adding 0 keeps a negative factor from turning zeros into -0. */
  store_first(to + far, swap_lanes((sum - turned) * conjugate * after + 0, reversal), lanes);
  store_first(to + 2 * k, (sum + turned) * after + 0, lanes);
}

static void mix_mirrored(const Mirroring *given, const void *from, void *to, Range range) {
  const Mirroring mirroring = *given;
  for (; range.first + LANES / 2 <= range.end; range.first += LANES / 2)
    mix_run(&mirroring, from, to, range.first, LANES / 2);
  for (; range.first < range.end; range.first++)
    mix_run(&mirroring, from, to, range.first, 1);
}

#endif
