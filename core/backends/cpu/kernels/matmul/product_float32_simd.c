/* Matrix products of float32. */
#include <stdint.h>

typedef float Lane;
typedef int32_t LaneIndex;
#define FLOATING
#define KERNELS matmul_float32
#include "backends/cpu/kernels/matmul/kernels.h"
