/* The linker sends LAPACK's real matrix products and triangular solves here. It recurses down to
 * single columns, and BLIS takes microseconds to start on even those; tnp's tiles start at once,
 * and use the pool's threads. */
#ifdef TNP_HAS_PRIVATE_LAPACK
#include <stddef.h>

#include "backends/cpu/kernels/matmul/matmul.h"
#include "base/threads.h"

enum {
  PANEL_ELEMENTS = 4096, /* what the first-level cache holds */
  SMALL_TRIANGLE = 8,
  SMALL_UPDATE = 16,
  ITEM = sizeof(double),
};

typedef void Gemm(const char *trans_a, const char *trans_b, const int *m, const int *n,
                  const int *k, const double *alpha, double *a, const int *lda, double *b,
                  const int *ldb, const double *beta, double *c, const int *ldc);
typedef void Trsm(const char *side, const char *uplo, const char *trans, const char *diag,
                  const int *m, const int *n, const double *alpha, double *a, const int *lda,
                  double *b, const int *ldb);
typedef void Syrk(const char *uplo, const char *trans, const int *n, const int *k,
                  const double *alpha, double *a, const int *lda, const double *beta, double *c,
                  const int *ldc);
Gemm __real_dgemm_, __wrap_dgemm_;
Trsm __real_dtrsm_, __wrap_dtrsm_;
Syrk __real_dsyrk_, __wrap_dsyrk_;

static bool says(const char *option, char letter) { return (*option | ' ') == (letter | ' '); }

static Matrix by_columns(double *values, const int *step, const char *trans) {
  Matrix matrix = {(char *)values, ITEM, (int64_t)*step * ITEM, 0};
  return says(trans, 'N') ? matrix : matrix_transposed(matrix);
}

static double *element(Matrix matrix, int64_t row, int64_t column) {
  return (double *)matrix_from(matrix, 0, row, column).data;
}

/* c = scale a b, or c += that, where the rows of c are contiguous. */
typedef struct Update {
  Product product;
  double scale;
  const MatmulKernels *kernels;
} Update;

static void update_panel(void *context, int64_t index, int worker) {
  (void)worker;
  const Update *update = context;
  const Product *whole = &update->product;
  const Method *method = &update->kernels->outer;
  _Alignas(64) double panel[PANEL_ELEMENTS];
  int64_t column = index * method->columns, depth = PANEL_ELEMENTS / method->columns;
  Product tile = {.b = {(char *)panel, (int64_t)method->columns * ITEM, ITEM, 0},
                  .stacks = 1,
                  .columns = smaller(method->columns, whole->columns - column),
                  .padded = true};
  for (int64_t done = 0; done < whole->inner; done += depth) {
    tile.inner = smaller(depth, whole->inner - done);
    tile.accumulate = whole->accumulate || done > 0;
    Matrix source = matrix_from(whole->b, 0, done, column);
    update->kernels->pack(tile.b.data, tile.b.row_step, &source, tile.inner, tile.columns);
    for (int64_t k = 0; update->scale != 1 && k < tile.inner; k++)
      for (int64_t j = 0; j < tile.columns; j++)
        panel[k * method->columns + j] *= update->scale;
    for (int64_t row = 0; row < whole->rows; row += method->rows) {
      tile.rows = smaller(method->rows, whole->rows - row);
      tile.a = matrix_from(whole->a, 0, row, done);
      tile.c = matrix_from(whole->c, 0, row, column);
      method->multiply(&tile);
    }
  }
}

/* No length may be 0. */
static void multiply(Product p, double scale) {
  Update update = {p, scale, FOR_BEST_ISA(matmul_float64)};
  if (p.c.column_step != ITEM)
    update.product =
        (Product){matrix_transposed(p.b),    matrix_transposed(p.a), matrix_transposed(p.c),
                  .rows = p.columns,         .columns = p.rows,      .inner = p.inner,
                  .accumulate = p.accumulate};
  double nanoseconds = (double)p.rows * (double)p.columns * (double)p.inner * 0.03;
  parallel_for(pieces(update.product.columns, update.kernels->outer.columns),
               threads_for(nanoseconds), update_panel, &update);
}

/* Beyond AVX2 and AVX-512, BLIS has assembly for more processors than the tiles suit. */
static bool suits_tiles(int m, int n, int k) {
  int64_t shortest = smaller(smaller(m, n), k);
  return shortest > 0 && (shortest < 32 || cpu_instruction_set() != ISA_BASELINE);
}

void __wrap_dgemm_(const char *trans_a, const char *trans_b, const int *m, const int *n,
                   const int *k, const double *alpha, double *a, const int *lda, double *b,
                   const int *ldb, const double *beta, double *c, const int *ldc) {
  if (suits_tiles(*m, *n, *k) && (*beta == 0 || *beta == 1))
    multiply((Product){by_columns(a, lda, trans_a), by_columns(b, ldb, trans_b),
                       by_columns(c, ldc, "N"), 1, *m, *n, *k, *beta == 1, false},
             *alpha);
  else
    __real_dgemm_(trans_a, trans_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}

/* a x = b, where x replaces b. */
typedef struct System {
  Matrix a, b;
  int64_t columns;
  bool is_lower, has_unit_diagonal;
} System;

static void substitute(const System *system, int64_t first, int64_t end) {
  const System s = *system;
  int64_t direction = s.is_lower ? 1 : -1, start = s.is_lower ? first : end - 1;
  for (int64_t i = start; i >= first && i < end; i += direction)
    for (int64_t column = 0; column < s.columns; column++) {
      double rest = *element(s.b, i, column);
      for (int64_t known = start; known != i; known += direction)
        rest -= *element(s.a, i, known) * *element(s.b, known, column);
      *element(s.b, i, column) = s.has_unit_diagonal ? rest : rest / *element(s.a, i, i);
    }
}

/* Finds half of the unknowns from `first` to `end`, takes them out of the other equations, and
 * finds the rest. */
static void solve_rows(const System *system, int64_t first, int64_t end) {
  if (end - first <= SMALL_TRIANGLE) {
    substitute(system, first, end);
    return;
  }
  int64_t middle = first + pieces(end - first, 2 * (int64_t)SMALL_TRIANGLE) * SMALL_TRIANGLE;
  Range top = {first, middle}, bottom = {middle, end};
  Range early = system->is_lower ? top : bottom, late = system->is_lower ? bottom : top;
  solve_rows(system, early.first, early.end);
  multiply((Product){matrix_from(system->a, 0, late.first, early.first),
                     matrix_from(system->b, 0, early.first, 0),
                     matrix_from(system->b, 0, late.first, 0), 1, late.end - late.first,
                     system->columns, early.end - early.first, true, false},
           -1);
  solve_rows(system, late.first, late.end);
}

void __wrap_dtrsm_(const char *side, const char *uplo, const char *trans, const char *diag,
                   const int *m, const int *n, const double *alpha, double *a, const int *lda,
                   double *b, const int *ldb) {
  bool is_left = says(side, 'L');
  int order = is_left ? *m : *n;
  if (*alpha != 1 || !suits_tiles(*m, *n, order)) {
    __real_dtrsm_(side, uplo, trans, diag, m, n, alpha, a, lda, b, ldb);
    return;
  }
  bool is_transposed = says(trans, 'N') != is_left;
  System system = {by_columns(a, lda, is_transposed ? "T" : "N"),
                   by_columns(b, ldb, is_left ? "N" : "T"), is_left ? *n : *m,
                   says(uplo, 'L') != is_transposed, says(diag, 'U')};
  solve_rows(&system, 0, order);
}

void __wrap_dsyrk_(const char *uplo, const char *trans, const int *n, const int *k,
                   const double *alpha, double *a, const int *lda, const double *beta, double *c,
                   const int *ldc) {
  if (*n > SMALL_UPDATE || *k > SMALL_UPDATE || *beta != 1) {
    __real_dsyrk_(uplo, trans, n, k, alpha, a, lda, beta, c, ldc);
    return;
  }
  Matrix factor = by_columns(a, lda, trans),
         lower = by_columns(c, ldc, says(uplo, 'L') ? "N" : "T");
  for (int column = 0; column < *n; column++)
    for (int row = column; row < *n; row++) {
      double sum = 0;
      for (int i = 0; i < *k; i++)
        sum += *element(factor, row, i) * *element(factor, column, i);
      *element(lower, row, column) += *alpha * sum;
    }
}
#endif
