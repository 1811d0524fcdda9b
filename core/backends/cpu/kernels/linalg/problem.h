/* One matrix of a stack, as a factorisation sees it. All arithmetic is in double precision, as
 * NumPy's is, and results are rounded once. */
#ifndef TNP_CPU_KERNELS_LINALG_PROBLEM_H
#define TNP_CPU_KERNELS_LINALG_PROBLEM_H

#include <complex.h>
#include <stdbool.h>

#include "binding/array.h"

typedef enum Outcome {
  SOLVED,
  SINGULAR,
  NOT_DEFINITE,
  NOT_FINITE,
  NOT_CONVERGED,
  NO_MEMORY
} Outcome;

/* A working copy, in LAPACK's order: by columns, `step` elements apart. */
typedef struct Dense {
  double *values;
  int rows, columns, step;
  bool is_complex;
} Dense;

enum { MAX_BLOCKS = 8 };

typedef struct Problem {
  const tnp_array *const *operands;
  tnp_array *const *results;
  int result_count;
  int64_t index; /* in the stack */
  int rows, columns;
  bool is_complex;
  bool lacks_memory;
  bool has_entered_lapack;
  int blocks_used;
  void *blocks[MAX_BLOCKS];
  size_t block_bytes[MAX_BLOCKS];
} Problem;

/* Scratch space, which the next matrix of the stack reuses: each must ask for the same amounts in
 * the same order. These set `lacks_memory` when they fail, so that one check serves for several. */
void *problem_take(Problem *problem, int64_t count, size_t size);
double *problem_take_elements(Problem *problem, int64_t count);
Dense problem_take_matrix(Problem *problem, int rows, int columns);
Dense problem_load(Problem *problem, int operand); /* a working copy */

/* The check: whether all the memory that was asked for, and LAPACK's own, is there. */
bool problem_can_use_lapack(Problem *problem);

/* Gives back what a series of problems has taken. */
void problem_release(Problem *problem);

/* Rounds a matrix, a column or one number into its place in a result. */
void problem_store(const Problem *problem, int result, Dense matrix);
void problem_store_number(const Problem *problem, int result, double complex number);

/* The length of a result's last axis for 1, and of the one before for 2. */
static inline int problem_result_length(const Problem *problem, int result, int from_end) {
  const tnp_array *array = problem->results[result];
  return (int)array->shape[array->ndim - from_end];
}

static inline double *dense_at(Dense matrix, int row, int column) {
  return matrix.values + (((int64_t)column * matrix.step + row) << matrix.is_complex);
}

static inline double complex dense_get(Dense matrix, int row, int column) {
  const double *element = dense_at(matrix, row, column);
  return matrix.is_complex ? *(const double complex *)element : *element;
}

static inline void dense_set(Dense matrix, int row, int column, double complex value) {
  double *element = dense_at(matrix, row, column);
  element[0] = creal(value);
  if (matrix.is_complex)
    element[1] = cimag(value);
}

void dense_set_identity(Dense matrix);
void dense_clear_above_diagonal(Dense matrix);
bool dense_is_finite(Dense matrix);

#endif
