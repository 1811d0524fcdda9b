/* Matrix products of float64. */
#include <stdint.h>

typedef double Lane;
typedef int64_t LaneIndex;
#define FLOATING
#define KERNELS matmul_float64
#include "backends/cpu/kernels/matmul/kernels.h"
