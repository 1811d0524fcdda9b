#define REAL_BITS 64
#include "backends/cpu/kernels/composites/attention.h"

tnp_status FOR_THIS_ISA(attention64)(const Kernel *kernel) { return run_attention(kernel); }
