/* Factorisations and Fourier transforms, as routines. */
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

/* A discrete Fourier transform along `axis`. `values` holds its length, the sign of its exponent,
 * and the power of the square root of the length that the result is divided by.
 *
 * The operand is padded with zeros, and the result is cut short: neither may be longer than the
 * transform. Either may be real, which for the result keeps the real part. */
TNP_API const tnp_routine *tnp_fourier_routine(void);

#endif
