/* The loops of complex numbers. Functions are worked in double precision for both types. */
#include <complex.h>
#include <math.h>

#include "backends/cpu/loops/each.h"

typedef float complex Complex64;
typedef double complex Complex128;

/* C's CMPLX, which not every compiler has. Unlike a + b * I, it keeps infinities and zeros. */
static Complex128 from_parts(double real, double imaginary) {
  union {
    double parts[2];
    Complex128 number;
  } both = {{real, imaginary}};
  return both.number;
}

/* hypot is slow, and needed only where the squares overflow or lose digits. */
static double modulus(Complex128 a) {
  const double square = creal(a) * creal(a) + cimag(a) * cimag(a);
  return square > 0x1p-900 && square < INFINITY ? sqrt(square) : hypot(creal(a), cimag(a));
}

static bool has_nan(Complex128 a) { return isnan(creal(a)) || isnan(cimag(a)); }

/* The order is lexicographic, and a NaN anywhere makes it false. */
static bool is_before(Complex128 a, Complex128 b) {
  if (has_nan(a) || has_nan(b))
    return false;
  return creal(a) < creal(b) || (creal(a) == creal(b) && cimag(a) < cimag(b));
}

static bool is_above(Complex128 a, Complex128 b) {
  return !has_nan(b) && (has_nan(a) || is_before(b, a));
}

static bool is_below(Complex128 a, Complex128 b) {
  return !has_nan(b) && (has_nan(a) || is_before(a, b));
}

/* NumPy's arithmetic, in the type's own precision so that it overflows alike. Unlike C's, it does
 * not recover infinities from NaN. The quotient is Smith's, and whole powers are products. */
#define DEFINE_ARITHMETIC(Type, Part)                                                              \
  static Type Type##_product(Type a, Type b) {                                                     \
    Part ar = creal(a), ai = cimag(a), br = creal(b), bi = cimag(b);                               \
    return from_parts(ar * br - ai * bi, ar * bi + ai * br);                                       \
  }                                                                                                \
  static Type Type##_quotient(Type a, Type b) {                                                    \
    Part ar = creal(a), ai = cimag(a), br = creal(b), bi = cimag(b);                               \
    if (br == 0 && bi == 0)                                                                        \
      return from_parts(ar / fabs(br), ai / fabs(br));                                             \
    if (fabs(br) >= fabs(bi)) {                                                                    \
      Part ratio = bi / br, scale = 1 / (br + bi * ratio);                                         \
      return from_parts((ar + ai * ratio) * scale, (ai - ar * ratio) * scale);                     \
    }                                                                                              \
    Part ratio = br / bi, scale = 1 / (bi + br * ratio);                                           \
    return from_parts((ar * ratio + ai) * scale, (ai * ratio - ar) * scale);                       \
  }                                                                                                \
  static Type Type##_power(Type a, Type b) {                                                       \
    if (b == 0)                                                                                    \
      return 1;                                                                                    \
    if (a == 0)                                                                                    \
      return creal(b) > 0 ? 0 : from_parts(NAN, NAN);                                              \
    if (cimag(b) != 0 || !(fabs(creal(b)) < 100) || creal(b) != trunc(creal(b)))                   \
      return cpow(a, b);                                                                           \
    int exponent = (int)creal(b);                                                                  \
    Type power = a;                                                                                \
    if (exponent >= 1 && exponent <= 3) {                                                          \
      while (--exponent)                                                                           \
        power = Type##_product(a, power);                                                          \
      return power;                                                                                \
    }                                                                                              \
    power = 1;                                                                                     \
    for (int bits = exponent < 0 ? -exponent : exponent; bits; bits >>= 1) {                       \
      if (bits & 1)                                                                                \
        power = Type##_product(power, a);                                                          \
      a = Type##_product(a, a);                                                                    \
    }                                                                                              \
    return exponent < 0 ? Type##_quotient(1, power) : power;                                       \
  }

DEFINE_ARITHMETIC(Complex64, float)
DEFINE_ARITHMETIC(Complex128, double)

/* X(Type, CODE, loop, Result, effort, expression) */
#define COMPLEX_OPERATIONS(X, Type, Part)                                                          \
  X(Type, NEGATIVE, EACH_ONE, Type, 2, -a)                                                         \
  X(Type, ABSOLUTE, EACH_ONE, Part, 12, modulus(a))                                                \
  X(Type, SQRT, EACH_ONE, Type, 200, csqrt(a))                                                     \
  X(Type, EXP, EACH_ONE, Type, 200, cexp(a))                                                       \
  X(Type, LOG, EACH_ONE, Type, 200, clog(a))                                                       \
  X(Type, SIN, EACH_ONE, Type, 300, csin(a))                                                       \
  X(Type, COS, EACH_ONE, Type, 300, ccos(a))                                                       \
  X(Type, TAN, EACH_ONE, Type, 300, ctan(a))                                                       \
  X(Type, ARCSIN, EACH_ONE, Type, 500, casin(a))                                                   \
  X(Type, ARCCOS, EACH_ONE, Type, 500, cacos(a))                                                   \
  X(Type, ARCTAN, EACH_ONE, Type, 500, catan(a))                                                   \
  X(Type, SINH, EACH_ONE, Type, 300, csinh(a))                                                     \
  X(Type, COSH, EACH_ONE, Type, 300, ccosh(a))                                                     \
  X(Type, TANH, EACH_ONE, Type, 300, ctanh(a))                                                     \
  X(Type, ARCSINH, EACH_ONE, Type, 500, casinh(a))                                                 \
  X(Type, ARCCOSH, EACH_ONE, Type, 500, cacosh(a))                                                 \
  X(Type, ARCTANH, EACH_ONE, Type, 500, catanh(a))                                                 \
  X(Type, REAL, EACH_ONE, Part, 2, creal(a))                                                       \
  X(Type, IMAG, EACH_ONE, Part, 2, cimag(a))                                                       \
  X(Type, CONJUGATE, EACH_ONE, Type, 2, from_parts(creal(a), -cimag(a)))                           \
  X(Type, ADD, EACH_PAIR, Type, 3, a + b)                                                          \
  X(Type, SUBTRACT, EACH_PAIR, Type, 3, a - b)                                                     \
  X(Type, MULTIPLY, EACH_PAIR, Type, 6, Type##_product(a, b))                                      \
  X(Type, DIVIDE, EACH_PAIR, Type, 30, Type##_quotient(a, b))                                      \
  X(Type, POWER, EACH_PAIR, Type, 300, Type##_power(a, b))                                         \
  X(Type, MAXIMUM, EACH_PAIR, Type, 15, is_above(b, a) ? b : a)                                    \
  X(Type, MINIMUM, EACH_PAIR, Type, 15, is_below(b, a) ? b : a)                                    \
  X(Type, EQUAL, EACH_PAIR, bool, 5, a == b)                                                       \
  X(Type, NOT_EQUAL, EACH_PAIR, bool, 5, a != b)                                                   \
  X(Type, LESS, EACH_PAIR, bool, 15, is_before(a, b))                                              \
  X(Type, LESS_EQUAL, EACH_PAIR, bool, 15, is_before(a, b) || a == b)

/* Reduces each row by halves, in order. The expression joins an earlier `a` and a later `b`. */
#define FOLD_COLUMNS(name, Type, identity, expression)                                             \
  static Type name##_range(const Type *items, int64_t count) {                                     \
    if (count > 16) {                                                                              \
      Type a = name##_range(items, count / 2);                                                     \
      Type b = name##_range(items + count / 2, count - count / 2);                                 \
      return expression;                                                                           \
    }                                                                                              \
    Type a = identity;                                                                             \
    for (int64_t i = 0; i < count; i++) {                                                          \
      Type b = items[i];                                                                           \
      a = expression;                                                                              \
    }                                                                                              \
    return a;                                                                                      \
  }                                                                                                \
  static void name(LOOP_PARAMETERS) {                                                              \
    for (int64_t row = 0; row < extent.rows; row++)                                                \
      ((Type *)result)[row] =                                                                      \
          name##_range((const Type *)(x + row * layout->row_bytes[1]), extent.columns);            \
  }

/* `count` lines of `length` items, which lie `across` and `along` bytes apart. */
typedef struct FoldedLines {
  int64_t count, across, length, along;
} FoldedLines;

#define LEAD(name, Type, beats)                                                                    \
  MERGE_LEADERS(name##_merge, Type, beats(a, b))                                                   \
  static void name(FoldedLines lines, Leader *leaders, const char *from, int64_t first_position) { \
    for (int64_t line = 0; line < lines.count; line++, from += lines.across) {                     \
      int64_t best = 0;                                                                            \
      for (int64_t i = 1; i < lines.length; i++)                                                   \
        if (beats(*(const Type *)(from + i * lines.along),                                         \
                  *(const Type *)(from + best * lines.along)))                                     \
          best = i;                                                                                \
      memcpy(leaders[line].value, from + best * lines.along, sizeof(Type));                        \
      leaders[line].position = first_position + best;                                              \
    }                                                                                              \
  }                                                                                                \
  static void name##_columns(LOOP_PARAMETERS) {                                                    \
    FoldedLines lines = {extent.rows, layout->row_bytes[1], extent.columns, sizeof(Type)};         \
    name(lines, (Leader *)result, x, *(const int64_t *)y);                                         \
  }                                                                                                \
  static void name##_rows(LOOP_PARAMETERS) {                                                       \
    FoldedLines lines = {extent.columns, sizeof(Type), extent.rows, layout->row_bytes[1]};         \
    name(lines, (Leader *)result, x, *(const int64_t *)y);                                         \
  }

#define DEFINE_LOOP(Type, CODE, loop, Result, effort, expression)                                  \
  loop(Type##_##CODE, Result, Type, (Result)(expression))
#define SET_LOOP(Type, CODE, loop, Result, effort, expression)                                     \
  set_loop(loops, OP_##CODE, 1U << dtype, Type##_##CODE, effort);

#define DEFINE_TYPE(Type, Part)                                                                    \
  COMPLEX_OPERATIONS(DEFINE_LOOP, Type, Part)                                                      \
  EACH_PAIR(Type##_from_parts, Type, Part, from_parts(a, b))                                       \
  EACH_ONE(Type##_from_real, Type, Part, a)                                                        \
  EACH_ONE(Type##_is_nonzero, bool, Type, a != 0)                                                  \
  FOLD_COLUMNS(Type##_sum, Type, 0, a + b)                                                         \
  FOLD_COLUMNS(Type##_prod, Type, 1, Type##_product(a, b))                                         \
  FOLD_COLUMNS(Type##_max, Type, items[0], is_above(b, a) ? b : a)                                 \
  FOLD_COLUMNS(Type##_min, Type, items[0], is_below(b, a) ? b : a)                                 \
  LEAD(Type##_argmax, Type, is_above)                                                              \
  LEAD(Type##_argmin, Type, is_below)                                                              \
  static void install_##Type(Loops *loops, tnp_dtype dtype, tnp_dtype part) {                      \
    COMPLEX_OPERATIONS(SET_LOOP, Type, Part)                                                       \
    set_loop(loops, OP_COMPLEX, 1U << part, Type##_from_parts, 6);                                 \
    loops->casts[part][dtype] = Type##_from_real;                                                  \
    loops->casts[dtype][part] = Type##_REAL;                                                       \
    loops->casts[dtype][TNP_BOOL] = Type##_is_nonzero;                                             \
    set_folds(loops, OP_SUM, 1U << dtype, Type##_sum, NULL);                                       \
    set_folds(loops, OP_PROD, 1U << dtype, Type##_prod, NULL);                                     \
    set_folds(loops, OP_MAX, 1U << dtype, Type##_max, NULL);                                       \
    set_folds(loops, OP_MIN, 1U << dtype, Type##_min, NULL);                                       \
    loops->folds[OP_ARGMAX - OP_SUM][dtype] =                                                      \
        (Folds){Type##_argmax_columns, Type##_argmax_rows, Type##_argmax_merge};                   \
    loops->folds[OP_ARGMIN - OP_SUM][dtype] =                                                      \
        (Folds){Type##_argmin_columns, Type##_argmin_rows, Type##_argmin_merge};                   \
  }

DEFINE_TYPE(Complex64, float)
DEFINE_TYPE(Complex128, double)

EACH_ONE(widen, Complex128, Complex64, a)
EACH_ONE(narrow, Complex64, Complex128, a)

static void choose_complex128(LOOP_PARAMETERS) {
  for (int64_t row = 0; row < extent.rows; row++) {
    for (int64_t column = 0; column < extent.columns; column++) {
      int chosen = x[row * layout->row_bytes[1] + column * layout->column_bytes[1]] ? 2 : 3;
      const char *from = (chosen == 2 ? y : z) + row * layout->row_bytes[chosen] +
                         column * layout->column_bytes[chosen];
      ((Complex128 *)(result + row * layout->row_bytes[0]))[column] = *(const Complex128 *)from;
    }
  }
}

void install_complex_loops(Loops *loops) {
  install_Complex64(loops, TNP_COMPLEX64, TNP_FLOAT32);
  install_Complex128(loops, TNP_COMPLEX128, TNP_FLOAT64);
  loops->casts[TNP_COMPLEX64][TNP_COMPLEX128] = widen;
  loops->casts[TNP_COMPLEX128][TNP_COMPLEX64] = narrow;
  set_loop(loops, OP_WHERE, TYPE(COMPLEX128), choose_complex128, 6);
}
