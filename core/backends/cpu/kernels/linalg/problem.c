#include "backends/cpu/kernels/linalg/problem.h"

#include <assert.h>
#include <math.h>

#include "backends/cpu/kernels/linalg/lapack.h"
#include "base/memory.h"

enum { BAND_ROWS = 8 }; /* transposed together, so that both sides use whole cache lines */

void *problem_take(Problem *problem, int64_t count, size_t size) {
  int block = problem->blocks_used++;
  assert(block < MAX_BLOCKS);
  if (!problem->blocks[block]) {
    problem->block_bytes[block] = (count + 1) * size;
    problem->blocks[block] = pool_take(problem->block_bytes[block]);
    problem->lacks_memory |= !problem->blocks[block];
  }
  return problem->blocks[block];
}

double *problem_take_elements(Problem *problem, int64_t count) {
  return problem_take(problem, count, sizeof(double) << problem->is_complex);
}

Dense problem_take_matrix(Problem *problem, int rows, int columns) {
  /* Columns a power of two apart would compete for the same places in the cache. */
  int step = rows % 64 == 0 ? rows + 8 : rows;
  double *values = problem_take_elements(problem, (int64_t)step * columns);
  return (Dense){values, rows, columns, step, problem->is_complex};
}

bool problem_can_use_lapack(Problem *problem) {
  if (!problem->has_entered_lapack)
    problem->has_entered_lapack = lapack_enter();
  return problem->has_entered_lapack && !problem->lacks_memory;
}

void problem_release(Problem *problem) {
  for (int i = 0; i < MAX_BLOCKS; i++)
    if (problem->blocks[i])
      pool_give(problem->blocks[i], problem->block_bytes[i]);
  if (problem->has_entered_lapack)
    lapack_leave();
}

#define COPY_ELEMENTS(Stored, Working)                                                             \
  for (int band = 0; band < matrix.rows; band += BAND_ROWS) {                                      \
    int end = band + BAND_ROWS < matrix.rows ? band + BAND_ROWS : matrix.rows;                     \
    for (int64_t column = 0; column < matrix.columns; column++)                                    \
      for (int64_t row = band; row < end; row++) {                                                 \
        Stored *stored = (Stored *)array->address + first + row * matrix.columns + column;         \
        Working *working = (Working *)matrix.values + column * matrix.step + row;                  \
        if (is_load)                                                                               \
          *working = *stored;                                                                      \
        else                                                                                       \
          *stored = (Stored)*working;                                                              \
      }                                                                                            \
  }

__attribute__((always_inline)) static inline void copy(const tnp_array *array, int64_t index,
                                                       Dense matrix, bool is_load) {
  int64_t first = index * matrix.rows * matrix.columns;
  switch (array->dtype) {
  case TNP_FLOAT32: COPY_ELEMENTS(float, double) break;
  case TNP_FLOAT64: COPY_ELEMENTS(double, double) break;
  case TNP_COMPLEX64: COPY_ELEMENTS(float complex, double complex) break;
  default: COPY_ELEMENTS(double complex, double complex) break;
  }
}

Dense problem_load(Problem *problem, int operand) {
  const tnp_array *array = problem->operands[operand];
  const int64_t *shape = array->shape + array->ndim - 2;
  Dense matrix = problem_take_matrix(problem, (int)shape[0], (int)shape[1]);
  if (matrix.values)
    copy(array, problem->index, matrix, true);
  return matrix;
}

void problem_store(const Problem *problem, int result, Dense matrix) {
  copy(problem->results[result], problem->index, matrix, false);
}

void problem_store_number(const Problem *problem, int result, double complex number) {
  double parts[] = {creal(number), cimag(number)};
  problem_store(problem, result, (Dense){parts, 1, 1, 1, problem->is_complex});
}

void dense_set_identity(Dense matrix) {
  for (int column = 0; column < matrix.columns; column++)
    for (int row = 0; row < matrix.rows; row++)
      dense_set(matrix, row, column, row == column);
}

void dense_clear_above_diagonal(Dense matrix) {
  for (int column = 1; column < matrix.columns; column++)
    for (int row = 0; row < column; row++)
      dense_set(matrix, row, column, 0);
}

bool dense_is_finite(Dense matrix) {
  bool is_finite = true;
  for (int column = 0; column < matrix.columns; column++) {
    const double *parts = dense_at(matrix, 0, column);
    for (int64_t i = 0; i < (int64_t)matrix.rows << matrix.is_complex; i++)
      is_finite &= isfinite(parts[i]) != 0;
  }
  return is_finite;
}
