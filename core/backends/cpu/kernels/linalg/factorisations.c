/* The factorisations that are results in themselves. */
#include <limits.h>
#include <string.h>

#include "backends/cpu/kernels/linalg/lapack.h"
#include "backends/cpu/kernels/linalg/methods.h"

enum { BLOCK = 64 }; /* no less than LAPACK's block size, for which work arrays need room */

static int least(int a, int b) { return a < b ? a : b; }
static int most(int a, int b) { return a > b ? a : b; }

static Dense real_column(double *values, int length) {
  return (Dense){values, length, 1, length, false};
}

/* Loads the lower triangle. NaN is refused here, since LAPACK's iterations may never end on it. */
static Outcome load_hermitian(Problem *problem, Dense *matrix) {
  *matrix = problem_load(problem, 0);
  if (!problem_can_use_lapack(problem))
    return NO_MEMORY;
  dense_clear_above_diagonal(*matrix);
  return dense_is_finite(*matrix) ? SOLVED : NOT_FINITE;
}

Outcome factor_cholesky(Problem *problem) {
  Dense a;
  Outcome outcome = load_hermitian(problem, &a);
  if (outcome != SOLVED)
    return outcome;
  int info;
  (a.is_complex ? zpotrf_ : dpotrf_)("L", &a.rows, a.values, &a.step, &info, 1);
  problem_store(problem, 0, a);
  return info == 0 ? SOLVED : NOT_DEFINITE;
}

Outcome factor_qr(Problem *problem) {
  int m = problem->rows, n = problem->columns, rank = least(m, n), info;
  int kept = problem_result_length(problem, 0, 2); /* rows of r, and columns of q */
  int work_count = BLOCK * least(most(n, kept) + 1, INT_MAX / BLOCK);
  work_count = most(work_count, n);
  bool wants_q = problem->result_count > 1;
  Dense a = problem_load(problem, 0), q = problem_take_matrix(problem, m, wants_q ? kept : 0);
  double *scales = problem_take_elements(problem, rank);
  double *work = problem_take_elements(problem, work_count);
  if (!problem_can_use_lapack(problem))
    return NO_MEMORY;

  (a.is_complex ? zgeqrf_ : dgeqrf_)(&m, &n, a.values, &a.step, scales, work, &work_count, &info);
  if (wants_q) {
    memcpy(q.values, a.values, (dense_at(a, 0, rank) - a.values) * sizeof(double));
    (a.is_complex ? zungqr_ : dorgqr_)(&m, &kept, &rank, q.values, &q.step, scales, work,
                                       &work_count, &info);
    problem_store(problem, 1, q);
  }
  for (int column = 0; column < rank; column++)
    for (int row = column + 1; row < kept; row++)
      dense_set(a, row, column, 0);
  a.rows = kept;
  problem_store(problem, 0, a);
  return SOLVED;
}

Outcome factor_eigh(Problem *problem) {
  bool wants_vectors = problem->result_count > 1;
  const char *job = wants_vectors ? "V" : "N";
  int n = problem->rows, info;
  int work_count = (wants_vectors ? 2 * n * n : 0) + (BLOCK + 6) * n + BLOCK * (BLOCK + 1);
  int integer_count = 5 * n + 3;
  double *values = problem_take(problem, n, sizeof(double));
  double *work = problem_take_elements(problem, work_count);
  double *real_work = problem_take(problem, problem->is_complex ? work_count : 0, sizeof(double));
  int *integers = problem_take(problem, integer_count, sizeof(int));
  Dense a;
  Outcome outcome = load_hermitian(problem, &a);
  if (outcome != SOLVED)
    return outcome;

  if (a.is_complex)
    zheevd_(job, "L", &n, a.values, &a.step, values, work, &work_count, real_work, &work_count,
            integers, &integer_count, &info, 1, 1);
  else
    dsyevd_(job, "L", &n, a.values, &a.step, values, work, &work_count, integers, &integer_count,
            &info, 1, 1);
  problem_store(problem, 0, real_column(values, n));
  if (wants_vectors)
    problem_store(problem, 1, a);
  return info == 0 ? SOLVED : NOT_CONVERGED;
}

typedef struct Svd {
  const char *job;
  Dense a, u, vh;
  double *values, *real_work;
  int *integers;
} Svd;

/* With a `work_count` of -1, this only puts the best one in `work`. */
static bool call_svd(const Svd *svd, double *work, int work_count) {
  Dense a = svd->a, u = svd->u, vh = svd->vh;
  int info;
  if (a.is_complex)
    zgesdd_(svd->job, &a.rows, &a.columns, a.values, &a.step, svd->values, u.values, &u.step,
            vh.values, &vh.step, work, &work_count, svd->real_work, svd->integers, &info, 1);
  else
    dgesdd_(svd->job, &a.rows, &a.columns, a.values, &a.step, svd->values, u.values, &u.step,
            vh.values, &vh.step, work, &work_count, svd->integers, &info, 1);
  return info == 0;
}

Outcome factor_svd(Problem *problem) {
  int m = problem->rows, n = problem->columns;
  int64_t rank = least(m, n);
  bool wants_vectors = problem->result_count > 1;
  int u_columns = wants_vectors ? problem_result_length(problem, 1, 1) : 0;
  int vh_rows = wants_vectors ? problem_result_length(problem, 2, 2) : 0;
  int64_t real_count = wants_vectors ? rank * (5 * rank + 2 * (int64_t)most(m, n) + 7) : 7 * rank;
  Svd svd = {.job = !wants_vectors ? "N" : u_columns > rank || vh_rows > rank ? "A" : "S"};
  svd.a = problem_load(problem, 0);
  svd.u = problem_take_matrix(problem, m, u_columns);
  svd.vh = problem_take_matrix(problem, vh_rows, wants_vectors ? n : 0);
  svd.values = problem_take(problem, rank, sizeof(double));
  svd.real_work = problem_take(problem, problem->is_complex ? real_count : 0, sizeof(double));
  svd.integers = problem_take(problem, 8 * rank, sizeof(int));
  if (!problem_can_use_lapack(problem))
    return NO_MEMORY;
  if (!dense_is_finite(svd.a))
    return NOT_FINITE;

  if (rank == 0) {
    dense_set_identity(svd.u);
    dense_set_identity(svd.vh);
  } else {
    double best[2] = {0};
    if (!call_svd(&svd, best, -1) || best[0] < 1 || best[0] > INT_MAX)
      return NO_MEMORY;
    double *work = problem_take_elements(problem, (int64_t)best[0]);
    if (!work)
      return NO_MEMORY;
    if (!call_svd(&svd, work, (int)best[0]))
      return NOT_CONVERGED;
  }
  problem_store(problem, 0, real_column(svd.values, (int)rank));
  if (wants_vectors) {
    problem_store(problem, 1, svd.u);
    problem_store(problem, 2, svd.vh);
  }
  return SOLVED;
}
