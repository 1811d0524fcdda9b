/* A kernel of a plan, and chains of them. */
#ifndef TNP_CPU_RUNTIME_STAGE_H
#define TNP_CPU_RUNTIME_STAGE_H

#include "backends/cpu/interpreter/tiling.h"

/* An operand that is found anew at each run. */
typedef struct SlotBinding {
  int32_t operand, slot;
  uintptr_t offset;
} SlotBinding;

/* Neighbouring stages whose first axes can be cut into the same slices, such that a slice of one
 * needs only that slice of the others. A few slices at a time go through all the stages, while they
 * are in one core's cache and with no waiting between the stages. */
typedef struct Chain {
  int length; /* 1 for a stage that runs alone */
  int64_t slices;
  int64_t block; /* slices at a time */
  double nanoseconds;
} Chain;

typedef struct Stage {
  Chain chain; /* that starts here */
  Tiling *tiling;
  int binding_count;
  SlotBinding bindings[MAX_OPERANDS];
  uintptr_t addresses[MAX_OPERANDS];
  Kernel kernel; /* a copy, to write addresses into */
} Stage;

/* The longest worthwhile chain at the start of `count` stages that have yet to be bound. */
Chain chain_find(const Stage *stages, int count);

/* Runs the chain that starts at a stage. All of its stages must be bound. */
void chain_run(const Stage *stages);

#endif
