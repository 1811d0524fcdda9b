/* Fourier transforms, all in double precision. The unit of work is a bundle: several short
 * transforms at once, one in each lane of a vector, so that no butterfly needs a shuffle.
 *
 *   many short lines      are bundled as they are;
 *   a long or lone line   is seen as a matrix, whose columns and then rows are bundled;
 *   a length with a large prime factor becomes a convolution of a smoother length (Bluestein). */
#ifndef TNP_CPU_KERNELS_FFT_FOURIER_H
#define TNP_CPU_KERNELS_FFT_FOURIER_H

#include <stdbool.h>

#include "backends/cpu/runtime/isa.h"
#include "binding/array.h"

enum { MAX_LANES = 8, MAX_RADIX = 61, MAX_PASSES = 40 };

typedef struct Complex {
  double re, im;
} Complex;

/* A short transform, as passes of small radices. */
typedef struct FourierPasses {
  int64_t length;
  int count;
  int radices[MAX_PASSES];
  Complex *roots; /* exp(-2 pi i k / length), for each k */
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
typedef struct Twist {
  const Complex *shared;
  const double *by_lane; /* for each k, the lanes' real parts and then their imaginary parts */
} Twist;

typedef struct BundleKernel {
  int lanes;
  /* `twist` may be NULL. `scratch` holds 2 * length * lanes complex numbers. */
  void (*transform)(const FourierPasses *passes, const Bundle *from, const Bundle *to,
                    const Twist *twist, void *scratch);
} BundleKernel;

DECLARE_FOR_EACH_ISA(const BundleKernel, bundle_kernel);

typedef enum Strategy { WHOLE_LINES, AS_MATRIX, AS_CONVOLUTION } Strategy;

typedef struct FourierPlan {
  int64_t length;
  Strategy strategy;
  int references;
  size_t bytes;
  FourierPasses first, second; /* WHOLE_LINES has only the first; AS_MATRIX: down and across */
  Complex *shared;             /* AS_MATRIX: the twists of each bundle of columns in turn */
  double *by_lane;
  int64_t padded_length; /* AS_CONVOLUTION, and likewise below */
  Complex *chirp;        /* exp(-pi i k^2 / length) */
  Complex *response;     /* the transform of its conjugate, over `padded_length` */
} FourierPlan;

/* The plan for `count` lines of this length, from a small cache. NULL if memory is short. */
FourierPlan *plan_acquire(int64_t length, int64_t count);
void plan_release(FourierPlan *plan);

/* The lines along the middle axis of a contiguous array of shape (..., length, step). */
typedef struct Lines {
  void *data;
  int dtype;
  int64_t length, step;
  Complex factors; /* as in a bundle */
} Lines;

/* Transforms with a negative exponent. `from` and `to` may be the same memory. */
tnp_status transform_lines(int64_t length, int64_t count, Lines from, Lines to);
tnp_status transform_by_convolution(const FourierPlan *plan, int64_t count, Lines from, Lines to);

static inline Lines plain_lines(Complex *data, int64_t length) {
  return (Lines){data, TNP_COMPLEX128, length, 1, {1, 1}};
}

static inline int64_t line_start(const Lines *lines, int64_t line) {
  if (lines->step == 1)
    return line * lines->length;
  return line / lines->step * lines->length * lines->step + line % lines->step;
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
