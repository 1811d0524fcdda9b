/* What link.c, which makes commands, shares with the files that make kernels. */
#ifndef TNP_COMPILER_SCHEDULE_LINKER_H
#define TNP_COMPILER_SCHEDULE_LINKER_H

#include "compiler/compiler.h"
#include "compiler/runtime/program.h"

typedef struct Linker {
  Compiler *compiler;
  const Block *block;
  Procedure *procedure;
} Linker;

/* The address of a value's element at `offset`. A constant's memory is allocated on first use. */
SlotOffset place_of(const Linker *linker, Value *value, int64_t offset);

/* Appends a kernel to the procedure, merging its axes. */
void add_kernel(const Linker *linker, int device, Kernel *kernel);

/* Has the procedure run the kernel, on the CPU, only if a later command fails. */
void add_undo(const Linker *linker, Kernel *kernel);

/* Memory on the CPU that nothing else in the program uses. */
Value *reserve_value(const Linker *linker, tnp_dtype dtype, int64_t size);

/* A copy of the operation that lasts as long as the program. */
const tnp_operation *keep_operation(const Linker *linker, const tnp_operation *operation);

static inline void place_operand(Operand *operand, SlotOffset place) {
  operand->at = place.at;
  operand->slot = place.slot;
}

/* emit.c: the kernel of a step with terms, or of a matmul. */
void write_kernel(const Linker *linker, const Step *step, Kernel *kernel);

/* emit_lowered.c */
void emit_lowered(const Linker *linker, const Node *node);
void emit_copy(const Linker *linker, Value *target, Value *source);

/* Emits kernels that save the elements of the caller's array that the value's step is about to
 * change, and that restore them if the run fails. */
void emit_undo(const Linker *linker, Value *value);

/* emit_loop.c: a scan as one kernel. Returns false if its scheduled body does not allow that. */
bool emit_loop(const Linker *linker, const Node *scan);

#endif
