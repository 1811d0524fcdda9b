/* What link.c, which makes commands, shares with emit.c, which makes kernels. */
#ifndef TNP_COMPILER_SCHEDULE_LINKER_H
#define TNP_COMPILER_SCHEDULE_LINKER_H

#include "compiler/compiler.h"
#include "compiler/runtime/program.h"

typedef struct Linker {
  Compiler *compiler;
  const Block *block;
  Procedure *procedure;
} Linker;

/* Where the element at `offset` of a value is. A constant gets its memory when first asked. */
SlotOffset place_of(const Linker *linker, Value *value, int64_t offset);

/* Appends a kernel to the procedure, merging its axes. */
void add_kernel(const Linker *linker, int device, Kernel *kernel);

/* A copy of the operation that lasts as long as the program. */
const tnp_operation *keep_operation(const Linker *linker, const tnp_operation *operation);

/* The kernel of a step with terms, or of a matmul. */
void emit_fused(const Linker *linker, const Step *step);
void emit_lowered(const Linker *linker, const Node *node);
void emit_copy(const Linker *linker, Value *target, Value *source);

#endif
