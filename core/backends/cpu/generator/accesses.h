/* What loads, gathers and stores share. A short stride means records, such as the x, y and z of
 * vertices: whole vectors of those are moved, and their fields are shuffled in registers. */
#ifndef TNP_CPU_GENERATOR_ACCESSES_H
#define TNP_CPU_GENERATOR_ACCESSES_H

#include "backends/cpu/generator/lowering.h"

static inline int size_of(Access access) { return type_info[access.dtype].size; }

static inline int64_t stride_of(const Lowering *lowering, Access access) {
  return lowering->graph->streams[access.stream].column_bytes;
}

/* How many fields a record has, or 0 if the stride makes none. */
static inline int field_count(const Lowering *lowering, Access access) {
  const int64_t fields = stride_of(lowering, access) / size_of(access);
  return fields > 0 && fields <= MAX_FIELDS ? (int)fields : 0;
}

static inline Vector touch(Lowering *lowering, VectorOp op, Access access, int size, Vector mask,
                           Vector offsets, Vector value) {
  return add_vector(lowering->graph, (Node){.op = op,
                                            .size = size,
                                            .stream = access.stream,
                                            .inputs = {mask, offsets, value},
                                            .immediate = (int32_t)access.displacement});
}

static inline Vector evenly_spaced(Graph *graph, int64_t bytes) {
  uint32_t offsets[MAX_WORDS];
  for (int i = 0; i < MAX_WORDS; i++)
    offsets[i] = (uint32_t)(i * bytes);
  return constant_words(graph, offsets);
}

/* A type's items move as words, unless they are smaller. */
static inline int moved_size(Access access) { return size_of(access) < 4 ? size_of(access) : 4; }

static inline Access vector_at(const Lowering *lowering, Access access, int vector) {
  access.displacement += vector * lowering->graph->words * moved_size(access);
  return access;
}

/* AVX2 has no masks for small items, which then go one at a time. */
static inline bool goes_by_lanes(const Graph *graph, int size, Vector mask) {
  return mask && size < 4 && !has_avx512(graph);
}

/* The accesses that lie within one stride of each other. */
typedef struct Record {
  Access first;
  int count;       /* of fields, used or not */
  uint32_t fields; /* a bit for each that is used */
} Record;

/* records.c */
Record record_around(const Lowering *lowering, Access access, const Access *others, int count);
int field_in(Record record, Access access);
bool is_full(Record record);
Vector mask_of_records(Lowering *lowering, Record record, int vector);
bool is_one_word(const Lowering *lowering, Record record);
Access as_words(Access access);

/* lower_loads.c */
Lanes load_scattered(Lowering *lowering, Access access, Lanes mask, Vector offsets);
Lanes load_contiguous(Lowering *lowering, Access access, Lanes mask, Vector offset);
Lanes load_repeated(Lowering *lowering, Access access, Vector offset);

#endif
