/* The real matrix products and triangular solves of a LAPACK that is linked into libtnp. It
 * recurses down to single columns, and BLIS takes microseconds to start on even those; tnp's tiles
 * start at once, and use the pool's threads. */
#ifdef TNP_HAS_PRIVATE_LAPACK
#include <stddef.h>

#include "backends/cpu/kernels/linalg/blas.h"
#include "base/threads.h"

enum {
  PANEL_ELEMENTS = 4096, /* what the first-level cache holds */
  SMALL_TRIANGLE = 8,
  SMALL_UPDATE = 16,
  ITEM = sizeof(double),
};

Gemm dgemm_;
Trsm dtrsm_;
Syrk dsyrk_;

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

/* Sets every element to itself times `factor`. As in BLAS, a factor of 0 also clears NaNs. */
static void scale_matrix(Matrix matrix, int64_t rows, int64_t columns, double factor) {
  for (int64_t column = 0; factor != 1 && column < columns; column++)
    for (int64_t row = 0; row < rows; row++) {
      double *value = element(matrix, row, column);
      *value = factor == 0 ? 0 : *value * factor;
    }
}

/* No length may be 0. */
static void multiply(Product p, double scale) {
#ifdef TNP_HAS_BLIS
  /* Beyond AVX2 and AVX-512, BLIS has assembly for more processors than the tiles suit. */
  if (cpu_instruction_set() == ISA_BASELINE && smaller(smaller(p.rows, p.columns), p.inner) >= 32) {
    blis_multiply_reals(&p, scale);
    return;
  }
#endif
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

void dgemm_(const char *trans_a, const char *trans_b, const int *m, const int *n, const int *k,
            const double *alpha, double *a, const int *lda, double *b, const int *ldb,
            const double *beta, double *c, const int *ldc) {
  Matrix result = by_columns(c, ldc, "N");
  bool has_terms = *m > 0 && *n > 0 && *k > 0 && *alpha != 0;
  if (*beta != 0 || !has_terms)
    scale_matrix(result, *m, *n, *beta);
  if (has_terms)
    multiply((Product){by_columns(a, lda, trans_a), by_columns(b, ldb, trans_b), result, 1, *m, *n,
                       *k, *beta != 0, false},
             *alpha);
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

void dtrsm_(const char *side, const char *uplo, const char *trans, const char *diag, const int *m,
            const int *n, const double *alpha, double *a, const int *lda, double *b,
            const int *ldb) {
  if (*m == 0 || *n == 0)
    return;
  scale_matrix(by_columns(b, ldb, "N"), *m, *n, *alpha);
  bool is_left = says(side, 'L');
  bool is_transposed = says(trans, 'N') != is_left;
  System system = {by_columns(a, lda, is_transposed ? "T" : "N"),
                   by_columns(b, ldb, is_left ? "N" : "T"), is_left ? *n : *m,
                   says(uplo, 'L') != is_transposed, says(diag, 'U')};
  solve_rows(&system, 0, is_left ? *m : *n);
}

/* The lower triangle of `lower` += scale f f', where f is `factor`, with `inner` columns. */
typedef struct Gram {
  Matrix factor, lower;
  int64_t inner;
  double scale;
} Gram;

/* The product of two ranges of the factor's rows, for `target`. */
static Product rows_by_rows(const Gram *gram, Range rows, Range columns, Matrix target) {
  return (Product){matrix_from(gram->factor, 0, rows.first, 0),
                   matrix_transposed(matrix_from(gram->factor, 0, columns.first, 0)),
                   target,
                   .stacks = 1,
                   .rows = rows.end - rows.first,
                   .columns = columns.end - columns.first,
                   .inner = gram->inner};
}

/* A small block on the diagonal is computed whole, and half of it is used. */
static void add_small_triangle(const Gram *gram, Range range) {
  double sums[SMALL_UPDATE * SMALL_UPDATE];
  Matrix square = {(char *)sums, (int64_t)SMALL_UPDATE * ITEM, ITEM, 0};
  Matrix lower = matrix_from(gram->lower, 0, range.first, range.first);
  multiply(rows_by_rows(gram, range, range, square), gram->scale);
  for (int64_t row = 0; row < range.end - range.first; row++)
    for (int64_t column = 0; column <= row; column++)
      *element(lower, row, column) += *element(square, row, column);
}

static void add_triangle(const Gram *gram, Range range) {
  int64_t order = range.end - range.first;
  if (order <= SMALL_UPDATE) {
    add_small_triangle(gram, range);
    return;
  }
  int64_t middle = range.first + pieces(order, 2 * (int64_t)SMALL_UPDATE) * SMALL_UPDATE;
  Range top = {range.first, middle}, bottom = {middle, range.end};
  Product below = rows_by_rows(gram, bottom, top, matrix_from(gram->lower, 0, middle, top.first));
  below.accumulate = true;
  multiply(below, gram->scale);
  add_triangle(gram, top);
  add_triangle(gram, bottom);
}

void dsyrk_(const char *uplo, const char *trans, const int *n, const int *k, const double *alpha,
            double *a, const int *lda, const double *beta, double *c, const int *ldc) {
  Gram gram = {by_columns(a, lda, trans), by_columns(c, ldc, says(uplo, 'L') ? "N" : "T"), *k,
               *alpha};
  for (int column = 0; column < *n; column++)
    scale_matrix(matrix_from(gram.lower, 0, column, column), *n - column, 1, *beta);
  if (*n > 0 && *k > 0)
    add_triangle(&gram, (Range){0, *n});
}
#endif
