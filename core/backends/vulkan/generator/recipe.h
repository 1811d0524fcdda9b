/* Everything that determines one of tnp's own pipelines, and so its key. It holds no shape, stride
 * or scalar: those are a dispatch's parameters. */
#ifndef TNP_VULKAN_GENERATOR_RECIPE_H
#define TNP_VULKAN_GENERATOR_RECIPE_H

#include "backends/vulkan/generator/library.h"
#include "ir/kernel.h"

/* The functions at the top of shaders/library.comp. */
#define HOOKS(X)                                                                                   \
  X(RUN, run)                                                                                      \
  X(RESTART, restart)                                                                              \
  X(ADVANCE, advance)                                                                              \
  X(ENTER, enter)                                                                                  \
  X(COMBINE, combine)                                                                              \
  X(FINISH, finish)                                                                                \
  X(ACCUMULATE, accumulate)                                                                        \
  X(LOAD_FIRST, load_first)                                                                        \
  X(LOAD_SECOND, load_second)                                                                      \
  X(LOAD_RESULT, load_result)                                                                      \
  X(STORE_RESULT, store_result)                                                                    \
  X(STORE_FIRST, store_first)

typedef enum Hook {
#define X(NAME, name) HOOK_##NAME,
  HOOKS(X)
#undef X
      HOOK_COUNT
} Hook;

/* Its specialisation constants, by id. */
typedef enum Constant {
  GROUP_SIZE,
  SHARED_WORDS,
  SHARED_SLOTS,
  TILE_SIZE,
  TILE_DEPTH,
  BLOCK_ROWS,
  BLOCK_COLUMNS,
  SPECIALIZATION_COUNT
} Constant;

/* A value in `evaluate`: 0 is its parameter and i + 1 the result of call i. With LITERAL set, it is
 * the unsigned number in the other bits. */
typedef uint16_t Term;
enum { GIVEN = 0, LITERAL = 0x8000, MAX_CALLS = 4 * MAX_INSTRUCTIONS + 2 };

typedef struct Call {
  Function function;
  uint16_t argument_count;
  Term arguments[3];
} Call;

/* It has no padding, and only the calls in use count as its key. */
typedef struct Recipe {
  Function hooks[HOOK_COUNT]; /* 0 keeps a hook's own body */
  uint32_t constants[SPECIALIZATION_COUNT];
  uint16_t binding_count;
  uint16_t written; /* a bit for each binding */
  uint16_t call_count;
  Term result;
  Call calls[MAX_CALLS];
} Recipe;

/* SPIR-V words, freed with heap_free. */
typedef struct Module {
  uint32_t *words;
  size_t word_count;
} Module;

typedef struct Traits Traits;

tnp_status link_recipe(const Recipe *recipe, const Traits *traits, Module *module);

#endif
