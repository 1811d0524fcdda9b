/* What the passes ask about steps. */
#ifndef TNP_COMPILER_SCHEDULE_STEP_H
#define TNP_COMPILER_SCHEDULE_STEP_H

#include "compiler/compiler.h"

/* A kernel of at most this many points costs more to start than to run. */
enum { SMALL_KERNEL = 128 };

/* Whether a kernel has room for the step, and for this much more. */
bool step_fits(const Step *step, int more_instructions, int more_operands);

/* The index of the term, or -1. */
int step_find_term(const Step *step, const Value *value, const Access *access);

/* The store of `value`, or NULL. */
const Store *step_find_store(const Step *step, const Value *value);

static inline bool step_is_map(const Step *step) { return !step->node && !step->reduced; }

static inline bool step_is_matmul(const Step *step) {
  return step->node && step->node->kind == NODE_MATMUL;
}

/* The values in memory that a step writes, and those that it reads, constants and its own product
 * apart. Some entries are NULL, and some repeat. */
int step_write_count(const Step *step);
Value *step_write(const Step *step, int index);
int step_read_count(const Step *step);
Value *step_read(const Step *step, int index);

/* Makes the step the latest reader of all that it reads, unless there is a later one. */
void step_note_reads(const Step *step);

#endif
