/* A program that fails on the CPU must leave its caller's arrays unchanged. So if anything after a
 * write can fail, the write must go to a copy, or save what it overwrites. Where it is cheap, this
 * pass avoids both by moving the checks before the first write. */
#include "compiler/simplify/builder.h"

/* A check must be this much smaller than the arrays whose copies it may save. */
enum { SAVING_RATIO = 16 };

static bool is_ready_early(const Value *value) {
  return value->kind != VALUE_COMPUTED || value->producer->can_run_early;
}

static bool can_run_early(const Node *node, int64_t largest) {
  if (node->kind != NODE_MAP && node->kind != NODE_REDUCE)
    return false;
  for (int i = 0; i < node->operand_count; i++)
    if (!is_ready_early(node->operands[i].base))
      return false;
  return shape_size(&node->shape) <= largest && !node->results[0]->reaches_caller;
}

/* The length of the axis that a gather or a scatter indexes, or 0 for any other node. */
static int64_t indexed_extent(const Node *node) {
  if (node->code == OP_SCATTER || node->code == OP_SCATTER_ADD)
    return shape_size(&node->operands[1].shape) ? node->shape.lengths[node->operation->axis] : 0;
  return node->code == OP_GATHER ? node->parameters.extent : 0;
}

/* Checks a node's positions ahead of it, by a gather from a broadcast constant whose result is
 * unused. */
static void check_positions_early(Compiler *compiler, Node *node, int64_t largest) {
  int64_t extent = indexed_extent(node);
  if (extent == 0)
    return;
  View positions = view_select(&node->operands[0], moving_axes(&node->operands[0].access));
  if (!is_ready_early(positions.base) || shape_size(&node->operands[0].shape) == 0 ||
      shape_size(&positions.shape) > largest || positions.base->pieces || positions.base->fusible)
    return;
  View nothing = zeros(compiler, TNP_BOOL, node->device, &positions.shape);
  const char *label = node->label ? node->label : operation_label(node->operation);
  Node *check = gather_along(compiler, &positions, &nothing, extent, 0, label).base->producer;
  node->fallible = false;
  check->fallible = check->early = check->effects = true;
}

static int64_t size_written_back(const Node *node) {
  int64_t size = 0;
  for (int i = 0; i < node->result_count; i++)
    size += node->results[i]->reaches_caller ? node->results[i]->size : 0;
  return size;
}

void hoist_checks(Compiler *compiler, Block *root) {
  int64_t all_written = 0, written = 0;
  for (int i = 0; i < root->node_count; i++)
    all_written += size_written_back(root->nodes[i]);
  if (all_written == 0)
    return;

  for (int i = 0, count = root->node_count; i < count; i++) {
    Node *node = root->nodes[i];
    node->can_run_early = can_run_early(node, all_written / SAVING_RATIO);
    if (node->fallible && written > 0 && node->can_run_early)
      node->early = true;
    else if (node->fallible && written > 0)
      check_positions_early(compiler, node, written / SAVING_RATIO);
    written += size_written_back(node);
  }

  for (int i = root->node_count - 1; i >= 0; i--) {
    const Node *node = root->nodes[i];
    for (int k = 0; node->early && k < node->operand_count; k++)
      if (node->operands[k].base->producer)
        node->operands[k].base->producer->early = true;
  }
}
