/* Runs of instructions that one loop does much faster than one loop each, to the same bits. */
#ifndef TNP_CPU_INTERPRETER_IDIOMS_H
#define TNP_CPU_INTERPRETER_IDIOMS_H

#include <stdbool.h>

#include "ir/kernel.h"

/* n / (1 + exp(-x)), where n is a constant, as in a sigmoid, or x, as in SiLU. In one loop, the
 * divider works while the exponential keeps the multipliers busy. */
typedef struct Logistic {
  int argument; /* x */
  int parts[3]; /* the negation, the exponential and the sum, which nothing else uses */
} Logistic;

/* Whether instruction `index` is the division of such a run. */
bool find_logistic(const Kernel *kernel, int index, Logistic *found);

int instruction_input_count(const Instruction *instruction);

#endif
