/* Stores, with the fields of a record put together first. */
#include "backends/cpu/generator/accesses.h"

/* One part of a value, as words or longs that hold its items. */
static Vector stored_part(Graph *graph, Lanes value, int dtype, int part) {
  if (is_wide(dtype))
    return value.longs[part];
  return dtype == TNP_BOOL ? APPLY_WITH(for_words(graph), V_SHIFT_RIGHT, 31, value.words)
                           : value.words;
}

static Vector as_items(Graph *graph, Access access, Vector part) {
  return size_of(access) < 4 ? packed(graph, part, size_of(access)) : part;
}

static void store_vector(Lowering *lowering, Access access, Vector mask, Vector part) {
  Graph *graph = lowering->graph;
  const int size = moved_size(access);
  const bool scatters = goes_by_lanes(graph, size, mask);
  add_effect(lowering,
             touch(lowering, scatters ? V_SCATTER : V_STORE, access, size, mask,
                   scatters ? evenly_spaced(graph, size) : 0, as_items(graph, access, part)));
}

static void store_record(Lowering *lowering, Record record, const Lanes *fields) {
  Graph *graph = lowering->graph;
  const Builder builder = {graph, is_wide(record.first.dtype)};
  const int dtype = record.first.dtype, bits = 8 * size_of(record.first);
  if (is_one_word(lowering, record) && is_full(record)) {
    Vector words = 0;
    for (int i = 0; i < record.count; i++) {
      Vector field = stored_part(graph, fields[i], dtype, 0);
      if (type_is(dtype, SIGNED))
        field = APPLY(builder, V_AND, field, constant_bits(builder, bits == 8 ? 0xFF : 0xFFFF));
      words = i ? APPLY(builder, V_OR, words, APPLY_WITH(builder, V_SHIFT_LEFT, i * bits, field))
                : field;
    }
    store_vector(lowering, as_words(record.first), where_live(lowering, 0, -1), words);
    return;
  }
  for (int part = 0; part <= builder.is_wide; part++) {
    Vector parts[MAX_FIELDS], records[MAX_FIELDS];
    for (int i = 0; i < record.count; i++)
      parts[i] = record.fields >> i & 1 ? stored_part(graph, fields[i], dtype, part) : 0;
    interleave(builder, parts, record.count, records);
    const bool needs_mask = lowering->fill != FILL_WHOLE || !is_full(record);
    for (int i = 0, vector = part * record.count; i < record.count; i++, vector++)
      if (records[i])
        store_vector(lowering, vector_at(lowering, record.first, vector),
                     needs_mask ? mask_of_records(lowering, record, vector) : 0, records[i]);
  }
}

static void store_scattered(Lowering *lowering, Access access, Lanes value) {
  Graph *graph = lowering->graph;
  const int64_t stride = stride_of(lowering, access);
  const bool wide = is_wide(access.dtype);
  if (stride == 0)
    give_up(graph);
  for (int part = 0; part <= wide; part++, access.displacement += graph->words / 2 * stride) {
    const Vector items = as_items(graph, access, stored_part(graph, value, access.dtype, part));
    add_effect(lowering, touch(lowering, V_SCATTER, access, size_of(access),
                               where_live(lowering, 0, wide ? part : -1),
                               evenly_spaced(graph, stride), items));
  }
}

void lower_stores(Lowering *lowering, const Access *accesses, const Lanes *values, int count) {
  Graph *graph = lowering->graph;
  for (int i = 0; i < count; i++) {
    const Access access = accesses[i];
    if (lowering->fill == FILL_ONE) {
      const Vector item = stored_part(graph, values[i], access.dtype, 0);
      add_effect(lowering, touch(lowering, V_STORE_FIRST, access, size_of(access), 0, 0, item));
    } else if (field_count(lowering, access) == 0) {
      store_scattered(lowering, access, values[i]);
    } else {
      const Record record = record_around(lowering, access, accesses, count);
      Lanes fields[MAX_FIELDS];
      for (int j = 0; j < count; j++) {
        const int field = accesses[j].stream == access.stream ? field_in(record, accesses[j]) : -1;
        if (field >= 0 && field < record.count)
          fields[field] = values[j];
      }
      if (field_in(record, access) == 0)
        store_record(lowering, record, fields);
    }
  }
}
