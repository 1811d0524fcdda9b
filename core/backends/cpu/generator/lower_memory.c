/* Loads and stores. A short stride means records, such as the x, y and z of vertices: whole vectors
 * of those are moved, and their fields are shuffled apart or together in registers. */
#include <stdlib.h>

#include "backends/cpu/generator/lowering.h"

enum { NO_POINT = INT32_MAX };

static int size_of(Access access) { return type_info[access.dtype].size; }

static int64_t stride_of(const Lowering *lowering, Access access) {
  return lowering->graph->streams[access.stream].column_bytes;
}

/* How many fields a record has, or 0 if the stride makes none. */
static int field_count(const Lowering *lowering, Access access) {
  const int64_t fields = stride_of(lowering, access) / size_of(access);
  return fields > 0 && fields <= MAX_FIELDS ? (int)fields : 0;
}

static Vector touch(Lowering *lowering, VectorOp op, Access access, int size, Vector mask,
                    Vector offsets, Vector value) {
  return add_vector(lowering->graph, (Node){.op = op,
                                            .size = size,
                                            .stream = access.stream,
                                            .inputs = {mask, offsets, value},
                                            .immediate = (int32_t)access.displacement});
}

static Vector evenly_spaced(Graph *graph, int64_t bytes) {
  uint32_t offsets[MAX_WORDS];
  for (int i = 0; i < MAX_WORDS; i++)
    offsets[i] = (uint32_t)(i * bytes);
  return constant_words(graph, offsets);
}

/* A type's items move as words, unless they are smaller. */
static int moved_size(Access access) { return size_of(access) < 4 ? size_of(access) : 4; }

static Access vector_at(const Lowering *lowering, Access access, int vector) {
  access.displacement += vector * lowering->graph->words * moved_size(access);
  return access;
}

/* AVX2 has no masks for small items, which then go one at a time. */
static bool goes_by_lanes(const Graph *graph, int size, Vector mask) {
  return mask && size < 4 && !has_avx512(graph);
}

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
static Lanes load_scattered(Lowering *lowering, Access access, Lanes mask, Vector offsets) {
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

static Lanes load_contiguous(Lowering *lowering, Access access, Lanes mask, Vector offset) {
  const bool wide = is_wide(access.dtype);
  Vector parts[2] = {0};
  for (int part = 0; part <= wide; part++) {
    const Vector lanes =
        where_live(lowering, wide ? mask.longs[part] : mask.words, wide ? part : -1);
    parts[part] = load_vector(lowering, vector_at(lowering, access, part), lanes, offset);
  }
  return from_loaded(lowering->graph, parts, access.dtype);
}

static Lanes load_repeated(Lowering *lowering, Access access, Vector offset) {
  const Vector items = unpacked(
      lowering, access, touch(lowering, V_BROADCAST, access, size_of(access), 0, offset, 0));
  return from_loaded(lowering->graph, (Vector[]){items, items}, access.dtype);
}

/* The accesses that lie within one stride of each other. */
typedef struct Record {
  Access first;
  int count;       /* of fields, used or not */
  uint32_t fields; /* a bit for each that is used */
} Record;

static Record record_around(const Lowering *lowering, Access access, const Access *others,
                            int count) {
  const int64_t stride = stride_of(lowering, access);
  int64_t lowest = access.displacement;
  for (int i = 0; i < count; i++)
    if (others[i].stream == access.stream && others[i].displacement < lowest)
      lowest = others[i].displacement;
  const int64_t start = lowest + (access.displacement - lowest) / stride * stride;
  Record record = {access, field_count(lowering, access), 0};
  for (int i = 0; i < count; i++) {
    const int64_t bytes = others[i].displacement - start;
    if (others[i].stream == access.stream && bytes >= 0 && bytes < stride)
      record.fields |= 1U << bytes / size_of(access);
  }
  const int unused = __builtin_ctz(record.fields);
  record.first.displacement = start + unused * size_of(access);
  record.fields >>= unused;
  return record;
}

static int field_in(Record record, Access access) {
  return (int)((access.displacement - record.first.displacement) / size_of(access));
}

static bool is_full(Record record) { return record.fields + 1 == 1U << record.count; }

/* The words of one vector of records that are in a used field of a point that exists. */
static Vector mask_of_records(Lowering *lowering, Record record, int vector) {
  const int words = lowering->graph->words, unit = is_wide(record.first.dtype) ? 2 : 1;
  uint32_t points[MAX_WORDS], used[MAX_WORDS];
  for (int i = 0; i < words; i++) {
    const int item = (vector * words + i) / unit;
    used[i] = record.fields >> item % record.count & 1 ? UINT32_MAX : 0;
    points[i] = used[i] ? item / record.count : NO_POINT;
  }
  return lowering->fill == FILL_WHOLE ? constant_words(lowering->graph, used)
                                      : live_points(lowering, points);
}

/* Records of one word, such as pixels, need only shifts. */
static bool is_one_word(const Lowering *lowering, Record record) {
  return stride_of(lowering, record.first) == 4 && record.count > 1;
}

static Access as_words(Access access) {
  access.dtype = TNP_UINT32;
  return access;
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
  const bool overruns = !(record.fields >> (record.count - 1));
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

/* The one item is there to be read if any point that exists wants it. */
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

static bool shares_positions(const Lowering *lowering, int a, int b) {
  const Instruction *first = &lowering->instructions[a], *second = &lowering->instructions[b];
  const Operand *operands = lowering->tiling->kernel->operands;
  return first->code == OP_GATHER && is_lowered(lowering, a) &&
         first->inputs[0] == second->inputs[0] &&
         operands[first->operand].extent == operands[second->operand].extent &&
         operands[first->operand].step == operands[second->operand].step;
}

/* Checks the positions, and makes byte offsets of them. A bad one gives 0, which is safe to read.
 */
static Vector checked_offsets(Lowering *lowering, int index) {
  Graph *graph = lowering->graph;
  const Builder builder = for_words(graph);
  const Instruction *instruction = &lowering->instructions[index];
  const Operand *table = &lowering->tiling->kernel->operands[instruction->operand];
  const int64_t step = table->step * type_info[table->dtype].size;
  if (table->extent < 1 || (double)table->extent * (double)(llabs(step) + 1) > INT32_MAX / 2)
    return give_up(graph);

  const Lanes positions = lowering->values[instruction->inputs[0]];
  Vector misfits;
  const Vector words = low_words(graph, positions, true, &misfits);
  const Vector from_the_end = APPLY(builder, V_AND, APPLY_WITH(builder, V_SHIFT_SIGNED, 31, words),
                                    constant_bits(builder, table->extent + 1));
  const Vector indices = APPLY(builder, V_ADD, APPLY(builder, V_ADD, words, from_the_end),
                               constant_bits(builder, UINT32_MAX));
  const Vector unsigned_order = APPLY(builder, V_XOR, indices, constant_bits(builder, INT32_MIN));
  Vector bad = APPLY(builder, V_GREATER, unsigned_order,
                     constant_bits(builder, INT32_MIN + table->extent - 1));
  bad = misfits ? APPLY(builder, V_OR, bad, misfits) : bad;

  int first = 0;
  while (!shares_positions(lowering, first, index))
    first++;
  if (first == index) {
    const Call report = {.instruction = instruction, .count = graph->words};
    const Vector shown = graph->varies[bad] ? where_live(lowering, bad, -1) : bad;
    add_effect(lowering, APPLY_WITH(builder, V_REPORT, add_call(graph, report), shown, 0,
                                    positions.longs[0], positions.longs[1]));
  }
  const Vector safe = APPLY(builder, V_AND_NOT, bad, indices);
  return step > 0 && !(step & (step - 1))
             ? APPLY_WITH(builder, V_SHIFT_LEFT, __builtin_ctzll(step), safe)
             : APPLY(builder, V_MULTIPLY, safe, constant_bits(builder, step));
}

/* Where four neighbouring words start that include this gather's and lie among those that its
 * positions fetch anyway. Returns false if there are none. */
static bool find_quad(const Lowering *lowering, int index, Access *quad) {
  const Access own = lowering->accesses[index];
  int64_t low = own.displacement, high = low;
  for (int i = 0; i < lowering->count; i++) {
    const Access other = lowering->accesses[i];
    if (shares_positions(lowering, i, index) &&
        lowering->instructions[i].operand == lowering->instructions[index].operand) {
      low = other.displacement < low ? other.displacement : low;
      high = other.displacement > high ? other.displacement : high;
    }
  }
  *quad = own;
  quad->displacement -= (own.displacement - low) % 16;
  if (quad->displacement > high - 12)
    quad->displacement = high - 12;
  return size_of(own) == 4 && high - low >= 12 && high - low < 16 * MAX_FIELDS;
}

Lanes lower_gather(Lowering *lowering, int index) {
  Graph *graph = lowering->graph;
  const Access access = lowering->accesses[index];
  const int64_t stride = stride_of(lowering, access);
  Vector offsets = checked_offsets(lowering, index);
  const bool is_one_row = !(lowering->forms[lowering->instructions[index].inputs[0]] & FORM_ROW);
  if (lowering->fill == FILL_ONE || (is_one_row && stride == 0))
    return load_repeated(lowering, access, offsets);
  if (is_one_row && stride == size_of(access))
    return load_contiguous(lowering, access, (Lanes){0}, offsets);

  Access quad;
  if (stride == 0 && find_quad(lowering, index, &quad)) {
    Vector quads[4];
    for (int i = 0; i < 4; i++)
      quads[i] = touch(lowering, V_QUADS, quad, i, 0, offsets, 0);
    const int field = (int)(access.displacement - quad.displacement) / 4;
    return (Lanes){.words = field_of_quads(graph, quads, field)};
  }
  if (stride != 0)
    offsets = APPLY(for_words(graph), V_ADD, offsets, evenly_spaced(graph, stride));
  return load_scattered(lowering, access, (Lanes){0}, offsets);
}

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
        field = APPLY(builder, V_AND, field, constant_bits(builder, (1U << bits) - 1));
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
