/* Translating a graph's operations into the few kinds of node that the later passes know. */
#include "compiler/simplify/work.h"

Node draft_node(const Work *work, NodeKind kind) {
  return (Node){.kind = kind,
                .code = work->operation->code,
                .device = work->device,
                .shape = work->shape,
                .operation = kind == NODE_LOWERED ? work->operation : NULL,
                .operands = work->operands,
                .operand_count = work->operand_count};
}

View build_lowered(Compiler *compiler, const Work *work) {
  Node draft = draft_node(work, NODE_LOWERED);
  return add_pure(compiler, &draft, work->dtype, &work->shape, NULL);
}

View add_update(Compiler *compiler, const Work *work, const View *target, View patch) {
  if (patch.base == target->base)
    patch = add_copy(compiler, &patch); /* so that the base can be changed in place */
  Axes axes = long_axes(&target->shape);
  patch = view_broadcast(&patch, &target->shape);
  patch = view_select(&patch, axes);
  Access *access = NEW(compiler, Access, 1);
  *access = access_arrange(&target->access, natural_order(axes));

  Node draft = {.kind = NODE_UPDATE,
                .code = OP_UPDATE,
                .device = work->device,
                .shape = patch.shape,
                .target = access,
                .operands = &patch,
                .operand_count = 1};
  if (target->base)
    return add_pure(compiler, &draft, work->dtype, &work->shape, target->base);
  /* Sharing or hoisting a value that is only partly filled would cost a copy of all of it. */
  Value *begun = add_result(compiler, add_node(compiler, &draft), work->dtype, work->device,
                            shape_size(&work->shape));
  return view_of(begun, &work->shape);
}

static View build_update(Compiler *compiler, const Work *work) {
  const View *base = &work->operands[0], *patch = &work->operands[1];
  View whole = view_of(base->base, &work->shape);
  View target = view_apply(compiler, work->operation, &whole);

  int64_t count = shape_size(&target.shape);
  if (count == 0)
    return *base;
  if (count == shape_size(&work->shape) && access_is_contiguous(&target.access, &target.shape)) {
    View filled = view_broadcast(patch, &target.shape);
    return add_reshape(compiler, &filled, &work->shape);
  }
  target.base = make_initial(compiler, base);
  View updated = add_update(compiler, work, &target, *patch);
  return offer_padded_pieces(compiler, work, &updated);
}

/* A concatenation becomes a chain of updates, so that each part is computed straight into its
 * place. */
static View build_concatenation(Compiler *compiler, const Work *work) {
  int axis = work->operation->axis;
  View result = view_of(NULL, &work->shape);

  int64_t start = 0;
  for (const View *part = work->operands; part < work->operands + work->operand_count; part++) {
    int64_t length = part->shape.lengths[axis];
    if (length == work->shape.lengths[axis])
      return *part;
    if (length == 0)
      continue;
    View target = {result.base, part->shape, result.access};
    target.access.offset = start * result.access.strides[axis];
    result = add_update(compiler, work, &target, *part);
    start += length;
  }
  return offer_joined_pieces(compiler, work, &result);
}

static View build_scatter(Compiler *compiler, const Work *work) {
  Node draft = draft_node(work, NODE_LOWERED);
  draft.fallible = true;
  draft.operands++;
  draft.operand_count--;
  Value *initial = make_initial(compiler, &work->operands[0]);
  for (int i = 0; i < draft.operand_count; i++)
    if (draft.operands[i].base == initial && shape_size(&draft.operands[i].shape) > 0)
      draft.operands[i] = add_copy(compiler, &draft.operands[i]);
  return add_pure(compiler, &draft, work->dtype, &work->shape, initial);
}

/* A copy of part of an array is not optimised away, since it lets the whole be updated in place. */
static bool copies_a_part(const Work *work) {
  const View *source = &work->operands[0];
  return work->operation->code == OP_CAST && source->base->dtype == work->dtype &&
         source->base->kind != VALUE_CONSTANT && shape_size(&work->shape) < source->base->size;
}

static View build_work(Compiler *compiler, const Work *work) {
  Opcode code = work->operation->code;
  if (copies_a_part(work))
    return add_copy(compiler, &work->operands[0]);
  if (code == OP_ADD)
    return build_addition(compiler, work);
  if ((int)code < ELEMENTWISE_COUNT)
    return build_elementwise(compiler, code, work->dtype, work->device, &work->shape,
                             work->operands);

  View folded;
  if (fold(compiler, work->operation, work->operands, work->operand_count, &work->shape, &folded))
    return folded;
  switch (code) {
  case OP_IOTA: {
    Node draft = draft_node(work, NODE_MAP);
    draft.shape = shape_select(&work->shape, long_axes(&work->shape));
    return add_pure(compiler, &draft, work->dtype, &work->shape, NULL);
  }
  case OP_CHECK: return build_check(compiler, work);
  case OP_GATHER: return build_gather(compiler, work);
  case OP_CONCATENATE: return build_concatenation(compiler, work);
  case OP_UPDATE: return build_update(compiler, work);
  case OP_MATMUL: return build_matmul(compiler, work);
  case OP_SCATTER:
  case OP_SCATTER_ADD: return build_scatter(compiler, work);
  default:
    return operation_info[code].family == FAMILY_REDUCE ? build_reduction(compiler, work)
                                                        : build_lowered(compiler, work);
  }
}

static View translate_single(Compiler *compiler, const GraphNode *source,
                             const GraphValue *described, View *operands) {
  Work work = {&source->operation, operands,          source->operand_count,
               described->dtype,   described->device, graph_shape(described)};
  if (shape_size(&work.shape) == 0)
    return zeros(compiler, work.dtype, work.device, &work.shape);
  if (work.operation->code == OP_RESHAPE)
    return add_reshape(compiler, operands, &work.shape);
  if (operation_info[work.operation->code].family == FAMILY_VIEW)
    return view_apply(compiler, work.operation, operands);

  for (int i = 0; i < work.operand_count; i++)
    operands[i] = move_to(compiler, &operands[i], work.device);
  return build_work(compiler, &work);
}

/* A routine, a shader or a composite. */
static void translate_described(Compiler *compiler, const GraphNode *source,
                                const GraphValue *described, View *operands, View *results) {
  const tnp_operation *operation = &source->operation;
  bool is_routine = operation->code == OP_ROUTINE;
  Node draft = {.kind = is_routine ? NODE_ROUTINE : NODE_LOWERED,
                .code = operation->code,
                .device = is_routine ? CPU : operation->device,
                .operation = operation,
                .described = described,
                .operands = operands,
                .operand_count = source->operand_count,
                .fallible = is_routine,
                .effects = is_routine && operation->routine->communicates};
  for (int i = 0; i < draft.operand_count; i++) {
    operands[i] = move_to(compiler, &operands[i], draft.device);
    operands[i] = make_contiguous(compiler, &operands[i]);
  }

  Node *node = add_node(compiler, &draft);
  for (int i = 0; i < source->result_count; i++) {
    Shape shape = graph_shape(&described[i]);
    int64_t size = shape_size(&shape);
    results[i] =
        view_of(add_result(compiler, node, described[i].dtype, node->device, size), &shape);
    results[i] = size ? move_to(compiler, &results[i], described[i].device)
                      : zeros(compiler, described[i].dtype, described[i].device, &shape);
  }
}

static void translate_node(Compiler *compiler, const tnp_graph *graph, const GraphNode *source,
                           View *views) {
  View few[3];
  View *operands = source->operand_count <= 3 ? few : NEW(compiler, View, source->operand_count);
  for (int i = 0; i < source->operand_count; i++)
    operands[i] = views[source->operands[i]];

  const GraphValue *described = &graph->values[source->first_result];
  View *results = &views[source->first_result];
  switch (operation_info[source->operation.code].family) {
  case FAMILY_CONTROL: translate_control(compiler, source, described, operands, results); break;
  case FAMILY_ROUTINE:
  case FAMILY_COMPOSITE:
  case FAMILY_SHADER: translate_described(compiler, source, described, operands, results); break;
  default: *results = translate_single(compiler, source, described, operands);
  }
}

View *translate_graph(Compiler *compiler, const tnp_graph *graph, const View *inputs) {
  View *views = NEW(compiler, View, graph->value_count);
  for (int i = 0; i < graph->value_count; i++) {
    const GraphValue *value = &graph->values[i];
    if (value->input == NOT_AN_INPUT && !value->data)
      continue;
    Shape shape = graph_shape(value);
    if (shape_size(&shape) == 0)
      views[i] = zeros(compiler, value->dtype, value->device, &shape);
    else if (value->input != NOT_AN_INPUT)
      views[i] = move_to(compiler, &inputs[value->input], value->device);
    else
      views[i] =
          add_constant(compiler, value->dtype, value->device, &shape, value->data, value->buffer);
  }
  for (const GraphNode *node = graph->first; node; node = node->next)
    translate_node(compiler, graph, node, views);
  return views;
}
