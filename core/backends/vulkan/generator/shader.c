#include "backends/vulkan/generator/shader.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The parameters that shaders/prelude.glsl reads: two zeros, and the dispatch's first workgroup. */
enum { FIRST_GROUP_WORD = 2, PRELUDE_WORDS = 3 };

enum { SHORT_DISTANCE = 16, LABEL_WORDS = sizeof(Fault){0}.label / 4 };

int usual_threads(const Gpu *gpu) {
  return gpu->traits.group_invocations >= 256 && gpu->traits.group_size[0] >= 256 ? 256 : 128;
}

void shader_print(Shader *shader, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  source_vprint(&shader->builder->gpu->kernel_text, format, arguments);
  va_end(arguments);
}

void shader_include(Shader *shader, const char *file) {
  shader_print(shader, "#include \"%s.glsl\"\n", file);
}

void shader_begin(Shader *shader, Builder *builder, const Kernel *kernel, int threads,
                  bool with_subgroups) {
  Gpu *gpu = builder->gpu;
  gpu->kernel_text.length = 0;
  gpu->kernel_text.failed = false;
  shader->builder = builder;
  shader->kernel = kernel;
  shader->general = shader->has_too_many_words = false;
  shader->subgroup_size = with_subgroups ? gpu->traits.subgroup_size : 1;
  shader->step = (GpuStep){.groups = {1, 1, 1}, .word_count = PRELUDE_WORDS};
  memset(shader->parameters, 0, PRELUDE_WORDS * sizeof *shader->parameters);
  shader_print(shader,
               "#define THREADS %d\n#define SUBGROUP %d\n"
               "#include \"parts/workgroup.glsl\"\n#include \"parts/arrays.glsl\"\n",
               threads, shader->subgroup_size);
}

tnp_status shader_finish(Shader *shader, int64_t groups, double work) {
  Builder *builder = shader->builder;
  const Traits *traits = &builder->gpu->traits;
  GpuStep *step = &shader->step;
  TRY(source_status(&builder->gpu->kernel_text));
  if (shader->has_too_many_words)
    return FAIL(TNP_INVALID, "a fused kernel has too many strides for a GPU; use fewer axes");
  TRY(pipeline_for_text(builder, traits->addresses ? 0 : step->binding_count,
                        shader->subgroup_size > 1, &step->pipeline));

  int64_t dispatches =
      larger(divide_up(groups, traits->group_count[0]), (int64_t)ceil(work / traits->work_limit));
  int64_t share = divide_up(groups, dispatches);
  for (int64_t first = 0; first < groups; first += share) {
    shader->parameters[FIRST_GROUP_WORD] = (uint32_t)first;
    step->groups[0] = (uint32_t)smaller(share, groups - first);
    step->work = work * step->groups[0] / (double)groups;
    TRY(add_step(builder, step, shader->parameters));
  }
  return TNP_OK;
}

/* Returns its place among the parameters. */
static int add_word(Shader *shader, int64_t word) {
  if (shader->step.word_count == MAX_PARAMETER_WORDS) {
    shader->has_too_many_words = true;
    return 0;
  }
  shader->parameters[shader->step.word_count] = (uint32_t)word;
  return shader->step.word_count++;
}

Snippet parameter(Shader *shader, int64_t word) { return snippet("P(%d)", add_word(shader, word)); }

Snippet pair_parameter(Shader *shader, int64_t first, int64_t second) {
  int word = add_word(shader, first);
  add_word(shader, second);
  return snippet("uvec2(P(%d), P(%d))", word, word + 1);
}

Snippet long_parameter(Shader *shader, int64_t number) {
  return pair_parameter(shader, number, number >> 32);
}

Snippet value_parameter(Shader *shader, const void *bits, size_t bytes) {
  uint32_t words[4] = {0};
  memcpy(words, bits, bytes);
  if (bytes <= 4)
    return snippet("pack(P(%d))", add_word(shader, words[0]));
  Snippet low = pair_parameter(shader, words[0], words[1]);
  if (bytes <= 8)
    return snippet("pack(%s)", low.text);
  return snippet("Value(%s, %s)", low.text, pair_parameter(shader, words[2], words[3]).text);
}

/* Division by multiplication: Granlund and Montgomery's method. */
Snippet divisor_parameter(Shader *shader, int64_t divisor) {
  int64_t power = power_of_two_from(divisor);
  int word = add_word(shader, divisor);
  add_word(shader, ((power - divisor) << 32) / divisor + 1);
  add_word(shader, __builtin_ctzll((uint64_t)power));
  return snippet("uvec3(P(%d), P(%d), P(%d))", word, word + 1, word + 2);
}

Snippet distance(Shader *shader, int64_t elements) {
  if (shader->general || llabs(elements) > SHORT_DISTANCE)
    return parameter(shader, elements);
  return snippet("%" PRId64 "u", elements);
}

void define_as(Shader *shader, const char *name, Snippet text) {
  shader_print(shader, "#define %s %s\n", name, text.text);
}

void define_number(Shader *shader, const char *name, int64_t number) {
  shader_print(shader, "#define %s %" PRId64 "\n", name, number);
}

void define_flag(Shader *shader, const char *name, bool flag) {
  shader_print(shader, "#define %s %s\n", name, flag ? "true" : "false");
}

/* The parameters for its address and origin are filled in when the step is recorded. */
static BufferBinding *add_binding(Shader *shader, BufferBinding binding, Snippet *address) {
  bool has_address = shader->builder->gpu->traits.addresses;
  binding.address_word = has_address ? shader->step.word_count : 0;
  *address = has_address ? pair_parameter(shader, 0, 0) : (Snippet){"0"};
  BufferBinding *added = &shader->step.bindings[shader->step.binding_count++];
  *added = binding;
  return added;
}

void bind_array(Shader *shader, const char *name, const Operand *operand, Interval elements,
                int use, int width) {
  const Traits *traits = &shader->builder->gpu->traits;
  int size = type_info[operand->dtype].size, slot = shader->step.binding_count;
  Snippet address, origin = {"0u"};
  BufferBinding *binding = add_binding(shader,
                                       (BufferBinding){.at = operand->at,
                                                       .slot = operand->slot,
                                                       .item_size = (uint8_t)size,
                                                       .written = use & WRITES,
                                                       .low = elements.low * size,
                                                       .high = elements.high * size},
                                       &address);
  /* A masked load whose mask is never true still needs a valid binding. */
  if (elements.low == elements.high)
    *binding = (BufferBinding){
        .slot = FAULT_SLOT, .item_size = 4, .high = 4, .address_word = binding->address_word};

  bool by_words = size < 4 && !traits->narrow_storage;
  if (!traits->addresses || shader->general || elements.low != 0 || by_words) {
    binding->origin_word = shader->step.word_count;
    origin = parameter(shader, 0);
  }

  const char *access = !(use & WRITES)           ? "restrict readonly"
                       : use & READS || by_words ? ""
                                                 : "writeonly";
  shader_print(shader, "#define ACCESS_%s %s\nARRAY(%s, %d, %d, ACCESS_%s, %d)\n", name, access,
               name, size, size * width, name, slot);
  Snippet layout =
      snippet("%s, %d, %d, %d, %s, %s", name, size, width, size * width, address.text, origin.text);
  if (use & READS)
    shader_print(shader, "LOADS(%s)\n", layout.text);
  bool cleans = use & COMPUTED_VALUES && !traits->clean_nans && type_is(operand->dtype, INEXACT);
  if (use & WRITES)
    shader_print(shader, "STORES(%s, %s%s)\n", layout.text, cleans ? "clean_" : "unchanged",
                 cleans ? type_info[operand->dtype].name : "");
}

void bind_operand(Shader *shader, const char *name, int operand, int use, int width) {
  const Operand *array = &shader->kernel->operands[operand];
  int64_t low, high, size = type_info[array->dtype].size;
  kernel_operand_span(shader->kernel, operand, &low, &high);
  bind_array(shader, name, array, (Interval){low / size, high / size}, use, width);
}

void bind_faults(Shader *shader) {
  Snippet address;
  shader_print(shader, "VIEW_4(Faults, coherent, %d)\n", shader->step.binding_count);
  /* Its writes are atomic and need no barrier. But the validation layer sees writes through
   * descriptors, and would ask for one. */
  BufferBinding binding = {.slot = FAULT_SLOT, .item_size = 4, .high = sizeof(Fault)};
  binding.written = !shader->builder->gpu->traits.addresses;
  add_binding(shader, binding, &address);
  shader_print(shader, "#define FAULT(word) UNIT(Faults, %s, word, 4, 4)\n", address.text);
  define_number(shader, "LABEL", shader->step.word_count);
  uint32_t label[LABEL_WORDS];
  memcpy(label, shader->kernel->label, sizeof label);
  for (int i = 0; i < LABEL_WORDS; i++)
    add_word(shader, label[i]);
  shader_include(shader, "parts/faults");
}

bool is_aligned(const Builder *builder, const Operand *operand, int width) {
  if (operand->slot > 0 && builder->unaligned_slots[operand->slot])
    return width == 1;
  return operand->at.address % (uintptr_t)(width * type_info[operand->dtype].size) == 0;
}

void declare_coordinates(Shader *shader, const char *index, int first, int end) {
  if (first < end)
    shader_print(shader, "uint c%d = %s;\n", first, index);
  for (int axis = end - 1; axis > first; axis--)
    shader_print(shader, "uint c%d = split_off(c%d, %s);\n", axis, first,
                 divisor_parameter(shader, shader->kernel->shape[axis]).text);
}

void print_displacement(Shader *shader, int operand, int first, int end) {
  const int64_t *strides = shader->kernel->operands[operand].strides;
  for (int axis = first; axis < end; axis++)
    if (strides[axis] != 0 || shader->general)
      shader_print(shader, " + c%d * %s", axis, distance(shader, strides[axis]).text);
}

void define_walk(Shader *shader, const char *name, int first, int end) {
  shader_print(shader, "uvec4 %s(const uint index) {\n", name);
  declare_coordinates(shader, "index", first, end);
  for (int i = 0; i < 4; i++) {
    shader_print(shader, i == 0 ? "return uvec4(0u" : ", 0u");
    if (i < shader->kernel->operand_count)
      print_displacement(shader, i, first, end);
  }
  shader_print(shader, ");\n}\n");
}
