#include "backends/cpu/kernels/composites.h"

#include "base/error.h"

static tnp_status (*const kernels[TNP_COMPOSITE_COUNT])(const Kernel *) = {
    [TNP_CONVOLUTION] = cpu_convolution,
    [TNP_FOURIER] = cpu_fourier,
};

const char *cpu_composite_lacks(const Kernel *kernel) {
  const tnp_composite *composite = &kernel->composite;
  const tnp_convolution *convolution = &composite->convolution;
  if (composite->kind == TNP_CONVOLUTION &&
      convolution->groups * convolution->down.dilation * convolution->across.dilation > 1)
    return "a grouped or dilated convolution";
  return kernels[composite->kind] ? NULL : composite_names[composite->kind];
}

tnp_status cpu_composite(const Kernel *kernel) {
  const char *missing = cpu_composite_lacks(kernel);
  if (missing)
    return FAIL(TNP_INVALID, "the CPU lacks %s", missing);
  return kernels[kernel->composite.kind](kernel);
}
