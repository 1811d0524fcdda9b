/* Walks the instructions, and finds the memory that each one uses. */
#include <stdlib.h>

#include "backends/cpu/generator/lowering.h"

/* Well inside the 32 bits of an instruction's displacement. */
enum { MAX_DISPLACEMENT = 1 << 30, MAX_COLUMN_BYTES = 1 << 22 };

static void append(Graph *graph, Effects *effects, Vector effect) {
  if (effects->count == MAX_EFFECTS)
    give_up(graph);
  else
    effects->list[effects->count++] = effect;
}

void add_effect(Lowering *lowering, Vector effect) {
  append(lowering->graph, &lowering->effects, effect);
}

Vector live_points(Lowering *lowering, const uint32_t *points) {
  if (lowering->fill == FILL_WHOLE)
    return 0;
  const Builder builder = for_words(lowering->graph);
  const Vector left =
      lowering->fill == FILL_ONE ? constant_bits(builder, 1) : APPLY(builder, V_LEFT, 0);
  return APPLY(builder, V_GREATER, left, constant_words(lowering->graph, points));
}

Vector where_live(Lowering *lowering, Vector mask, int part) {
  uint32_t points[MAX_WORDS];
  for (int i = 0; i < MAX_WORDS; i++)
    points[i] = part < 0 ? i : (part * lowering->graph->words + i) / 2;
  const Vector live = live_points(lowering, points);
  if (!mask || !live)
    return mask ? mask : live;
  return APPLY(for_words(lowering->graph), V_AND, mask, live);
}

static Access access_to(Lowering *lowering, Stream stream, int64_t displacement, int dtype) {
  if (llabs(displacement) > MAX_DISPLACEMENT || llabs(stream.column_bytes) > MAX_COLUMN_BYTES)
    give_up(lowering->graph);
  return (Access){add_stream(lowering->graph, stream),
                  displacement + lowering->first_point * stream.column_bytes, dtype};
}

static int64_t distance(const Operand *from, const Operand *to) {
  return (int64_t)(to->at.address - from->at.address);
}

/* Views of one array that move together share a pointer, which also shows how they interleave. */
static bool moves_with(const Kernel *kernel, const Operand *a, const Operand *b) {
  if (a->slot != b->slot || a->dtype != b->dtype || llabs(distance(a, b)) > MAX_COLUMN_BYTES ||
      distance(a, b) % type_info[a->dtype].size != 0)
    return false;
  for (int axis = 0; axis < kernel->ndim; axis++)
    if (a->strides[axis] != b->strides[axis])
      return false;
  return true;
}

static Access operand_access(Lowering *lowering, const Instruction *instruction) {
  const Tiling *tiling = lowering->tiling;
  const Kernel *kernel = tiling->kernel;
  const Operand *operand = &kernel->operands[instruction->operand];
  const uint32_t counters = kernel_counters(kernel);
  const bool counts = is_counter(instruction->code);
  int base = counts ? instruction->operand : 0;
  while (base < instruction->operand &&
         (counters >> base & 1 || !moves_with(kernel, &kernel->operands[base], operand)))
    base++;
  const Stream stream = {base, tiling->axes.row < 0 ? 0 : tiling->bytes[tiling->axes.row][base],
                         tiling->bytes[tiling->axes.column][base],
                         kernel->family == FAMILY_LOOP ? tiling->bytes[tiling->ndim][base] : 0};
  const int64_t displacement = counts ? 0
                                      : distance(&kernel->operands[base], operand) +
                                            instruction->offset * type_info[operand->dtype].size;
  return access_to(lowering, stream, displacement, operand->dtype);
}

static Access saved_access(Lowering *lowering, int index) {
  const Instruction *instruction = &lowering->instructions[index];
  const Form form = saved_form(lowering->tiling, instruction);
  const int64_t size = type_info[instruction->dtype].size;
  const Stream stream = {.base = BASE_SAVED,
                         .row_bytes = form == FORM_GRID     ? size * lowering->tiling->tile.columns
                                      : form == FORM_COLUMN ? size
                                                            : 0,
                         .column_bytes = form & FORM_ROW ? size : 0};
  return access_to(lowering, stream, lowering->pass->saved_at[index], instruction->dtype);
}

static Access scratch_access(Lowering *lowering, TileAddress place, int64_t row_bytes, int dtype) {
  const Stream stream = {BASE_SCRATCH, row_bytes, type_info[dtype].size, 0};
  return access_to(lowering, stream, place.offset, dtype);
}

static Form form_of(const Lowering *lowering, int index) {
  const Instruction *instruction = &lowering->instructions[index];
  if (!is_lowered(lowering, index) || instruction->code == OP_CARRY)
    return saved_form(lowering->tiling, instruction);
  Form form = FORM_SCALAR;
  if (is_load(instruction->code) || is_counter(instruction->code)) {
    const Stream *stream = &lowering->graph->streams[lowering->accesses[index].stream];
    form = (stream->column_bytes ? FORM_ROW : 0) | (stream->row_bytes ? FORM_COLUMN : 0);
  }
  for (int i = 0; i < input_count(instruction->code); i++)
    form |= lowering->forms[instruction->inputs[i]];
  return form;
}

/* Counters run in words, which hold those of any array of up to a billion elements. */
static Vector lower_count(Lowering *lowering, int index) {
  Graph *graph = lowering->graph;
  const Kernel *kernel = lowering->tiling->kernel;
  const Operand *operand = &kernel->operands[lowering->instructions[index].operand];
  double reach = 0;
  for (int axis = 0; axis < kernel->ndim; axis++)
    reach += (double)llabs(operand->strides[axis]) * (double)kernel->shape[axis];
  if (reach >= MAX_DISPLACEMENT)
    return give_up(graph);
  const Access access = lowering->accesses[index];
  uint32_t steps[MAX_WORDS];
  for (int i = 0; i < MAX_WORDS; i++)
    steps[i] = (uint32_t)(access.displacement + i * graph->streams[access.stream].column_bytes);
  return APPLY(for_words(graph), V_ADD,
               add_vector(graph, (Node){.op = V_COUNT, .stream = access.stream}),
               constant_words(graph, steps));
}

static int64_t within_reach(int64_t count) {
  return count < -MAX_DISPLACEMENT  ? -MAX_DISPLACEMENT
         : count > MAX_DISPLACEMENT ? MAX_DISPLACEMENT
                                    : count;
}

/* One comparison, of the distance from `low` as an unsigned number. */
static Lanes lower_within(Lowering *lowering, int index) {
  const Builder builder = for_words(lowering->graph);
  const Interval interval = lowering->instructions[index].interval;
  const int64_t low = within_reach(interval.low), length = within_reach(interval.high) - low;
  const Vector distances =
      APPLY(builder, V_ADD, lower_count(lowering, index), constant_bits(builder, INT32_MIN - low));
  const Vector limit = constant_bits(builder, INT32_MIN + (length > 0 ? length : 0));
  return from_mask(lowering->graph, APPLY(builder, V_GREATER, limit, distances));
}

static void lower_check(Lowering *lowering, const Instruction *instruction) {
  const Builder builder = for_words(lowering->graph);
  const Vector fails = inverted(builder, lowering->values[instruction->inputs[0]].words);
  const int call = add_call(lowering->graph, (Call){.instruction = instruction});
  add_effect(lowering, APPLY_WITH(builder, V_REPORT, call, where_live(lowering, fails, -1)));
}

static Lanes lower_carry(Lowering *lowering, int index) {
  Graph *graph = lowering->graph;
  const Instruction *instruction = &lowering->instructions[index];
  const Lanes first = lowering->values[instruction->inputs[0]];
  const bool wide = is_wide(instruction->dtype);
  Vector carries[2];
  for (int part = 0; part <= wide; part++) {
    const int name = (lowering->first_point * MAX_INSTRUCTIONS + index) * 2 + part;
    carries[part] = APPLY_WITH(for_words(graph), V_CARRY, name, 0);
    append(graph, &lowering->setup,
           APPLY(for_words(graph), V_SET_CARRY, wide ? first.longs[part] : first.words,
                 carries[part]));
  }
  if (wide)
    return (Lanes){.longs = {carries[0], carries[1]}};
  return instruction->dtype == TNP_BOOL ? from_mask(graph, carries[0])
                                        : (Lanes){.words = carries[0]};
}

/* Carries are updated simultaneously, so one that feeds another is copied first. */
static void advance_carry(Lowering *lowering, int index) {
  const Builder builder = for_words(lowering->graph);
  const Instruction *instruction = &lowering->instructions[index];
  const Lanes carry = lowering->values[index], next = lowering->values[instruction->carried];
  const bool wide = is_wide(instruction->dtype);
  for (int part = 0; part <= wide; part++) {
    Vector value = wide ? next.longs[part] : next.words;
    if (lowering->graph->nodes[value].op == V_CARRY)
      value = APPLY(builder, V_COPY, value);
    add_effect(lowering,
               APPLY(builder, V_SET_CARRY, value, wide ? carry.longs[part] : carry.words));
  }
}

static Lanes lower_instruction(Lowering *lowering, int index) {
  Graph *graph = lowering->graph;
  const Instruction *instruction = &lowering->instructions[index];
  const int input = instruction->inputs[0];
  switch (instruction->code) {
  case OP_LOAD: return lower_load(lowering, lowering->accesses[index]);
  case OP_LOAD_IF:
    return lower_masked_load(lowering, lowering->accesses[index], lowering->values[input]);
  case OP_GATHER: return lower_gather(lowering, index);
  case OP_IOTA: return from_words(graph, lower_count(lowering, index), TNP_INT64);
  case OP_WITHIN: return lower_within(lowering, index);
  case OP_CONSTANT: return lower_constant(graph, instruction);
  case OP_CARRY: return lower_carry(lowering, index);
  case OP_CAST:
    return lower_cast(lowering, lowering->values[input], lowering->instructions[input].dtype,
                      instruction->dtype);
  case OP_CHECK: lower_check(lowering, instruction); return lowering->values[input];
  default:
    return instruction->code < ELEMENTWISE_COUNT ? lower_elementwise(lowering, index) : (Lanes){0};
  }
}

/* The kernel's own stores, what later passes need, and what the folds will read. */
static void store_results(Lowering *lowering) {
  const Tiling *tiling = lowering->tiling;
  Access accesses[MAX_INSTRUCTIONS + MAX_FOLDS];
  Lanes values[MAX_INSTRUCTIONS + MAX_FOLDS];
  int count = 0;
  for (int i = 0; i < lowering->count; i++) {
    const Instruction *instruction = &lowering->instructions[i];
    const TileStep *streaming = streaming_step(tiling, i);
    if (streaming && streaming->places[1].base != BASE_SCRATCH)
      continue;
    if (instruction->code == OP_STORE && is_lowered(lowering, i)) {
      accesses[count] = streaming
                            ? scratch_access(lowering, streaming->places[1],
                                             streaming->layout.row_bytes[1], instruction->dtype)
                            : lowering->accesses[i];
      values[count++] = lowering->values[instruction->inputs[0]];
    } else if (role_in(lowering->pass, i) == ROLE_SAVED && !is_reduction(instruction->code)) {
      accesses[count] = saved_access(lowering, i);
      values[count++] = lowering->values[i];
    }
  }
  for (const TileFold *fold = tiling->folds; fold < tiling->folds + tiling->fold_count; fold++) {
    if (fold->items.base != BASE_SCRATCH)
      continue;
    accesses[count] = scratch_access(lowering, fold->items, fold->row_bytes, fold->dtype);
    values[count++] = lowering->values[fold->input];
  }
  lower_stores(lowering, accesses, values, count);
}

/* The other passes of a row program, and streaming, would leave loads idle for a while. */
static void add_prefetches(Lowering *lowering) {
  const Tiling *tiling = lowering->tiling;
  for (int operand = 0; operand < tiling->kernel->operand_count; operand++) {
    if (!tiling->lookahead[operand] || lowering->fill != FILL_WHOLE)
      continue;
    const Access access =
        operand_access(lowering, &(Instruction){.code = OP_LOAD, .operand = operand});
    const int64_t start = access.displacement + tiling->lookahead[operand];
    const int bytes = lowering->graph->words * type_info[access.dtype].size;
    for (int line = 0; line < bytes && llabs(start) < MAX_DISPLACEMENT; line += 64)
      add_effect(lowering, add_vector(lowering->graph, (Node){.op = V_PREFETCH,
                                                              .stream = access.stream,
                                                              .immediate = (int32_t)start + line}));
  }
}

void lower_instructions(Lowering *lowering) {
  lowering->instructions = lowering->tiling->kernel->instructions;
  lowering->count = lowering->tiling->kernel->instruction_count;
  lowering->reads_next_point = false;
  lowering->setup.count = lowering->effects.count = 0;
  for (int i = 0; i < lowering->count; i++) {
    const int code = lowering->instructions[i].code;
    if (type_is(lowering->instructions[i].dtype, COMPLEXES))
      give_up(lowering->graph);
    if (is_lowered(lowering, i) && (is_load(code) || is_counter(code) || code == OP_STORE))
      lowering->accesses[i] = operand_access(lowering, &lowering->instructions[i]);
  }
  for (int i = 0; i < lowering->count && !lowering->graph->has_failed; i++) {
    if (role_in(lowering->pass, i) == ROLE_SKIPPED)
      continue;
    lowering->forms[i] = form_of(lowering, i);
    lowering->values[i] = is_lowered(lowering, i) ? lower_instruction(lowering, i)
                                                  : lower_load(lowering, saved_access(lowering, i));
  }
  if (lowering->graph->has_failed)
    return;
  if (lowering->pass || lowering->tiling->streamed_count > 0)
    add_prefetches(lowering);
  store_results(lowering);
  for (int i = 0; i < lowering->count; i++)
    if (lowering->instructions[i].code == OP_CARRY)
      advance_carry(lowering, i);
}
