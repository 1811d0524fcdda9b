/* How values of each type lie in vectors, and the casts between them. */
#include "backends/cpu/generator/lowering.h"

static Vector half_of(Graph *graph, Vector words, int part) {
  return part ? APPLY(for_words(graph), V_UPPER_HALF, words) : words;
}

static Lanes sign_extended(Graph *graph, Vector words) {
  return (Lanes){
      words, {extended(graph, words, 4, true), extended(graph, half_of(graph, words, 1), 4, true)}};
}

Lanes from_mask(Graph *graph, Vector words) { return sign_extended(graph, words); }

Lanes from_long_masks(Graph *graph, const Vector *longs) {
  return (Lanes){every_other(for_words(graph), longs[0], longs[1], 0), {longs[0], longs[1]}};
}

Lanes from_words(Graph *graph, Vector words, int dtype) {
  const Builder builder = for_words(graph);
  const int spare_bits = 32 - 8 * type_info[dtype].size;
  if (is_wide(dtype))
    return sign_extended(graph, words);
  if (spare_bits > 0 && type_is(dtype, SIGNED))
    words = APPLY_WITH(builder, V_SHIFT_SIGNED, spare_bits,
                       APPLY_WITH(builder, V_SHIFT_LEFT, spare_bits, words));
  else if (spare_bits > 0)
    words = APPLY(builder, V_AND, words, constant_bits(builder, UINT32_MAX >> spare_bits));
  return (Lanes){.words = words};
}

Vector low_words(Graph *graph, Lanes x, bool is_signed, Vector *misfits) {
  const Builder builder = for_words(graph);
  const Vector low = x.words ? x.words : every_other(builder, x.longs[0], x.longs[1], 0);
  const Vector signs = APPLY_WITH(builder, V_SHIFT_SIGNED, 31, low);
  *misfits = 0;
  if (!x.words)
    *misfits = inverted(
        builder, APPLY(builder, V_EQUAL, every_other(builder, x.longs[0], x.longs[1], 1), signs));
  if (!is_signed)
    *misfits = *misfits ? APPLY(builder, V_OR, *misfits, signs) : signs;
  return low;
}

Lanes lower_constant(Graph *graph, const Instruction *instruction) {
  const int dtype = instruction->dtype, spare_bits = 64 - 8 * type_info[dtype].size;
  uint64_t bits = instruction->constant[0] << spare_bits;
  bits = type_is(dtype, SIGNED) ? (uint64_t)((int64_t)bits >> spare_bits) : bits >> spare_bits;
  if (dtype == TNP_BOOL)
    bits = bits ? UINT64_MAX : 0;
  const bool has_words =
      !is_wide(dtype) || (type_is(dtype, INTEGERS) && (int64_t)bits == (int32_t)bits);
  const Vector longs =
      is_wide(dtype) || dtype == TNP_BOOL ? constant_bits(for_longs(graph), bits) : 0;
  return (Lanes){has_words ? constant_bits(for_words(graph), bits) : 0, {longs, longs}};
}

/* The interpreter's cast, for `part` of the result: always, or if any lane of `unusual` is set. */
static Vector cast_by_loop(Lowering *lowering, Lanes x, int from, int to, int part, Vector unusual,
                           Vector usual) {
  Graph *graph = lowering->graph;
  const Call call = {.loop = (void (*)(void))cpu_loops()->casts[from][to],
                     .count = graph->words,
                     .x_bytes = type_info[from].size,
                     .part = part};
  return APPLY_WITH(for_words(graph), V_PATCH, add_call(graph, call),
                    where_live(lowering, unusual, -1), usual, is_wide(from) ? x.longs[0] : x.words,
                    is_wide(from) ? x.longs[1] : 0);
}

static Lanes to_boolean(Graph *graph, Lanes x, int from) {
  const bool wide = is_wide(from) && !x.words;
  const Builder builder = {graph, wide};
  const Vector zero = constant_bits(builder, 0);
  Vector masks[2];
  for (int part = 0; part <= wide; part++) {
    const Vector value = wide ? x.longs[part] : x.words;
    masks[part] = type_is(from, FLOATS) ? APPLY_WITH(builder, V_COMPARE, IS_UNEQUAL, value, zero)
                                        : inverted(builder, APPLY(builder, V_EQUAL, value, zero));
  }
  return wide ? from_long_masks(graph, masks) : from_mask(graph, masks[0]);
}

static Vector joined(Graph *graph, VectorOp narrowing, Lanes x) {
  return APPLY(for_words(graph), V_JOIN_HALVES, APPLY(for_longs(graph), narrowing, x.longs[0]),
               APPLY(for_longs(graph), narrowing, x.longs[1]));
}

static Lanes spread(Graph *graph, VectorOp widening, Vector words) {
  return (Lanes){.longs = {APPLY(for_longs(graph), widening, words),
                           APPLY(for_longs(graph), widening, half_of(graph, words, 1))}};
}

static Lanes real_to_integer(Lowering *lowering, Lanes x, int from, int to) {
  Graph *graph = lowering->graph;
  const Builder builder = for_words(graph);
  const Vector words =
      is_wide(from) ? joined(graph, V_TRUNCATE, x) : APPLY(builder, V_TRUNCATE, x.words);
  const Vector failed = APPLY(builder, V_EQUAL, words, constant_bits(builder, INT32_MIN));
  if (!is_wide(to))
    return from_words(graph, cast_by_loop(lowering, x, from, TNP_INT32, 0, failed, words), to);
  Lanes result = sign_extended(graph, words);
  result.words = 0;
  for (int part = 0; part < 2; part++)
    result.longs[part] = cast_by_loop(lowering, x, from, to, part, failed, result.longs[part]);
  return result;
}

static Lanes integer_to_real(Lowering *lowering, Lanes x, int from, int to) {
  Graph *graph = lowering->graph;
  const bool is_signed = type_is(from, SIGNED);
  if (has_avx512(graph) && is_wide(to) && is_wide(from) && !x.words)
    return (Lanes){
        .longs = {APPLY_WITH(for_longs(graph), V_LONG_TO_DOUBLE, is_signed, x.longs[0]),
                  APPLY_WITH(for_longs(graph), V_LONG_TO_DOUBLE, is_signed, x.longs[1])}};
  Vector misfits;
  const Vector words = low_words(graph, x, is_signed || type_info[from].size < 4, &misfits);
  Lanes result = is_wide(to) ? spread(graph, V_TO_REAL, words)
                             : (Lanes){.words = APPLY(for_words(graph), V_TO_REAL, words)};
  for (int part = 0; misfits && part <= is_wide(to); part++) {
    Vector *vector = is_wide(to) ? &result.longs[part] : &result.words;
    *vector = cast_by_loop(lowering, x, from, to, part, misfits, *vector);
  }
  return result;
}

static Lanes integer_to_integer(Graph *graph, Lanes x, int from, int to) {
  if (is_wide(from) && is_wide(to))
    return x;
  if (from == TNP_UINT32 && is_wide(to))
    return (Lanes){.longs = {extended(graph, x.words, 4, false),
                             extended(graph, half_of(graph, x.words, 1), 4, false)}};
  Vector misfits;
  return from_words(graph, low_words(graph, x, true, &misfits), to);
}

static Vector narrow_to_float(Graph *graph, Vector words, int from) {
  const Builder builder = for_words(graph);
  return from == TNP_FLOAT16 ? APPLY(builder, V_HALF_TO_FLOAT, packed(graph, words, 2))
                             : APPLY_WITH(builder, V_SHIFT_LEFT, 16, words);
}

static Vector float_to_narrow(Graph *graph, Vector x, int to) {
  const Builder builder = for_words(graph);
  if (to == TNP_FLOAT16)
    return extended(graph, APPLY(builder, V_FLOAT_TO_HALF, x), 2, false);
  const Vector top = APPLY_WITH(builder, V_SHIFT_RIGHT, 16, x);
  const Vector to_even = APPLY(builder, V_AND, top, constant_bits(builder, 1));
  const Vector nudged =
      APPLY(builder, V_ADD, APPLY(builder, V_ADD, x, constant_bits(builder, 0x7FFF)), to_even);
  const Vector nan =
      APPLY(builder, V_OR, APPLY(builder, V_AND, top, constant_bits(builder, 0x8000)),
            constant_bits(builder, 0x7FC0));
  return select_where(builder, APPLY_WITH(builder, V_COMPARE, IS_UNORDERED, x, x), nan,
                      APPLY_WITH(builder, V_SHIFT_RIGHT, 16, nudged));
}

Lanes lower_cast(Lowering *lowering, Lanes x, int from, int to) {
  Graph *graph = lowering->graph;
  const Builder builder = for_words(graph);
  if (from == to)
    return x;
  if (type_is(from, NARROW))
    return lower_cast(lowering, (Lanes){.words = narrow_to_float(graph, x.words, from)},
                      TNP_FLOAT32, to);
  /* By way of float32, a wider number would be rounded twice. */
  if (type_is(to, NARROW))
    return (Lanes){
        .words = from == TNP_FLOAT32 || type_info[from].size < 4
                     ? float_to_narrow(graph, lower_cast(lowering, x, from, TNP_FLOAT32).words, to)
                     : give_up(graph)};
  if (to == TNP_BOOL)
    return to_boolean(graph, x, from);
  if (from == TNP_BOOL && to == TNP_FLOAT32)
    return (Lanes){.words = APPLY(builder, V_AND, x.words, constant_real(builder, 1))};
  if (from == TNP_BOOL)
    return lower_cast(lowering, (Lanes){.words = APPLY_WITH(builder, V_SHIFT_RIGHT, 31, x.words)},
                      TNP_INT32, to);
  if (type_is(from, INTEGERS))
    return type_is(to, INTEGERS) ? integer_to_integer(graph, x, from, to)
                                 : integer_to_real(lowering, x, from, to);
  if (type_is(to, INTEGERS))
    return real_to_integer(lowering, x, from, to);
  return is_wide(to) ? spread(graph, V_FLOAT_TO_DOUBLE, x.words)
                     : (Lanes){.words = joined(graph, V_DOUBLE_TO_FLOAT, x)};
}
