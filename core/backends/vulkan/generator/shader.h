/* Writing the GLSL of one dispatch, together with the parameters and bindings that it reads.
 *
 * A kernel's text is some #defines, its arrays, a template from shaders/kernels and the functions
 * that the template calls. The text is also the pipeline's cache key. So put in it only what
 * changes the code, and pass large lengths and scalars as parameters. */
#ifndef TNP_VULKAN_GENERATOR_SHADER_H
#define TNP_VULKAN_GENERATOR_SHADER_H

#include "backends/vulkan/runtime/gpu.h"

typedef struct Shader {
  Builder *builder;
  const Kernel *kernel;
  bool general; /* all strides are parameters, so that one pipeline serves many layouts */
  bool has_too_many_words; /* of parameters, which shader_finish reports */
  int subgroup_size;
  GpuStep step;
  uint32_t parameters[MAX_PARAMETER_WORDS];
} Shader;

/* How a shader uses an array. COMPUTED_VALUES means that the stored values are not just copies, so
 * they may be NaNs whose payload must be cleared. */
enum { READS = 1, WRITES = 2, COMPUTED_VALUES = 4, WRITES_COMPUTED = WRITES | COMPUTED_VALUES };

/* The workgroup size that suits most kernels on this device. */
int usual_threads(const Gpu *gpu);

/* A Gpu writes one shader at a time. With `with_subgroups`, `threads` must be a multiple of the
 * subgroup size. */
void shader_begin(Shader *shader, Builder *builder, const Kernel *kernel, int threads,
                  bool with_subgroups);

/* Finds the pipeline, and adds the dispatches. `work` is in float32 multiply-adds. */
tnp_status shader_finish(Shader *shader, int64_t groups, double work);

PRINTF_LIKE(2) void shader_print(Shader *shader, const char *format, ...);
void shader_include(Shader *shader, const char *file);

/* Each of these adds a run-time parameter, and returns the GLSL that reads it. */
Snippet parameter(Shader *shader, int64_t word);
Snippet pair_parameter(Shader *shader, int64_t first, int64_t second);
Snippet long_parameter(Shader *shader, int64_t number); /* as two words */
Snippet value_parameter(Shader *shader, const void *bits, size_t bytes);
Snippet divisor_parameter(Shader *shader, int64_t divisor); /* see parts/workgroup.glsl */

/* A stride or an offset: a literal if it is small, and otherwise a parameter. */
Snippet distance(Shader *shader, int64_t elements);

void define_as(Shader *shader, const char *name, Snippet text);
void define_number(Shader *shader, const char *name, int64_t number); /* which #if can read */
void define_flag(Shader *shader, const char *name, bool flag);        /* a bool, which #if cannot */

/* Defines `load_NAME` and `store_NAME` in the shader, for single items and for packs of `width`.
 * The operand's first element is index 0. `elements` is the range that may be accessed. */
void bind_array(Shader *shader, const char *name, const Operand *operand, Interval elements,
                int use, int width);

/* The same for one of the kernel's operands. */
void bind_operand(Shader *shader, const char *name, int operand, int use, int width);

/* Binds the fault record, and includes parts/faults.glsl. */
void bind_faults(Shader *shader);

/* Whether an operand's first element is aligned for packs of this width. */
bool is_aligned(const Builder *builder, const Operand *operand, int width);

/* Declares the coordinates c<axis> for the axes [first, end), from a flat C-order `index`. */
void declare_coordinates(Shader *shader, const char *index, int first, int end);

/* Appends " + c<axis> * stride" for each of these axes whose stride may not be 0. */
void print_displacement(Shader *shader, int operand, int first, int end);

/* Defines `uvec4 NAME(uint index)`, which maps a flat index over the axes [first, end) to an
 * element offset in each of the first four operands. */
void define_walk(Shader *shader, const char *name, int first, int end);

#endif
