/* BLIS, on the calling thread only. Where it is linked statically on x86-64, every call into it,
 * through its BLAS interface too, gets the kernels for this processor's features. */
#ifndef TNP_CPU_KERNELS_MATMUL_BLIS_GEMM_H
#define TNP_CPU_KERNELS_MATMUL_BLIS_GEMM_H

#include "backends/cpu/kernels/matmul/matmul.h"

/* BLIS aborts on a layout that it dislikes, so ask first. False in a build without BLIS. */
bool blis_accepts(int dtype, const Product *product);

/* Computes the first product of the stack. Does nothing and returns false if memory is short. */
bool blis_multiply(int dtype, const Product *product);

/* BLIS also aborts if it cannot allocate its buffers. Call it only after blis_enter has found room
 * for them and returned true, and then call blis_leave. */
bool blis_enter(void);
void blis_leave(void);

#endif
