/* Fusing elementwise nodes into their consumers. Going backwards, every load of a node's result is
 * known by the time that the node is reached. Either each load is replaced by the computation, or
 * the node starts a step of its own. */
#include "compiler/schedule/step.h"

enum {
  EXPENSIVE = 100,
  MAX_RECOMPUTE_COST = 3, /* simple operations, plus the full-sized arrays that they read */
  MAX_RECOMPUTATIONS = 4
};

/* A term that loads a value. */
typedef struct Use {
  struct Use *next;
  Step *step;
  int term;
} Use;

static int operation_cost(const Node *node) {
  switch (node->code) {
  case OP_CAST: return node->operands[0].base->dtype != node->results[0]->dtype;
  case OP_IOTA: return 0;
  case OP_NEGATIVE:
  case OP_INVERT:
  case OP_ADD:
  case OP_SUBTRACT:
  case OP_MULTIPLY:
  case OP_LEAD:
  case OP_WEIGH:
  case OP_MAXIMUM:
  case OP_MINIMUM:
  case OP_EQUAL:
  case OP_NOT_EQUAL:
  case OP_LESS:
  case OP_LESS_EQUAL:
  case OP_BITWISE_AND:
  case OP_BITWISE_OR:
  case OP_BITWISE_XOR:
  case OP_WHERE: return 1;
  default: return EXPENSIVE;
  }
}

static int recompute_cost(const Node *node) {
  int cost = operation_cost(node);
  for (const View *operand = node->operands; operand < node->operands + node->operand_count;
       operand++) {
    const Node *producer = operand->base->stored ? NULL : operand->base->producer;
    if (moving_axes(&operand->access) != long_axes(&node->shape) || node->shape.ndim == 0)
      continue;
    if (producer && producer->kind == NODE_MATMUL)
      cost += EXPENSIVE; /* an epilogue stores the result in place of the product, for nothing */
    else
      cost += producer && producer->kind == NODE_MAP ? producer->recompute_cost : 1;
  }
  return cost < EXPENSIVE ? cost : EXPENSIVE;
}

static bool has_terms(const Node *node) {
  return node->kind == NODE_MAP || node->kind == NODE_REDUCE || node->kind == NODE_UPDATE;
}

static void require_stored(Value *value) {
  value->stored = true;
  value->readers++;
}

static void survey(const Block *block) {
  for (int i = 0; i < block->node_count; i++) {
    const Node *node = block->nodes[i];
    for (int k = 0; k < node->operand_count && !has_terms(node); k++)
      require_stored(node->operands[k].base);
    for (int k = 0; k < node->result_count; k++) {
      Value *result = node->results[k];
      if (!result)
        continue;
      result->stored |= value_escapes(result);
      if (result->initial && result->initial->kind != VALUE_CONSTANT) {
        require_stored(result->initial);
        result->initial->overwritten_at = node->position;
      }
      if (result->replaces && !result->replaces->overwritten_at)
        result->replaces->overwritten_at = node->position;
    }
  }
  for (int i = 0; i < block->node_count; i++)
    if (block->nodes[i]->kind == NODE_MAP)
      block->nodes[i]->recompute_cost = recompute_cost(block->nodes[i]);
}

static bool is_literal(const Value *value, const Access *access) {
  return value->kind == VALUE_CONSTANT && !moving_axes(access);
}

static int add_load(Compiler *compiler, Step *step, Value *value, const Access *access) {
  int index = step_find_term(step, value, access);
  if (index >= 0)
    return index;
  Term term = {value, *access, is_literal(value, access) ? OP_CONSTANT : OP_LOAD, {0}};
  APPEND(compiler, step->terms, step->term_count, term);
  value->readers++;
  if (value->producer) {
    Use *use = NEW(compiler, Use, 1);
    *use = (Use){value->uses, step, step->term_count - 1};
    value->uses = use;
  }
  return step->term_count - 1;
}

static void compute_term(Compiler *compiler, Step *step, int index, const Access *accesses) {
  const Node *node = step->terms[index].value->producer;
  step->terms[index].code = node->code;
  node->results[0]->readers--;
  for (int i = 0; i < node->operand_count; i++) {
    int input = add_load(compiler, step, node->operands[i].base, &accesses[i]);
    step->terms[index].inputs[i] = input;
  }
}

/* Whether reading `value` as late as `step` would cost a copy of it, made before it changes. */
static bool reads_too_late(const Step *step, const Node *node, const Value *value,
                           const Access *access) {
  if (value->overwritten_at < node->position || value->overwritten_at > step->position)
    return false;
  if (value->overwritten_at < step->position)
    return true;
  return step->stores[0].value->initial && !accesses_equal(access, &step->stores[0].access);
}

static bool try_inline(Compiler *compiler, const Node *node, const Use *use) {
  Step *step = use->step;
  Access accesses[3];
  int instructions = node->code == OP_IOTA ? 2 : 0, operands = node->code == OP_IOTA ? 0 : -1;
  for (int i = 0; i < node->operand_count; i++) {
    const View *operand = &node->operands[i];
    if (!access_compose(&step->shape, &step->terms[use->term].access, &operand->shape,
                        &operand->access, &accesses[i]) ||
        reads_too_late(step, node, operand->base, &accesses[i]))
      return false;
    if (step_find_term(step, operand->base, &accesses[i]) < 0) {
      instructions++;
      operands += !is_literal(operand->base, &accesses[i]);
    }
  }
  if (!step_fits(step, instructions, operands))
    return false;
  compute_term(compiler, step, use->term, accesses);
  return true;
}

/* Whether a value that a step repeats would be computed again for each repeat. The CPU computes
 * what is constant along a row only once for it. */
static bool is_stretched(const Node *node, const Use *use) {
  const Step *step = use->step;
  int64_t size = shape_size(&step->shape);
  if (size <= node->results[0]->size || size <= SMALL_KERNEL)
    return false;
  Axes moving = moving_axes(&step->terms[use->term].access);
  bool only_leading_axes_move = (moving & (moving + 1)) == 0;
  return node->device != CPU || !only_leading_axes_move;
}

static bool worth_inlining(const Node *node) {
  const Value *value = node->results[0];
  if (value->stored)
    return false;

  int uses = 0;
  double points = 0;
  bool stretched = false;
  for (const Use *use = value->uses; use; use = use->next, uses++) {
    points += (double)shape_size(&use->step->shape);
    stretched |= is_stretched(node, use);
  }
  bool only_moves = operation_cost(node) == 0;
  bool cheap = node->recompute_cost <= MAX_RECOMPUTE_COST && uses <= MAX_RECOMPUTATIONS;
  if (points <= (double)value->size || node->code == OP_IOTA)
    return true;
  if (stretched)
    return cheap && (only_moves || node->device != CPU);
  return uses == 1 || cheap;
}

/* Returns whether nothing is left that loads the node's result. */
static bool inline_node(Compiler *compiler, const Node *node) {
  if (node->kind != NODE_MAP || !worth_inlining(node))
    return false;
  for (const Use *use = node->results[0]->uses; use; use = use->next)
    if (!try_inline(compiler, node, use))
      return false;
  return true;
}

static void add_root_store(Compiler *compiler, Step *step, const Node *node) {
  Store store = {
      .value = node->results[0], .access = contiguous_access(&node->shape), .code = OP_STORE};
  if (node->kind == NODE_MAP) {
    Access accesses[3];
    for (int i = 0; i < node->operand_count; i++)
      accesses[i] = node->operands[i].access;
    add_load(compiler, step, store.value, &store.access);
    compute_term(compiler, step, 0, accesses);
  } else {
    add_load(compiler, step, node->operands[0].base, &node->operands[0].access);
  }

  if (node->kind == NODE_UPDATE) {
    store.access = *node->target;
  } else if (node->kind == NODE_REDUCE) {
    Order kept = natural_order(long_axes(&node->shape) & ~node->reduced);
    Shape shape = shape_arrange(&node->shape, kept);
    Access dense = contiguous_access(&shape);
    store.access = access_spread(&dense, kept);
    store.code = node->code;
  }
  APPEND(compiler, step->stores, step->store_count, store);
}

static Step *start_step(Compiler *compiler, Node *node) {
  Step *step = NEW(compiler, Step, 1);
  step->device = node->device;
  step->position = node->position;
  step->shape = shape_select(&node->shape, long_axes(&node->shape));
  step->reduced = node->reduced;
  if (has_terms(node))
    add_root_store(compiler, step, node);
  else
    step->node = node;
  for (int i = 0; i < node->result_count; i++)
    if (node->results[i])
      node->results[i]->step = step;
  return step;
}

void fuse(Compiler *compiler, Block *block) {
  survey(block);
  block->steps = NEW(compiler, Step *, block->node_count);
  for (int i = block->node_count - 1; i >= 0; i--)
    if (!inline_node(compiler, block->nodes[i]))
      block->steps[i] = start_step(compiler, block->nodes[i]);
}
