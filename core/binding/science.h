/* Factorisations, partitions and the packing of bits, as routines. */
#ifndef TNP_BINDING_SCIENCE_H
#define TNP_BINDING_SCIENCE_H

#include "binding/operation.h"

/* The routine with this name, or NULL. Each works on stacks of matrices, all of one stack shape and
 * one inexact type, except that magnitudes, eigh's values and singular values are real, and that
 * eig's results are complex.
 *
 *   solve      a, b -> x           cholesky  a -> lower
 *   det        a -> det            qr        a -> r [, q]
 *   slogdet    a -> sign, log      eigh      a -> values [, vectors]
 *   cofactors  a -> cofactors      svd       a -> s [, u, vh]
 *                                  eig       a -> values [, vectors]
 *
 * The results' shapes choose between the reduced and the full forms. */
TNP_API const tnp_routine *tnp_linalg_routine(const char *name);

/* Reorders each line along the last axis, of real numbers of 32 or 64 bits, so that the ranks in
 * `values` (from 0, rising) hold what a sort would put there, with nothing greater before them and
 * nothing less after. Gives the values, or their positions from 1. */
TNP_API const tnp_routine *tnp_partition_routine(int wants_positions);

/* From each eight booleans to a uint8, or back to eight uint8. The first is the highest bit, unless
 * `values[0]` is 1. */
TNP_API const tnp_routine *tnp_bit_packing_routine(int unpacks);

#endif
