/* Translating control flow. A body writes straight into the results of its node. A loop's state is
 * stored in its result from the start, and written back at each iteration. A stacked result is an
 * output that advances by one row each iteration. Any other value that a body uses is captured. */
#include "compiler/simplify/builder.h"

enum { NOT_CARRIED = -1, UNCHANGED = -2 /* state that a loop passes through unmodified */ };

typedef struct Control {
  const tnp_operation *operation;
  const GraphValue *described;
  const View *operands;
  int operand_count;
  View *results;
  int result_count;
  int *carried; /* for each result, the operand that it starts as, or one of the above */
  Node *node;
} Control;

/* Creates the node, but does not append it yet: its bodies may hoist work to before it. */
static void begin_node(Compiler *compiler, Control *control, View *predicate) {
  Node draft = {.kind = NODE_CONTROL,
                .code = control->operation->code,
                .operation = control->operation,
                .operands = predicate,
                .operand_count = predicate != NULL};
  Value **initials = NEW(compiler, Value *, control->result_count);
  for (int i = 0; i < control->result_count; i++) {
    if (control->carried[i] < 0)
      continue;
    View start =
        move_to(compiler, &control->operands[control->carried[i]], control->described[i].device);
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
    if (control->carried[i] == UNCHANGED)
      control->results[i] = control->operands[i];
    else if (size == 0)
      control->results[i] = zeros(compiler, described->dtype, described->device, &shape);
    else
      control->results[i] = view_of(result, &shape);
  }
}

static void close_body(Compiler *compiler, const Control *control, int index) {
  control->node->bodies[index] = compiler->block;
  compiler->block = compiler->block->parent;
}

/* Makes `view` an output of the open body, stored in `result` or, for a stacked result, in its
 * current row. */
static Value *deliver(Compiler *compiler, const View *view, Value *result) {
  if (result->size == 0)
    return NULL;
  View moved = move_to(compiler, view, result->device);
  Value *output = add_output(compiler, &moved);
  output->outer = result;
  output->advance = output->size < result->size ? output->size : 0;
  return output;
}

/* Opens a block, and returns its inputs, with those that are carried taken from the results. */
static View *open_body(Compiler *compiler, const Control *control) {
  Block *block = open_block(compiler, control->operation->code != OP_COND);
  View *inputs = NEW(compiler, View, control->operand_count);
  for (int i = 0; i < control->operand_count; i++)
    inputs[i] = control->operands[i];
  for (int i = 0; i < control->result_count; i++) {
    if (control->carried[i] < 0)
      continue;
    Value *result = control->node->results[i];
    View *state = &inputs[control->carried[i]];
    *state = view_of(add_input(compiler, block, result->dtype, result->device, result->size),
                     &state->shape);
    state->base->outer = result;
  }
  return inputs;
}

/* Fills the open block with a body that gives the node's results, and closes it. */
static void translate_body(Compiler *compiler, const Control *control, int index,
                           const View *inputs) {
  const tnp_graph *body = control->operation->bodies[index];
  const View *views = translate_graph(compiler, body, inputs);
  for (int i = 0; i < control->result_count; i++) {
    Value *result = control->node->results[i];
    const View *output = &views[body->outputs[i]];
    if (control->carried[i] == NOT_CARRIED)
      result->inner[index] = deliver(compiler, output, result);
    else if (control->carried[i] != UNCHANGED)
      result->inner[index] = add_write_back(compiler, inputs[control->carried[i]].base, output);
  }
  close_body(compiler, control, index);
}

/* An operand that one branch returns unchanged is carried like a loop's state. That branch then has
 * nothing to copy, and the other can change it in place. */
static void carry_unchanged_operands(Compiler *compiler, const Control *control) {
  bool *taken = NEW(compiler, bool, control->operand_count);
  for (int branch = 0; branch < 2; branch++) {
    const tnp_graph *body = control->operation->bodies[branch];
    for (int i = 0; i < control->result_count; i++) {
      int operand = body->values[body->outputs[i]].input;
      if (operand == NOT_AN_INPUT || taken[operand] || control->carried[i] != NOT_CARRIED ||
          control->operands[operand].base->kind == VALUE_CONSTANT)
        continue;
      taken[operand] = true;
      control->carried[i] = operand;
    }
  }
}

static void translate_cond(Compiler *compiler, Control *control) {
  View predicate = move_to(compiler, control->operands++, CPU);
  control->operand_count--;
  const bool *known = view_literal(&predicate);
  if (known) {
    const tnp_graph *taken = control->operation->bodies[*known ? 0 : 1];
    const View *views = translate_graph(compiler, taken, control->operands);
    for (int i = 0; i < control->result_count; i++)
      control->results[i] = views[taken->outputs[i]];
    return;
  }

  carry_unchanged_operands(compiler, control);
  begin_node(compiler, control, &predicate);
  for (int branch = 0; branch < 2; branch++)
    translate_body(compiler, control, branch, open_body(compiler, control));
  append_node(compiler, control->node);
}

/* The loop's condition is an extra result of the node, after the state. */
static void translate_while(Compiler *compiler, Control *control) {
  const tnp_graph *test = control->operation->bodies[0];
  begin_node(compiler, control, NULL);
  Value *verdict = add_result(compiler, control->node, TNP_BOOL, CPU, 1);
  const View *views = translate_graph(compiler, test, open_body(compiler, control));
  verdict->inner[0] = deliver(compiler, &views[test->outputs[0]], verdict);
  close_body(compiler, control, 0);

  translate_body(compiler, control, 1, open_body(compiler, control));
  append_node(compiler, control->node);
}

static View first_row(const View *stack) { return view_select(stack, ~(Axes)1); }

/* Moves a stack to the device on which the body uses it, and makes each row contiguous, unless the
 * stack is one row broadcast. */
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
      control->results[i] = control->carried[i] != NOT_CARRIED
                                ? control->operands[i]
                                : zeros(compiler, described->dtype, described->device, &shape);
    }
    return;
  }

  const tnp_graph *body = control->operation->bodies[0];
  int first = (int)control->operation->values[0], stack_count = (int)control->operation->values[1];
  View *stacks = NEW(compiler, View, stack_count);
  for (int i = 0; i < stack_count; i++)
    stacks[i] = prepare_stack(compiler, &control->operands[first + i],
                              body->values[body->inputs[first + i]].device);

  begin_node(compiler, control, NULL);
  View *inputs = open_body(compiler, control);
  compiler->block->is_scan_body = true;
  for (int i = 0; i < stack_count; i++)
    inputs[first + i] = add_row_input(compiler, &stacks[i]);
  translate_body(compiler, control, 0, inputs);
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
                     .carried = NEW(compiler, int, source->result_count)};
  const tnp_graph *step = source->operation.bodies[code == OP_WHILE_LOOP];
  for (int i = 0; i < source->result_count; i++) {
    if (code == OP_COND || i >= source->operation.values[0])
      control.carried[i] = NOT_CARRIED;
    else
      control.carried[i] = step->outputs[i] == step->inputs[i] ? UNCHANGED : i;
  }

  if (code == OP_COND)
    translate_cond(compiler, &control);
  else if (code == OP_WHILE_LOOP)
    translate_while(compiler, &control);
  else
    translate_scan(compiler, &control);
}
