#include "backends/cpu/generator/vectors.h"

#include <string.h>

void graph_start(Graph *graph, int words) {
  graph->words = words;
  graph->has_failed = false;
  graph->constant_count = graph->stream_count = graph->call_count = 0;
  graph->node_count = 1;
  graph->nodes[0] = (Node){0};
  graph->varies[0] = false;
  memset(graph->shared, 0, sizeof graph->shared);
}

Vector give_up(Graph *graph) {
  graph->has_failed = true;
  return 0;
}

static bool varies(const Graph *graph, const Node *node) {
  if (node->op >= V_COUNT && node->op <= V_QUADS) {
    const Stream *stream = &graph->streams[node->stream];
    if (stream->column_bytes || stream->iteration_bytes)
      return true;
  }
  if (node->op == V_CARRY || node->op == V_LEFT ||
      (node->op >= V_PREFETCH && node->op <= V_SET_CARRY))
    return true;
  for (int i = 0; i < NODE_INPUTS; i++)
    if (graph->varies[node->inputs[i]])
      return true;
  return false;
}

static bool commutes(int op) {
  return op == V_ADD_REAL || op == V_MULTIPLY_REAL || op == V_ADD ||
         (op >= V_MULTIPLY && op <= V_EQUAL) || (op >= V_AND && op <= V_XOR);
}

Vector add_vector(Graph *graph, Node node) {
  if (graph->has_failed || graph->node_count == MAX_NODES)
    return give_up(graph);
  /* Only the last input of an instruction can be in memory, as one that does not vary may be. */
  const Vector first = node.inputs[0];
  if (commutes(node.op) && !graph->varies[first] && graph->varies[node.inputs[1]]) {
    node.inputs[0] = node.inputs[1];
    node.inputs[1] = first;
  }

  uint64_t key[2];
  _Static_assert(sizeof key == sizeof node, "a node has no padding");
  memcpy(key, &node, sizeof key);
  const uint64_t golden = 0x9E3779B97F4A7C15;
  size_t at = ((key[0] * golden ^ key[1]) * golden >> 32) % (2 * MAX_NODES);
  for (; graph->shared[at]; at = (at + 1) % (2 * MAX_NODES))
    if (memcmp(&graph->nodes[graph->shared[at]], key, sizeof key) == 0)
      return graph->shared[at];
  const Vector made = graph->shared[at] = (Vector)graph->node_count++;
  graph->nodes[made] = node;
  graph->varies[made] = varies(graph, &node);
  return made;
}

int add_stream(Graph *graph, Stream stream) {
  for (int i = 0; i < graph->stream_count; i++) {
    const Stream *known = &graph->streams[i];
    if (known->base == stream.base && known->row_bytes == stream.row_bytes &&
        known->column_bytes == stream.column_bytes)
      return i;
  }
  if (graph->stream_count == MAX_STREAMS)
    return give_up(graph);
  graph->streams[graph->stream_count] = stream;
  return graph->stream_count++;
}

int add_call(Graph *graph, Call call) {
  for (int i = 0; i < graph->call_count; i++) {
    const Call *known = &graph->calls[i];
    if (known->loop == call.loop && known->instruction == call.instruction &&
        known->y_bytes == call.y_bytes && known->count == call.count && known->part == call.part)
      return i;
  }
  if (graph->call_count == MAX_CALLS)
    return give_up(graph);
  graph->calls[graph->call_count] = call;
  return graph->call_count++;
}

Vector constant_words(Graph *graph, const uint32_t *words) {
  const size_t bytes = graph->words * sizeof *words;
  int index = 0;
  while (index < graph->constant_count && memcmp(graph->constants[index], words, bytes) != 0)
    index++;
  if (index == MAX_CONSTANTS)
    return give_up(graph);
  if (index == graph->constant_count)
    memcpy(graph->constants[graph->constant_count++], words, bytes);
  return add_vector(graph, (Node){.op = V_CONSTANT, .immediate = index});
}

Vector constant_bits(Builder builder, uint64_t bits) {
  uint32_t words[MAX_WORDS];
  for (int i = 0; i < MAX_WORDS; i++)
    words[i] = (uint32_t)(builder.is_wide && i % 2 ? bits >> 32 : bits);
  return constant_words(builder.graph, words);
}

Vector constant_real(Builder builder, double number) {
  uint64_t bits = 0;
  if (builder.is_wide)
    memcpy(&bits, &number, sizeof number);
  else
    memcpy(&bits, &(float){(float)number}, sizeof(float));
  return constant_bits(builder, bits);
}

Vector select_where(Builder builder, Vector mask, Vector chosen, Vector other) {
  const Node test = builder.graph->nodes[mask];
  if (has_avx512(builder.graph) && test.op == V_COMPARE && test.is_wide == builder.is_wide)
    return APPLY_WITH(builder, V_SELECT_IF, test.immediate, test.inputs[0], test.inputs[1], chosen,
                      other);
  if (other == constant_bits(builder, 0))
    return APPLY(builder, V_AND, mask, chosen);
  if (chosen == constant_bits(builder, 0))
    return APPLY(builder, V_AND_NOT, mask, other);
  return APPLY(builder, V_SELECT, mask, chosen, other);
}

Vector inverted(Builder builder, Vector bits) {
  return APPLY(builder, V_XOR, bits, constant_bits(builder, UINT64_MAX));
}
