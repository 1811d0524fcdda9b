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

/* A routine that partitions each row along the last axis, as numpy.partition does, for real numbers
 * of 32 or 64 bits. Each rank in `values` (from 0, ascending) gets the element that a sort would
 * put there, with nothing greater before it and nothing less after. The result is the elements, or
 * their positions from 1. */
TNP_API const tnp_routine *tnp_partition_routine(int wants_positions);

/* A routine that packs each eight booleans into a uint8, or unpacks a uint8 into eight. The first
 * is the highest bit, unless `values[0]` is 1. */
TNP_API const tnp_routine *tnp_bit_packing_routine(int unpacks);

#endif
