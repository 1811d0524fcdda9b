/* The CPU's kernels for the composites of binding/composites.h. */
#ifndef TNP_CPU_KERNELS_COMPOSITES_H
#define TNP_CPU_KERNELS_COMPOSITES_H

#include "ir/kernel.h"

/* As Backend.lacks. */
const char *cpu_composite_lacks(const Kernel *kernel);

tnp_status cpu_composite(const Kernel *kernel);

tnp_status cpu_convolution(const Kernel *kernel);
tnp_status cpu_fourier(const Kernel *kernel);

static inline void *operand_data(const Kernel *kernel, int operand) {
  return (void *)kernel->operands[operand].at.address;
}

#endif
