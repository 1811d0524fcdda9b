/* Fourier transforms, in the precision of their arrays. The unit of work is a bundle: several short
 * transforms at once, one in each lane of a vector, so that no butterfly needs a shuffle.
 *
 *   many short lines      are bundled as they are;
 *   a long or lone line   is seen as a matrix, whose columns and then rows are bundled (the
 *                         four-step method);
 *   a length with a large prime factor becomes a convolution of a smoother length (Bluestein),
 *                         in double precision;
 *   a real line           becomes a complex one of half the length. */
#ifndef TNP_CPU_KERNELS_FFT_FOURIER_H
#define TNP_CPU_KERNELS_FFT_FOURIER_H

#include <stdbool.h>

#include "backends/cpu/runtime/isa.h"
#include "base/threads.h"
#include "ir/types.h"

enum { MAX_LANES = 16, MAX_RADIX = 61, MAX_PASSES = 40 };

typedef struct Complex {
  double re, im;
} Complex;

/* A short transform, as passes of small radices. Untyped tables hold their plan's type. */
typedef struct FourierPasses {
  int64_t length;
  int count;
  int radices[MAX_PASSES];
  void *roots; /* exp(-2 pi i k / length), for each k */
} FourierPasses;

/* Where the lines of a bundle are read or written. Places and steps are in elements. */
typedef struct Bundle {
  void *data;
  int dtype;
  int count;
  int64_t step;
  int64_t starts[MAX_LANES];
  int64_t lengths[MAX_LANES]; /* none longer than the one before; the rest counts as 0 */
  Complex factors;            /* for the real parts, and for the imaginary ones */
} Bundle;

/* What each element k of a transformed bundle is multiplied by: shared[k] * by_lane[k]. */
typedef struct Twiddles {
  const void *shared;
  const void *by_lane; /* for each k, the lanes' real parts and then their imaginary parts */
} Twiddles;

/* How entry k of a line is mixed with entry `half` - k: see halved.c. */
typedef struct Mirroring {
  int64_t half;
  double scale;
  double turn;                    /* the sign of i in the formula */
  double flip_before, flip_after; /* -1 to conjugate, and otherwise 1 */
  const void *roots;
} Mirroring;

typedef struct BundleKernel {
  int lanes;
  /* `twiddles` may be NULL. `scratch` holds 2 * length * lanes complex numbers. */
  void (*transform)(const FourierPasses *passes, const Bundle *from, const Bundle *to,
                    const Twiddles *twiddles, void *scratch);
  /* For the k in `range`, which ends by `half` / 2. `from` and `to` may be the same. */
  void (*mix_mirrored)(const Mirroring *mirroring, const void *from, void *to, Range range);
} BundleKernel;

DECLARE_FOR_EACH_ISA(const BundleKernel, bundle_kernel32);
DECLARE_FOR_EACH_ISA(const BundleKernel, bundle_kernel64);

static inline const BundleKernel *bundle_kernel_for(int dtype) {
  return dtype == TNP_COMPLEX64 ? FOR_BEST_ISA(bundle_kernel32) : FOR_BEST_ISA(bundle_kernel64);
}

typedef enum Strategy { WHOLE_LINES, AS_MATRIX, AS_CONVOLUTION, HALVED } Strategy;

typedef struct FourierPlan {
  int64_t length;
  Strategy strategy;
  int dtype; /* complex */
  int references;
  size_t bytes;
  FourierPasses first, second; /* AS_MATRIX: down and across. HALVED has only some first roots */
  void *shared; /* AS_MATRIX: the twiddle factors of each bundle of columns in turn */
  void *by_lane;
  int64_t padded_length; /* AS_CONVOLUTION, and likewise below */
  Complex *chirp;        /* exp(-pi i k^2 / length) */
  Complex *response;     /* the transform of its conjugate, over `padded_length` */
} FourierPlan;

/* For `count` complex lines of this length. */
Strategy strategy_for(int64_t length, int64_t count, int dtype);

/* From a small cache. NULL if memory is short. */
FourierPlan *plan_acquire(int64_t length, Strategy strategy, int dtype);
void plan_release(FourierPlan *plan);

/* The lines along the middle axis of an array of shape (..., length, step). */
typedef struct Lines {
  void *data;
  int dtype;
  int64_t length, step;
  int64_t pitch;   /* from one matrix of the last two axes to the next */
  Complex factors; /* as in a bundle */
} Lines;

/* Transforms with a negative exponent. `from` and `to` may be the same memory. */
tnp_status transform_lines(int64_t length, int64_t count, Lines from, Lines to);
tnp_status transform_by_convolution(const FourierPlan *plan, int64_t count, Lines from, Lines to);

bool can_halve(int64_t length, Lines from, Lines to);
tnp_status transform_halved(int64_t length, int64_t count, Lines from, Lines to);

static inline Lines plain_lines(void *data, int dtype, int64_t length) {
  return (Lines){data, dtype, length, 1, length, {1, 1}};
}

static inline int64_t line_start(const Lines *lines, int64_t line) {
  if (lines->step == 1)
    return line * lines->pitch;
  return line / lines->step * lines->pitch + line % lines->step;
}

static inline Complex complex_product(Complex a, Complex b) {
  return (Complex){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

static inline Complex element_read(const void *data, int dtype, int64_t at) {
  const float *floats = data;
  const double *doubles = data;
  switch (dtype) {
  case TNP_FLOAT32: return (Complex){floats[at], 0};
  case TNP_FLOAT64: return (Complex){doubles[at], 0};
  case TNP_COMPLEX64: return (Complex){floats[2 * at], floats[2 * at + 1]};
  default: return (Complex){doubles[2 * at], doubles[2 * at + 1]};
  }
}

static inline void element_write(void *data, int dtype, int64_t at, Complex value) {
  float *floats = data;
  double *doubles = data;
  switch (dtype) {
  case TNP_FLOAT32: floats[at] = (float)value.re; break;
  case TNP_FLOAT64: doubles[at] = value.re; break;
  case TNP_COMPLEX64: floats[2 * at] = (float)value.re, floats[2 * at + 1] = (float)value.im; break;
  default: doubles[2 * at] = value.re, doubles[2 * at + 1] = value.im; break;
  }
}

#endif
