#define SPV_ENABLE_UTILITY_CODE
#include <stdbool.h>

#include "backends/vulkan/generator/library.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/platform.h"

/* The header defines it `inline`, which in C leaves one file to provide it. */
extern void SpvHasResultAndType(SpvOp opcode, bool *hasResult, bool *hasResultType);

static const uint32_t words[] = {
#include "shader_library.inc"
};

/* Defining an id takes at least two words, and a function many more. */
enum { WORD_COUNT = sizeof words / sizeof *words, MAX_IDS = WORD_COUNT / 2 };
enum { MAX_FUNCTIONS = WORD_COUNT / 16 };

typedef struct Symbol {
  const char *name; /* up to a parenthesis, after which glslang lists the parameters */
  Function function;
} Symbol;

static const uint32_t *definitions[MAX_IDS];
static Library library = {words + SPIRV_HEADER_WORDS, words + WORD_COUNT,
                          .definitions = definitions};
static Symbol symbols[MAX_FUNCTIONS];
static size_t symbol_count;

uint32_t spirv_result(const uint32_t *instruction) {
  bool has_result, has_type;
  SpvHasResultAndType(spirv_opcode(instruction), &has_result, &has_type);
  return has_result ? instruction[1 + has_type] : 0;
}

static int compare_symbols(const void *first, const void *second) {
  const char *x = ((const Symbol *)first)->name, *y = ((const Symbol *)second)->name;
  for (; *x == *y && *x != '(' && *x; x++)
    y++;
  return (*x == '(' ? 0 : *x) - (*y == '(' ? 0 : *y);
}

static void index_library(void) {
  library.bound = words[SPIRV_BOUND_WORD];
  bool in_functions = false;
  for (const uint32_t *at = library.begin; at < library.end; at += spirv_length(at)) {
    SpvOp opcode = spirv_opcode(at);
    in_functions |= opcode == SpvOpFunction;
    if (!in_functions || opcode == SpvOpFunction)
      definitions[spirv_result(at)] = at;
    if (opcode == SpvOpTypeInt && at[2] == 32 && at[3] == 0)
      library.word_type = at[1];
    if (opcode == SpvOpDecorate && at[2] == SpvDecorationBuiltIn &&
        at[3] == SpvBuiltInWorkgroupSize)
      library.group_size = at[1];
  }
  for (const uint32_t *at = library.begin; at < library.end; at += spirv_length(at))
    if (spirv_opcode(at) == SpvOpName && definitions[at[1]] &&
        spirv_opcode(definitions[at[1]]) == SpvOpFunction)
      symbols[symbol_count++] = (Symbol){(const char *)&at[2], at[1]};
  qsort(symbols, symbol_count, sizeof *symbols, compare_symbols);
}

const Library *shader_library(void) {
  static Once indexed = ONCE_INITIAL;
  run_once(&indexed, index_library);
  return &library;
}

Function library_function(const char *format, ...) {
  char name[64];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(name, sizeof name, format, arguments);
  va_end(arguments);
  shader_library();
  Symbol wanted = {.name = name};
  const Symbol *found = bsearch(&wanted, symbols, symbol_count, sizeof *symbols, compare_symbols);
  return found ? found->function : 0;
}
