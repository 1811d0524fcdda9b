/* Factorisations, Fourier transforms and convolutions, as routines. */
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

typedef enum tnp_convolution_role { TNP_IMAGES, TNP_FILTERS, TNP_FEATURES } tnp_convolution_role;

/* Given two of a convolution's three real arrays, in the order above, finds the third: the
 * features, or for the images or the filters, their gradient when the features hold theirs.
 * `values` holds the role wanted, and then the stride and the padding at the start, down and then
 * across.
 *
 * Images and features are (sets..., ..., height, width, channels), and filters are
 * (sets..., height, width, inputs, outputs). */
TNP_API const tnp_routine *tnp_convolution_routine(void);

#endif
