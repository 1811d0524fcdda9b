/* The outermost block: its inputs, its outputs, and what it writes back to its caller's arrays. */
#include "compiler/runtime/program.h"
#include "compiler/simplify/work.h"

static void mark_what_reaches_caller(const Block *root) {
  for (int i = root->node_count - 1; i >= 0; i--) {
    for (int k = 0; k < root->nodes[i]->result_count; k++) {
      Value *result = root->nodes[i]->results[k];
      result->reaches_caller |= result->replaces && result->device == CPU;
      if (result->reaches_caller && result->initial)
        result->initial->reaches_caller = true;
    }
  }
}

/* Views of the values in the program's input slots. */
static View *add_inputs(Compiler *compiler, Block *root) {
  const tnp_program *program = compiler->program;
  View *inputs = NEW(compiler, View, program->input_count);
  for (int i = 0; i < program->input_count; i++) {
    const Port *port = &program->inputs[i];
    const tnp_array *layout = &port->layout;
    Shape shape = shape_of(layout->ndim, layout->shape);
    inputs[i] =
        view_of(add_input(compiler, root, layout->dtype, layout->device, port->span), &shape);
    if (layout->contiguous)
      continue;
    inputs[i].base = inputs[port->first - program->inputs].base;
    inputs[i].base->has_gaps = true;
    inputs[i].access.offset = port->offset;
    for (int axis = 0; axis < shape.ndim; axis++)
      inputs[i].access.strides[axis] = layout->strides[axis];
  }
  return inputs;
}

/* A write to a strided input becomes an update of the memory that it spans. It comes last, when
 * nothing is left to read the old elements, so that it can be done in place. */
static void write_back_strided(Compiler *compiler, const tnp_graph *graph, const View *inputs,
                               const View *views) {
  View *patches = NEW(compiler, View, graph->input_count);
  for (int i = 0; i < graph->input_count; i++) {
    int32_t value = graph->values[graph->inputs[i]].write_back;
    if (value == NO_VALUE || !inputs[i].base->has_gaps)
      continue;
    patches[i] = move_to(compiler, &views[value], inputs[i].base->device);
    if (patches[i].base->has_gaps)
      patches[i] = add_copy(compiler, &patches[i]);
  }

  const Port *ports = compiler->program->inputs;
  for (int i = 0; i < graph->input_count; i++) {
    Value *span = inputs[i].base;
    if (!span->has_gaps || ports[i].first != &ports[i])
      continue;
    Work work = {.dtype = span->dtype, .device = span->device, .shape = shape_of(1, &span->size)};
    View updated = view_of(span, &work.shape);
    for (const Port *port = &ports[i]; port; port = port->next) {
      View target = inputs[port - ports];
      target.base = updated.base;
      if (port->written)
        updated = add_update(compiler, &work, &target, patches[port - ports]);
    }
    span->inner[0] = add_write_back(compiler, span, &updated);
  }
}

Block *simplify(Compiler *compiler, const tnp_graph *graph) {
  Block *root = open_block(compiler, false);
  const View *inputs = add_inputs(compiler, root);
  const View *views = translate_graph(compiler, graph, inputs);
  for (int i = 0; i < graph->input_count; i++) {
    int32_t value = graph->values[graph->inputs[i]].write_back;
    if (value != NO_VALUE && !inputs[i].base->has_gaps)
      inputs[i].base->inner[0] = add_write_back(compiler, inputs[i].base, &views[value]);
  }
  for (int i = 0; i < graph->output_count; i++) {
    int32_t value = graph->outputs[i];
    View output = move_to(compiler, &views[value], graph->values[value].device);
    add_output(compiler, &output);
  }
  write_back_strided(compiler, graph, inputs, views);
  mark_what_reaches_caller(root);
  return root;
}
