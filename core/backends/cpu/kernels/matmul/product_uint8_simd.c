/* Matrix products of 8-bit integers. */
#include <stdint.h>

typedef uint8_t Lane;
typedef int8_t LaneIndex;
#define INTEGER
#define KERNELS matmul_uint8
#include "backends/cpu/kernels/matmul/kernels.h"
