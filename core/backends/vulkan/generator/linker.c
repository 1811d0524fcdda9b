/* Makes a module from a recipe: copies what `main` reaches in the library, with calls to hooks
 * redirected and a new body for `evaluate`. */
#include <string.h>

#include "backends/vulkan/runtime/gpu.h"
#include "base/memory.h"

enum { SPIRV_VERSION_1_3 = 0x10300, MAX_LITERALS = CONSTANT_COUNT };

/* Beyond the library's own words: the preamble, the calls and their literals. */
enum { ADDED_WORDS = 128 + 8 * MAX_CALLS + 4 * MAX_LITERALS };

typedef struct Linker {
  const Library *library;
  const uint32_t *begin, *end; /* of the library */
  const Recipe *recipe;
  Function main, evaluate, hooks[HOOK_COUNT];
  uint32_t *new_ids; /* 0 for what is left out */
  uint32_t bound;
  uint32_t literals[MAX_LITERALS];
  bool has_width[2][65]; /* of integers and of floats */
  uint32_t *out;
} Linker;

/* Whether a word of an instruction is an id, for the instructions that glslang makes of shaders/.
 */
static bool is_id(const uint32_t *instruction, uint32_t word) {
  switch (spirv_opcode(instruction)) {
  case SpvOpTypeInt:
  case SpvOpTypeFloat:
  case SpvOpExtInstImport:
  case SpvOpSelectionMerge:
  case SpvOpDecorate:
  case SpvOpMemberDecorate: return word < 2;
  case SpvOpTypeVector:
  case SpvOpConstant:
  case SpvOpSpecConstant:
  case SpvOpLoopMerge:
  case SpvOpStore: return word < 3;
  case SpvOpLoad:
  case SpvOpCompositeExtract: return word < 4;
  case SpvOpCompositeInsert:
  case SpvOpVectorShuffle: return word < 5;
  case SpvOpTypePointer: return word != 2;
  case SpvOpFunction:
  case SpvOpVariable:
  case SpvOpSpecConstantOp: return word != 3;
  case SpvOpExtInst: return word != 4;
  case SpvOpSwitch: return word < 3 || word % 2 == 0;
  default: return true;
  }
}

static uint32_t redirected(const Linker *linker, uint32_t id) {
  for (int hook = 0; hook < HOOK_COUNT; hook++)
    if (id == linker->hooks[hook] && linker->recipe->hooks[hook])
      return linker->recipe->hooks[hook];
  return id;
}

/* One past the last instruction of a definition. */
static const uint32_t *end_of(const uint32_t *definition) {
  if (spirv_opcode(definition) == SpvOpFunction)
    while (spirv_opcode(definition) != SpvOpFunctionEnd)
      definition += spirv_length(definition);
  return definition + spirv_length(definition);
}

static void keep(Linker *linker, uint32_t id) {
  id = redirected(linker, id);
  if (linker->new_ids[id])
    return;
  linker->new_ids[id] = linker->bound++;
  const uint32_t *at = linker->library->definitions[id];
  if (!at)
    return;
  if (spirv_opcode(at) == SpvOpTypeInt || spirv_opcode(at) == SpvOpTypeFloat)
    linker->has_width[spirv_opcode(at) == SpvOpTypeFloat][at[2]] = true;
  for (const uint32_t *end = end_of(at); at < end; at += spirv_length(at))
    for (uint32_t word = 1; word < spirv_length(at); word++)
      if (is_id(at, word))
        keep(linker, at[word]);
}

static void keep_calls(Linker *linker) {
  const Recipe *recipe = linker->recipe;
  for (const Call *call = recipe->calls; call < recipe->calls + recipe->call_count; call++) {
    keep(linker, call->function);
    for (const Term *term = call->arguments; term < call->arguments + call->argument_count; term++)
      if (*term & LITERAL && !linker->literals[*term ^ LITERAL])
        linker->literals[*term ^ LITERAL] = linker->bound++;
  }
}

/* Starts an instruction, to which `append` adds words. */
static uint32_t *start(Linker *linker, SpvOp opcode) {
  *linker->out = 1u << SpvWordCountShift | opcode;
  return linker->out++;
}

static void append(Linker *linker, uint32_t *instruction, const void *operands, size_t bytes) {
  uint32_t count = (uint32_t)(bytes + 3) / 4;
  memcpy(linker->out, operands, bytes);
  linker->out += count;
  *instruction += count << SpvWordCountShift;
}

static uint32_t *emit(Linker *linker, SpvOp opcode, const void *operands, size_t bytes) {
  uint32_t *instruction = start(linker, opcode);
  append(linker, instruction, operands, bytes);
  return instruction;
}

#define EMIT(linker, opcode, ...)                                                                  \
  emit(linker, opcode, (uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}))
#define EMIT_TEXT(linker, opcode, text) emit(linker, opcode, text, sizeof(text))

static uint32_t *copy(Linker *linker, const uint32_t *instruction) {
  uint32_t *made = linker->out;
  *linker->out++ = *instruction;
  for (uint32_t i = 1; i < spirv_length(instruction); i++) {
    uint32_t word = instruction[i];
    *linker->out++ = is_id(instruction, i) ? linker->new_ids[redirected(linker, word)] : word;
  }
  return made;
}

static bool is_kept(const Linker *linker, const uint32_t *instruction) {
  return linker->new_ids[spirv_result(instruction)] != 0;
}

/* The ways in which a device may promise to follow IEEE 754. */
static const struct {
  size_t trait;
  SpvCapability capability;
  SpvExecutionMode mode;
} promises[] = {{offsetof(Traits, keeps_specials), SpvCapabilitySignedZeroInfNanPreserve,
                 SpvExecutionModeSignedZeroInfNanPreserve},
                {offsetof(Traits, keeps_subnormals), SpvCapabilityDenormPreserve,
                 SpvExecutionModeDenormPreserve},
                {offsetof(Traits, rounds_to_nearest), SpvCapabilityRoundingModeRTE,
                 SpvExecutionModeRoundingModeRTE}};
enum { PROMISE_COUNT = sizeof promises / sizeof *promises };

/* Whether the module has float32, or float64 if `wide`, and the device can make a promise for it.
 */
static bool asks_for(const Linker *linker, const Traits *traits, int promise, int wide) {
  const bool *supported = (const bool *)((const char *)traits + promises[promise].trait);
  return supported[wide] && linker->has_width[1][32 << wide];
}

static void emit_capabilities(Linker *linker, const Traits *traits) {
  EMIT(linker, SpvOpCapability, SpvCapabilityShader);
  if (linker->has_width[1][64])
    EMIT(linker, SpvOpCapability, SpvCapabilityFloat64);
  if (linker->has_width[0][16])
    EMIT(linker, SpvOpCapability, SpvCapabilityStorageBuffer16BitAccess);
  if (linker->has_width[0][8])
    EMIT(linker, SpvOpCapability, SpvCapabilityStorageBuffer8BitAccess);
  bool controls_floats = false;
  for (int i = 0; i < PROMISE_COUNT; i++) {
    if (asks_for(linker, traits, i, 0) || asks_for(linker, traits, i, 1)) {
      EMIT(linker, SpvOpCapability, promises[i].capability);
      controls_floats = true;
    }
  }
  if (linker->has_width[0][8])
    EMIT_TEXT(linker, SpvOpExtension, "SPV_KHR_8bit_storage");
  if (controls_floats)
    EMIT_TEXT(linker, SpvOpExtension, "SPV_KHR_float_controls");
}

static void emit_entry_point(Linker *linker, const Traits *traits) {
  for (const uint32_t *at = linker->begin; at < linker->end; at += spirv_length(at))
    if (spirv_opcode(at) == SpvOpExtInstImport && is_kept(linker, at))
      copy(linker, at);
  EMIT(linker, SpvOpMemoryModel, SpvAddressingModelLogical, SpvMemoryModelGLSL450);

  uint32_t main = linker->new_ids[linker->main];
  uint32_t *entry = EMIT(linker, SpvOpEntryPoint, SpvExecutionModelGLCompute, main);
  append(linker, entry, "main", sizeof "main");
  for (const uint32_t *at = linker->begin; at < linker->end; at += spirv_length(at))
    if (spirv_opcode(at) == SpvOpVariable && at[3] == SpvStorageClassInput && is_kept(linker, at))
      append(linker, entry, &linker->new_ids[at[2]], sizeof(uint32_t));

  uint32_t group_size = linker->recipe->constants[GROUP_SIZE];
  EMIT(linker, SpvOpExecutionMode, main, SpvExecutionModeLocalSize, group_size, 1, 1);
  for (int i = 0; i < PROMISE_COUNT; i++)
    for (int wide = 0; wide < 2; wide++)
      if (asks_for(linker, traits, i, wide))
        EMIT(linker, SpvOpExecutionMode, main, promises[i].mode, 32u << wide);
}

static bool is_float_arithmetic(SpvOp opcode) {
  return opcode == SpvOpFAdd || opcode == SpvOpFSub || opcode == SpvOpFMul || opcode == SpvOpFDiv ||
         opcode == SpvOpFNegate || opcode == SpvOpVectorTimesScalar;
}

static void emit_decorations(Linker *linker) {
  for (const uint32_t *at = linker->begin; at < linker->end; at += spirv_length(at)) {
    SpvOp opcode = spirv_opcode(at);
    if (is_float_arithmetic(opcode) && is_kept(linker, at))
      EMIT(linker, SpvOpDecorate, linker->new_ids[at[2]], SpvDecorationNoContraction);
    if ((opcode != SpvOpDecorate && opcode != SpvOpMemberDecorate) || !linker->new_ids[at[1]])
      continue;
    copy(linker, at);
    if (opcode == SpvOpDecorate && at[2] == SpvDecorationBinding && at[3] != PARAMETER_BINDING &&
        !(linker->recipe->written >> at[3] & 1))
      EMIT(linker, SpvOpDecorate, linker->new_ids[at[1]], SpvDecorationNonWritable);
  }
}

static uint32_t specialization_of(const Linker *linker, uint32_t id) {
  for (const uint32_t *at = linker->begin; at < linker->end; at += spirv_length(at))
    if (spirv_opcode(at) == SpvOpDecorate && at[1] == id && at[2] == SpvDecorationSpecId)
      return linker->recipe->constants[at[3]];
  return 0;
}

/* Specialisation constants get their values as defaults, so that a module is complete as it is. */
static void emit_globals(Linker *linker) {
  for (const uint32_t *at = linker->begin; at < linker->end; at += spirv_length(at)) {
    if (spirv_opcode(at) == SpvOpFunction)
      break;
    if (spirv_opcode(at) == SpvOpExtInstImport || !is_kept(linker, at))
      continue;
    uint32_t *made = copy(linker, at);
    if (spirv_opcode(at) == SpvOpSpecConstant)
      made[3] = specialization_of(linker, at[2]);
  }
  uint32_t word_type = linker->new_ids[linker->library->word_type];
  for (uint32_t value = 0; value < MAX_LITERALS; value++)
    if (linker->literals[value])
      EMIT(linker, SpvOpConstant, word_type, linker->literals[value], value);
}

/* Takes the place of `return given`. */
static void emit_calls(Linker *linker, uint32_t given) {
  const Recipe *recipe = linker->recipe;
  uint32_t values[MAX_CALLS + 1] = {[GIVEN] = given};
  for (int i = 0; i < recipe->call_count; i++) {
    const Call *call = &recipe->calls[i];
    uint32_t type = linker->new_ids[linker->library->definitions[call->function][1]];
    values[i + 1] = linker->bound++;
    uint32_t *made =
        EMIT(linker, SpvOpFunctionCall, type, values[i + 1], linker->new_ids[call->function]);
    for (const Term *term = call->arguments; term < call->arguments + call->argument_count; term++)
      append(linker, made, *term & LITERAL ? &linker->literals[*term ^ LITERAL] : &values[*term],
             sizeof(uint32_t));
  }
  EMIT(linker, SpvOpReturnValue, values[recipe->result]);
}

static void emit_functions(Linker *linker) {
  Function current = 0;
  for (const uint32_t *at = linker->begin; at < linker->end; at += spirv_length(at)) {
    if (spirv_opcode(at) == SpvOpFunction)
      current = at[2];
    if (current == linker->evaluate && linker->new_ids[current] &&
        spirv_opcode(at) == SpvOpReturnValue)
      emit_calls(linker, linker->new_ids[at[1]]);
    else if (linker->new_ids[current])
      copy(linker, at);
  }
}

tnp_status link_recipe(const Recipe *recipe, const Traits *traits, Module *module) {
  const Library *library = shader_library();
  Linker linker = {.library = library,
                   .begin = library->begin,
                   .end = library->end,
                   .recipe = recipe,
                   .main = library_function("main"),
                   .evaluate = library_function("evaluate"),
#define X(NAME, name) library_function(#name),
                   .hooks = {HOOKS(X)},
#undef X
                   .new_ids = heap_allocate(library->bound, sizeof(uint32_t)),
                   .bound = 1};
  /* Decorations can make a module longer than the library, but never twice as long. */
  uint32_t *words =
      heap_allocate(2 * (size_t)(library->end - library->begin) + ADDED_WORDS, sizeof *words);
  if (!linker.new_ids || !words) {
    heap_free(linker.new_ids);
    heap_free(words);
    return TNP_OUT_OF_MEMORY;
  }
  keep(&linker, linker.main);
  keep(&linker, library->group_size);
  keep_calls(&linker);

  linker.out = words + SPIRV_HEADER_WORDS;
  emit_capabilities(&linker, traits);
  emit_entry_point(&linker, traits);
  emit_decorations(&linker);
  emit_globals(&linker);
  emit_functions(&linker);
  words[0] = SpvMagicNumber;
  words[1] = SPIRV_VERSION_1_3;
  words[SPIRV_BOUND_WORD] = linker.bound;
  *module = (Module){words, (size_t)(linker.out - words)};
  heap_free(linker.new_ids);
  return TNP_OK;
}
