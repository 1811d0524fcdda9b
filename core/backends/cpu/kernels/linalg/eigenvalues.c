/* Eigenvalues and eigenvectors of a general square matrix. Both are complex, even if it is real. */
#include <limits.h>

#include "backends/cpu/kernels/linalg/lapack.h"
#include "backends/cpu/kernels/linalg/methods.h"

typedef struct Eigenproblem {
  Dense a, vectors;
  double *values; /* of a real matrix, all the real parts and then the imaginary ones */
  double *real_work;
} Eigenproblem;

/* With a `work_count` of -1, this only puts the best one in `work`. */
static bool call_geev(const Eigenproblem *eigen, double *work, int work_count) {
  Dense a = eigen->a, vectors = eigen->vectors;
  const char *job = vectors.columns > 0 ? "V" : "N";
  int info, unused_step = 1;
  if (a.is_complex)
    zgeev_("N", job, &a.rows, a.values, &a.step, eigen->values, NULL, &unused_step, vectors.values,
           &vectors.step, work, &work_count, eigen->real_work, &info, 1, 1);
  else
    dgeev_("N", job, &a.rows, a.values, &a.step, eigen->values, eigen->values + a.rows, NULL,
           &unused_step, vectors.values, &vectors.step, work, &work_count, &info, 1, 1);
  return info == 0;
}

/* LAPACK gives a conjugate pair of vectors as two real columns: their real and imaginary parts. */
static void unpack_pairs(const Eigenproblem *eigen, Dense values, Dense vectors) {
  int n = values.rows;
  for (int column = 0; column < n; column++) {
    double imaginary = eigen->values[n + column];
    dense_set(values, column, 0, __builtin_complex(eigen->values[column], imaginary));
    int first = imaginary < 0 ? column - 1 : column;
    for (int row = 0; row < n && vectors.columns > 0; row++) {
      double part = imaginary == 0 ? 0 : *dense_at(eigen->vectors, row, first + 1);
      dense_set(
          vectors, row, column,
          __builtin_complex(*dense_at(eigen->vectors, row, first), imaginary < 0 ? -part : part));
    }
  }
}

static Dense take_complex(Problem *problem, int rows, int columns) {
  double *values = problem_take(problem, (int64_t)rows * columns, sizeof(double complex));
  return (Dense){values, rows, columns, rows, true};
}

Outcome factor_eig(Problem *problem) {
  int n = problem->rows, vector_count = problem->result_count > 1 ? n : 0;
  Dense values = take_complex(problem, n, 1), vectors = take_complex(problem, n, vector_count);
  Eigenproblem eigen = {.a = problem_load(problem, 0), .vectors = vectors, .values = values.values};
  eigen.real_work = problem_take(problem, 2 * (int64_t)n, sizeof(double));
  if (!problem->is_complex) {
    eigen.vectors = problem_take_matrix(problem, n, vector_count);
    eigen.values = eigen.real_work;
  }
  if (!problem_can_use_lapack(problem))
    return NO_MEMORY;
  if (!dense_is_finite(eigen.a))
    return NOT_FINITE;

  double best[2] = {0};
  if (!call_geev(&eigen, best, -1) || best[0] < 1 || best[0] > INT_MAX)
    return NO_MEMORY;
  double *work = problem_take_elements(problem, (int64_t)best[0]);
  if (!work)
    return NO_MEMORY;
  if (!call_geev(&eigen, work, (int)best[0]))
    return NOT_CONVERGED;
  if (!problem->is_complex)
    unpack_pairs(&eigen, values, vectors);
  problem_store(problem, 0, values);
  if (vector_count > 0)
    problem_store(problem, 1, vectors);
  return SOLVED;
}
