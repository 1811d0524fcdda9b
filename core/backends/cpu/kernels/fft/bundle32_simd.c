#include <stdint.h>

typedef float Lane;
typedef int32_t LaneIndex;
#include "backends/cpu/kernels/fft/bundle.h"
#include "backends/cpu/kernels/fft/mirror.h"

const BundleKernel FOR_THIS_ISA(bundle_kernel32) = {LANES, transform, mix_mirrored};
