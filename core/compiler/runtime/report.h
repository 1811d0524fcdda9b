/* What explain.c and profile.c share, to describe a program as text. */
#ifndef TNP_COMPILER_RUNTIME_REPORT_H
#define TNP_COMPILER_RUNTIME_REPORT_H

#include "base/error.h"
#include "compiler/runtime/program.h"

/* As with snprintf, `length` goes on counting what there is no room for. */
typedef struct Text {
  char *characters;
  size_t capacity, length;
} Text;

PRINTF_LIKE(2) void text_append(Text *text, const char *format, ...);

/* Such as "map", "rows" or "sum". */
const char *kernel_name(const Kernel *kernel);

#endif
