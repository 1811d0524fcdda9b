/* A graph as the tracer recorded it: checked, but not yet optimised in any way. */
#ifndef TNP_COMPILER_GRAPH_GRAPH_H
#define TNP_COMPILER_GRAPH_GRAPH_H

#include <stdbool.h>

#include "binding/program.h"
#include "compiler/graph/region.h"

/* Control flow is compiled, run and freed by recursion, so its depth has a limit. */
enum { MAX_NESTING = 100, NO_VALUE = -1, NOT_AN_INPUT = -1 };

typedef struct GraphValue {
  const int64_t *shape;
  const void *data;   /* a constant's elements, on the host */
  tnp_buffer *buffer; /* holds `data`, if there is much of it */
  int32_t write_back; /* the value that an input is left holding, or NO_VALUE */
  int32_t input;      /* its place among the inputs, or NOT_AN_INPUT */
  uint8_t device, dtype, ndim;
} GraphValue;

typedef struct GraphNode {
  struct GraphNode *next;
  tnp_operation operation;
  const int32_t *operands;
  int operand_count;
  int32_t first_result;
  int result_count;
} GraphNode;

struct tnp_graph {
  Region region;
  int references;
  int nesting;  /* how deep the control flow inside it goes */
  bool is_body; /* then it may not change, which also rules out cycles */
  GraphValue *values;
  int32_t *inputs, *outputs;
  int value_count, input_count, output_count;
  GraphNode *first, *last;
};

bool graph_values_alike(const GraphValue *a, const GraphValue *b);

/* Checks a node whose operands and results are all among the graph's values. */
tnp_status graph_check_node(const tnp_graph *graph, const GraphNode *node);

/* A copy of an operation, its shader included, that lasts as long as the region. */
tnp_status copy_operation(Region *region, const tnp_operation *operation, tnp_operation *copy);

#endif
