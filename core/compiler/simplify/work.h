/* What simplify.c shares with the files that build one kind of operation. */
#ifndef TNP_COMPILER_SIMPLIFY_WORK_H
#define TNP_COMPILER_SIMPLIFY_WORK_H

#include "compiler/simplify/builder.h"

/* An operation with one result, which is not empty, and with its operands on its device. */
typedef struct Work {
  const tnp_operation *operation;
  View *operands;
  int operand_count;
  tnp_dtype dtype;
  int device;
  Shape shape;
} Work;

Node draft_node(const Work *work, NodeKind kind);

/* The operation as it would run eagerly. */
View build_lowered(Compiler *compiler, const Work *work);

/* Broadcasts `patch` into the view `target`, and returns the updated base, in the work's shape. If
 * `target` has no base, later updates fill the other elements. */
View add_update(Compiler *compiler, const Work *work, const View *target, View patch);

View build_gather(Compiler *compiler, const Work *work);
View build_check(Compiler *compiler, const Work *work);

/* These record how the result of a concatenation or an update could be built from masked loads, for
 * consumers that can fuse them. They return the best form for consumers that need it in memory. */
View offer_joined_pieces(Compiler *compiler, const Work *work, const View *joined);
View offer_padded_pieces(Compiler *compiler, const Work *work, const View *padded);

/* A reduction as elementwise work on the slices of its axes, if those are short enough. */
bool unroll_reduction(Compiler *compiler, Opcode code, const View *source, Axes reduced,
                      View *result);

/* Likewise for the inner axis of a product, whose factors have the result's stack axes. */
bool unroll_product(Compiler *compiler, const Node *matmul, tnp_dtype dtype, View *result);

/* Adds 0, because a sum starts from 0: the sum of just -0 is 0. */
View start_from_zero(Compiler *compiler, const View *sum);

View build_addition(Compiler *compiler, const Work *work);
View build_reduction(Compiler *compiler, const Work *work);
View build_matmul(Compiler *compiler, const Work *work);

#endif
