/* Orders the nodes that the effects need. Each is made just before its first use, which keeps few
 * values live. Where registers allow, the loop is unrolled and the copies are interleaved, to hide
 * latency. */
#include "backends/cpu/generator/schedule.h"

#include <stdlib.h>
#include <string.h>

#include "backends/cpu/generator/lowering.h"

enum {
  MAX_UNROLLING = 4,
  MAX_UNROLLED_NODES = 320,
  SPARED_REGISTERS = 6 /* for constants */
};

enum { SETUP, BODY, PHASES };

typedef struct Scheduler {
  Routine *routine;
  Lowering lowering;
  uint16_t marks[MAX_NODES], mark; /* a node is in the order being made if it has the mark */
  bool is_hoisted[MAX_NODES];
  Order hoisted;
  Order orders[MAX_STRETCHES][PHASES];
  Order copies[PHASES][MAX_UNROLLING];
  Allocator allocator;
} Scheduler;

static void visit(Scheduler *scheduler, Order *order, Vector vector) {
  const Graph *graph = &scheduler->routine->graph;
  const Node *node = &graph->nodes[vector];
  const bool varies = graph->varies[vector];
  if (!vector || node->op == V_CONSTANT || node->op == V_CARRY ||
      (varies ? scheduler->marks[vector] == scheduler->mark : scheduler->is_hoisted[vector]))
    return;
  for (int i = 0; i < NODE_INPUTS; i++)
    visit(scheduler, order, node->inputs[i]);
  scheduler->marks[vector] = scheduler->mark;
  scheduler->is_hoisted[vector] = !varies;
  order = varies ? order : &scheduler->hoisted;
  order->nodes[order->count++] = vector;
}

/* A store may overwrite what is loaded, so all values come before any store. */
static void order_effects(Scheduler *scheduler, Order *order, const Effects *effects) {
  const Node *nodes = scheduler->routine->graph.nodes;
  order->count = 0;
  scheduler->mark++;
  for (int i = 0; i < effects->count; i++) {
    const Node *effect = &nodes[effects->list[i]];
    if (effect->op == V_REPORT)
      visit(scheduler, order, effects->list[i]);
    for (int input = 0; input < NODE_INPUTS; input++)
      visit(scheduler, order, effect->inputs[input]);
  }
  for (int i = 0; i < effects->count; i++)
    visit(scheduler, order, effects->list[i]);
}

static void take_turns(Scheduler *scheduler, Order *order, const Order *copies, int count) {
  order->count = 0;
  scheduler->mark++;
  for (int at = 0, unfinished = count; unfinished > 0; at++) {
    unfinished = 0;
    for (const Order *copy = copies; copy < copies + count; copy++) {
      if (at >= copy->count)
        continue;
      unfinished++;
      if (scheduler->marks[copy->nodes[at]] != scheduler->mark)
        order->nodes[order->count++] = copy->nodes[at];
      scheduler->marks[copy->nodes[at]] = scheduler->mark;
    }
  }
}

static void lower_copy(Scheduler *scheduler, Fill fill, int copy) {
  Lowering *lowering = &scheduler->lowering;
  lowering->fill = fill;
  lowering->first_point = copy * lowering->graph->words;
  lower_instructions(lowering);
  order_effects(scheduler, &scheduler->copies[SETUP][copy], &lowering->setup);
  order_effects(scheduler, &scheduler->copies[BODY][copy], &lowering->effects);
}

static void add_stretch(Scheduler *scheduler, Fill fill, int copies) {
  Routine *routine = scheduler->routine;
  for (int copy = 0; copy < copies; copy++)
    lower_copy(scheduler, fill, copy);
  for (int phase = 0; phase < PHASES; phase++)
    take_turns(scheduler, &scheduler->orders[routine->stretch_count][phase],
               scheduler->copies[phase], copies);
  const int points = copies * routine->graph.words;
  routine->stretches[routine->stretch_count++] =
      (Stretch){.points = points,
                .minimum = fill == FILL_WHOLE ? points + scheduler->lowering.reads_next_point : 1};
}

static bool has_calls(const Graph *graph, const Order *order) {
  for (int i = 0; i < order->count; i++)
    if (graph->nodes[order->nodes[i]].op == V_CALL)
      return true;
  return false;
}

static int choose_unrolling(Scheduler *scheduler, int64_t columns) {
  const Graph *graph = &scheduler->routine->graph;
  lower_copy(scheduler, FILL_WHOLE, 0);
  const Order *body = &scheduler->copies[BODY][0];
  const int pressure =
      register_pressure(&scheduler->allocator, body) + scheduler->lowering.setup.count;
  int copies = has_calls(graph, body) ? 1 : MAX_UNROLLING;
  while (copies > 1 &&
         (copies * pressure > usable_registers(graph) - SPARED_REGISTERS * has_avx512(graph) ||
          copies * body->count > MAX_UNROLLED_NODES || copies * graph->words > columns))
    copies /= 2;
  return copies;
}

static void add_stretches(Scheduler *scheduler, const Tiling *tiling) {
  const int64_t columns = tiling->shape[tiling->axes.column];
  if (columns >= scheduler->routine->graph.words) {
    const int copies = choose_unrolling(scheduler, columns);
    if (copies > 1)
      add_stretch(scheduler, FILL_WHOLE, copies);
    add_stretch(scheduler, FILL_WHOLE, 1);
  }
  add_stretch(scheduler, columns == 1 ? FILL_ONE : FILL_PART, 1);
}

static void allocate_routine(Scheduler *scheduler) {
  Routine *routine = scheduler->routine;
  Allocator *allocator = &scheduler->allocator;
  allocator_start(allocator, routine, (const Order *)scheduler->orders,
                  routine->stretch_count * PHASES);
  routine->hoisted = allocate_block(allocator, &scheduler->hoisted);
  for (int i = 0; i < routine->stretch_count; i++) {
    Stretch *stretch = &routine->stretches[i];
    const Order *orders = scheduler->orders[i];
    const bool repeats = routine->iterations > 0 || i == 0;
    stretch->entry = pin_registers(allocator, &orders[BODY],
                                   repeats && !has_calls(&routine->graph, &orders[BODY]));
    stretch->setup = allocate_block(allocator, &orders[SETUP]);
    stretch->body = allocate_block(allocator, &orders[BODY]);
  }
}

void schedule_routine(Routine *routine, const Tiling *tiling, const Pass *pass) {
  Scheduler *scheduler = malloc(sizeof *scheduler);
  if (!scheduler) {
    give_up(&routine->graph);
    return;
  }
  scheduler->routine = scheduler->allocator.routine = routine;
  scheduler->lowering.graph = &routine->graph;
  scheduler->lowering.tiling = tiling;
  scheduler->lowering.pass = pass;
  scheduler->mark = scheduler->hoisted.count = 0;
  memset(scheduler->marks, 0, sizeof scheduler->marks);
  memset(scheduler->is_hoisted, 0, sizeof scheduler->is_hoisted);
  routine->stretch_count = routine->step_count = 0;
  routine->iterations = tiling->kernel->family == FAMILY_LOOP ? tiling->shape[tiling->ndim] : 0;

  add_stretches(scheduler, tiling);
  if (!routine->graph.has_failed)
    allocate_routine(scheduler);
  free(scheduler);
}
