#include "base/error.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MESSAGE_CAPACITY = 1024 };

static _Thread_local char message[MESSAGE_CAPACITY];

const char *tnp_last_error(void) { return message; }

void set_error(const char *format, ...) {
  /* The previous message may be one of the arguments. */
  char text[MESSAGE_CAPACITY];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  memcpy(message, text, strlen(text) + 1);
}

tnp_status fail_position(const char *label, int64_t position, int64_t extent) {
  const char *separator = label[0] ? ": " : "";
  if (position == 0)
    return FAIL(TNP_INVALID, "%.32s%sposition 0 does not exist: tnp counts from 1", label,
                separator);
  return FAIL(TNP_INVALID,
              "%.32s%sposition %" PRId64 " is out of range for an axis of length %" PRId64, label,
              separator, position, extent);
}

ShapeText shape_text(int ndim, const int64_t *shape) {
  enum { WIDEST_AXIS = sizeof ", -9223372036854775808)" };
  ShapeText result = {"("};
  size_t length = 1;
  for (int axis = 0; axis < ndim && length + WIDEST_AXIS <= sizeof result.text; axis++)
    length += (size_t)snprintf(result.text + length, WIDEST_AXIS, "%s%" PRId64, axis ? ", " : "",
                               shape[axis]);
  result.text[length] = ')';
  return result;
}
