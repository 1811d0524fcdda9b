/* Moving lanes between vectors. AVX-512 can take any words of two vectors in one instruction, and
 * AVX2 gets there by several. */
#include "backends/cpu/generator/vectors.h"

static int lane_words(Builder builder) { return builder.is_wide ? 2 : 1; }

/* `order` counts through the words of all the sources. */
static bool takes_from(const Graph *graph, const int *order, int source) {
  for (int i = 0; i < graph->words; i++)
    if (order[i] / graph->words == source)
      return true;
  return false;
}

/* The words that `order` takes from one source, each in its place. */
static Vector permuted(Graph *graph, Vector words, const int *order, int source) {
  uint32_t picks[MAX_WORDS];
  for (int i = 0; i < graph->words; i++)
    picks[i] = order[i] / graph->words == source ? order[i] % graph->words : 0;
  return APPLY(for_words(graph), V_PERMUTE, constant_words(graph, picks), words);
}

static Vector shuffled_by_pairs(Graph *graph, const Vector *sources, int count, const int *order) {
  Vector result = 0;
  int first = -1; /* the source that `result` is, until a second joins it */
  for (int source = 0; source < count; source++) {
    if (!sources[source] || !takes_from(graph, order, source))
      continue;
    if (!result) {
      result = sources[first = source];
      continue;
    }
    uint32_t picks[MAX_WORDS];
    for (int i = 0; i < graph->words; i++) {
      const int from = order[i] / graph->words, word = order[i] % graph->words;
      picks[i] = from == source ? graph->words + word : from == first ? word : i;
    }
    result = APPLY(for_words(graph), V_PERMUTE_TWO, constant_words(graph, picks), result,
                   sources[source]);
    first = -1;
  }
  return first < 0 ? result : permuted(graph, result, order, first);
}

/* With an odd count of fields, no two sources give the same word to one field, so blending comes
 * first and one permutation does for all. */
static Vector field_by_blending(Graph *graph, const Vector *records, int count, const int *order) {
  Vector blended = records[0];
  for (int source = 1; source < count; source++) {
    int taken = 0;
    for (int i = 0; i < graph->words; i++)
      taken |= (order[i] / graph->words == source) << order[i] % graph->words;
    if (taken)
      blended = APPLY_WITH(for_words(graph), V_BLEND, taken, blended, records[source]);
  }
  int within[MAX_WORDS];
  for (int i = 0; i < graph->words; i++)
    within[i] = order[i] % graph->words;
  return permuted(graph, blended, within, 0);
}

/* The reverse of that: each field is permuted once, for all the vectors of records. */
static void records_by_blending(Builder builder, const Vector *fields, int count, Vector *records) {
  Graph *graph = builder.graph;
  const int unit = lane_words(builder);
  for (int vector = 0; vector < count; vector++)
    records[vector] = 0;
  for (int field = 0; field < count; field++) {
    int order[MAX_WORDS] = {0}, taken[MAX_FIELDS] = {0};
    for (int i = 0; i < graph->words; i++) {
      const int to = (i / unit * count + field) * unit + i % unit;
      order[to % graph->words] = i;
      taken[to / graph->words] |= 1 << to % graph->words;
    }
    const Vector placed = fields[field] ? permuted(graph, fields[field], order, 0) : 0;
    for (int vector = 0; vector < count && placed; vector++)
      if (taken[vector])
        records[vector] = records[vector] ? APPLY_WITH(for_words(graph), V_BLEND, taken[vector],
                                                       records[vector], placed)
                                          : placed;
  }
}

static void order_of_field(Builder builder, int count, int field, int *order) {
  const int unit = lane_words(builder);
  for (int i = 0; i < builder.graph->words; i++)
    order[i] = (i / unit * count + field) * unit + i % unit;
}

static void order_of_records(Builder builder, int count, int vector, int *order) {
  const int unit = lane_words(builder), words = builder.graph->words;
  for (int i = 0; i < words; i++) {
    const int lane = (vector * words + i) / unit;
    order[i] = lane % count * words + lane / count * unit + i % unit;
  }
}

Vector every_other(Builder builder, Vector a, Vector b, int odd) {
  if (has_avx512(builder.graph)) {
    int order[MAX_WORDS] = {0};
    order_of_field(builder, 2, odd, order);
    return shuffled_by_pairs(builder.graph, (Vector[]){a, b}, 2, order);
  }
  const Vector within_halves = builder.is_wide
                                   ? APPLY(builder, odd ? V_UNPACK_HIGH : V_UNPACK_LOW, a, b)
                                   : APPLY_WITH(builder, V_SHUFFLE_WORDS, odd ? 0xDD : 0x88, a, b);
  return APPLY_WITH(builder, V_PERMUTE_LONGS, 0xD8, within_halves);
}

Vector zipped(Builder builder, Vector a, Vector b, int half) {
  if (!a && !b)
    return 0;
  a = a ? a : b, b = b ? b : a;
  if (has_avx512(builder.graph)) {
    int order[MAX_WORDS] = {0};
    order_of_records(builder, 2, half, order);
    return shuffled_by_pairs(builder.graph, (Vector[]){a, b}, 2, order);
  }
  return APPLY_WITH(builder, V_PERMUTE_HALVES, half ? 0x31 : 0x20,
                    APPLY(builder, V_UNPACK_LOW, a, b), APPLY(builder, V_UNPACK_HIGH, a, b));
}

/* Halving an even count shares most of the work between the fields. */
Vector deinterleaved(Builder builder, const Vector *records, int count, int field) {
  if (count == 1)
    return records[0];
  if (count % 2 == 0) {
    Vector halved[MAX_FIELDS / 2] = {0};
    for (int i = 0; i < count / 2; i++)
      halved[i] = every_other(builder, records[2 * i], records[2 * i + 1], field % 2);
    return deinterleaved(builder, halved, count / 2, field / 2);
  }
  int order[MAX_WORDS] = {0};
  order_of_field(builder, count, field, order);
  return (has_avx512(builder.graph) ? shuffled_by_pairs : field_by_blending)(builder.graph, records,
                                                                             count, order);
}

void interleave(Builder builder, const Vector *fields, int count, Vector *records) {
  if (count == 1) {
    records[0] = fields[0];
  } else if (count % 2 == 0) {
    Vector alternate[MAX_FIELDS / 2] = {0}, halves[2][MAX_FIELDS / 2] = {0};
    for (int odd = 0; odd < 2; odd++) {
      for (int i = 0; i < count / 2; i++)
        alternate[i] = fields[2 * i + odd];
      interleave(builder, alternate, count / 2, halves[odd]);
    }
    for (int i = 0; i < count; i++)
      records[i] = zipped(builder, halves[0][i / 2], halves[1][i / 2], i % 2);
  } else if (has_avx512(builder.graph)) {
    for (int vector = 0; vector < count; vector++) {
      int order[MAX_WORDS] = {0};
      order_of_records(builder, count, vector, order);
      records[vector] = shuffled_by_pairs(builder.graph, fields, count, order);
    }
  } else {
    records_by_blending(builder, fields, count, records);
  }
}

Vector field_of_quads(Graph *graph, const Vector *quads, int field) {
  const VectorOp pairs = field < 2 ? V_UNPACK_LOW : V_UNPACK_HIGH;
  return APPLY(for_longs(graph), field % 2 ? V_UNPACK_HIGH : V_UNPACK_LOW,
               APPLY(for_words(graph), pairs, quads[0], quads[1]),
               APPLY(for_words(graph), pairs, quads[2], quads[3]));
}

Vector extended(Graph *graph, Vector items, int size, bool is_signed) {
  return add_vector(
      graph, (Node){.op = V_EXTEND, .size = size, .inputs = {items}, .immediate = is_signed});
}

Vector packed(Graph *graph, Vector words, int size) {
  const Node *source = &graph->nodes[words];
  if (source->op == V_EXTEND && source->size == size)
    return source->inputs[0];
  if (has_avx512(graph))
    return add_vector(graph, (Node){.op = V_PACK, .size = size, .inputs = {words}});
  static const uint32_t bytes[2][MAX_WORDS] = {
      {0x0C080400, 0, 0, 0, 0x0C080400}, {0x05040100, 0x0D0C0908, 0, 0, 0x05040100, 0x0D0C0908}};
  static const uint32_t halves[2][MAX_WORDS] = {{0, 4}, {0, 1, 4, 5}};
  const Builder builder = for_words(graph);
  return APPLY(builder, V_PERMUTE, constant_words(graph, halves[size - 1]),
               APPLY(builder, V_SHUFFLE_BYTES, words, constant_words(graph, bytes[size - 1])));
}
