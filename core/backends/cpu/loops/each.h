/* Defines loops from a C expression of the elements `a` and `b`. */
#ifndef TNP_CPU_LOOPS_EACH_H
#define TNP_CPU_LOOPS_EACH_H

#include <string.h>

#include "backends/cpu/loops/loops.h"

/* A result that is exactly its operand is no reason not to vectorise. */
#ifdef __clang__
#define INDEPENDENT_ITERATIONS
#else
#define INDEPENDENT_ITERATIONS _Pragma("GCC ivdep")
#endif

#define EACH_ONE(name, Result, Type, expression)                                                   \
  static void name(LOOP_PARAMETERS) {                                                              \
    for (int64_t row = 0; row < extent.rows; row++) {                                              \
      Result *results = (Result *)(result + row * layout->row_bytes[0]);                           \
      const Type *operands = (const Type *)(x + row * layout->row_bytes[1]);                       \
      INDEPENDENT_ITERATIONS                                                                       \
      for (int64_t column = 0; column < extent.columns; column++) {                                \
        Type a = operands[column];                                                                 \
        results[column] = expression;                                                              \
      }                                                                                            \
    }                                                                                              \
  }

#define EACH_PAIR(name, Result, Type, expression)                                                  \
  static void name(LOOP_PARAMETERS) {                                                              \
    const LoopStrides at = *layout;                                                                \
    for (int64_t row = 0; row < extent.rows; row++) {                                              \
      Result *results = (Result *)(result + row * at.row_bytes[0]);                                \
      for (int64_t column = 0; column < extent.columns; column++) {                                \
        Type a = *(const Type *)(x + row * at.row_bytes[1] + column * at.column_bytes[1]);         \
        Type b = *(const Type *)(y + row * at.row_bytes[2] + column * at.column_bytes[2]);         \
        results[column] = expression;                                                              \
      }                                                                                            \
    }                                                                                              \
  }

/* Merges Leaders. The expression says whether the later value `a` beats the earlier value `b`. */
#define MERGE_LEADERS(name, Type, expression)                                                      \
  static Leader name##_one(Leader earlier, Leader later) {                                         \
    Type a, b;                                                                                     \
    memcpy(&a, later.value, sizeof a);                                                             \
    memcpy(&b, earlier.value, sizeof b);                                                           \
    return (expression) ? later : earlier;                                                         \
  }                                                                                                \
  EACH_PAIR(name, Leader, Leader, name##_one(a, b))

#endif
