/* What products and convolutions share: the tiles of a MATMUL kernel's result, and its epilogue. */
#ifndef TNP_VULKAN_KERNELS_TILES_H
#define TNP_VULKAN_KERNELS_TILES_H

#include "backends/vulkan/kernels/kernels.h"

typedef struct Tiling {
  int rows, columns, depth, threads;
  bool on_matrix_units;
} Tiling;

static inline tnp_dtype sum_type(const Kernel *kernel) {
  return type_info[kernel->operands[0].dtype].computes_in;
}

/* The largest tiles that the matrices fill, and of which there are enough to fill the device. */
Tiling choose_tiling(const Gpu *gpu, const Kernel *kernel);
int64_t tile_count(const Kernel *kernel, const Tiling *tiling);

/* How much of the inner axis one workgroup should take. It is split if it is long or tiles are few.
 */
int64_t inner_length_for(const Gpu *gpu, const Kernel *kernel);

/* Adds to the epilogue a store of the result, unless it has one. */
void ensure_result_stored(Kernel *kernel);

/* Starts the shader, as far as its epilogue. The caller then gives it the factors' fetches. */
void tiles_begin(Shader *shader, Builder *builder, const Kernel *kernel, const Tiling *tiling);

/* Says which way the quads of factor 1 or 2 lie. */
void define_factor(Shader *shader, int factor, bool along_inner);

tnp_status tiles_finish(Shader *shader, const Tiling *tiling);

/* Ends a product whose inner axis was split. `parts` has the sums of each part, along its first
 * axis. */
tnp_status add_sum_of_parts(Builder *builder, const Kernel *kernel, Operand parts, int64_t count);

#endif
