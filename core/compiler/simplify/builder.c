/* Adding nodes to blocks. Common subexpressions are shared and loop invariants hoisted as each node
 * is added. */
#include <string.h>

#include "compiler/hash_table.h"
#include "compiler/simplify/builder.h"

Block *open_block(Compiler *compiler, bool repeats) {
  Block *block = NEW(compiler, Block, 1);
  block->parent = compiler->block;
  block->depth = block->parent ? block->parent->depth + 1 : 0;
  block->repeats = repeats;
  return compiler->block = block;
}

static Value *new_value(Compiler *compiler, ValueKind kind, Block *block, tnp_dtype dtype,
                        int device, int64_t size) {
  Value *value = NEW(compiler, Value, 1);
  value->kind = kind;
  value->block = block;
  value->dtype = dtype;
  value->device = device;
  value->size = size;
  return value;
}

static void add_port(Compiler *compiler, Block *block, Value *value) {
  APPEND(compiler, block->ports, block->port_count, value);
  if (value)
    value->slot = block->port_count;
}

Value *add_input(Compiler *compiler, Block *block, tnp_dtype dtype, int device, int64_t size) {
  Value *input = new_value(compiler, VALUE_INPUT, block, dtype, device, size);
  add_port(compiler, block, input);
  return input;
}

Value *localise(Compiler *compiler, Block *block, Value *value) {
  if (value->kind == VALUE_CONSTANT || value->block == block)
    return value;
  Value *outer = localise(compiler, block->parent, value);
  if (!outer->capture || outer->capture->block != block) {
    outer->capture = add_input(compiler, block, outer->dtype, outer->device, outer->size);
    outer->capture->outer = outer;
  }
  return outer->capture;
}

Node *new_node(Compiler *compiler, Block *block, const Node *draft) {
  Node *node = NEW(compiler, Node, 1);
  *node = *draft;
  node->block = block;
  node->operands = NEW(compiler, View, draft->operand_count);
  for (int i = 0; i < draft->operand_count; i++) {
    node->operands[i] = draft->operands[i];
    node->operands[i].base = localise(compiler, block, draft->operands[i].base);
  }
  return node;
}

void append_node(Compiler *compiler, Node *node) {
  APPEND(compiler, node->block->nodes, node->block->node_count, node);
}

Node *add_node(Compiler *compiler, const Node *draft) {
  Node *node = new_node(compiler, compiler->block, draft);
  append_node(compiler, node);
  return node;
}

Value *add_result(Compiler *compiler, Node *node, tnp_dtype dtype, int device, int64_t size) {
  Value *result = new_value(compiler, VALUE_COMPUTED, node->block, dtype, device, size);
  result->producer = node;
  APPEND(compiler, node->results, node->result_count, result);
  return result;
}

/* The outermost value that a captured input stands for. */
static const Value *origin(const Value *value) {
  while (value && value->outer && value->outer->capture == value)
    value = value->outer;
  return value;
}

typedef struct NodeKey {
  const Node *draft;
  const Block *block;
  const Value *initial;
  tnp_dtype dtype;
} NodeKey;

static uint64_t hash_view(uint64_t hash, const View *view) {
  hash = hash_word(hash_word(hash, (uintptr_t)view->base), view->access.offset);
  for (int axis = 0; axis < view->shape.ndim; axis++)
    hash = hash_word(hash_word(hash, view->shape.lengths[axis]), view->access.strides[axis]);
  return hash;
}

static uint64_t hash_node(const NodeKey *key) {
  const Node *draft = key->draft;
  uint64_t hash = hash_word(hash_word(draft->code, (uintptr_t)key->block), (uintptr_t)key->initial);
  hash = hash_word(hash, shape_size(&draft->shape));
  hash = hash_word(hash, draft->parameters.extent);
  hash = hash_word(hash, draft->target ? draft->target->offset : 0);
  for (int i = 0; i < draft->operand_count; i++)
    hash = hash_view(hash, &draft->operands[i]);
  return hash;
}

static bool same_parameters(const tnp_operation *a, const tnp_operation *b) {
  if (operation_info[a->code].family == FAMILY_REDUCE)
    return a->values[0] == b->values[0];
  return a->axis == b->axis;
}

static bool same_node(const void *item, const void *wanted) {
  const NodeKey *key = wanted;
  const Node *node = item, *draft = key->draft;
  const Value *result = node->results[0];
  if (node->kind != draft->kind || node->code != draft->code || node->device != draft->device ||
      node->block != key->block || node->reduced != draft->reduced || result->dtype != key->dtype ||
      origin(result->initial) != key->initial || !shapes_equal(&node->shape, &draft->shape) ||
      memcmp(&node->parameters.interval, &draft->parameters.interval, sizeof(Interval)) != 0 ||
      (node->target && !accesses_equal(node->target, draft->target)) ||
      (node->operation && !same_parameters(node->operation, draft->operation)))
    return false;
  for (int i = 0; i < node->operand_count; i++) {
    View operand = draft->operands[i];
    if (origin(node->operands[i].base) != operand.base)
      return false;
    operand.base = node->operands[i].base;
    if (!views_equal(&node->operands[i], &operand))
      return false;
  }
  return true;
}

/* A node is hoisted out of loops, but not out of branches. One that can fail stays, since its loop
 * might never run. */
static Block *outermost_block(Block *block, const Node *draft, const Value *initial) {
  int depth = initial && initial->block ? initial->block->depth : 0;
  for (int i = 0; i < draft->operand_count; i++) {
    const Block *owner = draft->operands[i].base->block;
    if (owner && owner->depth > depth)
      depth = owner->depth;
  }
  while (block->repeats && block->depth > depth && !draft->fallible)
    block = block->parent;
  return block;
}

static int expression_size(const Node *node) {
  int size = 1;
  for (int i = 0; i < node->operand_count; i++) {
    const View *operand = &node->operands[i];
    const Node *producer = operand->base->producer;
    if (moving_axes(&operand->access) == long_axes(&node->shape) &&
        (i == 0 || !views_equal(operand, operand - 1)))
      size += producer && producer->kind == NODE_MAP ? producer->expression_size : 1;
  }
  return size < MAX_INSTRUCTIONS ? size : MAX_INSTRUCTIONS;
}

View add_pure(Compiler *compiler, const Node *draft, tnp_dtype dtype, const Shape *shape,
              Value *initial) {
  Block *block = outermost_block(compiler->block, draft, initial);
  NodeKey key = {draft, block, initial, dtype};
  uint64_t hash = hash_node(&key);
  Node *node = table_find(&compiler->nodes, hash, &key, same_node);
  if (!node) {
    node = new_node(compiler, block, draft);
    node->expression_size = expression_size(node);
    append_node(compiler, node);
    Value *result = add_result(compiler, node, dtype, draft->device, shape_size(shape));
    result->initial = initial ? localise(compiler, block, initial) : NULL;
    table_add(compiler, &compiler->nodes, hash, node);
  }
  return view_of(node->results[0], shape);
}

static Node draft_copy(const View *view, View *operand) {
  *operand = view_select(view, long_axes(&view->shape));
  return (Node){.kind = NODE_MAP,
                .code = OP_CAST,
                .device = view->base->device,
                .shape = operand->shape,
                .operands = operand,
                .operand_count = 1};
}

View add_copy(Compiler *compiler, const View *view) {
  View operand;
  Node draft = draft_copy(view, &operand);
  return add_pure(compiler, &draft, view->base->dtype, &view->shape, NULL);
}

/* A copy in the current block that nothing else will share. */
static Value *add_private_copy(Compiler *compiler, const View *view) {
  View operand;
  Node draft = draft_copy(view, &operand);
  return add_result(compiler, add_node(compiler, &draft), view->base->dtype, draft.device,
                    shape_size(&view->shape));
}

View add_reshape(Compiler *compiler, const View *view, const Shape *shape) {
  View result = view_of(view->base, shape);
  if (!access_compose(shape, &result.access, &view->shape, &view->access, &result.access))
    result.base = add_copy(compiler, view).base;
  return result;
}

View make_contiguous(Compiler *compiler, const View *view) {
  return access_is_contiguous(&view->access, &view->shape) ? *view : add_copy(compiler, view);
}

static View add_transfer(Compiler *compiler, View source, int device) {
  Node draft = {.kind = NODE_TRANSFER,
                .code = OP_CAST,
                .device = device,
                .shape = source.shape,
                .operands = &source,
                .operand_count = 1,
                .early = source.base->kind == VALUE_INPUT};
  return add_pure(compiler, &draft, source.base->dtype, &source.shape, NULL);
}

View move_to(Compiler *compiler, const View *view, int device) {
  if (view->base->device == device)
    return *view;
  if (view->base->kind == VALUE_CONSTANT)
    return move_constant(compiler, view, device);

  Axes axes = moving_axes(&view->access);
  View distinct = view_select(view, axes);
  if (shape_size(&distinct.shape) < view->base->size) {
    View part = add_transfer(compiler, make_contiguous(compiler, &distinct), device);
    return view_spread(&part, &view->shape, natural_order(axes));
  }
  Shape flat = shape_of(1, &view->base->size);
  View moved = *view;
  moved.base = add_transfer(compiler, view_of(view->base, &flat), device).base;
  return moved;
}

Value *make_initial(Compiler *compiler, const View *view) {
  return view_is_whole(view) ? view->base : add_private_copy(compiler, view);
}

/* The view as a value that the current block computes, and that has no destination yet. */
static Value *claim(Compiler *compiler, const View *view) {
  Value *base = view->base;
  bool available = base->kind == VALUE_COMPUTED && base->block == compiler->block &&
                   !value_escapes(base) && view_is_whole(view);
  return available ? base : add_private_copy(compiler, view);
}

Value *add_output(Compiler *compiler, const View *view) {
  Value *output = shape_size(&view->shape) ? claim(compiler, view) : NULL;
  add_port(compiler, compiler->block, output);
  if (output && view->base->kind == VALUE_INPUT)
    output->producer->early = true;
  return output;
}

Value *add_write_back(Compiler *compiler, Value *input, const View *view) {
  if (input->size == 0 || (view->base == input && view_is_whole(view)))
    return NULL;
  View moved = move_to(compiler, view, input->device);
  Value *value = claim(compiler, &moved);
  value->replaces = input;
  return value;
}
