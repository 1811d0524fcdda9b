/* Choosing the functions of shaders/math that implement an operation for a type. */
#ifndef TNP_VULKAN_GENERATOR_FUNCTIONS_H
#define TNP_VULKAN_GENERATOR_FUNCTIONS_H

#include "backends/vulkan/generator/source_text.h"
#include "ir/kernel.h"

/* The name NAME_TYPE. Bool and the 8- and 16-bit integers mostly use the 32-bit functions. */
Snippet function_for(const char *name, tnp_dtype dtype);

/* The function that sign- or zero-extends an 8- or 16-bit integer to 32 bits. For other types, an
 * empty string. */
Snippet wrapper_for(tnp_dtype dtype);

/* The expression that casts `x`. */
Snippet cast_of(tnp_dtype from, tnp_dtype to, const char *x);

/* How a reduction or a prefix scan works: see shaders/math/reducing.glsl. */
typedef struct Reducer {
  Snippet enter, combine, finish;
  const char *across_subgroup; /* a function of shaders/kernels/rows.glsl, or NULL */
  tnp_dtype state;             /* a type with the same size as the accumulator state */
  uint64_t identity[2];
} Reducer;

Reducer reducer_for(Opcode code, tnp_dtype dtype);

/* Variants for a multi-pass reduction: one whose inputs are already states, and one whose results
 * are left as states. */
Reducer taking_states(Reducer reducer);
Reducer giving_states(Reducer reducer);

static inline int words_of(tnp_dtype dtype) { return (type_info[dtype].size + 3) / 4; }

#endif
