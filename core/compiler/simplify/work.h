/* What simplify.c shares with accumulate.c and contract.c. */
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

/* The base of `target`, in the work's shape, with the patch broadcast into that view of it. */
View add_update(Compiler *compiler, const Work *work, const View *target, View patch);

View build_addition(Compiler *compiler, const Work *work);
View build_reduction(Compiler *compiler, const Work *work);
View build_matmul(Compiler *compiler, const Work *work);

#endif
