/* Factorisations, as routines. */
#ifndef TNP_BINDING_SCIENCE_H
#define TNP_BINDING_SCIENCE_H

#include "binding/operation.h"

/* The routine with this name, or NULL. Each works on stacks of matrices, all of one stack shape and
 * one inexact type, except that magnitudes, eigenvalues and singular values are real.
 *
 *   solve      a, b -> x           cholesky  a -> lower
 *   det        a -> det            qr        a -> r [, q]
 *   slogdet    a -> sign, log      eigh      a -> values [, vectors]
 *   cofactors  a -> cofactors      svd       a -> s [, u, vh]
 *
 * The results' shapes choose between the reduced and the full forms. */
TNP_API const tnp_routine *tnp_linalg_routine(const char *name);

#endif
