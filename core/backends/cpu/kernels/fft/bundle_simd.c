/* Transforms a bundle by Stockham's method, which goes back and forth between two buffers and needs
 * no reordering. */
#include "backends/cpu/kernels/fft/fourier.h"

#define INLINE __attribute__((always_inline)) static inline

enum { LANES = VECTOR_BYTES / sizeof(double) };

typedef double Vector __attribute__((vector_size(VECTOR_BYTES), may_alias));

/* One element of each line. */
typedef struct Slice {
  Vector re, im;
} Slice;

INLINE Slice plus(Slice a, Slice b) { return (Slice){a.re + b.re, a.im + b.im}; }
INLINE Slice minus(Slice a, Slice b) { return (Slice){a.re - b.re, a.im - b.im}; }
INLINE Slice scaled(Slice a, double factor) { return (Slice){a.re * factor, a.im * factor}; }
INLINE Slice times_i(Slice a) { return (Slice){-a.im, a.re}; }

INLINE Slice rotated(Slice a, Complex by) {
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

/* Elements j and radix - j meet conjugate roots, which halves the multiplications. */
INLINE void butterfly_odd(int radix, const Complex *roots, const Slice *x, int64_t step, Slice *y) {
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
  const Complex *restrict roots = passes->roots;
  for (int64_t first = 0; first < step; first += done)
    for (int64_t i = 0; i < done; i++) {
      const Slice *x = from + first + i;
      Slice y[MAX_RADIX], *target = to + first * radix + i;
      if (radix == 2)
        y[0] = plus(x[0], x[step]), y[1] = minus(x[0], x[step]);
      else if (radix == 4)
        butterfly4(x, step, y);
      else
        butterfly_odd(radix, roots, x, step, y);
      target[0] = y[0];
#pragma GCC unroll 6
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
  default: run_pass(radix | 1, passes, done, from, to); break;
  }
}

/* How many elements every lane has. */
static int64_t common_length(const Bundle *bundle) {
  return bundle->count == LANES ? bundle->lengths[LANES - 1] : 0;
}

/* Adding 0 keeps a negative factor from turning zeros into -0. */
static void apply_factors(const Bundle *bundle, Slice *slices) {
  const Complex factors = bundle->factors;
  for (int64_t k = 0; (factors.re != 1 || factors.im != 1) && k < bundle->lengths[0]; k++)
    slices[k] = (Slice){slices[k].re * factors.re, slices[k].im * factors.im + 0.0};
}

INLINE void move_element(int dtype, bool is_load, void *data, int64_t at, Slice *slice, int lane) {
  double *re = (double *)&slice->re + lane, *im = (double *)&slice->im + lane;
  if (is_load) {
    Complex value = element_read(data, dtype, at);
    *re = value.re, *im = value.im;
  } else {
    element_write(data, dtype, at, (Complex){*re, *im});
  }
}

/* Copies between the lines and the slices, either way. */
INLINE void move(int dtype, bool is_load, const Bundle *lines, Slice *restrict slices) {
  const Bundle bundle = *lines;
  int64_t common = common_length(lines);
  if (bundle.starts[LANES - 1] == bundle.starts[0] + LANES - 1 && bundle.step >= LANES) {
    for (int64_t k = 0, at = bundle.starts[0]; k < common; k++, at += bundle.step)
      for (int lane = 0; lane < LANES; lane++) /* neighbours, so this becomes shuffles */
        move_element(dtype, is_load, bundle.data, at + lane, slices + k, lane);
  } else {
    for (int64_t k = 0; k < common; k++)
      for (int lane = 0; lane < LANES; lane++)
        move_element(dtype, is_load, bundle.data, bundle.starts[lane] + k * bundle.step, slices + k,
                     lane);
  }
  for (int lane = 0; lane < bundle.count; lane++)
    for (int64_t k = common; k < bundle.lengths[lane]; k++)
      move_element(dtype, is_load, bundle.data, bundle.starts[lane] + k * bundle.step, slices + k,
                   lane);
}

#define CALL_WITH_TYPE(function, dtype, ...)                                                       \
  ((dtype) == TNP_FLOAT32     ? function(TNP_FLOAT32, __VA_ARGS__)                                 \
   : (dtype) == TNP_FLOAT64   ? function(TNP_FLOAT64, __VA_ARGS__)                                 \
   : (dtype) == TNP_COMPLEX64 ? function(TNP_COMPLEX64, __VA_ARGS__)                               \
                              : function(TNP_COMPLEX128, __VA_ARGS__))

static void apply_twist(const Twist *twist, Slice *slices, int64_t length) {
  const Slice *by_lane = (const Slice *)twist->by_lane;
  for (int64_t k = 1; k < length; k++) {
    Slice x = slices[k], by = rotated(by_lane[k], twist->shared[k]);
    slices[k] = (Slice){x.re * by.re - x.im * by.im, x.re * by.im + x.im * by.re};
  }
}

static void transform(const FourierPasses *passes, const Bundle *from, const Bundle *to,
                      const Twist *twist, void *scratch) {
  Slice *current = scratch, *spare = current + passes->length;
  for (int64_t k = common_length(from); k < passes->length; k++)
    current[k] = (Slice){{0}, {0}};
  CALL_WITH_TYPE(move, from->dtype, true, from, current);
  apply_factors(from, current);
  int64_t done = 1;
  for (int pass = 0; pass < passes->count; done *= passes->radices[pass++]) {
    choose_pass(passes->radices[pass], passes, done, current, spare);
    Slice *used = current;
    current = spare;
    spare = used;
  }
  if (twist)
    apply_twist(twist, current, passes->length);
  apply_factors(to, current);
  CALL_WITH_TYPE(move, to->dtype, false, to, current);
}

const BundleKernel FOR_THIS_ISA(bundle_kernel) = {LANES, transform};
