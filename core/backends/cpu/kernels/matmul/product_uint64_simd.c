/* Matrix products of 64-bit integers. */
#include <stdint.h>

typedef uint64_t Lane;
typedef int64_t LaneIndex;
#define INTEGER
#define KERNELS matmul_uint64
#include "backends/cpu/kernels/matmul/kernels.h"
