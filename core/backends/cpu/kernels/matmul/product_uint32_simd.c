/* Matrix products of 32-bit integers. */
#include <stdint.h>

typedef uint32_t Lane;
typedef int32_t LaneIndex;
#define INTEGER
#define KERNELS matmul_uint32
#include "backends/cpu/kernels/matmul/kernels.h"
