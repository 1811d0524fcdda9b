/* Checking each node as it is recorded, so that the passes can assume a valid graph. */
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "compiler/graph/graph.h"
#include "ir/operations.h"

bool graph_values_alike(const GraphValue *a, const GraphValue *b) {
  return a->dtype == b->dtype && a->ndim == b->ndim &&
         memcmp(a->shape, b->shape, a->ndim * sizeof *a->shape) == 0;
}

static bool is_predicate(const GraphValue *value) {
  return value->dtype == TNP_BOOL && value->ndim == 0;
}

static bool is_stack_of(const GraphValue *stack, int64_t steps, const GraphValue *row) {
  if (stack->ndim == 0 || stack->shape[0] != steps)
    return false;
  GraphValue first = {.shape = stack->shape + 1, .dtype = stack->dtype, .ndim = stack->ndim - 1};
  return graph_values_alike(&first, row);
}

/* The operands or results in [first_stack, end_stack) are stacks of `steps` rows, of which the body
 * sees one row. */
typedef struct Stacks {
  int64_t first_stack, end_stack, steps;
} Stacks;

static bool matches(const GraphValue *outer, const GraphValue *inner, int position, Stacks stacks) {
  if (position >= stacks.first_stack && position < stacks.end_stack)
    return is_stack_of(outer, stacks.steps, inner);
  return graph_values_alike(outer, inner);
}

static bool takes(const tnp_graph *body, const tnp_graph *graph, const int32_t *operands, int count,
                  Stacks stacks) {
  if (!body || body == graph || body->input_count != count)
    return false;
  for (int i = 0; i < count; i++) {
    const GraphValue *input = &body->values[body->inputs[i]];
    if (input->write_back != NO_VALUE || !matches(&graph->values[operands[i]], input, i, stacks))
      return false;
  }
  return true;
}

static bool gives(const tnp_graph *body, const GraphValue *results, int count, Stacks stacks) {
  if (body->output_count != count)
    return false;
  for (int i = 0; i < count; i++)
    if (!matches(&results[i], &body->values[body->outputs[i]], i, stacks))
      return false;
  return true;
}

static bool bodies_fit(const tnp_graph *graph, const GraphNode *node) {
  tnp_graph *const *bodies = node->operation.bodies;
  const GraphValue *results = &graph->values[node->first_result];
  const int32_t *operands = node->operands;
  const int count = node->operand_count;
  const Stacks none = {0};

  if (node->operation.code == OP_COND) {
    bool fit = count > 0 && is_predicate(&graph->values[operands[0]]);
    for (int i = 0; i < 2 && fit; i++)
      fit = takes(bodies[i], graph, operands + 1, count - 1, none) &&
            gives(bodies[i], results, node->result_count, none);
    return fit;
  }

  int64_t states = node->operation.values[0];
  if (states < 0 || states > count || states > node->result_count)
    return false;
  for (int i = 0; i < states; i++)
    if (!graph_values_alike(&graph->values[operands[i]], &results[i]))
      return false;

  if (node->operation.code == OP_WHILE_LOOP)
    return takes(bodies[0], graph, operands, count, none) && bodies[0]->output_count == 1 &&
           is_predicate(&bodies[0]->values[bodies[0]->outputs[0]]) &&
           takes(bodies[1], graph, operands, count, none) && states == node->result_count &&
           gives(bodies[1], results, node->result_count, none);

  int64_t stacks = node->operation.values[1], steps = node->operation.values[2];
  return stacks >= 0 && stacks <= count - states && steps >= 0 &&
         takes(bodies[0], graph, operands, count, (Stacks){states, states + stacks, steps}) &&
         gives(bodies[0], results, node->result_count, (Stacks){states, node->result_count, steps});
}

static tnp_status check_control(const tnp_graph *graph, const GraphNode *node) {
  const char *name = operation_info[node->operation.code].name;
  if (!bodies_fit(graph, node))
    return FAIL(TNP_INVALID, "the bodies of a %s do not match its operands and results", name);
  for (int i = 0; i < 2; i++)
    if (node->operation.bodies[i] && node->operation.bodies[i]->nesting >= MAX_NESTING)
      return FAIL(TNP_INVALID, "control flow is nested more than %d deep", MAX_NESTING);
  return TNP_OK;
}

static tnp_status check_inferred(const tnp_graph *graph, const GraphNode *node, tnp_array *arrays,
                                 const tnp_array **operands) {
  for (int i = 0; i < node->operand_count; i++) {
    const GraphValue *value = &graph->values[node->operands[i]];
    TRY(tnp_describe(&arrays[i], value->device, value->dtype, value->ndim, value->shape));
    operands[i] = &arrays[i];
  }
  tnp_array result = {0};
  TRY(tnp_infer(&node->operation, operands, node->operand_count, &result));

  GraphValue inferred = {.shape = result.shape, .dtype = result.dtype, .ndim = result.ndim};
  if (node->result_count != 1 || !graph_values_alike(&inferred, &graph->values[node->first_result]))
    return FAIL(TNP_INVALID, "%s gives one %s result of shape %s",
                operation_info[node->operation.code].name, type_info[result.dtype].name,
                shape_text(result.ndim, result.shape).text);
  return TNP_OK;
}

tnp_status graph_check_node(const tnp_graph *graph, const GraphNode *node) {
  const tnp_operation *operation = &node->operation;
  switch (operation_info[operation->code].family) {
  case FAMILY_CONTROL: return check_control(graph, node);
  case FAMILY_ROUTINE:
    return operation->routine ? TNP_OK : FAIL(TNP_INVALID, "the routine is missing");
  case FAMILY_SHADER:
    return operation->shader ? TNP_OK : FAIL(TNP_INVALID, "the shader is missing");
  case FAMILY_COMPOSITE: return TNP_OK;
  default: break;
  }

  tnp_array *arrays = heap_allocate(node->operand_count + 1, sizeof *arrays);
  const tnp_array **operands = heap_allocate(node->operand_count + 1, sizeof *operands);
  tnp_status status =
      arrays && operands ? check_inferred(graph, node, arrays, operands) : TNP_OUT_OF_MEMORY;
  heap_free(arrays);
  heap_free(operands);
  return status;
}
