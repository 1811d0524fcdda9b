/* Operations on floats. Each follows its loop, in loops/floats.h, exponentials.h and division.h,
 * rounding for rounding. Where a loop turns to libm for rare arguments, this turns to the loop. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "backends/cpu/generator/lowering.h"
#include "backends/cpu/loops/series.h"

/* All of these use the Builder named `in`. */
#define BY_WIDTH(float32, float64) (in.is_wide ? (float64) : (float32))
#define REAL(number) constant_real(in, number)
#define ADD(a, b) APPLY(in, V_ADD_REAL, a, b)
#define SUBTRACT(a, b) APPLY(in, V_SUBTRACT_REAL, a, b)
#define MULTIPLY(a, b) APPLY(in, V_MULTIPLY_REAL, a, b)
#define DIVIDE(a, b) APPLY(in, V_DIVIDE_REAL, a, b)
#define MULTIPLY_ADD(a, b, c) APPLY(in, V_MULTIPLY_ADD, a, b, c)
#define COMPARE(a, predicate, b) APPLY_WITH(in, V_COMPARE, predicate, a, b)
#define SELECT(mask, a, b) select_where(in, mask, a, b)

#define EXP_LOG (in.is_wide ? &float64_numbers : &float32_numbers)

static Vector negated(Builder in, Vector a) { return APPLY(in, V_XOR, a, REAL(-0.0)); }

static Vector magnitude(Builder in, Vector a) {
  return APPLY(in, V_AND, a, constant_bits(in, BY_WIDTH(INT32_MAX, INT64_MAX)));
}

static Vector with_sign(Builder in, Vector a, Vector b) {
  return APPLY(in, V_OR, magnitude(in, a), APPLY(in, V_AND, b, REAL(-0.0)));
}

static Vector keeping_nan(Builder in, Vector a, Vector b) {
  return SELECT(COMPARE(a, IS_UNORDERED, a), a, b);
}

static Vector clamped(Builder in, Vector a, double low, double high) {
  return APPLY(in, V_LOWER, REAL(high), APPLY(in, V_HIGHER, REAL(low), a));
}

static Vector polynomial(Builder in, Vector x, const Series *series) {
  Vector sum = REAL(series->coefficients[0]);
  for (int i = 1; i < series->count; i++)
    sum = MULTIPLY_ADD(sum, x, REAL(series->coefficients[i]));
  return sum;
}

static Vector nearest_whole(Builder in, Vector a, double factor) {
  return SUBTRACT(MULTIPLY_ADD(a, REAL(factor), REAL(EXP_LOG->shifter)), REAL(EXP_LOG->shifter));
}

static Vector two_to_the(Builder in, Vector n) {
  return APPLY_WITH(in, V_SHIFT_LEFT, BY_WIDTH(23, 52),
                    ADD(n, REAL(EXP_LOG->shifter + BY_WIDTH(127, 1023))));
}

static Vector scaled(Builder in, Vector a, Vector n) {
  if (has_avx512(in.graph))
    return APPLY(in, V_SCALE, a, n);
  const Vector half = nearest_whole(in, n, 0.5);
  return MULTIPLY(MULTIPLY(a, two_to_the(in, half)), two_to_the(in, SUBTRACT(n, half)));
}

static Vector less_whole_octaves(Builder in, Vector a, Vector *n) {
  *n = nearest_whole(in, a, M_LOG2E);
  return MULTIPLY_ADD(*n, REAL(-EXP_LOG->ln2_low), MULTIPLY_ADD(*n, REAL(-EXP_LOG->ln2_high), a));
}

static Vector exp_of_remainder(Builder in, Vector r) {
  return MULTIPLY_ADD(MULTIPLY_ADD(polynomial(in, r, &EXP_LOG->exp), r, REAL(1)), r, REAL(1));
}

static Vector exponential(Builder in, Vector a) {
  const Vector vanishes = COMPARE(a, IS_LESS, REAL(EXP_LOG->exp_floor));
  Vector n;
  const Vector r =
      less_whole_octaves(in, clamped(in, a, EXP_LOG->exp_floor, EXP_LOG->exp_limit + 1), &n);
  return scaled(in, SELECT(vanishes, REAL(0), exp_of_remainder(in, r)), n);
}

static Vector moderate_expm1(Builder in, Vector a) {
  Vector n;
  const Vector r = less_whole_octaves(in, a, &n), power = two_to_the(in, n);
  return MULTIPLY_ADD(power, MULTIPLY_ADD(polynomial(in, r, &EXP_LOG->exp), MULTIPLY(r, r), r),
                      SUBTRACT(power, REAL(1)));
}

static Vector hyperbolic_tangent(Builder in, Vector a) {
  const Vector grown = moderate_expm1(
      in, APPLY(in, V_LOWER, REAL(EXP_LOG->saturation), MULTIPLY(magnitude(in, a), REAL(2))));
  return with_sign(in, DIVIDE(grown, ADD(grown, REAL(2))), a);
}

static Vector complementary_error(Builder in, Vector x) {
  const Vector a = APPLY(in, V_LOWER, REAL(ERFC_LIMIT), magnitude(in, x));
  const Vector t = DIVIDE(REAL(2), ADD(a, REAL(2))), u = MULTIPLY(a, t);
  const Vector factor = MULTIPLY(t, MULTIPLY_ADD(polynomial(in, u, &erfc_series), u, REAL(1)));
  const Vector minus_square = MULTIPLY(negated(in, a), a);
  Vector n;
  const Vector r =
      SUBTRACT(less_whole_octaves(in, minus_square, &n), MULTIPLY_ADD(a, a, minus_square));
  const Vector tail = scaled(in, MULTIPLY(exp_of_remainder(in, r), factor), n);
  return SELECT(COMPARE(x, IS_LESS, REAL(0)), SUBTRACT(REAL(2), tail), tail);
}

static Vector normal_log(Builder in, Vector a, Vector small) {
  const int fraction_bits = BY_WIDTH(23, 52);
  const Vector root_half = REAL(M_SQRT1_2);
  const Vector bits = APPLY(in, V_ADD, a, APPLY(in, V_SUBTRACT, REAL(1), root_half));
  const Vector exponent = APPLY_WITH(in, V_SHIFT_RIGHT, fraction_bits, bits);
  const Vector n = SUBTRACT(APPLY(in, V_OR, exponent, REAL(EXP_LOG->shifter)),
                            REAL(EXP_LOG->shifter + BY_WIDTH(127, 1023)));
  const Vector fraction =
      APPLY(in, V_AND, bits, constant_bits(in, (UINT64_C(1) << fraction_bits) - 1));
  const Vector f = SUBTRACT(APPLY(in, V_ADD, fraction, root_half), REAL(1));
  const Vector s = DIVIDE(f, ADD(f, REAL(2))), square = MULTIPLY(s, s);
  const Vector shortfall =
      MULTIPLY_ADD(square, polynomial(in, square, &EXP_LOG->log), negated(in, f));
  const Vector lesser = MULTIPLY_ADD(s, shortfall, MULTIPLY_ADD(n, REAL(EXP_LOG->ln2_low), small));
  return MULTIPLY_ADD(n, REAL(EXP_LOG->ln2_high), ADD(f, lesser));
}

static Vector is_not_positive_normal(Builder in, Vector a) {
  return inverted(in, APPLY(in, V_AND, COMPARE(REAL(BY_WIDTH(FLT_MIN, DBL_MIN)), IS_AT_MOST, a),
                            COMPARE(a, IS_LESS, REAL(INFINITY))));
}

static Vector logarithm_of_one_plus(const Operation *operation) {
  const Builder in = operation->builder;
  const Vector a = operation->x, sum = ADD(a, REAL(1)), lost = SUBTRACT(a, SUBTRACT(sum, REAL(1)));
  return patched(operation, is_not_positive_normal(in, sum),
                 with_sign(in, normal_log(in, sum, DIVIDE(lost, sum)), a));
}

/* C's fmod, or with OP_REMAINDER Python's. */
static Vector remainder_of(const Operation *operation) {
  const Builder in = operation->builder;
  const Vector a = operation->x, b = operation->y, zero = REAL(0);
  const Vector dividend = magnitude(in, a), divisor = magnitude(in, b);
  const Vector quotient = APPLY_WITH(in, V_ROUND, TOWARD_ZERO, DIVIDE(dividend, divisor));
  Vector rest = MULTIPLY_ADD(negated(in, quotient), divisor, dividend);
  rest = with_sign(in, SELECT(COMPARE(rest, IS_LESS, zero), ADD(rest, divisor), rest), a);
  if (operation->code == OP_REMAINDER) {
    const Vector differ = APPLY(in, V_XOR, COMPARE(b, IS_LESS, zero), COMPARE(rest, IS_LESS, zero));
    const Vector overshoots = APPLY(in, V_AND, COMPARE(rest, IS_UNEQUAL, zero), differ);
    rest = with_sign(in, SELECT(overshoots, ADD(rest, b), rest), b);
  }
  const Vector easy = APPLY(in, V_AND, COMPARE(quotient, IS_LESS, REAL(BY_WIDTH(0x1p23, 0x1p52))),
                            COMPARE(divisor, IS_LESS, REAL(INFINITY)));
  return patched(operation, inverted(in, easy), rest);
}

/* The second operand if that is a constant, and otherwise NaN. */
static double constant_second(const Operation *operation) {
  float narrow;
  double wide;
  memcpy(&narrow, operation->second->constant, sizeof narrow);
  memcpy(&wide, operation->second->constant, sizeof wide);
  return operation->second->code != OP_CONSTANT ? NAN : operation->builder.is_wide ? wide : narrow;
}

static Vector raised(const Operation *operation) {
  const Builder in = operation->builder;
  const Vector a = operation->x;
  const double exponent = constant_second(operation);
  if (exponent == 2)
    return MULTIPLY(a, a);
  if (exponent == -1)
    return DIVIDE(REAL(1), a);
  if (exponent == 0.5)
    return magnitude(in,
                     SELECT(COMPARE(a, IS_EQUAL, REAL(-INFINITY)), a, APPLY(in, V_SQUARE_ROOT, a)));
  return call_loop(operation);
}

/* A power of two has an exact reciprocal, and multiplying is several times as quick. */
static Vector quotient_of(const Operation *operation) {
  const Builder in = operation->builder;
  const double divisor = constant_second(operation);
  int exponent;
  if (fabs(frexp(divisor, &exponent)) == 0.5 && exponent > -100 && exponent < 100)
    return MULTIPLY(operation->x, REAL(1 / divisor));
  return DIVIDE(operation->x, operation->y);
}

/* x86's max and min return their second operand if either is NaN. When only one operand can be NaN,
 * it goes second and no test is needed. That changes who wins a tie, which shows only between zeros
 * of different signs. */
static Vector extreme(const Operation *operation, VectorOp op) {
  const Builder in = operation->builder;
  if (fabs(constant_second(operation)) > 0)
    return APPLY(in, op, operation->y, operation->x);
  return keeping_nan(in, operation->x, APPLY(in, op, operation->x, operation->y));
}

Vector lower_real(const Operation *operation) {
  const Builder in = operation->builder;
  const Vector a = operation->x, b = operation->y;
  switch (operation->code) {
  case OP_NEGATIVE: return negated(in, a);
  case OP_ABSOLUTE: return magnitude(in, a);
  case OP_SIGN:
    return keeping_nan(in, a,
                       SELECT(COMPARE(a, IS_EQUAL, REAL(0)), REAL(0), with_sign(in, REAL(1), a)));
  case OP_SQRT: return APPLY(in, V_SQUARE_ROOT, a);
  case OP_EXP: return exponential(in, a);
  case OP_EXPM1:
    return patched(
        operation, COMPARE(REAL(EXP_LOG->exp_limit), IS_LESS, a),
        with_sign(in, moderate_expm1(in, clamped(in, a, -EXP_LOG->saturation, EXP_LOG->exp_limit)),
                  a));
  case OP_LOG: return patched(operation, is_not_positive_normal(in, a), normal_log(in, a, REAL(0)));
  case OP_LOG1P: return logarithm_of_one_plus(operation);
  case OP_TANH: return hyperbolic_tangent(in, a);
  case OP_ERFC: return in.is_wide ? call_loop(operation) : complementary_error(in, a);
  case OP_FLOOR: return APPLY_WITH(in, V_ROUND, DOWNWARD, a);
  case OP_CEIL: return APPLY_WITH(in, V_ROUND, UPWARD, a);
  case OP_TRUNC: return APPLY_WITH(in, V_ROUND, TOWARD_ZERO, a);
  case OP_RINT: return APPLY_WITH(in, V_ROUND, TO_NEAREST, a);
  case OP_SIGNBIT: return APPLY(in, V_GREATER, REAL(0), a);
  case OP_ADD: return ADD(a, b);
  case OP_SUBTRACT: return SUBTRACT(a, b);
  case OP_MULTIPLY: return MULTIPLY(a, b);
  case OP_DIVIDE: return quotient_of(operation);
  case OP_REMAINDER:
  case OP_FMOD: return remainder_of(operation);
  case OP_POWER: return raised(operation);
  case OP_MAXIMUM: return extreme(operation, V_HIGHER);
  case OP_MINIMUM: return extreme(operation, V_LOWER);
  case OP_LEAD:
    return SELECT(COMPARE(b, IS_LESS, a), REAL(1),
                  SELECT(COMPARE(a, IS_EQUAL, b), REAL(0.5), REAL(0)));
  case OP_WEIGH: return SELECT(COMPARE(b, IS_EQUAL, REAL(0)), REAL(0), MULTIPLY(a, b));
  case OP_COPYSIGN: return with_sign(in, a, b);
  case OP_EQUAL: return COMPARE(a, IS_EQUAL, b);
  case OP_NOT_EQUAL: return COMPARE(a, IS_UNEQUAL, b);
  case OP_LESS: return COMPARE(a, IS_LESS, b);
  case OP_LESS_EQUAL: return COMPARE(a, IS_AT_MOST, b);
  default: return call_loop(operation);
  }
}
