#include <stdint.h>

typedef double Lane;
typedef int64_t LaneIndex;
#include "backends/cpu/kernels/fft/bundle.h"
#include "backends/cpu/kernels/fft/mirror.h"

const BundleKernel FOR_THIS_ISA(bundle_kernel64) = {LANES, transform, mix_mirrored};
