/* Matrix products of 16-bit integers. */
#include <stdint.h>

typedef uint16_t Lane;
typedef int16_t LaneIndex;
#define INTEGER
#define KERNELS matmul_uint16
#include "backends/cpu/kernels/matmul/kernels.h"
