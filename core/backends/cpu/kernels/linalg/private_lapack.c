/* What a LAPACK that is linked into libtnp needs from it. */
#include "backends/cpu/kernels/linalg/lapack.h"

#ifdef TNP_HAS_PRIVATE_LAPACK
/* Replaces the handler of bad arguments, which would print and exit. `info` still reports them. */
int xerbla_(const char *name, const int *position, int name_length) {
  (void)name, (void)position, (void)name_length;
  return 0;
}

/* Fortran's `//`, which is all that these routines use of its runtime. */
void concatenate_text(size_t length, char *target, size_t first_length, const char *first,
                      size_t second_length, const char *second) __asm__("_gfortran_concat_string");

void concatenate_text(size_t length, char *target, size_t first_length, const char *first,
                      size_t second_length, const char *second) {
  for (size_t i = 0; i < length; i++)
    target[i] = (char)(i < first_length                   ? first[i]
                       : i < first_length + second_length ? second[i - first_length]
                                                          : ' ');
}
#endif
