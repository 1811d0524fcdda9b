/* What one kernel can hold, and which kernel forms are worthwhile on each device. */
#ifndef TNP_COMPILER_SCHEDULE_LIMITS_H
#define TNP_COMPILER_SCHEDULE_LIMITS_H

#include "compiler/schedule/step.h"

/* How an instruction uses an operand. Uses that differ only in their offset share one operand. */
typedef struct OperandUse {
  int code;     /* the instruction's; OP_IOTA for every counter */
  Value *value; /* NULL for a counter */
  const Access *access;
  int64_t extent, step; /* of a gather */
} OperandUse;

typedef struct OperandList {
  int count;
  OperandUse uses[MAX_OPERANDS]; /* for each operand, the use with the lowest offset */
} OperandList;

/* Returns false if the term uses no operand. */
bool operand_use_of_term(const Step *step, const Term *term, OperandUse *use);
OperandUse operand_use_of_store(const Store *store);

/* The index of the operand that serves the use, or -1. */
int find_operand(const OperandList *list, const OperandUse *use);

/* Lists the operands of the step's terms and stores. Returns false if there are too many for a
 * kernel. */
bool step_list_operands(const Step *step, OperandList *list);

/* An upper bound. */
int step_instruction_count(const Step *step);

/* Whether it can be one kernel, and one that its device runs well. */
bool step_fits(const Step *step);

#endif
