/* The part of LAPACK that tnp calls. A complex number is two doubles, and each character argument
 * has its length at the end, as Fortran compilers expect. */
#ifndef TNP_CPU_KERNELS_LINALG_LAPACK_H
#define TNP_CPU_KERNELS_LINALG_LAPACK_H

#include <stdbool.h>
#include <stddef.h>

/* Call LAPACK only between these two, and only if the first found it the memory that it needs. */
bool lapack_enter(void);
void lapack_leave(void);

typedef void Getrf(const int *m, const int *n, double *a, const int *lda, int *pivots, int *info);
Getrf dgetrf_, zgetrf_;

typedef void Getrs(const char *trans, const int *n, const int *nrhs, const double *a,
                   const int *lda, const int *pivots, double *b, const int *ldb, int *info, size_t);
Getrs dgetrs_, zgetrs_;

typedef void Potrf(const char *uplo, const int *n, double *a, const int *lda, int *info, size_t);
Potrf dpotrf_, zpotrf_;

typedef void Geqrf(const int *m, const int *n, double *a, const int *lda, double *tau, double *work,
                   const int *lwork, int *info);
Geqrf dgeqrf_, zgeqrf_;

typedef void Orgqr(const int *m, const int *n, const int *k, double *a, const int *lda,
                   const double *tau, double *work, const int *lwork, int *info);
Orgqr dorgqr_, zungqr_;

void dsyevd_(const char *job, const char *uplo, const int *n, double *a, const int *lda, double *w,
             double *work, const int *lwork, int *iwork, const int *liwork, int *info, size_t,
             size_t);
void zheevd_(const char *job, const char *uplo, const int *n, double *a, const int *lda, double *w,
             double *work, const int *lwork, double *rwork, const int *lrwork, int *iwork,
             const int *liwork, int *info, size_t, size_t);

void dgeev_(const char *left_job, const char *right_job, const int *n, double *a, const int *lda,
            double *wr, double *wi, double *vl, const int *ldvl, double *vr, const int *ldvr,
            double *work, const int *lwork, int *info, size_t, size_t);
void zgeev_(const char *left_job, const char *right_job, const int *n, double *a, const int *lda,
            double *w, double *vl, const int *ldvl, double *vr, const int *ldvr, double *work,
            const int *lwork, double *rwork, int *info, size_t, size_t);

void dgesdd_(const char *job, const int *m, const int *n, double *a, const int *lda, double *s,
             double *u, const int *ldu, double *vt, const int *ldvt, double *work, const int *lwork,
             int *iwork, int *info, size_t);
void zgesdd_(const char *job, const int *m, const int *n, double *a, const int *lda, double *s,
             double *u, const int *ldu, double *vt, const int *ldvt, double *work, const int *lwork,
             double *rwork, int *iwork, int *info, size_t);

#endif
