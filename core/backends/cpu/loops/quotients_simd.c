/* Division of int32 and int64, by way of doubles. Below 2^53, no quotient of whole numbers is near
 * enough to a whole one to round to it, so truncating is exact. */
#include "backends/cpu/loops/sweep.h"

typedef VECTOR_OF(double) Doubles;
typedef double TwiceAsManyDoubles __attribute__((vector_size(2 * VECTOR_BYTES)));

INLINE Int32s truncated_quotient32(Int32s a, Int32s b) {
  return __builtin_convertvector(__builtin_convertvector(a, TwiceAsManyDoubles) /
                                     __builtin_convertvector(b, TwiceAsManyDoubles),
                                 Int32s);
}

static Int64s divide_each_lane(Int64s a, Int64s b) {
  for (size_t i = 0; i < VECTOR_BYTES / sizeof(int64_t); i++)
    a[i] /= b[i];
  return a;
}

INLINE Int64s truncated_quotient64(Int64s a, Int64s b) {
  const int64_t limit = INT64_C(1) << 53;
  if (any_lane((Bits)((a >= limit) | (a <= -limit)), sizeof(int64_t)))
    return divide_each_lane(a, b);
  return __builtin_convertvector(
      __builtin_convertvector(a, Doubles) / __builtin_convertvector(b, Doubles), Int64s);
}

/* Dividing by 0 gives 0, and by -1 may wrap. Neither leaves a remainder, so 1 stands in for both.
 */
#define DEFINE_DIVISION(width, Signed, Unsigned)                                                   \
  INLINE Signed divide##width(Signed a, Signed b, bool rounds_down, Signed *rest) {                \
    const Signed is_special = (b == 0) | (b == -1);                                                \
    const Signed divisor = SELECT(is_special, (Signed){0} + 1, b);                                 \
    Signed quotient = truncated_quotient##width(a, divisor);                                       \
    *rest = a - quotient * divisor;                                                                \
    if (rounds_down) {                                                                             \
      const Signed overshoots = (*rest != 0) & ((*rest ^ b) < 0);                                  \
      quotient += overshoots;                                                                      \
      *rest += overshoots & b;                                                                     \
    }                                                                                              \
    return SELECT(is_special, (Signed)(-(Unsigned)a) & b, quotient);                               \
  }                                                                                                \
  INLINE Signed rest##width(Signed a, Signed b, bool rounds_down) {                                \
    Signed rest;                                                                                   \
    divide##width(a, b, rounds_down, &rest);                                                       \
    return rest;                                                                                   \
  }                                                                                                \
  SWEEP(floor_divide##width, BINARY, Signed, divide##width(a, b, true, &(Signed){0}))              \
  SWEEP(remainder##width, BINARY, Signed, rest##width(a, b, true))                                 \
  SWEEP(fmod##width, BINARY, Signed, rest##width(a, b, false))

DEFINE_DIVISION(32, Int32s, Uint32s)
DEFINE_DIVISION(64, Int64s, Uint64s)

void FOR_THIS_ISA(install_quotient_loops)(Loops *loops) {
  enum { EFFORT = 10 };
  set_loop(loops, OP_FLOOR_DIVIDE, TYPE(INT32), floor_divide32_loop, EFFORT);
  set_loop(loops, OP_FLOOR_DIVIDE, TYPE(INT64), floor_divide64_loop, EFFORT);
  set_loop(loops, OP_REMAINDER, TYPE(INT32), remainder32_loop, EFFORT);
  set_loop(loops, OP_REMAINDER, TYPE(INT64), remainder64_loop, EFFORT);
  set_loop(loops, OP_FMOD, TYPE(INT32), fmod32_loop, EFFORT);
  set_loop(loops, OP_FMOD, TYPE(INT64), fmod64_loop, EFFORT);
}
