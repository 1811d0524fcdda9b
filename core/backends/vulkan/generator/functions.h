/* Which functions of shaders/math do an operation on a type. */
#ifndef TNP_VULKAN_GENERATOR_FUNCTIONS_H
#define TNP_VULKAN_GENERATOR_FUNCTIONS_H

#include "backends/vulkan/generator/source_text.h"
#include "ir/kernel.h"

/* The library's NAME_TYPE, where bool and narrow integers borrow from the types of 32 bits. */
Snippet function_for(const char *name, tnp_dtype dtype);

/* What extends the low bits of a narrow integer over its word. For other types it is empty. */
Snippet wrapper_for(tnp_dtype dtype);

/* The expression that casts `x`. */
Snippet cast_of(tnp_dtype from, tnp_dtype to, const char *x);

/* How a reduction or a prefix scan works: see shaders/math/reducing.glsl. */
typedef struct Reducer {
  Snippet enter, combine, finish;
  const char *across_subgroup; /* a function of shaders/kernels/rows.glsl, or NULL */
  tnp_dtype state;             /* a type of the state's size */
  uint64_t identity[2];
} Reducer;

Reducer reducer_for(Opcode code, tnp_dtype dtype);

/* For a pass that loads states, or that stores them. */
Reducer taking_states(Reducer reducer);
Reducer giving_states(Reducer reducer);

static inline int words_of(tnp_dtype dtype) { return (type_info[dtype].size + 3) / 4; }

#endif
