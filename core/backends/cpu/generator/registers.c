/* Register allocation for one block. When registers run out, it spills the value whose next use is
 * furthest away. */
#include <limits.h>

#include "backends/cpu/generator/schedule.h"

enum { NEVER = INT_MAX, NO_REGISTER = -1, MIN_WORKING_REGISTERS = NODE_INPUTS + 1 };

/* The input that an operation can read from memory, or -1. */
static int memory_input(const Node *node) {
  switch (node->op) {
  case V_MULTIPLY_ADD:
  case V_PERMUTE_TWO: return 2;
  case V_SELECT_IF: return 1;
  case V_JOIN_HALVES: return -1;
  default: return node->op >= V_ADD_REAL && node->inputs[1] ? 1 : -1;
  }
}

/* Offsets that are read a word at a time are never in a register. */
static bool needs_memory(const Node *node, int input) {
  return input == 1 && (node->op == V_LOAD || node->op == V_BROADCAST || node->op == V_QUADS);
}

static void add_step(Routine *routine, MachineStep step) {
  if (routine->step_count == MAX_MACHINE_STEPS)
    give_up(&routine->graph);
  else
    routine->steps[routine->step_count++] = step;
}

static void add_move(Routine *routine, Home to, Home from) {
  add_step(routine, (MachineStep){.result = to, .inputs = {from}});
}

static Home in_register(int index) { return (Home){IN_REGISTER, index}; }

static Home new_slot(Routine *routine, int *used) {
  if (*used == MAX_SLOTS)
    return (Home){IN_FRAME, give_up(&routine->graph)};
  if (*used == routine->slot_count)
    routine->slot_count++;
  return (Home){IN_FRAME, (*used)++};
}

void allocator_start(Allocator *allocator, Routine *routine, const Order *orders, int count) {
  const Graph *graph = &routine->graph;
  allocator->pinned = allocator->kept_slots = routine->slot_count = 0;
  for (int i = 0; i < graph->node_count; i++) {
    const Node *node = &graph->nodes[i];
    allocator->memory[i] = node->op == V_CONSTANT ? (Home){IN_POOL, node->immediate} : (Home){0};
    allocator->registers[i] = NO_REGISTER;
  }
  for (const Order *order = orders; order < orders + count; order++)
    for (int at = 0; at < order->count; at++)
      for (int i = 0; i < NODE_INPUTS; i++) {
        const Vector input = graph->nodes[order->nodes[at]].inputs[i];
        if (input && !graph->varies[input] && !allocator->memory[input].kind)
          allocator->memory[input] = new_slot(routine, &allocator->kept_slots);
      }
}

/* Leaves in `next_use` the first use of every value that the order makes or uses. */
static void find_uses(Allocator *allocator, const Order *order) {
  const Node *nodes = allocator->routine->graph.nodes;
  for (int at = 0; at < order->count; at++) {
    allocator->next_use[order->nodes[at]] = NEVER;
    for (int i = 0; i < NODE_INPUTS; i++)
      allocator->next_use[nodes[order->nodes[at]].inputs[i]] = NEVER;
  }
  for (int at = order->count - 1; at >= 0; at--) {
    const Vector *inputs = nodes[order->nodes[at]].inputs;
    for (int i = 0; i < NODE_INPUTS; i++)
      allocator->later_uses[at][i] = allocator->next_use[inputs[i]];
    for (int i = 0; i < NODE_INPUTS; i++)
      allocator->next_use[inputs[i]] = at;
  }
}

int register_pressure(Allocator *allocator, const Order *order) {
  const Graph *graph = &allocator->routine->graph;
  find_uses(allocator, order);
  int live = 0, most = 1;
  for (int at = 0; at < order->count; at++) {
    const Vector *inputs = graph->nodes[order->nodes[at]].inputs;
    for (int i = 0; i < NODE_INPUTS; i++) {
      const bool is_own = graph->varies[inputs[i]] && graph->nodes[inputs[i]].op != V_CARRY;
      live -= is_own && allocator->next_use[inputs[i]] != NEVER &&
              allocator->later_uses[at][i] == NEVER;
      allocator->next_use[inputs[i]] = allocator->later_uses[at][i];
    }
    live += allocator->next_use[order->nodes[at]] != NEVER;
    most = live > most ? live : most;
  }
  return most;
}

/* Takes registers from the top down. */
static int pin(Allocator *allocator, Vector vector) {
  const int index =
      usable_registers(&allocator->routine->graph) - 1 - __builtin_popcount(allocator->pinned);
  if (index < MIN_WORKING_REGISTERS)
    return give_up(&allocator->routine->graph);
  allocator->pinned |= 1U << index;
  return allocator->registers[vector] = (int16_t)index;
}

Block pin_registers(Allocator *allocator, const Order *body, bool pins_invariants) {
  Routine *routine = allocator->routine;
  const Graph *graph = &routine->graph;
  const int pressure = register_pressure(allocator, body) + 2;
  int *gains = allocator->next_use;
  allocator->pinned = 0;
  for (int i = 0; i < graph->node_count; i++)
    allocator->registers[i] = NO_REGISTER, gains[i] = 0;
  for (int at = 0; at < body->count; at++) {
    const Node *node = &graph->nodes[body->nodes[at]];
    if (node->op == V_SET_CARRY)
      pin(allocator, node->inputs[1]);
    /* A memory operand is nearly free, for instructions that take one. */
    for (int i = 0; i < NODE_INPUTS && node->op != V_REPORT; i++)
      if (node->inputs[i] && !graph->varies[node->inputs[i]] && !needs_memory(node, i))
        gains[node->inputs[i]] += i == memory_input(node) ? 1 : 2;
  }

  const int first = routine->step_count;
  const int working = pressure > MIN_WORKING_REGISTERS ? pressure : MIN_WORKING_REGISTERS;
  while (pins_invariants &&
         __builtin_popcount(allocator->pinned) + working < usable_registers(graph)) {
    int best = 0;
    for (int i = 1; i < graph->node_count; i++)
      best = gains[i] > gains[best] ? i : best;
    if (!best)
      break;
    gains[best] = 0;
    add_move(routine, in_register(pin(allocator, best)), allocator->memory[best]);
  }
  return (Block){first, routine->step_count - first};
}

typedef struct RegisterFile {
  Allocator *allocator;
  Vector holders[32];
  int used_slots;
} RegisterFile;

static Home in_memory(RegisterFile *file, Vector vector) {
  Allocator *allocator = file->allocator;
  if (!allocator->memory[vector].kind) {
    allocator->memory[vector] = new_slot(allocator->routine, &file->used_slots);
    add_move(allocator->routine, allocator->memory[vector],
             in_register(allocator->registers[vector]));
  }
  return allocator->memory[vector];
}

static void release(RegisterFile *file, Vector vector) {
  const int index = file->allocator->registers[vector];
  if (index == NO_REGISTER || file->allocator->pinned >> index & 1)
    return;
  file->holders[index] = 0;
  file->allocator->registers[vector] = NO_REGISTER;
}

/* Takes none of the `busy` registers. */
static int take_register(RegisterFile *file, Vector vector, uint32_t busy, int preferred) {
  Allocator *allocator = file->allocator;
  int best = NO_REGISTER;
  int64_t best_score = -1;
  for (int i = 0; i < usable_registers(&allocator->routine->graph); i++) {
    const Vector holder = file->holders[i];
    /* What is in memory already can be dropped for nothing. */
    const int64_t score =
        !holder ? (int64_t)NEVER + (i == preferred)
                : allocator->next_use[holder] + (allocator->memory[holder].kind ? MAX_NODES : 0);
    if (!((busy | allocator->pinned) >> i & 1) && score > best_score)
      best = i, best_score = score;
  }
  if (file->holders[best]) {
    in_memory(file, file->holders[best]);
    release(file, file->holders[best]);
  }
  file->holders[best] = vector;
  return allocator->registers[vector] = (int16_t)best;
}

static void place_inputs(RegisterFile *file, const Node *node, MachineStep *step) {
  Allocator *allocator = file->allocator;
  uint32_t busy = 0;
  for (int i = 0; i < NODE_INPUTS; i++)
    if (allocator->registers[node->inputs[i]] != NO_REGISTER)
      busy |= 1U << allocator->registers[node->inputs[i]];
  for (int i = 0; i < NODE_INPUTS; i++) {
    const Vector input = node->inputs[i];
    if (!input)
      continue;
    const bool is_loaded = allocator->registers[input] != NO_REGISTER;
    /* Only the rare path reads the arguments of a patch or a report. */
    const bool may_stay =
        i == memory_input(node) || (i >= 2 && node->op >= V_CALL && node->op <= V_REPORT);
    if (needs_memory(node, i) || (!is_loaded && may_stay)) {
      step->inputs[i] = in_memory(file, input);
      continue;
    }
    if (!is_loaded) {
      const int index = take_register(file, input, busy, NO_REGISTER);
      add_move(allocator->routine, in_register(index), allocator->memory[input]);
      busy |= 1U << index;
    }
    step->inputs[i] = in_register(allocator->registers[input]);
  }
}

static bool has_result(int op) { return (op < V_PREFETCH || op > V_SET_CARRY) && op != V_REPORT; }

static void allocate_step(RegisterFile *file, Vector vector, const int *later_uses) {
  Allocator *allocator = file->allocator;
  const Graph *graph = &allocator->routine->graph;
  const Node *node = &graph->nodes[vector];
  MachineStep step = {.node = vector};
  place_inputs(file, node, &step);
  int preferred =
      NO_REGISTER; /* that of an input that dies, for an instruction that overwrites it */
  for (int i = 0; i < NODE_INPUTS; i++) {
    const Vector input = node->inputs[i];
    allocator->next_use[input] = later_uses[i];
    if (later_uses[i] != NEVER)
      continue;
    if (preferred == NO_REGISTER && input && step.inputs[i].kind == IN_REGISTER &&
        !(allocator->pinned >> step.inputs[i].index & 1))
      preferred = step.inputs[i].index;
    release(file, input);
  }
  uint32_t busy = 0;
  for (int i = 0; i < NODE_INPUTS && node->op == V_GATHER; i++)
    busy |= (uint32_t)(step.inputs[i].kind == IN_REGISTER) << step.inputs[i].index;
  if (has_result(node->op))
    step.result = in_register(take_register(file, vector, busy, preferred));
  step.live = allocator->pinned;
  for (int i = 0; i < usable_registers(graph); i++)
    step.live |= (uint32_t)(file->holders[i] && file->holders[i] != vector) << i;
  add_step(allocator->routine, step);
  if (allocator->memory[vector].kind)
    add_move(allocator->routine, allocator->memory[vector], step.result);
  if (allocator->next_use[vector] == NEVER)
    release(file, vector);
}

Block allocate_block(Allocator *allocator, const Order *order) {
  RegisterFile file = {.allocator = allocator, .used_slots = allocator->kept_slots};
  const int first = allocator->routine->step_count;
  find_uses(allocator, order);
  for (int at = 0; at < order->count && !allocator->routine->graph.has_failed; at++)
    allocate_step(&file, order->nodes[at], allocator->later_uses[at]);
  for (int at = 0; at < order->count; at++) {
    Home *home = &allocator->memory[order->nodes[at]];
    if (home->index >= allocator->kept_slots)
      *home = (Home){0};
  }
  return (Block){first, allocator->routine->step_count - first};
}
