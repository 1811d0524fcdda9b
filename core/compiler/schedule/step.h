/* Building steps, and the queries on them that the passes share. */
#ifndef TNP_COMPILER_SCHEDULE_STEP_H
#define TNP_COMPILER_SCHEDULE_STEP_H

#include "compiler/compiler.h"

/* A kernel of at most this many points costs more to start than to run. */
enum { SMALL_KERNEL = 128 };

/* A bound on the terms of a step that fits a kernel: each term is an instruction, or the
 * TERM_SOURCE of one. */
enum { MAX_TERMS = 2 * MAX_INSTRUCTIONS };

static inline int term_input_count(const Term *term) {
  return term->code == TERM_SOURCE ? 0 : has_source(term->code) ? 2 : input_count(term->code);
}

static inline bool term_reads(const Term *term) {
  return term->code == OP_LOAD || term->code == TERM_SOURCE;
}

static inline bool term_can_fail(const Term *term) {
  return (term->code == OP_GATHER || term->code == OP_CHECK) && term->value->producer->fallible;
}

/* A load, or a literal where it would read just one element of a constant. */
Term load_term(Value *value, const Access *access);

/* Returns the index of the new term. */
int step_add_term(Compiler *compiler, Step *step, const Term *term);
void step_add_store(Compiler *compiler, Step *step, Store store);

/* Makes `step` like `model`, but with no terms or stores. It keeps its memory for them. */
void step_restart(Step *step, const Step *model);
void step_copy(Compiler *compiler, Step *step, const Step *model);

/* The index of a term with the same elements as `wanted`, whether loaded or computed, or -1. */
int step_find_term(const Step *step, const Term *wanted);

/* A store of `value`, or NULL: with this access, or with any if that is NULL. */
const Store *step_find_store(const Step *step, const Value *value, const Access *access);

static inline bool step_is_map(const Step *step) { return !step->node && !step->reduced; }

static inline bool step_is_matmul(const Step *step) {
  return step->node && step->node->kind == NODE_MATMUL;
}

/* Whether the step is a single gather with loaded positions, which runs as FAMILY_GATHER. */
bool step_is_plain_gather(const Step *step);

/* Whether it reduces, and does more than store one reduction at its end. */
bool step_is_row_program(const Step *step);

bool step_can_fail(const Step *step);

/* Whether the step's loads allow it to store `result` in place over `value`. */
bool step_can_store_over(const Step *step, const Value *result, const Value *value);

/* Iterate over the values that a step writes to memory, and those that it reads. The reads exclude
 * constants and the step's own results. Entries may be NULL or repeated. */
int step_write_count(const Step *step);
Value *step_write(const Step *step, int index);
int step_read_count(const Step *step);
Value *step_read(const Step *step, int index);

/* Raises the `last_read` of each value that the step reads to the step's position. */
void step_note_reads(const Step *step);

/* Adds `change` to the `readers` count of each value that the step loads or updates. */
void step_count_readers(const Step *step, int change);

/* The shape of the elements that a scatter writes. */
Shape scattered_shape(const Node *scatter);

void find_last_fallible(Block *block);

#endif
