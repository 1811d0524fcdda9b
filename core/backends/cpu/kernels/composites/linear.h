/* Weights that are narrow or quantised, as the kernels of `linear` read them. */
#ifndef TNP_CPU_KERNELS_COMPOSITES_LINEAR_H
#define TNP_CPU_KERNELS_COMPOSITES_LINEAR_H

#include "backends/cpu/runtime/isa.h"
#include "base/threads.h"
#include "ir/types.h"

typedef struct Weights {
  const char *data;
  const float *scales;
  int dtype; /* of `data`: a float, int8, or uint8 for pairs of 4 bits */
  int64_t inputs, group, row_bytes;
} Weights;

/* The vector kernels take rows and groups whose lengths are multiples of this. */
enum { WEIGHT_RUN = 32 };

typedef struct WeightKernels {
  uint32_t types;
  /* Sets y[row] to the product of x with each of these rows, widening them in registers. */
  void (*multiply)(const Weights *weights, Range rows, const float *x, float *y);
  /* Writes these rows as a contiguous matrix. */
  void (*widen)(const Weights *weights, Range rows, float *target);
} WeightKernels;

DECLARE_FOR_EACH_ISA(const WeightKernels, weight_kernels);

#endif
