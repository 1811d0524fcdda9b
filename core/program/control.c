/* Translating control flow. A body writes straight into the results of its node: a loop's state
 * lives there from the start and is written back at each step, and a stacked result is an output
 * that advances by a row. Whatever else a body uses, it captures. */
#include "program/builder.h"

typedef struct Control {
  const tnp_operation *operation;
  const GraphValue *described;
  const View *operands;
  int operand_count;
  View *results;
  int result_count;
  int state_count;
  Node *node;
} Control;

/* The node joins its block after the bodies, which may hoist work in front of it. */
static void begin_node(Compiler *compiler, Control *control, View *predicate) {
  Node draft = {.kind = NODE_CONTROL,
                .code = control->operation->code,
                .operation = control->operation,
                .operands = predicate,
                .operand_count = predicate != NULL};
  Value **initials = NEW(compiler, Value *, control->result_count);
  for (int i = 0; i < control->state_count; i++) {
    View start = move_to(compiler, &control->operands[i], control->described[i].device);
    if (shape_size(&start.shape))
      initials[i] = localise(compiler, compiler->block, make_initial(compiler, &start));
  }
  control->node = new_node(compiler, compiler->block, &draft);

  for (int i = 0; i < control->result_count; i++) {
    const GraphValue *described = &control->described[i];
    Shape shape = graph_shape(described);
    int64_t size = shape_size(&shape);
    Value *result = add_result(compiler, control->node, described->dtype, described->device, size);
    result->initial = initials[i];
    control->results[i] = size ? view_of(result, &shape)
                               : zeros(compiler, described->dtype, described->device, &shape);
  }
}

static void close_body(Compiler *compiler, const Control *control, int index) {
  control->node->bodies[index] = compiler->block;
  compiler->block = compiler->block->parent;
}

/* Has the open body leave `view` in `result`, or in each step's row of it. */
static Value *deliver(Compiler *compiler, const View *view, Value *result) {
  if (result->size == 0)
    return NULL;
  View moved = move_to(compiler, view, result->device);
  Value *output = add_output(compiler, &moved);
  output->outer = result;
  output->advance = output->size < result->size ? output->size : 0;
  return output;
}

static void translate_cond(Compiler *compiler, Control *control) {
  const bool *known = view_literal(&control->operands[0]);
  if (known) {
    const tnp_graph *taken = control->operation->bodies[*known ? 0 : 1];
    const View *views = translate_graph(compiler, taken, control->operands + 1);
    for (int i = 0; i < control->result_count; i++)
      control->results[i] = views[taken->outputs[i]];
    return;
  }

  View predicate = move_to(compiler, &control->operands[0], CPU);
  begin_node(compiler, control, &predicate);
  for (int branch = 0; branch < 2; branch++) {
    const tnp_graph *body = control->operation->bodies[branch];
    open_block(compiler, false);
    const View *views = translate_graph(compiler, body, control->operands + 1);
    for (int i = 0; i < control->result_count; i++) {
      Value *result = control->node->results[i];
      result->inner[branch] = deliver(compiler, &views[body->outputs[i]], result);
    }
    close_body(compiler, control, branch);
  }
  append_node(compiler, control->node);
}

/* Opens a block, and returns the inputs of a loop's body with the state taken from its results. */
static View *open_loop_body(Compiler *compiler, const Control *control) {
  Block *block = open_block(compiler, true);
  View *inputs = NEW(compiler, View, control->operand_count);
  for (int i = 0; i < control->operand_count; i++)
    inputs[i] = control->operands[i];
  for (int i = 0; i < control->state_count; i++) {
    Value *result = control->node->results[i];
    Value *state = add_input(compiler, block, result->dtype, result->device, result->size);
    state->outer = result;
    inputs[i] = view_of(state, &control->operands[i].shape);
  }
  return inputs;
}

static void translate_step(Compiler *compiler, const Control *control, const tnp_graph *body,
                           const View *inputs) {
  const View *views = translate_graph(compiler, body, inputs);
  for (int i = 0; i < control->result_count; i++) {
    Value *result = control->node->results[i];
    const View *output = &views[body->outputs[i]];
    if (i < control->state_count) {
      result->inner[0] = add_write_back(compiler, inputs[i].base, output);
      result->inner[1] = inputs[i].base;
    } else {
      result->inner[0] = deliver(compiler, output, result);
    }
  }
}

/* The test's verdict is one more result of the node, after the state. */
static void translate_while(Compiler *compiler, Control *control) {
  const tnp_graph *test = control->operation->bodies[0];
  begin_node(compiler, control, NULL);
  Value *verdict = add_result(compiler, control->node, TNP_BOOL, CPU, 1);
  const View *views = translate_graph(compiler, test, open_loop_body(compiler, control));
  verdict->inner[0] = deliver(compiler, &views[test->outputs[0]], verdict);
  close_body(compiler, control, 0);

  translate_step(compiler, control, control->operation->bodies[1],
                 open_loop_body(compiler, control));
  close_body(compiler, control, 1);
  append_node(compiler, control->node);
}

static View first_row(const View *stack) { return view_select(stack, ~(Axes)1); }

/* The stack on the device of its row, with each row contiguous unless they are all the same. */
static View prepare_stack(Compiler *compiler, const View *operand, int device) {
  View stack = move_to(compiler, operand, device), row = first_row(&stack);
  if (stack.access.strides[0] == 0 || access_is_contiguous(&row.access, &row.shape))
    return stack;
  return add_copy(compiler, &stack);
}

static View add_row_input(Compiler *compiler, const View *stack) {
  View row = first_row(stack);
  if (stack->access.strides[0] == 0)
    return row;
  Block *block = compiler->block;
  Value *input =
      add_input(compiler, block, row.base->dtype, row.base->device, shape_size(&row.shape));
  input->outer = localise(compiler, block->parent, row.base);
  input->outer_offset = row.access.offset;
  input->advance = stack->access.strides[0];
  return view_of(input, &row.shape);
}

static void translate_scan(Compiler *compiler, Control *control) {
  if (control->operation->values[2] == 0) {
    for (int i = 0; i < control->result_count; i++) {
      const GraphValue *described = &control->described[i];
      Shape shape = graph_shape(described);
      control->results[i] = i < control->state_count
                                ? control->operands[i]
                                : zeros(compiler, described->dtype, described->device, &shape);
    }
    return;
  }

  const tnp_graph *body = control->operation->bodies[0];
  int first = control->state_count, stack_count = (int)control->operation->values[1];
  View *stacks = NEW(compiler, View, stack_count);
  for (int i = 0; i < stack_count; i++)
    stacks[i] = prepare_stack(compiler, &control->operands[first + i],
                              body->values[body->inputs[first + i]].device);

  begin_node(compiler, control, NULL);
  View *inputs = open_loop_body(compiler, control);
  for (int i = 0; i < stack_count; i++)
    inputs[first + i] = add_row_input(compiler, &stacks[i]);
  translate_step(compiler, control, body, inputs);
  close_body(compiler, control, 0);
  append_node(compiler, control->node);
}

void translate_control(Compiler *compiler, const GraphNode *source, const GraphValue *described,
                       const View *operands, View *results) {
  Opcode code = source->operation.code;
  Control control = {.operation = &source->operation,
                     .described = described,
                     .operands = operands,
                     .operand_count = source->operand_count,
                     .results = results,
                     .result_count = source->result_count,
                     .state_count = code == OP_COND ? 0 : (int)source->operation.values[0]};
  if (code == OP_COND)
    translate_cond(compiler, &control);
  else if (code == OP_WHILE_LOOP)
    translate_while(compiler, &control);
  else
    translate_scan(compiler, &control);
}
