/* From lowered instructions to a routine. */
#ifndef TNP_CPU_GENERATOR_SCHEDULE_H
#define TNP_CPU_GENERATOR_SCHEDULE_H

#include "backends/cpu/generator/routine.h"
#include "backends/cpu/interpreter/tiling.h"

/* Nodes, each after its inputs. */
typedef struct Order {
  int count;
  Vector nodes[MAX_NODES];
} Order;

/* Fails the routine's graph if it cannot. */
void schedule_routine(Routine *routine, const Tiling *tiling, const Pass *pass);

/* registers.c */

typedef struct Allocator {
  Routine *routine;
  uint32_t pinned; /* registers that a whole stretch keeps for one value */
  int kept_slots;  /* the first of the frame, which hold hoisted values */
  Home memory[MAX_NODES];
  int16_t registers[MAX_NODES];           /* or -1 */
  int next_use[MAX_NODES];                /* a position in the block being allocated */
  int later_uses[MAX_NODES][NODE_INPUTS]; /* for each position, when its inputs are next used */
} Allocator;

/* Gives a slot in the frame to each hoisted value that the orders use. */
void allocator_start(Allocator *allocator, Routine *routine, const Order *orders, int count);

/* Reserves registers for the carries, and if asked to, for other values that outlast a turn.
 * Returns the block that loads those. */
Block pin_registers(Allocator *allocator, const Order *body, bool pins_invariants);

Block allocate_block(Allocator *allocator, const Order *order);

/* The most values of an order's own that are live at once. */
int register_pressure(Allocator *allocator, const Order *order);

#endif
