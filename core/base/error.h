/* Failures are a status, with a message kept for each thread. */
#ifndef TNP_BASE_ERROR_H
#define TNP_BASE_ERROR_H

#include "tnp.h"

/* Has the compiler check a format, which is this parameter, against those after it. */
#if defined(__MINGW32__) && !defined(__clang__)
#define PRINTF_LIKE(position) __attribute__((format(gnu_printf, position, position + 1)))
#else
#define PRINTF_LIKE(position) __attribute__((format(printf, position, position + 1)))
#endif

/* Sets this thread's message, as printf would. Lua puts the caller's line and name before it. */
PRINTF_LIKE(1) void set_error(const char *format, ...);

#define FAIL(status, ...) (set_error(__VA_ARGS__), (status))

#define TRY(call)                                                                                  \
  do {                                                                                             \
    tnp_status tried = (call);                                                                     \
    if (tried != TNP_OK)                                                                           \
      return tried;                                                                                \
  } while (0)

/* The error for a position that is 0 or out of range. `label` is the operation to name when the
 * error surfaces after its call has returned, and otherwise empty. */
tnp_status fail_position(const char *label, int64_t position, int64_t extent);

/* The error for a check that fails as a kernel runs. `message` is from tnp_check_message. */
tnp_status fail_check(uint32_t message);

/* The message with `label`, which is as above, in front of it. */
uint32_t label_message(const char *label, uint32_t message);

/* "(2, 3)", by value so that it can be used inside a call to FAIL. */
typedef struct ShapeText {
  char text[288];
} ShapeText;
ShapeText shape_text(int ndim, const int64_t *shape);

#endif
