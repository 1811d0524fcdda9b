/* Recording a graph. A call that fails leaves it as it was. */
#include "compiler/graph/graph.h"

#include "array/array.h"
#include "base/error.h"
#include "base/memory.h"
#include "device/buffer.h"
#include "ir/operations.h"

/* A larger constant gets a buffer, which programs share instead of copying it. */
enum { SMALL_CONSTANT_BYTES = 256 };

tnp_graph *tnp_graph_new(void) {
  tnp_graph *graph = heap_allocate(1, sizeof *graph);
  if (graph)
    graph->references = 1;
  return graph;
}

void tnp_graph_free(tnp_graph *graph) {
  if (!graph || --graph->references > 0)
    return;
  for (const GraphNode *node = graph->first; node; node = node->next) {
    tnp_graph_free(node->operation.bodies[0]);
    tnp_graph_free(node->operation.bodies[1]);
  }
  for (int i = 0; i < graph->value_count; i++)
    if (graph->values[i].buffer)
      buffer_release(graph->values[i].buffer);
  region_free(&graph->region);
  heap_free(graph);
}

static tnp_status check_open(const tnp_graph *graph) {
  return graph->is_body ? FAIL(TNP_INVALID, "a graph cannot change once it is a body") : TNP_OK;
}

static tnp_status check_value(const tnp_graph *graph, int32_t value) {
  if (value < 0 || value >= graph->value_count)
    return FAIL(TNP_INVALID, "the graph has no value %d", value);
  return TNP_OK;
}

static tnp_status add_value(tnp_graph *graph, const tnp_array *like) {
  Region *region = &graph->region;
  const int64_t *shape = region_copy(region, like->shape, like->ndim, sizeof *shape);
  GraphValue *values = region_grow(region, graph->values, graph->value_count, sizeof *values);
  if (!shape || !values)
    return TNP_OUT_OF_MEMORY;
  graph->values = values;
  values[graph->value_count++] = (GraphValue){.shape = shape,
                                              .write_back = NO_VALUE,
                                              .input = NOT_AN_INPUT,
                                              .device = like->device,
                                              .dtype = like->dtype,
                                              .ndim = like->ndim};
  return TNP_OK;
}

tnp_status tnp_graph_input(tnp_graph *graph, const tnp_array *like) {
  TRY(check_open(graph));
  int32_t *inputs = region_grow(&graph->region, graph->inputs, graph->input_count, sizeof *inputs);
  if (!inputs)
    return TNP_OUT_OF_MEMORY;
  graph->inputs = inputs;
  TRY(add_value(graph, like));
  graph->values[graph->value_count - 1].input = graph->input_count;
  inputs[graph->input_count++] = graph->value_count - 1;
  return TNP_OK;
}

tnp_status tnp_graph_constant(tnp_graph *graph, const tnp_array *array) {
  TRY(check_open(graph));
  TRY(array_check_stored(array));
  size_t bytes = array_bytes(array);
  tnp_buffer *buffer = NULL;
  if (bytes > SMALL_CONSTANT_BYTES)
    TRY(buffer_new(0, bytes, &buffer));
  void *data = buffer ? (void *)buffer->base : region_allocate(&graph->region, bytes, 1);

  tnp_status status = data ? tnp_array_read(array, data, bytes) : TNP_OUT_OF_MEMORY;
  if (status == TNP_OK)
    status = add_value(graph, array);
  if (status == TNP_OK) {
    graph->values[graph->value_count - 1].data = data;
    graph->values[graph->value_count - 1].buffer = buffer;
  } else if (buffer) {
    buffer_release(buffer);
  }
  return status;
}

tnp_status copy_operation(Region *region, const tnp_operation *operation, tnp_operation *copy) {
  *copy = *operation;
  if (operation->code != OP_COND && operation->code != OP_WHILE_LOOP)
    copy->bodies[1] = NULL;
  if (operation_info[operation->code].family != FAMILY_CONTROL)
    copy->bodies[0] = NULL;
  if (operation->code != OP_SHADER || !operation->shader)
    return TNP_OK;

  tnp_shader *shader = region_copy(region, operation->shader, 1, sizeof *shader);
  if (!shader)
    return TNP_OUT_OF_MEMORY;
  shader->words = region_copy(region, shader->words, shader->word_count, sizeof(uint32_t));
  copy->shader = shader;
  return shader->words ? TNP_OK : TNP_OUT_OF_MEMORY;
}

static void append_node(tnp_graph *graph, GraphNode *node) {
  for (int i = 0; i < 2; i++) {
    tnp_graph *body = node->operation.bodies[i];
    if (!body)
      continue;
    body->references++;
    body->is_body = true;
    if (graph->nesting <= body->nesting)
      graph->nesting = body->nesting + 1;
  }
  *(graph->last ? &graph->last->next : &graph->first) = node;
  graph->last = node;
}

tnp_status tnp_graph_apply(tnp_graph *graph, const tnp_operation *operation,
                           const int32_t *operands, int operand_count,
                           const tnp_array *const *results, int result_count) {
  TRY(check_open(graph));
  if (operation->code < 0 || operation->code >= OPERATION_COUNT)
    return FAIL(TNP_INVALID, "there is no operation %d", operation->code);
  if (operand_count < 0 || result_count < 0)
    return FAIL(TNP_INVALID, "a count of operands or results is negative");
  for (int i = 0; i < operand_count; i++)
    TRY(check_value(graph, operands[i]));

  GraphNode *node = region_allocate(&graph->region, 1, sizeof *node);
  operands = region_copy(&graph->region, operands, operand_count, sizeof *operands);
  if (!node || !operands)
    return TNP_OUT_OF_MEMORY;
  node->operands = operands;
  node->operand_count = operand_count;
  node->first_result = graph->value_count;
  node->result_count = result_count;

  tnp_status status = copy_operation(&graph->region, operation, &node->operation);
  for (int i = 0; i < result_count && status == TNP_OK; i++)
    status = add_value(graph, results[i]);
  if (status == TNP_OK)
    status = graph_check_node(graph, node);
  if (status == TNP_OK)
    append_node(graph, node);
  else
    graph->value_count = node->first_result;
  return status;
}

tnp_status tnp_graph_output(tnp_graph *graph, int32_t value) {
  TRY(check_open(graph));
  TRY(check_value(graph, value));
  int32_t *outputs = region_grow(&graph->region, graph->outputs, graph->output_count, sizeof value);
  if (!outputs)
    return TNP_OUT_OF_MEMORY;
  graph->outputs = outputs;
  outputs[graph->output_count++] = value;
  return TNP_OK;
}

tnp_status tnp_graph_write_back(tnp_graph *graph, int32_t input, int32_t value) {
  TRY(check_open(graph));
  TRY(check_value(graph, input));
  TRY(check_value(graph, value));
  GraphValue *target = &graph->values[input];
  if (target->input == NOT_AN_INPUT)
    return FAIL(TNP_INVALID, "value %d is not an input, so it cannot be written back to", input);
  if (!graph_values_alike(target, &graph->values[value]))
    return FAIL(TNP_INVALID, "a value written back must have its input's shape and type");
  target->write_back = value;
  return TNP_OK;
}
