/* Loads, plain and masked, at any stride. */
#include "backends/cpu/generator/accesses.h"

static Vector unpacked(Lowering *lowering, Access access, Vector items) {
  return size_of(access) >= 4
             ? items
             : extended(lowering->graph, items, size_of(access), type_is(access.dtype, SIGNED));
}

static Vector load_vector(Lowering *lowering, Access access, Vector mask, Vector offset) {
  const int size = moved_size(access);
  if (!goes_by_lanes(lowering->graph, size, mask))
    return unpacked(lowering, access, touch(lowering, V_LOAD, access, size, mask, offset, 0));
  Vector offsets = evenly_spaced(lowering->graph, size);
  if (offset)
    offsets = APPLY(for_words(lowering->graph), V_ADD, offsets, offset);
  return unpacked(lowering, access, touch(lowering, V_GATHER, access, size, mask, offsets, 0));
}

/* A value's `words`, or its two `longs`. */
static Lanes from_loaded(Graph *graph, const Vector *parts, int dtype) {
  const Builder builder = for_words(graph);
  if (is_wide(dtype))
    return (Lanes){.longs = {parts[0], parts[1]}};
  if (dtype == TNP_BOOL)
    return from_mask(graph, APPLY(builder, V_GREATER, parts[0], constant_bits(builder, 0)));
  return (Lanes){.words = parts[0]};
}

/* With no `mask`, at every point. `offsets` are in bytes. */
Lanes load_scattered(Lowering *lowering, Access access, Lanes mask, Vector offsets) {
  Graph *graph = lowering->graph;
  const bool wide = is_wide(access.dtype);
  const bool moves = stride_of(lowering, access) || graph->varies[offsets];
  Vector parts[2] = {0};
  for (int part = 0; part <= wide; part++) {
    Vector lanes = wide ? mask.longs[part] : mask.words;
    lanes = moves ? where_live(lowering, lanes, wide ? part : -1) : lanes;
    const Vector own = part ? APPLY(for_words(graph), V_UPPER_HALF, offsets) : offsets;
    parts[part] = unpacked(lowering, access,
                           touch(lowering, V_GATHER, access, size_of(access), lanes, own, 0));
  }
  return from_loaded(graph, parts, access.dtype);
}

Lanes load_contiguous(Lowering *lowering, Access access, Lanes mask, Vector offset) {
  const bool wide = is_wide(access.dtype);
  Vector parts[2] = {0};
  for (int part = 0; part <= wide; part++) {
    const Vector lanes =
        where_live(lowering, wide ? mask.longs[part] : mask.words, wide ? part : -1);
    parts[part] = load_vector(lowering, vector_at(lowering, access, part), lanes, offset);
  }
  return from_loaded(lowering->graph, parts, access.dtype);
}

Lanes load_repeated(Lowering *lowering, Access access, Vector offset) {
  const Vector items = unpacked(
      lowering, access, touch(lowering, V_BROADCAST, access, size_of(access), 0, offset, 0));
  return from_loaded(lowering->graph, (Vector[]){items, items}, access.dtype);
}

static Lanes load_field(Lowering *lowering, Access access) {
  Graph *graph = lowering->graph;
  Access loads[MAX_INSTRUCTIONS + 1] = {access};
  int count = 1;
  for (int i = 0; i < lowering->count; i++)
    if (lowering->instructions[i].code == OP_LOAD && is_lowered(lowering, i))
      loads[count++] = lowering->accesses[i];
  const Record record = record_around(lowering, access, loads, count);
  const int field = field_in(record, access);
  const bool is_whole = lowering->fill == FILL_WHOLE, wide = is_wide(access.dtype);
  const bool overruns = record.fields < (1U << record.count) / 2;
  lowering->reads_next_point |= overruns;

  Vector parts[2] = {0};
  if (is_one_word(lowering, record) && (is_whole || !overruns)) {
    const Vector words = load_contiguous(lowering, as_words(record.first), (Lanes){0}, 0).words;
    const Vector shifted =
        field ? APPLY_WITH(for_words(graph), V_SHIFT_RIGHT, 8 * field * size_of(access), words)
              : words;
    parts[0] = from_words(graph, shifted, access.dtype).words;
    return from_loaded(graph, parts, access.dtype);
  }
  for (int part = 0; part <= wide; part++) {
    Vector records[MAX_FIELDS];
    for (int i = 0, vector = part * record.count; i < record.count; i++, vector++)
      records[i] = load_vector(lowering, vector_at(lowering, record.first, vector),
                               is_whole ? 0 : mask_of_records(lowering, record, vector), 0);
    parts[part] = deinterleaved((Builder){graph, wide}, records, record.count, field);
  }
  return from_loaded(graph, parts, access.dtype);
}

Lanes lower_load(Lowering *lowering, Access access) {
  if (stride_of(lowering, access) == 0 || lowering->fill == FILL_ONE)
    return load_repeated(lowering, access, 0);
  return field_count(lowering, access) > 1 ? load_field(lowering, access)
                                           : lower_masked_load(lowering, access, (Lanes){0});
}

/* A masked broadcast load: the item is safe to read if any live lane's mask is set. */
static Lanes load_repeated_if(Lowering *lowering, Access access, Lanes mask) {
  Graph *graph = lowering->graph;
  const Vector wanted =
      graph->varies[mask.words] ? where_live(lowering, mask.words, -1) : mask.words;
  const Vector items = unpacked(
      lowering, access, touch(lowering, V_BROADCAST, access, size_of(access), wanted, 0, 0));
  Vector parts[2] = {0};
  for (int part = 0; part <= is_wide(access.dtype); part++)
    parts[part] = APPLY(for_words(graph), V_AND, items,
                        is_wide(access.dtype) ? mask.longs[part] : mask.words);
  return from_loaded(graph, parts, access.dtype);
}

Lanes lower_masked_load(Lowering *lowering, Access access, Lanes mask) {
  if (stride_of(lowering, access) == 0)
    return load_repeated_if(lowering, access, mask);
  if (field_count(lowering, access) == 1)
    return load_contiguous(lowering, access, mask, 0);
  return load_scattered(lowering, access, mask,
                        evenly_spaced(lowering->graph, stride_of(lowering, access)));
}
