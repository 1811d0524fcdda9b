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

/* The largest tile that the matrices fill, and that still gives enough tiles to occupy the
 * device. */
Tiling choose_tiling(const Gpu *gpu, const Kernel *kernel);
int64_t tile_count(const Kernel *kernel, const Tiling *tiling);

/* How much of the inner axis one workgroup should take. The axis is split if it is long, or if
 * there are few tiles. */
int64_t inner_length_for(const Gpu *gpu, const Kernel *kernel);

/* Adds to the epilogue a store of the result, unless it has one. */
void ensure_result_stored(Kernel *kernel);

/* Begins the shader and writes its epilogue. The caller then defines how each factor is fetched. */
void tiles_begin(Shader *shader, Builder *builder, const Kernel *kernel, const Tiling *tiling);

/* Tells the shader whether factor 1 or 2 is loaded four elements at a time along the inner axis, or
 * across it. */
void define_factor(Shader *shader, int factor, bool along_inner);

tnp_status tiles_finish(Shader *shader, const Tiling *tiling);

/* Finishes a product whose inner axis was split, by summing `parts` along its first axis and
 * running the epilogue. */
tnp_status add_sum_of_parts(Builder *builder, const Kernel *kernel, Operand parts, int64_t count);

#endif
