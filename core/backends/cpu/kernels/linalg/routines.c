/* Runs a method over a stack of matrices, on the pool's threads, and reports the first failure. */
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "backends/cpu/kernels/linalg/methods.h"
#include "base/error.h"
#include "base/threads.h"
#include "binding/science.h"
#include "ir/types.h"

typedef struct LinalgMethod {
  tnp_routine routine;
  Outcome (*run)(Problem *problem);
  double cost;        /* in nanoseconds for each of rows * columns * rank, roughly */
  int square_scratch; /* how many rank by rank matrices its longest work array holds */
} LinalgMethod;

enum { OUTCOMES = NO_MEMORY + 1 };

typedef struct LinalgJob {
  const LinalgMethod *method;
  Problem first;
  int64_t count, tasks;
  _Atomic int64_t failure; /* the least index * OUTCOMES + outcome, or INT64_MAX */
} LinalgJob;

static void note_failure(LinalgJob *job, int64_t failure) {
  int64_t known = atomic_load(&job->failure);
  while (failure < known && !atomic_compare_exchange_weak(&job->failure, &known, failure))
    continue;
}

static void run_task(void *context, int64_t task, int worker) {
  (void)worker;
  LinalgJob *job = context;
  Problem problem = job->first;
  Range range = share_of(job->count, job->tasks, task);
  for (problem.index = range.first; problem.index < range.end; problem.index++) {
    problem.blocks_used = 0;
    Outcome outcome = job->method->run(&problem);
    if (outcome != SOLVED) {
      note_failure(job, problem.index * OUTCOMES + outcome);
      break;
    }
  }
  problem_release(&problem);
}

/* Names the routine, since a compiled function fails far from the line that called it. */
static tnp_status fail_matrix(const LinalgJob *job, int64_t index, Outcome outcome) {
  static const char *const complaints[] = {
      [SINGULAR] = "is singular; lstsq and pinv take such matrices",
      [NOT_DEFINITE] = "is not positive definite",
      [NOT_FINITE] = "holds a NaN or an infinity",
      [NOT_CONVERGED] = "did not converge",
  };
  const char *name = job->method->routine.name;
  if (outcome == NO_MEMORY)
    return FAIL(TNP_OUT_OF_MEMORY, "not enough memory for %s of a %d by %d matrix", name,
                job->first.rows, job->first.columns);
  if (job->count == 1)
    return FAIL(TNP_INVALID, "the matrix given to %s %s", name, complaints[outcome]);
  return FAIL(TNP_INVALID, "matrix %lld of the %lld given to %s %s", (long long)index + 1,
              (long long)job->count, name, complaints[outcome]);
}

/* LAPACK counts in 32 bits, and a matrix's longest side must leave room for its padding. */
static bool is_within_reach(const tnp_array *array, int stack_ndim, int square_scratch) {
  if (array->ndim != stack_ndim + 2)
    return true;
  double rows = (double)array->shape[stack_ndim], columns = (double)array->shape[stack_ndim + 1];
  double rank = rows < columns ? rows : columns;
  return (rows + 8) * (columns + 1) + square_scratch * rank * (rank + 100) < INT_MAX;
}

static tnp_status call(const tnp_operation *operation, const tnp_array *const *operands,
                       int operand_count, tnp_array *const *results, int result_count) {
  (void)operand_count; /* a second operand is as large as the result */
  const LinalgMethod *method = (const LinalgMethod *)operation->routine;
  const tnp_array *a = operands[0];
  int stack_ndim = a->ndim - 2;
  bool has_results = false, is_reachable = is_within_reach(a, stack_ndim, method->square_scratch);
  for (int i = 0; i < result_count; i++) {
    has_results |= results[i]->size > 0;
    is_reachable &= is_within_reach(results[i], stack_ndim, 0);
  }
  if (!has_results)
    return TNP_OK;
  if (!is_reachable)
    return FAIL(TNP_INVALID, "the shape %s is too large for LAPACK's 32-bit sizes",
                shape_text(a->ndim, a->shape).text);

  int rows = (int)a->shape[stack_ndim], columns = (int)a->shape[stack_ndim + 1];
  LinalgJob job = {.method = method,
                   .first = {.operands = operands,
                             .results = results,
                             .result_count = result_count,
                             .rows = rows,
                             .columns = columns,
                             .is_complex = type_is(a->dtype, COMPLEXES)},
                   .count = 1,
                   .failure = INT64_MAX};
  for (int axis = 0; axis < stack_ndim; axis++)
    job.count *= a->shape[axis];
  double cube = (double)rows * columns * (rows < columns ? rows : columns);
  int threads = threads_for((double)job.count * method->cost * (cube + 100));
  job.tasks = tasks_for(job.count, threads);
  if (job.tasks == 1)
    run_task(&job, 0, 0);
  else
    parallel_for(job.tasks, threads, run_task, &job);

  int64_t failure = atomic_load(&job.failure);
  return failure == INT64_MAX ? TNP_OK : fail_matrix(&job, failure / OUTCOMES, failure % OUTCOMES);
}

const tnp_routine *tnp_linalg_routine(const char *name) {
  static const LinalgMethod methods[] = {
      {{"solve", call, false}, lu_solve, 0.4, 0},
      {{"det", call, false}, lu_determinant, 0.3, 0},
      {{"slogdet", call, false}, lu_log_determinant, 0.4, 0},
      {{"cofactors", call, false}, lu_cofactors, 1, 0},
      {{"cholesky", call, false}, factor_cholesky, 1, 0},
      {{"qr", call, false}, factor_qr, 4, 0},
      {{"eigh", call, false}, factor_eigh, 8, 2},
      {{"eig", call, false}, factor_eig, 25, 0},
      {{"svd", call, false}, factor_svd, 12, 5},
  };
  for (size_t i = 0; i < sizeof methods / sizeof *methods; i++)
    if (strcmp(methods[i].routine.name, name) == 0)
      return &methods[i].routine;
  return NULL;
}
