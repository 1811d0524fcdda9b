/* Fusing elementwise nodes into their consumers. Nodes are visited last to first, so all loads of a
 * node's result are known when it is reached. Either each load is replaced by the computation, or
 * the node starts a step of its own. */
#include <limits.h>

#include "compiler/schedule/limits.h"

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

/* Whether the node depends only on the loop index, as a padding mask does. */
static bool only_counts(const Node *node) {
  if (node->code != OP_BITWISE_AND)
    return is_counter(node->code);
  const Node *last = node->operands[1].base->producer;
  return last && last->code == OP_WITHIN;
}

static int operation_cost(const Node *node) {
  if (only_counts(node))
    return 0;
  switch (node->code) {
  case OP_CAST: return node->operands[0].base->dtype != node->results[0]->dtype;
  case OP_LOAD_IF:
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
      cost += EXPENSIVE; /* stored by the matmul's epilogue instead of the product, it is free */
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

static bool is_source(const Node *node, int operand) {
  return node->kind == NODE_MAP && has_source(node->code) && operand == 1;
}

static bool may_fail(const Node *node) {
  for (int i = 0; i < node->operand_count; i++) {
    const Value *operand = node->operands[i].base;
    if (!operand->stored && operand->producer && operand->producer->may_fail &&
        moving_axes(&node->operands[i].access) == long_axes(&node->shape))
      return true;
  }
  return node->fallible;
}

static void survey_node(const Node *node) {
  for (int k = 0; k < node->operand_count; k++) {
    if (!has_terms(node))
      require_stored(node->operands[k].base);
    node->operands[k].base->stored |= is_source(node, k);
  }
  for (int k = 0; k < node->result_count; k++) {
    Value *result = node->results[k];
    if (!result)
      continue;
    result->stored |= value_escapes(result);
    if (node->effects)
      require_stored(result);
    if (result->initial && result->initial->kind != VALUE_CONSTANT) {
      require_stored(result->initial);
      result->initial->overwritten_at = node->position;
    }
    if (result->replaces && !result->replaces->overwritten_at)
      result->replaces->overwritten_at = node->position;
  }
}

static void survey(const Block *block) {
  for (int i = 0; i < block->node_count; i++)
    survey_node(block->nodes[i]);
  for (int i = 0; i < block->node_count; i++) {
    Node *node = block->nodes[i];
    if (node->kind == NODE_MAP) {
      node->recompute_cost = recompute_cost(node);
      node->may_fail = may_fail(node);
    }
  }
  for (int i = block->node_count - 1, next_write = INT_MAX; i >= 0; i--) {
    Node *node = block->nodes[i];
    for (int k = 0; k < node->result_count; k++)
      if (node->results[k] && node->results[k]->reaches_caller)
        next_write = node->position;
    node->next_write = next_write;
  }
}

static int add_input_term(Compiler *compiler, Step *step, const Node *node, int operand,
                          const Access *access) {
  Term term = load_term(node->operands[operand].base, access);
  if (is_source(node, operand))
    term.code = TERM_SOURCE;
  int index = step_find_term(step, &term);
  return index >= 0 ? index : step_add_term(compiler, step, &term);
}

/* Replaces a load by the computation of its value. `accesses` are those of the producer's
 * operands. */
static void compute_term(Compiler *compiler, Step *step, int index, const Access *accesses) {
  const Node *node = step->terms[index].value->producer;
  step->terms[index].code = node->code;
  for (int i = 0; i < node->operand_count; i++) {
    int input = add_input_term(compiler, step, node, i, &accesses[i]);
    step->terms[index].inputs[i] = input;
  }
}

/* Records the reads made by the terms from `first` on, in each value's `readers` and `uses`. */
static void note_uses(Compiler *compiler, Step *step, int first) {
  for (int i = first; i < step->term_count; i++) {
    Value *value = step->terms[i].value;
    value->readers += term_reads(&step->terms[i]);
    if (step->terms[i].code == OP_LOAD && value->producer) {
      Use *use = NEW(compiler, Use, 1);
      *use = (Use){value->uses, step, i};
      value->uses = use;
    }
  }
}

/* Whether the operand is overwritten before `step` would read it, so that inlining would force a
 * copy of it. */
static bool reads_too_late(const Step *step, const Node *node, int operand, const Access *access) {
  const Value *value = node->operands[operand].base;
  if (value->overwritten_at < node->position || value->overwritten_at > step->position)
    return false;
  if (value->overwritten_at < step->position)
    return true;
  const Store *store = &step->stores[0];
  bool in_step = accesses_equal(access, &store->access) ||
                 accesses_are_disjoint(access, &store->access, &step->shape);
  return store->value->initial && (is_source(node, operand) || !in_step);
}

static bool try_inline(Compiler *compiler, const Node *node, const Use *use) {
  Step *step = use->step;
  Access accesses[3];
  for (int i = 0; i < node->operand_count; i++) {
    const View *operand = &node->operands[i];
    if (!access_compose(&step->shape, &step->terms[use->term].access, &operand->shape,
                        &operand->access, &accesses[i]) ||
        reads_too_late(step, node, i, &accesses[i]))
      return false;
  }
  int first_new = step->term_count;
  compute_term(compiler, step, use->term, accesses);
  if (!step_fits(step)) {
    step->terms[use->term].code = OP_LOAD;
    step->term_count = first_new;
    return false;
  }
  node->results[0]->readers--;
  note_uses(compiler, step, first_new);
  return true;
}

/* Whether inlining would recompute a broadcast value for each repeat. The CPU computes a value that
 * is constant along a row only once for that row. */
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
  double points = 0, size = (double)value->size;
  bool stretched = false;
  for (const Use *use = value->uses; use; use = use->next, uses++) {
    /* A failure must come before the caller's arrays are written. */
    if (node->may_fail && use->step->position >= node->next_write)
      return false;
    points += (double)shape_size(&use->step->shape);
    stretched |= is_stretched(node, use);
  }
  if (node->fallible && points < size)
    return false; /* unused elements must still be checked */
  if (points <= size || only_counts(node))
    return true;

  bool only_moves = operation_cost(node) == 0;
  bool cheap = node->recompute_cost <= MAX_RECOMPUTE_COST &&
               (uses <= MAX_RECOMPUTATIONS || points <= MAX_RECOMPUTATIONS * size);
  if (stretched)
    return cheap && (only_moves || node->device != CPU);
  return uses == 1 || cheap;
}

/* Returns whether every load of the node's result was replaced. */
static bool inline_node(Compiler *compiler, const Node *node) {
  if (node->kind != NODE_MAP || !worth_inlining(node))
    return false;
  for (const Use *use = node->results[0]->uses; use; use = use->next)
    if (!try_inline(compiler, node, use))
      return false;
  return true;
}

/* The access with which a step rooted at this node stores its result. */
static Access result_access(const Node *node) {
  if (node->kind == NODE_UPDATE)
    return *node->target;
  Order kept = natural_order(long_axes(&node->shape) & ~node->reduced);
  Shape shape = shape_arrange(&node->shape, kept);
  Access dense = contiguous_access(&shape);
  return access_spread(&dense, kept);
}

static void add_root_store(Compiler *compiler, Step *step, const Node *node) {
  Store store = {.value = node->results[0], .access = result_access(node)};
  if (node->kind == NODE_UPDATE) {
    add_input_term(compiler, step, node, 0, &node->operands[0].access);
  } else {
    Access accesses[3];
    for (int i = 0; i < node->operand_count; i++)
      accesses[i] = node->operands[i].access;
    step_add_term(compiler, step, &(Term){.value = store.value, .access = store.access});
    compute_term(compiler, step, 0, accesses);
  }
  step_add_store(compiler, step, store);
  note_uses(compiler, step, 0);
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
