/* The generator's side of shaders/parts/quads.glsl. A quad is four consecutive elements of a
 * row. */
#ifndef TNP_VULKAN_KERNELS_QUADS_H
#define TNP_VULKAN_KERNELS_QUADS_H

#include "backends/vulkan/kernels/kernels.h"

/* Chooses the type that the shader computes in. */
static inline void define_real(Shader *shader, tnp_dtype real) {
  shader_print(shader, "#define WIDE %d // %s\n", real == TNP_FLOAT64, type_info[real].name);
  shader_include(shader, "parts/quads");
}

/* For an operand of a composite, whose first stride is its size. */
static inline void bind_whole(Shader *shader, const char *name, const Operand *array, int use,
                              int width) {
  bind_array(shader, name, array, (Interval){0, array->strides[0]}, use, width);
}

/* Whether rows of this width can be loaded and stored four elements at a time. */
static inline bool has_whole_quads(const Builder *builder, const Operand *array, int64_t width) {
  return width % 4 == 0 && type_info[array->dtype].size <= 4 && is_aligned(builder, array, 4);
}

/* Defines `NAME_quad` in the shader, for rows of `width` elements. `width_name` is the shader's
 * macro for that width. */
static inline void bind_quads(Shader *shader, const char *name, const Operand *array,
                              tnp_dtype real, int64_t width, const char *width_name) {
  bool packs = has_whole_quads(shader->builder, array, width);
  bind_whole(shader, name, array, READS, packs ? 4 : 1);
  shader_print(shader, "#define %s_widen(item) %s\n%s_QUADS(%s, %s)\n", name,
               cast_of(array->dtype, real, "(item)").text, packs ? "PACKED" : "SEPARATE", name,
               width_name);
}

#endif
