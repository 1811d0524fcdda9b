/* Elementwise operations, and in particular those of booleans and integers. */
#include "backends/cpu/generator/lowering.h"

static int call_for(const Operation *operation) {
  Graph *graph = operation->builder.graph;
  /* Smaller integers are in words, where int32's loops give results that wrap to theirs. */
  const int dtype = type_info[operation->dtype].size < 4 ? TNP_INT32 : operation->dtype;
  const int size = type_info[dtype].size;
  return add_call(
      graph, (Call){.loop = (void (*)(void))cpu_loops()->elementwise[operation->code][dtype],
                    .count = operation->lowering->fill == FILL_ONE ? 1 : graph->words * 4 / size,
                    .x_bytes = size,
                    .y_bytes = operation->is_second_fixed ? 0 : size});
}

Vector call_loop(const Operation *operation) {
  return APPLY_WITH(operation->builder, V_CALL, call_for(operation), 0, 0, operation->x,
                    operation->y);
}

Vector patched(const Operation *operation, Vector unusual, Vector usual) {
  if (operation->builder.graph->varies[unusual])
    unusual = where_live(operation->lowering, unusual, operation->part);
  return APPLY_WITH(operation->builder, V_PATCH, call_for(operation), unusual, usual, operation->x,
                    operation->y);
}

static Vector lower_boolean(Builder builder, int code, Vector x, Vector y) {
  switch (code) {
  case OP_INVERT: return inverted(builder, x);
  case OP_ADD:
  case OP_MAXIMUM:
  case OP_BITWISE_OR: return APPLY(builder, V_OR, x, y);
  case OP_MULTIPLY:
  case OP_MINIMUM:
  case OP_BITWISE_AND: return APPLY(builder, V_AND, x, y);
  case OP_NOT_EQUAL:
  case OP_BITWISE_XOR: return APPLY(builder, V_XOR, x, y);
  case OP_EQUAL: return inverted(builder, APPLY(builder, V_XOR, x, y));
  case OP_LESS: return APPLY(builder, V_AND_NOT, x, y);
  case OP_LESS_EQUAL: return APPLY(builder, V_OR, inverted(builder, x), y);
  default: return give_up(builder.graph);
  }
}

static bool uses_top_bit(int dtype) { return dtype == TNP_UINT32 || dtype == TNP_UINT64; }

static Vector greater(const Operation *operation, Vector a, Vector b) {
  const Builder builder = operation->builder;
  if (!uses_top_bit(operation->dtype))
    return APPLY(builder, V_GREATER, a, b);
  const Vector top = constant_bits(builder, UINT64_C(1) << (builder.is_wide ? 63 : 31));
  return APPLY(builder, V_GREATER, APPLY(builder, V_XOR, a, top), APPLY(builder, V_XOR, b, top));
}

static Vector extreme(const Operation *operation) {
  const Builder builder = operation->builder;
  const Vector x = operation->x, y = operation->y;
  const bool is_maximum = operation->code == OP_MAXIMUM;
  if (!builder.is_wide && !uses_top_bit(operation->dtype))
    return APPLY(builder, is_maximum ? V_MAXIMUM : V_MINIMUM, x, y);
  return select_where(builder, greater(operation, x, y), is_maximum ? x : y, is_maximum ? y : x);
}

/* AVX2 shifts 64 bits only without their sign, so a negative number is inverted around that. */
static Vector shifted_right(const Operation *operation) {
  const Builder builder = operation->builder;
  const Vector x = operation->x, y = operation->y;
  if (!type_is(operation->dtype, SIGNED))
    return APPLY(builder, V_SHIFT_RIGHT, x, y);
  if (!builder.is_wide || has_avx512(builder.graph))
    return APPLY(builder, V_SHIFT_SIGNED, x, y);
  const Vector signs = greater(operation, constant_bits(builder, 0), x);
  return APPLY(builder, V_XOR, APPLY(builder, V_SHIFT_RIGHT, APPLY(builder, V_XOR, x, signs), y),
               signs);
}

static Vector lower_integer(const Operation *operation) {
  const Builder builder = operation->builder;
  const Vector x = operation->x, y = operation->y, zero = constant_bits(builder, 0);
  switch (operation->code) {
  case OP_NEGATIVE: return APPLY(builder, V_SUBTRACT, zero, x);
  case OP_ABSOLUTE:
    return select_where(builder, greater(operation, zero, x), APPLY(builder, V_SUBTRACT, zero, x),
                        x);
  case OP_SIGN:
    return APPLY(builder, V_SUBTRACT, greater(operation, zero, x), greater(operation, x, zero));
  case OP_INVERT: return inverted(builder, x);
  case OP_ADD: return APPLY(builder, V_ADD, x, y);
  case OP_SUBTRACT: return APPLY(builder, V_SUBTRACT, x, y);
  case OP_MULTIPLY: return APPLY(builder, V_MULTIPLY, x, y);
  case OP_MAXIMUM:
  case OP_MINIMUM: return extreme(operation);
  case OP_EQUAL: return APPLY(builder, V_EQUAL, x, y);
  case OP_NOT_EQUAL: return inverted(builder, APPLY(builder, V_EQUAL, x, y));
  case OP_LESS: return greater(operation, y, x);
  case OP_LESS_EQUAL: return inverted(builder, greater(operation, x, y));
  case OP_BITWISE_AND: return APPLY(builder, V_AND, x, y);
  case OP_BITWISE_OR: return APPLY(builder, V_OR, x, y);
  case OP_BITWISE_XOR: return APPLY(builder, V_XOR, x, y);
  case OP_LEFT_SHIFT: return APPLY(builder, V_SHIFT_LEFT, x, y);
  case OP_RIGHT_SHIFT: return shifted_right(operation);
  default: return call_loop(operation);
  }
}

/* AVX2 has only the product of two words, three of which make up the low 64 bits. */
static Vector long_product(Builder builder, Vector x, Vector y) {
  const Vector high_x = APPLY_WITH(builder, V_SHIFT_RIGHT, 32, x);
  const Vector high_y = APPLY_WITH(builder, V_SHIFT_RIGHT, 32, y);
  const Vector crossed = APPLY(builder, V_ADD, APPLY(builder, V_MULTIPLY_WORDS, high_x, y),
                               APPLY(builder, V_MULTIPLY_WORDS, x, high_y));
  return APPLY(builder, V_ADD, APPLY(builder, V_MULTIPLY_WORDS, x, y),
               APPLY_WITH(builder, V_SHIFT_LEFT, 32, crossed));
}

static Vector rotated(Builder builder, Vector x, int bits) {
  if (has_avx512(builder.graph))
    return APPLY_WITH(builder, V_ROTATE, bits, x);
  return APPLY(builder, V_OR, APPLY_WITH(builder, V_SHIFT_LEFT, bits, x),
               APPLY_WITH(builder, V_SHIFT_RIGHT, 32 - bits, x));
}

/* As in loops/random_simd.c. */
static Lanes lower_threefry(Graph *graph, Lanes key, Lanes counter) {
  static const int rotations[8] = {13, 15, 26, 6, 17, 29, 16, 24};
  const Builder builder = for_words(graph);
  Vector keys[3], state[2];
  for (int half = 0; half < 2; half++) {
    keys[half] = every_other(builder, key.longs[0], key.longs[1], half);
    state[half] = APPLY(builder, V_ADD, keys[half],
                        every_other(builder, counter.longs[0], counter.longs[1], half));
  }
  keys[2] = APPLY(builder, V_XOR, APPLY(builder, V_XOR, keys[0], keys[1]),
                  constant_bits(builder, 0x1BD11BDA));
  for (int round = 0; round < 20; round++) {
    state[0] = APPLY(builder, V_ADD, state[0], state[1]);
    state[1] = APPLY(builder, V_XOR, rotated(builder, state[1], rotations[round % 8]), state[0]);
    if (round % 4 == 3) {
      const int injection = round / 4 + 1;
      state[0] = APPLY(builder, V_ADD, state[0], keys[injection % 3]);
      state[1] = APPLY(
          builder, V_ADD, state[1],
          APPLY(builder, V_ADD, keys[(injection + 1) % 3], constant_bits(builder, injection)));
    }
  }
  return (Lanes){
      .longs = {zipped(builder, state[0], state[1], 0), zipped(builder, state[0], state[1], 1)}};
}

static Lanes lower_where(Graph *graph, Lanes mask, Lanes chosen, Lanes other) {
  Lanes result = {0};
  if (chosen.words && other.words)
    result.words = select_where(for_words(graph), mask.words, chosen.words, other.words);
  for (int part = 0; part < 2 && chosen.longs[0] && other.longs[0]; part++)
    result.longs[part] =
        select_where(for_longs(graph), mask.longs[part], chosen.longs[part], other.longs[part]);
  return result;
}

static Vector lower_part(Operation *operation, Lanes x, Lanes y, int part) {
  operation->part = part;
  operation->builder.is_wide = part >= 0;
  operation->x = part < 0 ? x.words : x.longs[part];
  operation->y = part < 0 ? y.words : y.longs[part];
  if (operation->dtype == TNP_BOOL)
    return lower_boolean(operation->builder, operation->code, operation->x, operation->y);
  if (type_is(operation->dtype, FLOATS))
    return lower_real(operation);
  if (operation->code == OP_MULTIPLY && part >= 0)
    return long_product(operation->builder, operation->x, operation->y);
  return lower_integer(operation);
}

Lanes lower_elementwise(Lowering *lowering, int index) {
  Graph *graph = lowering->graph;
  const Instruction *instruction = &lowering->instructions[index];
  const uint8_t *inputs = instruction->inputs;
  const int code = instruction->code;
  const bool is_binary = input_count(code) > 1;
  const Lanes x = lowering->values[inputs[0]];
  const Lanes y = is_binary ? lowering->values[inputs[1]] : (Lanes){0};
  if (code == OP_WHERE)
    return lower_where(graph, x, y, lowering->values[inputs[2]]);
  if (code == OP_THREEFRY)
    return lower_threefry(graph, x, y);

  Operation operation = {.lowering = lowering,
                         .builder.graph = graph,
                         .code = code,
                         .dtype = lowering->instructions[inputs[0]].dtype,
                         .second = is_binary ? &lowering->instructions[inputs[1]] : NULL,
                         .is_second_fixed = is_binary && lowering->forms[inputs[1]] == FORM_SCALAR};
  const bool compares = instruction->dtype == TNP_BOOL;
  const bool stays_in_words = operation.dtype == TNP_INT64 && x.words && y.words &&
                              (compares || code == OP_MAXIMUM || code == OP_MINIMUM);
  if (operation.dtype == TNP_BOOL)
    return (Lanes){lower_part(&operation, x, y, -1),
                   {lower_part(&operation, x, y, 0), lower_part(&operation, x, y, 1)}};
  if (!is_wide(operation.dtype) || stays_in_words) {
    const Vector words = lower_part(&operation, x, y, -1);
    return compares ? from_mask(graph, words) : from_words(graph, words, instruction->dtype);
  }
  Lanes result = {0};
  result.longs[0] = lower_part(&operation, x, y, 0);
  result.longs[1] = lowering->fill == FILL_ONE ? result.longs[0] : lower_part(&operation, x, y, 1);
  return compares ? from_long_masks(graph, result.longs) : result;
}
