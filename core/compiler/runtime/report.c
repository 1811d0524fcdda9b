#include "compiler/runtime/report.h"

#include <stdarg.h>
#include <stdio.h>

void text_append(Text *text, const char *format, ...) {
  bool room = text->length < text->capacity;
  va_list arguments;
  va_start(arguments, format);
  text->length += vsnprintf(room ? text->characters + text->length : NULL,
                            room ? text->capacity - text->length : 0, format, arguments);
  va_end(arguments);
}

const char *kernel_name(const Kernel *kernel) {
  switch (kernel->family) {
  case FAMILY_MAP: return "map";
  case FAMILY_ROWS: return "rows";
  case FAMILY_LOOP: return "loop";
  case FAMILY_COMPOSITE: return composite_names[kernel->composite.kind];
  default: return operation_info[kernel->code].name;
  }
}
