#define REAL_BITS 32
#include "backends/cpu/kernels/composites/attention.h"

tnp_status FOR_THIS_ISA(attention32)(const Kernel *kernel) { return run_attention(kernel); }
