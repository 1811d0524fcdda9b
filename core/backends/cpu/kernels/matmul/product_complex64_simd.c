/* Matrix products of complex64. */
#include <stdint.h>

typedef float Lane;
typedef int32_t LaneIndex;
#define COMPLEX
#define KERNELS matmul_complex64
#include "backends/cpu/kernels/matmul/kernels.h"
