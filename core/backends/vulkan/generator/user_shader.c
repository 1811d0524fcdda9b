#include "backends/vulkan/generator/user_shader.h"

#define SPV_ENABLE_UTILITY_CODE
#include <spirv-tools/libspirv.h>
#include <spirv/unified1/spirv.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"

/* The header defines it `inline`, which in C leaves one file to provide it. */
extern void SpvHasResultAndType(SpvOp opcode, bool *hasResult, bool *hasResultType);

enum { SPIRV_HEADER_WORDS = 5, SPIRV_BOUND_WORD = 3 };

static SpvOp spirv_opcode(const uint32_t *instruction) {
  return (SpvOp)(*instruction & SpvOpCodeMask);
}
static uint32_t spirv_length(const uint32_t *instruction) {
  return *instruction >> SpvWordCountShift;
}

/* The id that an instruction defines, or 0. */
static uint32_t spirv_result(const uint32_t *instruction) {
  bool has_result, has_type;
  SpvHasResultAndType(spirv_opcode(instruction), &has_result, &has_type);
  return has_result ? instruction[1 + has_type] : 0;
}

/* What a module says about one id. */
typedef struct Id {
  const uint32_t *definition;
  double size;
  int64_t binding, set;
  uint32_t array_stride;
  uint32_t readonly_members;
  uint32_t last_member, last_offset; /* of the struct member with the highest offset */
  bool readonly, is_buffer_block;
} Id;

typedef struct Inspection {
  const Gpu *gpu;
  const Kernel *kernel;
  const uint32_t *begin, *end;
  Id *ids;
  uint32_t entry_point;
  uint32_t size_constant;
  double group_size[3];
} Inspection;

static tnp_status validate(const tnp_shader *shader) {
  if (shader->word_count < SPIRV_HEADER_WORDS || shader->words[0] != SpvMagicNumber)
    return FAIL(TNP_INVALID, "the shader is not SPIR-V; compile it with glslang -V");
  spv_context context = spvContextCreate(SPV_ENV_VULKAN_1_1);
  spv_diagnostic diagnostic = NULL;
  spv_result_t result = spvValidateBinary(context, shader->words, shader->word_count, &diagnostic);
  if (result != SPV_SUCCESS)
    set_error("the shader is not valid SPIR-V for Vulkan 1.1: %.*s",
              diagnostic ? (int)strcspn(diagnostic->error, "\n") : 0,
              diagnostic ? diagnostic->error : "");
  spvDiagnosticDestroy(diagnostic);
  spvContextDestroy(context);
  return result == SPV_SUCCESS ? TNP_OK : TNP_INVALID;
}

static tnp_status check_capability(const Gpu *gpu, uint32_t capability) {
  const Traits *traits = &gpu->traits;
  const char *missing = NULL;
  switch (capability) {
  case SpvCapabilityShader:
  case SpvCapabilityMatrix: break;
  case SpvCapabilityFloat64: missing = traits->float64 ? NULL : "float64"; break;
  case SpvCapabilityInt64: missing = traits->int64 ? NULL : "int64"; break;
  case SpvCapabilityStorageBuffer8BitAccess:
  case SpvCapabilityStorageBuffer16BitAccess:
    missing = traits->narrow_storage ? NULL : "8- and 16-bit storage";
    break;
  default:
    return FAIL(TNP_INVALID, "the shader needs SPIR-V capability %u, which tnp does not enable",
                capability);
  }
  return missing
             ? FAIL(TNP_INVALID, "the shader needs %s, which %s lacks", missing, gpu->device.name)
             : TNP_OK;
}

static tnp_status check_extension(const Gpu *gpu, const char *name) {
  if (strcmp(name, "SPV_KHR_8bit_storage") == 0)
    return check_capability(gpu, SpvCapabilityStorageBuffer8BitAccess);
  if (strcmp(name, "SPV_KHR_16bit_storage") == 0 ||
      strcmp(name, "SPV_KHR_storage_buffer_storage_class") == 0)
    return TNP_OK;
  return FAIL(TNP_INVALID, "the shader needs %.64s, which tnp does not enable", name);
}

static void note_decoration(Inspection *inspection, const uint32_t *at) {
  Id *id = &inspection->ids[at[1]];
  switch (at[2]) {
  case SpvDecorationBinding: id->binding = at[3]; break;
  case SpvDecorationDescriptorSet: id->set = at[3]; break;
  case SpvDecorationArrayStride: id->array_stride = at[3]; break;
  case SpvDecorationNonWritable: id->readonly = true; break;
  case SpvDecorationBufferBlock: id->is_buffer_block = true; break;
  case SpvDecorationBuiltIn:
    if (at[3] == SpvBuiltInWorkgroupSize)
      inspection->size_constant = at[1];
    break;
  default: break;
  }
}

static void note_member(Id *id, const uint32_t *at) {
  if (at[3] == SpvDecorationNonWritable)
    id->readonly_members++;
  if (at[3] == SpvDecorationOffset && at[4] >= id->last_offset) {
    id->last_member = at[2];
    id->last_offset = at[4];
  }
}

/* A constant that is computed from others counts as 1, since tnp does not evaluate those. */
static double constant_value(const Inspection *inspection, uint32_t id) {
  const uint32_t *at = inspection->ids[id].definition;
  return spirv_opcode(at) == SpvOpConstant || spirv_opcode(at) == SpvOpSpecConstant ? at[3] : 1;
}

/* For a type, the smallest number of bytes that a value of it can occupy. */
static double size_of(const Inspection *inspection, const Id *id) {
  const Id *ids = inspection->ids;
  const uint32_t *at = id->definition;
  switch (spirv_opcode(at)) {
  case SpvOpTypeInt:
  case SpvOpTypeFloat: return at[2] / 8.0;
  case SpvOpTypeVector:
  case SpvOpTypeMatrix: return at[3] * ids[at[2]].size;
  case SpvOpTypeArray: {
    double item = ids[at[2]].size;
    return item +
           (constant_value(inspection, at[3]) - 1) * (id->array_stride ? id->array_stride : item);
  }
  case SpvOpTypeStruct: {
    if (id->last_offset > 0)
      return id->last_offset + ids[at[2 + id->last_member]].size;
    double total = 0;
    for (uint32_t word = 2; word < spirv_length(at); word++)
      total += ids[at[word]].size;
    return total;
  }
  case SpvOpTypeRuntimeArray: return 0;
  default: return 4;
  }
}

static tnp_status read_declaration(Inspection *inspection, const uint32_t *at) {
  Id *id = &inspection->ids[spirv_result(at)];
  id->definition = at;
  id->size = size_of(inspection, id);
  switch (spirv_opcode(at)) {
  case SpvOpCapability: return check_capability(inspection->gpu, at[1]);
  case SpvOpExtension: return check_extension(inspection->gpu, (const char *)&at[1]);
  case SpvOpDecorationGroup: return FAIL(TNP_INVALID, "the shader may not use decoration groups");
  case SpvOpDecorate: note_decoration(inspection, at); break;
  case SpvOpMemberDecorate: note_member(&inspection->ids[at[1]], at); break;
  case SpvOpEntryPoint:
    if (at[1] == SpvExecutionModelGLCompute && strcmp((const char *)&at[3], "main") == 0)
      inspection->entry_point = at[2];
    break;
  case SpvOpExecutionMode:
    if (at[1] == inspection->entry_point && at[2] == SpvExecutionModeLocalSize)
      for (int axis = 0; axis < 3; axis++)
        inspection->group_size[axis] = at[3 + axis];
    break;
  default: break;
  }
  return TNP_OK;
}

static tnp_status check_group_size(Inspection *inspection) {
  const Traits *traits = &inspection->gpu->traits;
  double *size = inspection->group_size;
  const uint32_t *constant = inspection->ids[inspection->size_constant].definition;
  if (inspection->size_constant && constant && spirv_length(constant) == 6)
    for (int axis = 0; axis < 3; axis++)
      size[axis] = constant_value(inspection, constant[3 + axis]);
  double total = size[0] * size[1] * size[2];
  if (total < 1 || total > traits->group_invocations || size[0] > traits->group_size[0] ||
      size[1] > traits->group_size[1] || size[2] > traits->group_size[2])
    return FAIL(TNP_INVALID,
                "the shader's workgroup is %.0f x %.0f x %.0f, but %s allows up to %u x %u x %u, "
                "and %u in all",
                size[0], size[1], size[2], inspection->gpu->device.name, traits->group_size[0],
                traits->group_size[1], traits->group_size[2], traits->group_invocations);
  return TNP_OK;
}

static tnp_status check_buffer(const Inspection *inspection, const uint32_t *variable,
                               const Id *type, uint32_t *declared) {
  const Kernel *kernel = inspection->kernel;
  const Id *id = &inspection->ids[variable[2]];
  bool is_storage = variable[3] == SpvStorageClassStorageBuffer || type->is_buffer_block;
  if (!is_storage || spirv_opcode(type->definition) != SpvOpTypeStruct || id->set != 0)
    return FAIL(TNP_INVALID, "binding %lld of the shader must be a single storage buffer in set 0",
                (long long)id->binding);
  int inputs = kernel->operand_count - kernel->result_count;
  if (id->binding >= kernel->operand_count)
    return FAIL(TNP_INVALID,
                "the shader has a binding %lld, but was given %d inputs and %d results",
                (long long)id->binding, inputs, kernel->result_count);
  bool readonly = id->readonly || type->readonly_members + 2 >= spirv_length(type->definition);
  if (readonly != (id->binding < inputs))
    return FAIL(TNP_INVALID, "binding %lld of the shader is %s, so it must %sbe readonly",
                (long long)id->binding, readonly ? "a result" : "an input", readonly ? "not " : "");
  *declared |= 1u << id->binding;
  return TNP_OK;
}

static tnp_status check_variables(const Inspection *inspection) {
  const Kernel *kernel = inspection->kernel;
  double shared_bytes = 0, pushed_bytes = 0;
  uint32_t declared = 0;
  for (const uint32_t *at = inspection->begin; at < inspection->end; at += spirv_length(at)) {
    if (spirv_opcode(at) != SpvOpVariable)
      continue;
    uint32_t type = inspection->ids[at[1]].definition[3];
    if (at[3] == SpvStorageClassWorkgroup)
      shared_bytes += inspection->ids[type].size;
    else if (at[3] == SpvStorageClassPushConstant)
      pushed_bytes = inspection->ids[type].size;
    else if (at[3] == SpvStorageClassStorageBuffer || at[3] == SpvStorageClassUniform ||
             at[3] == SpvStorageClassUniformConstant)
      TRY(check_buffer(inspection, at, &inspection->ids[type], &declared));
  }
  uint32_t unwritten = kernel_writes(kernel) & ~declared;
  if (unwritten)
    return FAIL(TNP_INVALID, "the shader has no binding %d, for a result",
                __builtin_ctz(unwritten));
  int given_bytes = 4 * (kernel->operation->count - FIRST_PUSH_VALUE);
  if (pushed_bytes > given_bytes)
    return FAIL(TNP_INVALID, "the shader has %.0f bytes of push constants, but was given %d",
                pushed_bytes, given_bytes);
  if (shared_bytes > inspection->gpu->traits.shared_bytes)
    return FAIL(TNP_INVALID, "the shader has %.0f bytes of shared memory, but %s allows %u",
                shared_bytes, inspection->gpu->device.name, inspection->gpu->traits.shared_bytes);
  return TNP_OK;
}

static tnp_status inspect(Inspection *inspection) {
  for (const uint32_t *at = inspection->begin; at < inspection->end; at += spirv_length(at))
    TRY(read_declaration(inspection, at));
  if (!inspection->entry_point)
    return FAIL(TNP_INVALID, "the shader has no compute entry point named main");
  TRY(check_group_size(inspection));
  return check_variables(inspection);
}

tnp_status user_shader_check(const Gpu *gpu, const Kernel *kernel) {
  const tnp_shader *shader = kernel->operation->shader;
  TRY(validate(shader));
  Inspection inspection = {.gpu = gpu,
                           .kernel = kernel,
                           .begin = shader->words + SPIRV_HEADER_WORDS,
                           .end = shader->words + shader->word_count,
                           .ids = heap_allocate(shader->words[SPIRV_BOUND_WORD], sizeof(Id))};
  tnp_status status = inspection.ids ? inspect(&inspection) : TNP_OUT_OF_MEMORY;
  heap_free(inspection.ids);
  return status;
}
