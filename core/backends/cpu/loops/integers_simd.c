/* The loops of integers and booleans that vectorise. quotients_simd.c and scalars.c have the
 * others. */
#include "backends/cpu/loops/folds.h"
#include "backends/cpu/loops/sweep.h"

/* Each list is X(width, CODE, signature, expression).
 *
 * These do not care about sign, and run on unsigned lanes, where wrapping is defined. */
#define WRAPPING_OPERATIONS(X, width)                                                              \
  X(width, NEGATIVE, UNARY, -a)                                                                    \
  X(width, INVERT, UNARY, ~a)                                                                      \
  X(width, ADD, BINARY, a + b)                                                                     \
  X(width, SUBTRACT, BINARY, a - b)                                                                \
  X(width, MULTIPLY, BINARY, (a * b))                                                              \
  X(width, BITWISE_AND, BINARY, (a & b))                                                           \
  X(width, BITWISE_OR, BINARY, a | b)                                                              \
  X(width, BITWISE_XOR, BINARY, a ^ b)                                                             \
  X(width, EQUAL, COMPARISON, a == b)                                                              \
  X(width, NOT_EQUAL, COMPARISON, a != b)

#define ORDERING_OPERATIONS(X, width)                                                              \
  X(width, MAXIMUM, BINARY, SELECT(a > b, a, b))                                                   \
  X(width, MINIMUM, BINARY, SELECT(a < b, a, b))                                                   \
  X(width, LESS, COMPARISON, a < b)                                                                \
  X(width, LESS_EQUAL, COMPARISON, a <= b)

#define SIGNED_OPERATIONS(X, width)                                                                \
  ORDERING_OPERATIONS(X, width)                                                                    \
  X(width, ABSOLUTE, UNARY, SELECT(a < 0, -(Uint##width##s)a, a))                                  \
  X(width, SIGN, UNARY, (a < 0) - (a > 0))

#define UNSIGNED_OPERATIONS(X, width)                                                              \
  ORDERING_OPERATIONS(X, width)                                                                    \
  X(width, ABSOLUTE, UNARY, a)                                                                     \
  X(width, SIGN, UNARY, -(a != 0))

#define DEFINE_SIGNED(width, CODE, signature, expression)                                          \
  SWEEP(int##width##_##CODE, signature, Int##width##s, expression)
#define DEFINE_UNSIGNED(width, CODE, signature, expression)                                        \
  SWEEP(uint##width##_##CODE, signature, Uint##width##s, expression)

#define DEFINE_EXTREMES(name, Vector, lowest_value, highest_value)                                 \
  LANEWISE(name##_is_above, Vector, a > b)                                                         \
  LANEWISE(name##_is_below, Vector, a < b)                                                         \
  FOLDS(name##_max, REDUCER(name##_MAXIMUM, name##_t, lowest_value))                               \
  FOLDS(name##_min, REDUCER(name##_MINIMUM, name##_t, highest_value))                              \
  LEAD(name##_argmax, REDUCER(name##_MAXIMUM, name##_t, lowest_value), name##_is_above)            \
  LEAD(name##_argmin, REDUCER(name##_MINIMUM, name##_t, highest_value), name##_is_below)

#define DEFINE_WIDTH(width)                                                                        \
  WRAPPING_OPERATIONS(DEFINE_UNSIGNED, width)                                                      \
  UNSIGNED_OPERATIONS(DEFINE_UNSIGNED, width)                                                      \
  SIGNED_OPERATIONS(DEFINE_SIGNED, width)                                                          \
  FOLDS(uint##width##_sum, REDUCER(uint##width##_ADD, uint##width##_t, 0))                         \
  FOLD(uint##width##_product, columns, REDUCER(uint##width##_MULTIPLY, uint##width##_t, 1))        \
  DEFINE_EXTREMES(int##width, Int##width##s, INT##width##_MIN, INT##width##_MAX)                   \
  DEFINE_EXTREMES(uint##width, Uint##width##s, 0, UINT##width##_MAX)

DEFINE_WIDTH(8)
DEFINE_WIDTH(16)
DEFINE_WIDTH(32)
DEFINE_WIDTH(64)

/* A count that is negative or at least the width shifts every bit out. */
#define DEFINE_SHIFTS(width)                                                                       \
  SWEEP(left_shift##width, BINARY, Uint##width##s,                                                 \
        (a << (b % width)) & (Uint##width##s)(b < width))                                          \
  SWEEP(logical_shift##width, BINARY, Uint##width##s,                                              \
        (a >> (b % width)) & (Uint##width##s)(b < width))                                          \
  SWEEP(arithmetic_shift##width, BINARY, Int##width##s,                                            \
        a >> ((b | ((Uint##width##s)b >= width)) & (width - 1)))

DEFINE_SHIFTS(8)
DEFINE_SHIFTS(16)
DEFINE_SHIFTS(32)
DEFINE_SHIFTS(64)

SWEEP(logical_not, UNARY, Uint8s, -(a == 0))

#define SET_WRAPPING(width, CODE, signature, expression)                                           \
  set_loop(loops, OP_##CODE, signed_type | unsigned_type, uint##width##_##CODE##_loop, 1);
#define SET_SIGNED(width, CODE, signature, expression)                                             \
  set_loop(loops, OP_##CODE, signed_type, int##width##_##CODE##_loop, 1);
#define SET_UNSIGNED(width, CODE, signature, expression)                                           \
  set_loop(loops, OP_##CODE, unsigned_type, uint##width##_##CODE##_loop, 1);

#define SET_EXTREMES(name, types)                                                                  \
  set_folds(loops, OP_MAX, types, name##_max_columns, name##_max_rows);                            \
  set_folds(loops, OP_MIN, types, name##_min_columns, name##_min_rows);                            \
  set_folds(loops, OP_ARGMAX, types, name##_argmax_columns, name##_argmax_rows);                   \
  set_folds(loops, OP_ARGMIN, types, name##_argmin_columns, name##_argmin_rows);

#define SET_WIDTH(width, other_unsigned_type)                                                      \
  do {                                                                                             \
    const uint32_t signed_type = TYPE(INT##width);                                                 \
    const uint32_t unsigned_type = TYPE(UINT##width) | (other_unsigned_type);                      \
    WRAPPING_OPERATIONS(SET_WRAPPING, width)                                                       \
    SIGNED_OPERATIONS(SET_SIGNED, width)                                                           \
    UNSIGNED_OPERATIONS(SET_UNSIGNED, width)                                                       \
    set_folds(loops, OP_SUM, signed_type | unsigned_type, uint##width##_sum_columns,               \
              uint##width##_sum_rows);                                                             \
    set_folds(loops, OP_PROD, signed_type | unsigned_type, uint##width##_product_columns, NULL);   \
    SET_EXTREMES(int##width, signed_type)                                                          \
    SET_EXTREMES(uint##width, unsigned_type)                                                       \
  } while (0)

#define SET_SHIFTS(width)                                                                          \
  do {                                                                                             \
    set_loop(loops, OP_LEFT_SHIFT, TYPE(INT##width) | TYPE(UINT##width), left_shift##width##_loop, \
             1);                                                                                   \
    set_loop(loops, OP_RIGHT_SHIFT, TYPE(UINT##width), logical_shift##width##_loop, 1);            \
    set_loop(loops, OP_RIGHT_SHIFT, TYPE(INT##width), arithmetic_shift##width##_loop, 1);          \
  } while (0)

void FOR_THIS_ISA(install_integer_loops)(Loops *loops) {
  SET_WIDTH(8, BOOLEANS);
  SET_WIDTH(16, 0);
  SET_WIDTH(32, 0);
  SET_WIDTH(64, 0);
  SET_SHIFTS(8);
  SET_SHIFTS(16);
  SET_SHIFTS(32);
  SET_SHIFTS(64);

  /* Booleans are the uint8 values 0 and 1, but must not wrap. */
  set_loop(loops, OP_INVERT, BOOLEANS, logical_not_loop, 1);
  set_loop(loops, OP_ADD, BOOLEANS, uint8_BITWISE_OR_loop, 1);
  set_loop(loops, OP_MULTIPLY, BOOLEANS, uint8_BITWISE_AND_loop, 1);
  set_folds(loops, OP_SUM, BOOLEANS, uint8_max_columns, uint8_max_rows);
  set_folds(loops, OP_PROD, BOOLEANS, uint8_min_columns, uint8_min_rows);
}
