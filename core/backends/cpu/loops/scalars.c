/* The loops of real numbers that go one element at a time, and so are compiled only once. */
#include <math.h>

#include "backends/cpu/loops/each.h"

enum { SCALAR_EFFORT = 40 };

/* Integers are worked in a wider type, and wrap when stored. Division by 0 gives 0. */
static int narrow_fmod(int a, int b) { return b ? a % b : 0; }

static int narrow_remainder(int a, int b) {
  int rest = narrow_fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static int narrow_quotient(int a, int b) { return b ? (a - narrow_remainder(a, b)) / b : 0; }

static uint64_t unsigned_power(uint64_t base, uint64_t exponent) {
  uint64_t power = 1;
  for (; exponent; exponent >>= 1, base *= base)
    if (exponent & 1)
      power *= base;
  return power;
}

static uint64_t signed_power(int64_t base, int64_t exponent) {
  if (exponent >= 0)
    return unsigned_power(base, exponent);
  return base == 1 || base == -1 ? unsigned_power(base, exponent & 1) : 0;
}

static uint64_t unsigned_gcd(uint64_t a, uint64_t b) {
  while (b) {
    uint64_t rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

static uint64_t distance_from_zero(int64_t a) { return a < 0 ? -(uint64_t)a : (uint64_t)a; }

/* Each list is X(type's name, Type, CODE, expression). */
#define SIGNED_OPERATIONS(X, NAME, Type)                                                           \
  X(NAME, Type, POWER, signed_power(a, b))                                                         \
  X(NAME, Type, GCD, unsigned_gcd(distance_from_zero(a), distance_from_zero(b)))

#define UNSIGNED_OPERATIONS(X, NAME, Type)                                                         \
  X(NAME, Type, FLOOR_DIVIDE, b ? a / b : 0)                                                       \
  X(NAME, Type, REMAINDER, b ? a % b : 0)                                                          \
  X(NAME, Type, FMOD, b ? a % b : 0)                                                               \
  X(NAME, Type, POWER, unsigned_power(a, b))                                                       \
  X(NAME, Type, GCD, unsigned_gcd(a, b))

#define NARROW_DIVISIONS(X, NAME, Type)                                                            \
  X(NAME, Type, FLOOR_DIVIDE, narrow_quotient(a, b))                                               \
  X(NAME, Type, REMAINDER, narrow_remainder(a, b))                                                 \
  X(NAME, Type, FMOD, narrow_fmod(a, b))

#define SCALAR_OPERATIONS(X)                                                                       \
  SIGNED_OPERATIONS(X, INT8, int8_t)                                                               \
  SIGNED_OPERATIONS(X, INT16, int16_t)                                                             \
  SIGNED_OPERATIONS(X, INT32, int32_t)                                                             \
  SIGNED_OPERATIONS(X, INT64, int64_t)                                                             \
  UNSIGNED_OPERATIONS(X, UINT8, uint8_t)                                                           \
  UNSIGNED_OPERATIONS(X, UINT16, uint16_t)                                                         \
  UNSIGNED_OPERATIONS(X, UINT32, uint32_t)                                                         \
  UNSIGNED_OPERATIONS(X, UINT64, uint64_t)                                                         \
  NARROW_DIVISIONS(X, INT8, int8_t)                                                                \
  NARROW_DIVISIONS(X, INT16, int16_t)                                                              \
  X(FLOAT32, float, NEXTAFTER, nextafterf(a, b))                                                   \
  X(FLOAT64, double, NEXTAFTER, nextafter(a, b))

#define X(NAME, Type, CODE, expression) EACH_PAIR(NAME##_##CODE, Type, Type, (Type)(expression))
SCALAR_OPERATIONS(X)
#undef X

#define ORDERED_TYPES(X)                                                                           \
  X(BOOL, uint8_t)                                                                                 \
  X(INT8, int8_t)                                                                                  \
  X(INT16, int16_t)                                                                                \
  X(INT32, int32_t)                                                                                \
  X(INT64, int64_t)                                                                                \
  X(UINT8, uint8_t)                                                                                \
  X(UINT16, uint16_t)                                                                              \
  X(UINT32, uint32_t)                                                                              \
  X(UINT64, uint64_t)                                                                              \
  X(FLOAT32, float)                                                                                \
  X(FLOAT64, double)

#define X(NAME, Type)                                                                              \
  MERGE_LEADERS(NAME##_merge_argmax, Type, !(a <= b) && !isnan((double)b))                         \
  MERGE_LEADERS(NAME##_merge_argmin, Type, !(a >= b) && !isnan((double)b))
ORDERED_TYPES(X)
#undef X

void install_scalar_loops(Loops *loops) {
#define X(NAME, Type, CODE, expression)                                                            \
  set_loop(loops, OP_##CODE, 1U << TNP_##NAME, NAME##_##CODE, SCALAR_EFFORT);
  SCALAR_OPERATIONS(X)
#undef X
#define X(NAME, Type)                                                                              \
  loops->folds[OP_ARGMAX - OP_SUM][TNP_##NAME].merge = NAME##_merge_argmax;                        \
  loops->folds[OP_ARGMIN - OP_SUM][TNP_##NAME].merge = NAME##_merge_argmin;
  ORDERED_TYPES(X)
#undef X
}
