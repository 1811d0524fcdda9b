/* Solutions and determinants, from an LU factorisation with partial pivoting. */
#include <float.h>
#include <math.h>

#include "backends/cpu/kernels/linalg/lapack.h"
#include "backends/cpu/kernels/linalg/methods.h"

/* Real matrices up to this order are done in less time than LAPACK takes to choose a method. */
enum { SMALL_ORDER = 16 };

enum { ROUNDINGS = 8 }; /* that a pivot must exceed to count as more than noise */

typedef struct Factors {
  Dense lu;
  int *pivots; /* from 1 */
} Factors;

static bool is_small(Dense matrix) { return !matrix.is_complex && matrix.rows <= SMALL_ORDER; }

static inline void swap(double *first, double *second) {
  double kept = *first;
  *first = *second;
  *second = kept;
}

__attribute__((always_inline)) static inline void factor_small(int n, double *a, int *pivots) {
  for (int k = 0; k < n; k++) {
    double *column = a + (ptrdiff_t)k * n;
    int largest = k;
    for (int i = k + 1; i < n; i++)
      largest = fabs(column[i]) > fabs(column[largest]) ? i : largest;
    pivots[k] = largest + 1;
    for (int j = 0; j < n; j++)
      swap(&a[j * n + k], &a[j * n + largest]);
    for (int i = k + 1; i < n && column[k] != 0; i++)
      column[i] /= column[k];
    for (int j = k + 1; j < n; j++)
      for (int i = k + 1; i < n; i++)
        a[j * n + i] -= column[i] * a[j * n + k];
  }
}

__attribute__((always_inline)) static inline void substitute_small(int n, const double *lu,
                                                                   const int *pivots, double *x) {
  for (int k = 0; k < n; k++)
    swap(&x[k], &x[pivots[k] - 1]);
  for (int k = 0; k < n; k++)
    for (int i = k + 1; i < n; i++)
      x[i] -= lu[k * n + i] * x[k];
  for (int k = n - 1; k >= 0; k--) {
    x[k] /= lu[k * n + k];
    for (int i = 0; i < k; i++)
      x[i] -= lu[k * n + i] * x[k];
  }
}

/* The orders of a game's geometry get their loops unrolled. */
#define CALL_WITH_ORDER(function, order, ...)                                                      \
  ((order) == 2   ? function(2, __VA_ARGS__)                                                       \
   : (order) == 3 ? function(3, __VA_ARGS__)                                                       \
   : (order) == 4 ? function(4, __VA_ARGS__)                                                       \
                  : function(order, __VA_ARGS__))

/* Factors the first operand. False if any memory that the problem has asked for is missing. */
static bool factor(Problem *problem, Factors *factors) {
  Dense a = factors->lu = problem_load(problem, 0);
  int *pivots = factors->pivots = problem_take(problem, a.rows, sizeof(int)), info;
  if (is_small(a) ? problem->lacks_memory : !problem_can_use_lapack(problem))
    return false;
  if (is_small(a))
    CALL_WITH_ORDER(factor_small, a.rows, a.values, pivots);
  else
    (a.is_complex ? zgetrf_ : dgetrf_)(&a.rows, &a.rows, a.values, &a.step, pivots, &info);
  return true;
}

/* Overwrites `b` with the solution. */
static void substitute(const Factors *factors, Dense b) {
  Dense lu = factors->lu;
  int info;
  if (!is_small(lu)) {
    (lu.is_complex ? zgetrs_ : dgetrs_)("N", &lu.rows, &b.columns, lu.values, &lu.step,
                                        factors->pivots, b.values, &b.step, &info, 1);
    return;
  }
  for (int column = 0; column < b.columns; column++)
    CALL_WITH_ORDER(substitute_small, lu.rows, lu.values, factors->pivots, dense_at(b, 0, column));
}

static inline double magnitude(Dense matrix, int row, int column) {
  const double *element = dense_at(matrix, row, column);
  return fabs(element[0]) + (matrix.is_complex ? fabs(element[1]) : 0);
}

/* Whether some pivot is no more than the rounding error of the subtractions that gave it. Testing
 * for 0 alone would miss most singular matrices, and give them solutions of pure noise. */
static bool is_singular(Dense lu) {
  for (int k = 0; k < lu.rows; k++) {
    double subtracted = 0, pivot = magnitude(lu, k, k);
    for (int j = 0; j < k; j++)
      subtracted += magnitude(lu, k, j) * magnitude(lu, j, k);
    if (pivot == 0 || pivot < ROUNDINGS * DBL_EPSILON * subtracted)
      return true;
  }
  return false;
}

Outcome lu_solve(Problem *problem) {
  Dense b = problem_load(problem, 1);
  Factors factors;
  if (!factor(problem, &factors))
    return NO_MEMORY;
  if (is_singular(factors.lu))
    return SINGULAR;
  substitute(&factors, b);
  problem_store(problem, 0, b);
  return SOLVED;
}

/* mantissa * 2^exponent, since a partial product can overflow when the whole does not. */
typedef struct Scaled {
  double complex mantissa;
  int exponent;
} Scaled;

static double complex shifted(double complex value, int exponent) {
  if (exponent == 0)
    return value;
  double parts[] = {ldexp(creal(value), exponent), ldexp(cimag(value), exponent)};
  return dense_get((Dense){parts, 1, 1, 1, true}, 0, 0);
}

/* `value`, or if it is near the ends of the range, its mantissa, with the rest in `exponent`. */
static double complex moderated(double complex value, int *exponent) {
  double size = fabs(creal(value)) / 2 + fabs(cimag(value)) / 2;
  if ((size > 0x1p-200 && size < 0x1p200) || !isfinite(size))
    return value;
  int removed;
  (void)frexp(size, &removed);
  *exponent += removed;
  return shifted(value, -removed);
}

static double complex product(Dense like, double complex x, double complex y) {
  return like.is_complex ? x * y : creal(x) * creal(y);
}

static Scaled determinant_of(const Factors *factors) {
  Dense lu = factors->lu;
  Scaled total = {1, 0};
  for (int k = 0; k < lu.rows; k++) {
    double complex pivot = moderated(dense_get(lu, k, k), &total.exponent);
    pivot = factors->pivots[k] == k + 1 ? pivot : -pivot;
    total.mantissa = moderated(product(lu, total.mantissa, pivot), &total.exponent);
  }
  return total.mantissa == 0 ? (Scaled){0, 0} : total; /* never -0 */
}

Outcome lu_determinant(Problem *problem) {
  Factors factors;
  if (!factor(problem, &factors))
    return NO_MEMORY;
  Scaled determinant = determinant_of(&factors);
  problem_store_number(problem, 0, shifted(determinant.mantissa, determinant.exponent));
  return SOLVED;
}

Outcome lu_log_determinant(Problem *problem) {
  Factors factors;
  if (!factor(problem, &factors))
    return NO_MEMORY;
  Scaled determinant = determinant_of(&factors);
  double size = cabs(determinant.mantissa);
  double complex sign = size == 0 ? 0 : determinant.mantissa / size;
  if (isinf(size) && !problem->is_complex)
    sign = copysign(1, creal(determinant.mantissa));
  problem_store_number(problem, 0, sign);
  problem_store_number(problem, 1, log(size) + determinant.exponent * log(2));
  return SOLVED;
}

/* Replaces pivots of 0 by ones too small to matter, yet whose product does not underflow. */
static void lift_zero_pivots(Dense lu) {
  double largest = 0;
  int zeros = 0;
  for (int k = 0; k < lu.rows; k++) {
    zeros += magnitude(lu, k, k) == 0;
    for (int row = 0; row <= k; row++)
      largest = fmax(largest, magnitude(lu, row, k));
  }
  for (int k = 0; k < lu.rows; k++)
    if (magnitude(lu, k, k) == 0) {
      double ratio = fmin(DBL_EPSILON, exp2(-600.0 / zeros));
      dense_set(lu, k, k, fmax(largest * ratio, 0x1p-900));
    }
}

/* The determinant times the transposed inverse. Both come from the same factors, so their errors
 * cancel, and this is accurate however near to singular the matrix is. */
Outcome lu_cofactors(Problem *problem) {
  Dense inverse = problem_take_matrix(problem, problem->rows, problem->rows);
  Factors factors;
  if (!factor(problem, &factors))
    return NO_MEMORY;
  lift_zero_pivots(factors.lu);
  Scaled determinant = determinant_of(&factors);
  dense_set_identity(inverse);
  substitute(&factors, inverse);
  for (int i = 0; i < problem->rows; i++)
    for (int j = 0; j < problem->rows; j++) {
      int exponent = determinant.exponent;
      double complex entry = moderated(dense_get(inverse, i, j), &exponent);
      dense_set(factors.lu, j, i, shifted(product(inverse, entry, determinant.mantissa), exponent));
    }
  problem_store(problem, 0, factors.lu);
  return SOLVED;
}
