/* Gathers and checks. Both are elementwise nodes, which fuse like any other, but can fail. */
#include "base/error.h"
#include "compiler/simplify/work.h"

View add_indirect(Compiler *compiler, const Node *draft) {
  const View *selector = &draft->operands[0], *source = &draft->operands[1];
  Order order = natural_order(moving_axes(&selector->access) | moving_axes(&source->access));
  View operands[] = {view_arrange(selector, order), view_arrange(source, order)};
  Node node = *draft;
  node.kind = NODE_MAP;
  node.device = source->base->device;
  node.shape = operands[0].shape;
  node.operands = operands;
  node.operand_count = 2;
  View result = add_pure(compiler, &node, source->base->dtype, &node.shape, NULL);
  return view_spread(&result, &selector->shape, order);
}

View gather_along(Compiler *compiler, const View *positions, const View *source, int64_t extent,
                  int64_t step, const char *label) {
  View operands[] = {prefer_fusible(compiler, positions), *source};
  return add_indirect(compiler, &(Node){.code = OP_GATHER,
                                        .operands = operands,
                                        .parameters = {.extent = extent, .step = step},
                                        .label = label,
                                        .fallible = true});
}

View build_gather(Compiler *compiler, const Work *work) {
  const tnp_operation *operation = work->operation;
  const View *indexed = &work->operands[0];
  View positions = view_broadcast(&work->operands[1], &work->shape);
  View source = view_broadcast(indexed, &work->shape);
  source.access.strides[operation->axis] = 0;
  return gather_along(compiler, &positions, &source, indexed->shape.lengths[operation->axis],
                      indexed->access.strides[operation->axis], operation_label(operation));
}

View build_check(Compiler *compiler, const Work *work) {
  View holds = prefer_fusible(compiler, &work->operands[0]);
  Order order = natural_order(moving_axes(&holds.access));
  View operand = view_arrange(&holds, order);
  Node draft = {.kind = NODE_MAP,
                .code = OP_CHECK,
                .device = work->device,
                .shape = operand.shape,
                .operands = &operand,
                .operand_count = 1,
                .fallible = true};
  draft.parameters.message =
      label_message(work->operation->label, (uint32_t)work->operation->values[0]);
  View result = add_pure(compiler, &draft, TNP_BOOL, &draft.shape, NULL);
  return view_spread(&result, &work->shape, order);
}
