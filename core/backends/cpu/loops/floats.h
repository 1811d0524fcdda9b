/* The loops of one floating type. float32_simd.c and float64_simd.c each include this once. */
#include "backends/cpu/loops/division.h"
#include "backends/cpu/loops/exponentials.h"
#include "backends/cpu/loops/folds.h"
#include "backends/cpu/loops/sweep.h"

INLINE Reals sign_of(Reals a) {
  return keeping_nan(a, SELECT(a == 0, reals(0), with_sign(reals(1), a)));
}

/* SLEEF's power overflows a few parts in a million too soon, so libm confirms each infinity. */
INLINE Reals raised(Reals a, Reals b) {
  Reals powers = SLEEF(pow, u10, a, b);
  const Wholes overflowed = magnitude(powers) == (Real)INFINITY;
  if (any_of(overflowed))
    for (int i = 0; i < LANES; i++)
      if (overflowed[i])
        powers[i] = LIBM(pow)(a[i], b[i]);
  return powers;
}

/* X(CODE, signature, effort, expression) */
#define FLOAT_OPERATIONS(X)                                                                        \
  X(NEGATIVE, UNARY, 1, -a)                                                                        \
  X(ABSOLUTE, UNARY, 1, magnitude(a))                                                              \
  X(SIGN, UNARY, 2, sign_of(a))                                                                    \
  X(SQRT, UNARY, 4, square_root(a))                                                                \
  X(CBRT, UNARY, 40, SLEEF(cbrt, u10, a))                                                          \
  X(EXP, UNARY, 5, exponential(a))                                                                 \
  X(EXP2, UNARY, 8, SLEEF(exp2, u10, a))                                                           \
  X(EXPM1, UNARY, 7, exponential_minus_one(a))                                                     \
  X(LOG, UNARY, 7, logarithm(a))                                                                   \
  X(LOG2, UNARY, 15, SLEEF(log2, u10, a))                                                          \
  X(LOG10, UNARY, 15, SLEEF(log10, u10, a))                                                        \
  X(LOG1P, UNARY, 10, logarithm_of_one_plus(a))                                                    \
  X(SIN, UNARY, 15, SLEEF(sin, u10, a))                                                            \
  X(COS, UNARY, 15, SLEEF(cos, u10, a))                                                            \
  X(TAN, UNARY, 25, SLEEF(tan, u10, a))                                                            \
  X(ARCSIN, UNARY, 20, SLEEF(asin, u10, a))                                                        \
  X(ARCCOS, UNARY, 20, SLEEF(acos, u10, a))                                                        \
  X(ARCTAN, UNARY, 30, SLEEF(atan, u10, a))                                                        \
  X(SINH, UNARY, 10, hyperbolic_sine(a))                                                           \
  X(COSH, UNARY, 10, hyperbolic_cosine(a))                                                         \
  X(TANH, UNARY, 8, hyperbolic_tangent(a))                                                         \
  X(ARCSINH, UNARY, 50, SLEEF_UP_TO_SQUARES(asinh, a))                                             \
  X(ARCCOSH, UNARY, 50, SLEEF_UP_TO_SQUARES(acosh, a))                                             \
  X(ARCTANH, UNARY, 40, SLEEF(atanh, u10, a))                                                      \
  X(ERFC, UNARY, ERFC_EFFORT, complementary_error(a))                                              \
  X(FLOOR, UNARY, 1, ROUNDED(floor, TO_NEG_INF, a))                                                \
  X(CEIL, UNARY, 1, ROUNDED(ceil, TO_POS_INF, a))                                                  \
  X(TRUNC, UNARY, 1, ROUNDED(trunc, TO_ZERO, a))                                                   \
  X(RINT, UNARY, 1, ROUNDED(rint, TO_NEAREST_INT, a))                                              \
  X(SIGNBIT, TEST, 1, (Wholes)a < 0)                                                               \
  X(ADD, BINARY, 1, a + b)                                                                         \
  X(SUBTRACT, BINARY, 1, a - b)                                                                    \
  X(MULTIPLY, BINARY, 1, (a * b))                                                                  \
  X(DIVIDE, BINARY, 3, a / b)                                                                      \
  X(FLOOR_DIVIDE, BINARY, 12, floor_quotient(a, b))                                                \
  X(REMAINDER, BINARY, 8, floor_remainder(a, b))                                                   \
  X(FMOD, BINARY, 6, truncated_remainder(a, b))                                                    \
  X(POWER, BINARY, 60, raised(a, b))                                                               \
  X(MAXIMUM, BINARY, 1, keeping_nan(a, higher(a, b)))                                              \
  X(MINIMUM, BINARY, 1, keeping_nan(a, lower(a, b)))                                               \
  X(LEAD, BINARY, 1, SELECT(a > b, reals(1), SELECT(a == b, reals(0.5), reals(0))))                \
  X(WEIGH, BINARY, 1, SELECT(b == 0, reals(0), (a * b)))                                           \
  X(ARCTAN2, BINARY, 40, SLEEF(atan2, u10, a, b))                                                  \
  X(HYPOT, BINARY, 25, SLEEF(hypot, u05, a, b))                                                    \
  X(COPYSIGN, BINARY, 1, with_sign(a, b))                                                          \
  X(EQUAL, COMPARISON, 1, a == b)                                                                  \
  X(NOT_EQUAL, COMPARISON, 1, a != b)                                                              \
  X(LESS, COMPARISON, 1, a < b)                                                                    \
  X(LESS_EQUAL, COMPARISON, 1, a <= b)

#define X(CODE, signature, effort, expression) SWEEP(real_##CODE, signature, Reals, expression)
FLOAT_OPERATIONS(X)
#undef X

SWEEP(square, UNARY, Reals, (a * a))
SWEEP(reciprocal, UNARY, Reals, 1 / a)
/* Unlike a square root, the power is positive at -0 and at minus infinity. */
SWEEP(half_power, UNARY, Reals, magnitude(SELECT(a == -(Real)INFINITY, a, square_root(a))))

/* The commonest exponents have a correctly rounded way that is far quicker. */
static void power_loop(LOOP_PARAMETERS) {
  const bool is_fixed = !layout->column_bytes[2] && !layout->row_bytes[2];
  const Real exponent = is_fixed ? *(const Real *)y : 0;
  const Loop loop = exponent == 2      ? square_loop
                    : exponent == -1   ? reciprocal_loop
                    : exponent == 0.5F ? half_power_loop
                                       : real_POWER_loop;
  loop(LOOP_VALUES);
}

/* NaN beats every number, for argmax and argmin alike. */
LANEWISE(is_above, Reals, ~(a <= b) & ~is_nan(b))
LANEWISE(is_below, Reals, ~(a >= b) & ~is_nan(b))

#define SUM ((Reducer){real_ADD, sizeof(Real), .rounds = true})
#define PRODUCT REDUCER(real_MULTIPLY, Real, 1)
#define HIGHEST REDUCER(real_MAXIMUM, Real, -INFINITY)
#define LOWEST REDUCER(real_MINIMUM, Real, INFINITY)

FOLD(sum, rows, SUM)
FOLD(product, columns, PRODUCT)
FOLDS(highest, HIGHEST)
FOLDS(lowest, LOWEST)
LEAD(argmax, HIGHEST, is_above)
LEAD(argmin, LOWEST, is_below)

/* With a constant width the compiler vectorises across rows. Adds in fold_lanes' order. */
INLINE void sum_short_rows(Real *restrict sums, const Real *restrict rows, int64_t count,
                           int width) {
  for (int64_t i = 0; i < count; i++) {
    const Real *row = rows + i * width;
    Real rest = width == 2 ? 0 : width == 3 ? row[2] + 0 : row[2] + row[3] + 0;
    sums[i] = (row[0] + row[1]) + rest;
  }
}

static void sum_columns(LOOP_PARAMETERS) {
  const bool packed = layout->row_bytes[1] == extent.columns * (int64_t)sizeof(Real);
  switch (packed ? extent.columns : 0) {
  case 2: sum_short_rows((Real *)result, (const Real *)x, extent.rows, 2); break;
  case 3: sum_short_rows((Real *)result, (const Real *)x, extent.rows, 3); break;
  case 4: sum_short_rows((Real *)result, (const Real *)x, extent.rows, 4); break;
  default: fold_columns(SUM, LOOP_VALUES);
  }
}

void FOR_THIS_ISA(BY_PRECISION(install_float32_loops, install_float64_loops))(Loops *loops) {
  const uint32_t type = BY_PRECISION(TYPE(FLOAT32), TYPE(FLOAT64));
#define X(CODE, signature, effort, expression)                                                     \
  set_loop(loops, OP_##CODE, type, real_##CODE##_loop, effort);
  FLOAT_OPERATIONS(X)
#undef X
  loops->elementwise[OP_POWER][BY_PRECISION(TNP_FLOAT32, TNP_FLOAT64)] = power_loop;
  set_folds(loops, OP_SUM, type, sum_columns, sum_rows);
  set_folds(loops, OP_PROD, type, product_columns, NULL);
  set_folds(loops, OP_MAX, type, highest_columns, highest_rows);
  set_folds(loops, OP_MIN, type, lowest_columns, lowest_rows);
  set_folds(loops, OP_ARGMAX, type, argmax_columns, argmax_rows);
  set_folds(loops, OP_ARGMIN, type, argmin_columns, argmin_rows);
}
