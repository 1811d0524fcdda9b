/* BLIS, as the BLAS of a LAPACK that is linked into libtnp. */
#include "backends/cpu/kernels/linalg/lapack.h"

#if defined(TNP_HAS_PRIVATE_LAPACK) && defined(TNP_HAS_BLIS)
/* BLIS declares the BLAS routines too, with its own types. */
#define zgemm_ blis_zgemm_
#define ztrsm_ blis_ztrsm_
#include <blis.h>
#undef zgemm_
#undef ztrsm_

#include "backends/cpu/kernels/linalg/blas.h"
#include "backends/cpu/kernels/matmul/blis_gemm.h"

/* Otherwise OMP_NUM_THREADS would have BLIS start threads of its own for every call. Since BLIS 1.0
 * the setting belongs to the calling thread. */
static void keep_blis_on_this_thread(void) {
  static _Thread_local bool done;
  if (done)
    return;
  bli_thread_set_ways(1, 1, 1, 1, 1);
  bli_thread_set_num_threads(1);
  done = true;
}

bool lapack_enter(void) {
  if (!blis_enter())
    return false;
  keep_blis_on_this_thread();
  return true;
}

void lapack_leave(void) { blis_leave(); }

#define REAL_MATRIX(matrix)                                                                        \
  (double *)(matrix).data, (matrix).row_step / (int64_t)sizeof(double),                            \
      (matrix).column_step / (int64_t)sizeof(double)

void blis_multiply_reals(const Product *product, double scale) {
  double kept = product->accumulate;
  bli_dgemm(BLIS_NO_TRANSPOSE, BLIS_NO_TRANSPOSE, product->rows, product->columns, product->inner,
            &scale, REAL_MATRIX(product->a), REAL_MATRIX(product->b), &kept,
            REAL_MATRIX(product->c));
}

/* BLIS's archive has each of these in one object with the real routine that real_blas.c defines.
 * Linking that object would define the real one twice. */
Gemm zgemm_;
Trsm ztrsm_;

static trans_t transposition(const char *option) {
  return says(option, 'N')   ? BLIS_NO_TRANSPOSE
         : says(option, 'T') ? BLIS_TRANSPOSE
                             : BLIS_CONJ_TRANSPOSE;
}

void zgemm_(const char *trans_a, const char *trans_b, const int *m, const int *n, const int *k,
            const double *alpha, double *a, const int *lda, double *b, const int *ldb,
            const double *beta, double *c, const int *ldc) {
  bli_zgemm(transposition(trans_a), transposition(trans_b), *m, *n, *k, (dcomplex *)alpha,
            (dcomplex *)a, 1, *lda, (dcomplex *)b, 1, *ldb, (dcomplex *)beta, (dcomplex *)c, 1,
            *ldc);
}

void ztrsm_(const char *side, const char *uplo, const char *trans, const char *diag, const int *m,
            const int *n, const double *alpha, double *a, const int *lda, double *b,
            const int *ldb) {
  bli_ztrsm(says(side, 'L') ? BLIS_LEFT : BLIS_RIGHT, says(uplo, 'L') ? BLIS_LOWER : BLIS_UPPER,
            transposition(trans), says(diag, 'U') ? BLIS_UNIT_DIAG : BLIS_NONUNIT_DIAG, *m, *n,
            (dcomplex *)alpha, (dcomplex *)a, 1, *lda, (dcomplex *)b, 1, *ldb);
}
#else
bool lapack_enter(void) { return true; }
void lapack_leave(void) {}
#endif
