/* The embedded SPIR-V of shaders/library.comp, indexed for the linker. */
#ifndef TNP_VULKAN_GENERATOR_LIBRARY_H
#define TNP_VULKAN_GENERATOR_LIBRARY_H

#include <spirv/unified1/spirv.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SPIRV_HEADER_WORDS = 5, SPIRV_BOUND_WORD = 3 };

/* A function's id in the library, or 0 for none. */
typedef uint32_t Function;

typedef struct Library {
  const uint32_t *begin, *end; /* its instructions */
  uint32_t bound;
  const uint32_t **definitions; /* by id, for functions and for what is outside them */
  uint32_t word_type;
  uint32_t group_size; /* the constant that sets it */
} Library;

const Library *shader_library(void);

/* Finds a function by its name, given in printf's way. */
#ifdef __GNUC__
__attribute__((format(printf, 1, 2)))
#endif
Function
library_function(const char *format, ...);

static inline SpvOp spirv_opcode(const uint32_t *instruction) {
  return (SpvOp)(*instruction & SpvOpCodeMask);
}

static inline uint32_t spirv_length(const uint32_t *instruction) {
  return *instruction >> SpvWordCountShift;
}

/* The id that an instruction defines, or 0. */
uint32_t spirv_result(const uint32_t *instruction);

#endif
