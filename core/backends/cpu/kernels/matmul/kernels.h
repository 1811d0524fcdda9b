/* The kernels of one type. A source defines what lanes.h needs, KERNELS as the name of its table,
 * and one of FLOATING, COMPLEX, INTEGER and BOOLEAN. */
#ifndef TNP_CPU_KERNELS_MATMUL_KERNELS_H
#define TNP_CPU_KERNELS_MATMUL_KERNELS_H

#include "backends/cpu/kernels/matmul/outer.h"
#include "backends/cpu/kernels/matmul/pack.h"

#ifndef COMPLEX
#include "backends/cpu/kernels/matmul/dot.h"
#endif

#if defined(FLOATING) && VECTOR_BYTES == 64
#define HAS_PERMUTATIONS
#include "backends/cpu/kernels/matmul/permuted.h"
#endif

const MatmulKernels FOR_THIS_ISA(KERNELS) = {
    .lane_bits = __builtin_ctz(ITEMS),
    .outer = {multiply_outer, TILE_ROWS, (TILE_VECTORS * ITEMS)},
#ifndef COMPLEX
    .dot = {multiply_dot, DOT_ROWS, DOT_COLUMNS},
#endif
#ifdef HAS_PERMUTATIONS
    .multiply_permuted = multiply_permuted,
#endif
    .pack = pack,
};

#endif
