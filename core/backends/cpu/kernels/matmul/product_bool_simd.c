/* Matrix products of booleans. */
#include <stdint.h>

typedef uint8_t Lane;
typedef int8_t LaneIndex;
#define BOOLEAN
#define KERNELS matmul_bool
#include "backends/cpu/kernels/matmul/kernels.h"
