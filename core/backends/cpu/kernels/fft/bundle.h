/* Transforms a bundle by Stockham's method, which goes back and forth between two buffers and needs
 * no reordering. The includer defines what lanes.h needs. */
#ifndef TNP_CPU_KERNELS_FFT_BUNDLE_H
#define TNP_CPU_KERNELS_FFT_BUNDLE_H

#include "backends/cpu/kernels/fft/fourier.h"
#include "backends/cpu/kernels/lanes.h"

typedef struct Root {
  Lane re, im;
} Root;

/* One element of each line. */
typedef struct Slice {
  Vector re, im;
} Slice;

INLINE Slice plus(Slice a, Slice b) { return (Slice){a.re + b.re, a.im + b.im}; }
INLINE Slice minus(Slice a, Slice b) { return (Slice){a.re - b.re, a.im - b.im}; }
INLINE Slice scaled(Slice a, Lane factor) { return (Slice){a.re * factor, a.im * factor}; }
INLINE Slice times_i(Slice a) { return (Slice){-a.im, a.re}; }

INLINE Slice rotated(Slice a, Root by) {
  return (Slice){a.re * by.re - a.im * by.im, a.re * by.im + a.im * by.re};
}

INLINE void butterfly4(const Slice *x, int64_t step, Slice *y) {
  Slice even_sum = plus(x[0], x[2 * step]), even_difference = minus(x[0], x[2 * step]);
  Slice odd_sum = plus(x[step], x[3 * step]), odd_difference = times_i(minus(x[step], x[3 * step]));
  y[0] = plus(even_sum, odd_sum);
  y[1] = minus(even_difference, odd_difference);
  y[2] = minus(even_sum, odd_sum);
  y[3] = plus(even_difference, odd_difference);
}

INLINE void butterfly8(const Slice *x, int64_t step, Slice *y) {
  const Lane root_half = (Lane)0.70710678118654752440;
  Slice evens[4], odds[4];
  butterfly4(x, 2 * step, evens);
  butterfly4(x + step, 2 * step, odds);
  odds[1] = scaled(minus(odds[1], times_i(odds[1])), root_half);
  odds[2] = (Slice){odds[2].im, -odds[2].re};
  odds[3] = scaled(plus(odds[3], times_i(odds[3])), -root_half);
  UNROLLED for (int k = 0; k < 4; k++) {
    y[k] = plus(evens[k], odds[k]), y[k + 4] = minus(evens[k], odds[k]);
  }
}

/* Elements j and radix - j meet conjugate roots, which halves the multiplications. */
INLINE void butterfly_odd(int radix, const Root *roots, const Slice *x, int64_t step, Slice *y) {
  Slice sums[MAX_RADIX / 2 + 1], differences[MAX_RADIX / 2 + 1];
  int half = radix / 2;
  y[0] = x[0];
  for (int j = 1; j <= half; j++) {
    sums[j] = plus(x[j * step], x[(radix - j) * step]);
    differences[j] = times_i(minus(x[j * step], x[(radix - j) * step]));
    y[0] = plus(y[0], sums[j]);
  }
#pragma GCC unroll 3
  for (int k = 1; k <= half; k++) {
    Slice even = x[0], odd = {{0}, {0}};
    for (int j = 1, power = k; j <= half; j++, power += power + k < radix ? k : k - radix) {
      even = plus(even, scaled(sums[j], roots[power * step].re));
      odd = plus(odd, scaled(differences[j], roots[power * step].im));
    }
    y[k] = plus(even, odd);
    y[radix - k] = minus(even, odd);
  }
}

/* Splits each of `done` interleaved transforms into `radix` shorter ones. */
INLINE void run_pass(int radix, const FourierPasses *passes, int64_t done,
                     const Slice *restrict from, Slice *restrict to) {
  int64_t step = passes->length / radix;
  const Root *restrict roots = passes->roots;
  for (int64_t first = 0; first < step; first += done)
    for (int64_t i = 0; i < done; i++) {
      const Slice *x = from + first + i;
      Slice y[MAX_RADIX], *target = to + first * radix + i;
      if (radix == 2)
        y[0] = plus(x[0], x[step]), y[1] = minus(x[0], x[step]);
      else if (radix == 4)
        butterfly4(x, step, y);
      else if (radix == 8)
        butterfly8(x, step, y);
      else
        butterfly_odd(radix, roots, x, step, y);
      target[0] = y[0];
#pragma GCC unroll 7
      for (int k = 1; k < radix; k++)
        target[k * done] = first == 0 ? y[k] : rotated(y[k], roots[k * first]);
    }
}

static void choose_pass(int radix, const FourierPasses *passes, int64_t done, const Slice *from,
                        Slice *to) {
  switch (radix) {
  case 2: run_pass(2, passes, done, from, to); break;
  case 3: run_pass(3, passes, done, from, to); break;
  case 4: run_pass(4, passes, done, from, to); break;
  case 5: run_pass(5, passes, done, from, to); break;
  case 7: run_pass(7, passes, done, from, to); break;
  case 8: run_pass(8, passes, done, from, to); break;
  default: run_pass(radix | 1, passes, done, from, to); break;
  }
}

/* How many elements every lane has. */
static int64_t common_length(const Bundle *bundle) {
  return bundle->count == LANES ? bundle->lengths[LANES - 1] : 0;
}

/* Adding 0 keeps a negative factor from turning zeros into -0. */
static void apply_factors(const Bundle *bundle, Slice *slices) {
  const Root factors = {(Lane)bundle->factors.re, (Lane)bundle->factors.im};
  for (int64_t k = 0; (factors.re != 1 || factors.im != 1) && k < bundle->lengths[0]; k++)
    slices[k] = (Slice){slices[k].re * factors.re, slices[k].im * factors.im + 0};
}

/* Copies one vector's worth from each of the lines, whose elements are adjacent, or back. */
INLINE void move_square(bool is_load, const Bundle *bundle, int64_t k, Slice *slices) {
  Vector square[LANES];
  Lane *data = (Lane *)bundle->data + 2 * k, *own = (Lane *)(slices + k);
  UNROLLED for (int i = 0; i < LANES; i++) {
    square[i] = load(is_load ? data + 2 * bundle->starts[i] : own + i * (int64_t)LANES);
  }
  interleave(square, LANES);
  UNROLLED for (int i = 0; i < LANES; i++) {
    store(is_load ? own + i * (int64_t)LANES : data + 2 * bundle->starts[i], square[i]);
  }
}

/* Copies one element of each of the lines, which are adjacent, or back. The next elements are
 * `step` further on, which is too far for the hardware to prefetch. */
INLINE void move_row(int parts, bool is_load, Lane *data, int64_t step, Slice *slice) {
  enum { ROWS_AHEAD = 12, LINE_BYTES = 64 };
  UNROLLED for (int bytes = 0; bytes <= parts * VECTOR_BYTES; bytes += LINE_BYTES) {
    __builtin_prefetch((char *)(data + step * parts * ROWS_AHEAD) + bytes);
  }
  const Indices evens = lane_numbers() * 2;
  const Indices pairs = (lane_numbers() >> 1) + (lane_numbers() & 1) * LANES;
  if (parts == 1 && is_load) {
    *slice = (Slice){load(data), {0}};
  } else if (parts == 1) {
    store(data, slice->re);
  } else if (is_load) {
    const Vector low = load(data), high = load(data + LANES);
    *slice = (Slice){shuffle(low, high, evens), shuffle(low, high, evens + 1)};
  } else {
    store(data, shuffle(slice->re, slice->im, pairs));
    store(data + LANES, shuffle(slice->re, slice->im, pairs + LANES / 2));
  }
}

/* Copies between the lines and the slices, either way. A real element has one part. */
INLINE void move(int parts, bool is_load, const Bundle *lines, Slice *restrict slices) {
  const Bundle bundle = *lines;
  const int64_t common = common_length(lines);
  Lane *data = bundle.data;
  int64_t done = 0;
  if (bundle.starts[LANES - 1] == bundle.starts[0] + LANES - 1 && bundle.step >= LANES)
    for (; done < common; done++)
      move_row(parts, is_load, data + parts * (bundle.starts[0] + done * bundle.step), bundle.step,
               slices + done);
  else if (parts == 2 && bundle.step == 1)
    for (; done + LANES / 2 <= common; done += LANES / 2)
      move_square(is_load, &bundle, done, slices);
  for (int64_t k = done; is_load && k < bundle.lengths[0]; k++)
    slices[k] = (Slice){{0}, {0}};
  for (int64_t k = done; k < bundle.lengths[0]; k++)
    for (int lane = 0; lane < bundle.count && k < bundle.lengths[lane]; lane++)
      UNROLLED for (int part = 0; part < parts; part++) {
        Lane *element = data + parts * (bundle.starts[lane] + k * bundle.step) + part;
        Lane *own = (Lane *)(slices + k) + part * (int64_t)LANES + lane;
        *(is_load ? own : element) = *(is_load ? element : own);
      }
}

static void apply_twiddles(const Twiddles *twiddles, Slice *slices, int64_t length) {
  const Slice *by_lane = twiddles->by_lane;
  for (int64_t k = 1; k < length; k++) {
    Slice x = slices[k], by = rotated(by_lane[k], ((const Root *)twiddles->shared)[k]);
    slices[k] = (Slice){x.re * by.re - x.im * by.im, x.re * by.im + x.im * by.re};
  }
}

static void transform(const FourierPasses *passes, const Bundle *from, const Bundle *to,
                      const Twiddles *twiddles, void *scratch) {
  Slice *current = scratch, *spare = current + passes->length;
  for (int64_t k = from->lengths[0]; k < passes->length; k++)
    current[k] = (Slice){{0}, {0}};
  if (type_is(from->dtype, COMPLEXES))
    move(2, true, from, current);
  else
    move(1, true, from, current);
  apply_factors(from, current);
  int64_t done = 1;
  for (int pass = 0; pass < passes->count; done *= passes->radices[pass++]) {
    choose_pass(passes->radices[pass], passes, done, current, spare);
    Slice *used = current;
    current = spare;
    spare = used;
  }
  if (twiddles)
    apply_twiddles(twiddles, current, passes->length);
  apply_factors(to, current);
  if (type_is(to->dtype, COMPLEXES))
    move(2, false, to, current);
  else
    move(1, false, to, current);
}

#endif
