/* Matrix products of complex128. */
#include <stdint.h>

typedef double Lane;
typedef int64_t LaneIndex;
#define COMPLEX
#define KERNELS matmul_complex128
#include "backends/cpu/kernels/matmul/kernels.h"
