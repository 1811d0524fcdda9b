#include "backends/vulkan/generator/body.h"

#include <string.h>

enum { WIDEST_PACK = 8, PACK_BYTES = 16, MOST_UNROLLED_INSTRUCTIONS = 320 };

static bool uses_memory(int code) { return is_load(code) || code == OP_STORE; }

bool may_loop(const Instruction *instruction) {
  int code = instruction->code;
  return code == OP_FLOOR_DIVIDE || code == OP_REMAINDER || code == OP_FMOD || code == OP_GCD ||
         (code == OP_POWER && !type_is(instruction->dtype, FLOATS));
}

static uint32_t moving_axes_of(const Kernel *kernel, int operand) {
  uint32_t axes = 0;
  for (int axis = 0; axis < kernel->ndim; axis++)
    axes |= (uint32_t)(kernel->operands[operand].strides[axis] != 0) << axis;
  return axes;
}

Variation variation_of(const Kernel *kernel) {
  Variation variation;
  for (int i = 0; i < kernel->instruction_count; i++) {
    const Instruction *instruction = &kernel->instructions[i];
    uint32_t axes = 0;
    if (uses_memory(instruction->code) || is_counter(instruction->code))
      axes = moving_axes_of(kernel, instruction->operand);
    for (int k = 0; k < inputs_of(instruction->code); k++)
      axes |= variation.axes[instruction->inputs[k]];
    /* Each row of a pack is reduced separately, even if the rows' inputs are the same. */
    variation.axes[i] = is_reduction(instruction->code) ? ~row_axes(kernel) : axes;
  }
  return variation;
}

static bool is_whole_pack(const Builder *builder, const Kernel *kernel, const Instruction *access,
                          Pack pack) {
  const Operand *operand = &kernel->operands[access->operand];
  bool whole = operand->strides[pack.axis] == 1 && access->offset % pack.width == 0 &&
               (access->code != OP_GATHER || operand->step % pack.width == 0);
  for (int axis = 0; axis < kernel->ndim; axis++)
    whole &= axis == pack.axis || operand->strides[axis] % pack.width == 0;
  return whole && is_aligned(builder, operand, pack.width);
}

/* Whether the kernel can use this pack. Lanes past the end of a partial pack hold garbage, so they
 * must not reach an instruction that can fail. */
static bool suits(const Builder *builder, const Kernel *kernel, const Variation *variation,
                  Pack pack) {
  bool moves = false;
  for (int i = 0; i < kernel->instruction_count; i++) {
    const Instruction *instruction = &kernel->instructions[i];
    bool input_varies = inputs_of(instruction->code) > 0 &&
                        variation->axes[instruction->inputs[0]] >> pack.axis & 1;
    if (instruction->code == OP_LOAD_IF || may_loop(instruction) ||
        (can_fail(instruction->code) && input_varies))
      return false;
    if (!uses_memory(instruction->code) ||
        kernel->operands[instruction->operand].strides[pack.axis] == 0)
      continue;
    if (pack.width * type_info[instruction->dtype].size > PACK_BYTES ||
        !is_whole_pack(builder, kernel, instruction, pack))
      return false;
    moves = true;
  }
  return moves && kernel->instruction_count * pack.width <= MOST_UNROLLED_INSTRUCTIONS;
}

Pack widest_pack(const Builder *builder, const Kernel *kernel, int axis) {
  Variation variation = variation_of(kernel);
  Pack pack = {axis, WIDEST_PACK};
  while (pack.width > 1 && !suits(builder, kernel, &variation, pack))
    pack.width /= 2;
  return pack;
}

/* Sets `computed[i]` unless value i is only a copy of memory or of a constant. */
static void find_computed(const Kernel *kernel, bool *computed) {
  for (int i = 0; i < kernel->instruction_count; i++) {
    const Instruction *at = &kernel->instructions[i];
    if (at->code == OP_WHERE)
      computed[i] = computed[at->inputs[1]] || computed[at->inputs[2]];
    else if (is_load(at->code))
      computed[i] = kernel->family == FAMILY_MATMUL && at->operand == 0;
    else
      computed[i] = at->code != OP_CONSTANT;
  }
}

void body_begin(Body *body, Shader *shader, Pack pack, uint32_t given) {
  const Kernel *kernel = shader->kernel;
  *body = (Body){.shader = shader, .pack = pack, .variation = variation_of(kernel)};
  define_number(shader, "WIDTH", pack.width);

  int uses[MAX_OPERANDS] = {0};
  bool computed[MAX_INSTRUCTIONS], fails = false;
  find_computed(kernel, computed);
  for (const Instruction *at = kernel->instructions;
       at < kernel->instructions + kernel->instruction_count; at++) {
    fails |= can_fail(at->code);
    if (is_load(at->code) && !(given >> at->operand & 1))
      uses[at->operand] |= READS;
    if (at->code == OP_STORE)
      uses[at->operand] |= computed[at->inputs[0]] ? WRITES_COMPUTED : WRITES;
  }
  for (int i = 0; i < kernel->operand_count; i++)
    if (uses[i])
      bind_operand(shader, snippet("%d", i).text, i, uses[i],
                   kernel->operands[i].strides[pack.axis] ? pack.width : 1);
  if (fails)
    bind_faults(shader);
}

void body_locate(Body *body, const char *place, const char *base, int first, int end) {
  Shader *shader = body->shader;
  body->place = place;
  for (int i = 0; i < shader->kernel->operand_count; i++) {
    if (base)
      shader_print(shader, "uint %s%d = %s%d", place, i, base, i);
    else
      shader_print(shader, "uint %s%d = 0u", place, i);
    print_displacement(shader, i, first, end);
    shader_print(shader, ";\n");
  }
}

bool is_packed(const Body *body, int value) {
  return body->pack.width > 1 && body->variation.axes[value] >> body->pack.axis & 1;
}

static bool is_held(const Body *body, int value) {
  return body->variation.axes[value] & body->held_axes;
}

Snippet value_name(const Body *body, int value) {
  return snippet("v%d%s%s", value, is_held(body, value) ? "[chunk]" : "",
                 is_packed(body, value) ? "[lane]" : "");
}

void body_declare(Body *body, int value) {
  shader_print(body->shader, "Value v%d%s%s;\n", value, is_held(body, value) ? "[CHUNKS]" : "",
               is_packed(body, value) ? "[WIDTH]" : "");
}

static void declare_unless_held(Body *body, int value) {
  if (!is_held(body, value))
    body_declare(body, value);
}

void body_assign(Body *body, int value, const char *expression) {
  declare_unless_held(body, value);
  shader_print(body->shader, "%s%s = %s;\n", is_packed(body, value) ? "FOR(lane, WIDTH) " : "",
               value_name(body, value).text, expression);
}

static const Operand *operand_of(const Body *body, const Instruction *instruction) {
  return &body->shader->kernel->operands[instruction->operand];
}

static Snippet index_of(Body *body, const Instruction *access) {
  Snippet index = snippet("%s%d", body->place, access->operand);
  if (access->offset != 0)
    index = snippet("%s + %s", index.text, distance(body->shader, access->offset).text);
  if (access->code != OP_GATHER)
    return index;
  const Operand *operand = operand_of(body, access);
  Snippet extent = long_parameter(body->shader, operand->extent);
  return snippet("%s + gathered_index(%s, %s) * %s", index.text,
                 value_name(body, access->inputs[0]).text, extent.text,
                 distance(body->shader, operand->step).text);
}

static void write_load(Body *body, int value, const Instruction *load) {
  Shader *shader = body->shader;
  Snippet index = index_of(body, load), name = value_name(body, value);
  declare_unless_held(body, value);
  if (load->code == OP_LOAD_IF)
    shader_print(shader, "%s = Value(0u);\nif (%s.x != 0u) ", name.text,
                 value_name(body, load->inputs[0]).text);
  if (is_packed(body, value))
    shader_print(shader, "load_%d(%s, v%d%s);\n", load->operand, index.text, value,
                 is_held(body, value) ? "[chunk]" : "");
  else
    shader_print(shader, "%s = load_%d(%s);\n", name.text, load->operand, index.text);
  if (type_is(load->dtype, SIGNED) && type_info[load->dtype].size < 4)
    shader_print(shader, "%s%s = %s(%s);\n", is_packed(body, value) ? "FOR(lane, WIDTH) " : "",
                 name.text, wrapper_for(load->dtype).text, name.text);
}

static void write_store(Body *body, int instruction, const Instruction *store) {
  Snippet index = index_of(body, store), value = value_name(body, store->inputs[0]);
  if (!is_packed(body, instruction)) {
    shader_print(body->shader, "if (live) store_%d(%s, %s);\n", store->operand, index.text,
                 value.text);
    return;
  }
  shader_print(body->shader,
               "if (live) {\nValue items[WIDTH];\nFOR(lane, WIDTH) items[lane] = %s;\n"
               "store_%d(%s, count, items);\n}\n",
               value.text, store->operand, index.text);
}

/* A counter's address holds its first count times 8: cutting a kernel shifts it like an int64
 * array. */
static Snippet count_of(Body *body, int value, const Instruction *counter) {
  const Operand *operand = operand_of(body, counter);
  int64_t first = (intptr_t)operand->at.address / 8;
  Snippet count = snippet("%s%d", body->place, counter->operand);
  if (is_packed(body, value))
    count = snippet("%s + lane * %s", count.text,
                    distance(body->shader, operand->strides[body->pack.axis]).text);
  if (counter->code == OP_IOTA)
    return snippet("iota(%s, %s)", count.text, long_parameter(body->shader, first).text);

  /* Counts within one dispatch fit 32 bits with room to spare, so the interval can be clipped. */
  const int64_t reach = INT64_C(1) << 30;
  int64_t low = smaller(larger(counter->interval.low, first - reach), first + reach) - first;
  int64_t high = smaller(larger(counter->interval.high, first + low), first + reach) - first;
  Snippet start = parameter(body->shader, low);
  return snippet("pack(%s - %s < %s)", count.text, start.text,
                 parameter(body->shader, high - low).text);
}

static Snippet function_of(int code, tnp_dtype dtype) {
  switch (code) {
  case OP_WHERE: return (Snippet){"where"};
  case OP_FORWARD: return (Snippet){"forward_position"};
  case OP_ATTAINS: return function_for("attains", dtype);
  default: return function_for(operation_info[code].name, dtype);
  }
}

static Snippet expression_of(Body *body, int value, const Instruction *at) {
  if (is_counter(at->code))
    return count_of(body, value, at);
  Snippet wrap = wrapper_for(at->dtype);
  if (at->code == OP_CONSTANT)
    return snippet("%s(%s)", wrap.text,
                   value_parameter(body->shader, at->constant, type_info[at->dtype].size).text);

  Snippet arguments = value_name(body, at->inputs[0]);
  tnp_dtype input = body->shader->kernel->instructions[at->inputs[0]].dtype;
  if (at->code == OP_CAST)
    return cast_of(input, at->dtype, arguments.text);
  if (at->code == OP_CHECK)
    return snippet("checked(%s, %s)", arguments.text, parameter(body->shader, at->message).text);
  for (int i = 1; i < inputs_of(at->code); i++)
    arguments = snippet("%s, %s", arguments.text, value_name(body, at->inputs[i]).text);
  return snippet("%s(%s(%s))", wrap.text, function_of(at->code, input).text, arguments.text);
}

void body_write(Body *body, int instruction) {
  const Instruction *at = &body->shader->kernel->instructions[instruction];
  if (is_load(at->code))
    write_load(body, instruction, at);
  else if (at->code == OP_STORE)
    write_store(body, instruction, at);
  else
    body_assign(body, instruction, expression_of(body, instruction, at).text);
}
