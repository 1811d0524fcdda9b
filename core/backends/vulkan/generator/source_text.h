/* A growable string. An allocation failure sets `failed`, which is checked once at the end. */
#ifndef TNP_VULKAN_GENERATOR_SOURCE_TEXT_H
#define TNP_VULKAN_GENERATOR_SOURCE_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

typedef struct SourceText {
  char *data; /* ends with a 0 */
  size_t length, capacity;
  bool failed;
} SourceText;

void source_append(SourceText *text, const char *start, size_t length);
void source_vprint(SourceText *text, const char *format, va_list arguments);
PRINTF_LIKE(2) void source_print(SourceText *text, const char *format, ...);
void source_free(SourceText *text);

static inline tnp_status source_status(const SourceText *text) {
  return text->failed ? TNP_OUT_OF_MEMORY : TNP_OK;
}

/* A name or a short expression, returned by value so that calls can nest without allocating. */
typedef struct Snippet {
  char text[160];
} Snippet;

PRINTF_LIKE(1) Snippet snippet(const char *format, ...);

#endif
