/* Dead code elimination. One marking pass covers every block, so it also finds a loop's unused
 * results, and state that feeds nothing but itself. */
#include "compiler/runtime/program.h"
#include "compiler/simplify/builder.h"

/* `pending` is a stack of live values whose dependencies are not yet marked. */
static void mark(Value **pending, Value *value) {
  if (!value || value->live)
    return;
  value->live = true;
  value->next_live = *pending;
  *pending = value;
}

static void mark_node(Value **pending, Node *node) {
  if (node->live)
    return;
  node->live = true;
  for (int i = 0; i < node->operand_count; i++)
    mark(pending, node->operands[i].base);
  if (node->code == OP_WHILE_LOOP)
    mark(pending, node->results[node->result_count - 1]);
  else if (node->kind != NODE_CONTROL)
    for (int i = 0; i < node->result_count; i++)
      mark(pending, node->results[i]);
}

/* Returns whether the block has any effects. */
static bool mark_effects(Value **pending, const Block *block) {
  bool found = false;
  for (int i = 0; i < block->node_count; i++) {
    Node *node = block->nodes[i];
    for (int body = 0; body < 2 && node->bodies[body]; body++)
      node->effects |= mark_effects(pending, node->bodies[body]);
    if (node->effects)
      mark_node(pending, node);
    found |= node->effects;
  }
  return found;
}

static void mark_needs(Value **pending, Value *value) {
  mark(pending, value->initial);
  for (int i = 0; i < 2; i++) {
    mark(pending, value->inner[i]);
    if (value->inner[i])
      mark(pending, value->inner[i]->replaces);
  }
  if (value->producer)
    mark_node(pending, value->producer);
  else
    mark(pending, value->outer);
}

static void sweep_ports(Block *block) {
  for (int i = 0; i < block->port_count; i++) {
    Value *port = block->ports[i];
    if (port && (!port->live || (port->outer && !port->outer->live))) {
      port->slot = 0;
      block->ports[i] = NULL;
    }
  }
}

/* Lists the values that the bodies capture as operands of the node, so that later passes see those
 * reads. */
static void list_captures(Compiler *compiler, Node *node) {
  View *operands = NULL;
  int count = 0;
  if (node->operand_count)
    APPEND(compiler, operands, count, node->operands[0]);
  for (int body = 0; body < 2 && node->bodies[body]; body++) {
    const Block *block = node->bodies[body];
    for (int i = 0; i < block->port_count; i++) {
      const Value *port = block->ports[i];
      if (port && port->outer->producer != node)
        APPEND(compiler, operands, count, (View){.base = port->outer});
    }
  }
  node->operands = operands;
  node->operand_count = count;
}

static bool sweep(Compiler *compiler, Block *block);

static void sweep_node(Compiler *compiler, Node *node) {
  for (int i = 0; i < node->result_count; i++) {
    Value *result = node->results[i];
    if (result->replaces && !result->replaces->live)
      result->replaces = NULL;
    if (!result->live)
      node->results[i] = NULL;
  }
  if (node->kind != NODE_CONTROL)
    return;
  for (int body = 0; body < 2 && node->bodies[body]; body++)
    node->fallible |= sweep(compiler, node->bodies[body]);
  list_captures(compiler, node);
}

/* Returns whether running the block can fail. */
static bool sweep(Compiler *compiler, Block *block) {
  sweep_ports(block);
  Node **kept = NEW(compiler, Node *, block->node_count);
  int count = 0;
  bool fallible = false;
  for (int early = 1; early >= 0; early--) {
    for (int i = 0; i < block->node_count; i++) {
      Node *node = block->nodes[i];
      if (!node->live || node->early != early)
        continue;
      sweep_node(compiler, node);
      kept[count] = node;
      node->position = ++count;
      fallible |= node->fallible;
    }
  }
  block->nodes = kept;
  block->node_count = count;
  return fallible;
}

void prune(Compiler *compiler, Block *root) {
  Value *pending = NULL;
  for (int i = 0; i < root->port_count; i++)
    mark(&pending, root->ports[i]);
  compiler->program->communicates = mark_effects(&pending, root);
  while (pending) {
    Value *value = pending;
    pending = value->next_live;
    mark_needs(&pending, value);
  }
  sweep(compiler, root);
}
