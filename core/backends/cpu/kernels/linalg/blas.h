/* The BLAS routines that tnp gives to a LAPACK linked into it. Being libtnp's own, they are taken
 * in preference to those of the static BLAS that supplies the rest. */
#ifndef TNP_CPU_KERNELS_LINALG_BLAS_H
#define TNP_CPU_KERNELS_LINALG_BLAS_H

#include "backends/cpu/kernels/matmul/matmul.h"

typedef void Gemm(const char *trans_a, const char *trans_b, const int *m, const int *n,
                  const int *k, const double *alpha, double *a, const int *lda, double *b,
                  const int *ldb, const double *beta, double *c, const int *ldc);
typedef void Trsm(const char *side, const char *uplo, const char *trans, const char *diag,
                  const int *m, const int *n, const double *alpha, double *a, const int *lda,
                  double *b, const int *ldb);
typedef void Syrk(const char *uplo, const char *trans, const int *n, const int *k,
                  const double *alpha, double *a, const int *lda, const double *beta, double *c,
                  const int *ldc);

/* Whether an option is this letter, in either case. */
static inline bool says(const char *option, char letter) {
  return (*option | ' ') == (letter | ' ');
}

/* c = scale a b, or c += that, in float64. Only in a build with BLIS. */
void blis_multiply_reals(const Product *product, double scale);

#endif
