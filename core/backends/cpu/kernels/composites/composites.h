/* The CPU's kernels for the composites of binding/composites.h, and what they share. */
#ifndef TNP_CPU_KERNELS_COMPOSITES_COMPOSITES_H
#define TNP_CPU_KERNELS_COMPOSITES_COMPOSITES_H

#include "backends/cpu/runtime/isa.h"
#include "ir/kernel.h"

tnp_status cpu_composite(const Kernel *kernel);

typedef tnp_status CompositeKernel(const Kernel *kernel);
CompositeKernel cpu_convolution, cpu_fourier, cpu_linear;
DECLARE_FOR_EACH_ISA(CompositeKernel, attention32);
DECLARE_FOR_EACH_ISA(CompositeKernel, attention64);

static inline void *operand_data(const Kernel *kernel, int operand) {
  return (void *)kernel->operands[operand].at.address;
}

/* A matrix in memory. Steps are in elements. */
typedef struct Factor {
  const void *data;
  int dtype;
  int64_t row_step, column_step;
} Factor;

static inline Factor factor_transposed(Factor factor) {
  return (Factor){factor.data, factor.dtype, factor.column_step, factor.row_step};
}

void cast_items(void *target, int to, const void *source, int from, int64_t count);

/* c = a b. Returns false if memory is short. */
bool multiply_factors(Factor c, Factor a, Factor b, int64_t rows, int64_t columns, int64_t inner);

#endif
