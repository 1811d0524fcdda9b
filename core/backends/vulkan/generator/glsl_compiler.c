#include "backends/vulkan/generator/glsl_compiler.h"

#include <glslang/Include/glslang_c_interface.h>
#include <glslang/Public/resource_limits_c.h>
#include <glslang/build_info.h>
#include <string.h>

#include "base/memory.h"
#include "base/platform.h"

enum { RULES = GLSLANG_MSG_SPV_RULES_BIT | GLSLANG_MSG_VULKAN_RULES_BIT };

const int glsl_compiler_version =
    (GLSLANG_VERSION_MAJOR * 100 + GLSLANG_VERSION_MINOR) * 100 + GLSLANG_VERSION_PATCH;

static void start_glslang(void) { glslang_initialize_process(); }

static glslang_input_t input_for(const char *source) {
  static Once started = ONCE_INITIAL;
  run_once(&started, start_glslang);
  return (glslang_input_t){.language = GLSLANG_SOURCE_GLSL,
                           .stage = GLSLANG_STAGE_COMPUTE,
                           .client = GLSLANG_CLIENT_VULKAN,
                           .client_version = GLSLANG_TARGET_VULKAN_1_1,
                           .target_language = GLSLANG_TARGET_SPV,
                           .target_language_version = GLSLANG_TARGET_SPV_1_3,
                           .code = source,
                           .default_version = 450,
                           .default_profile = GLSLANG_NO_PROFILE,
                           .messages = (glslang_messages_t)RULES,
                           .resource = glslang_default_resource()};
}

/* A log's lines read "ERROR: 0:12: what", where 0 numbers the source and 12 is the line. */
static tnp_status fail_with_log(const char *log) {
  const char *error = strstr(log, "ERROR: ");
  const char *text = error ? error + strlen("ERROR: ") : log;
  bool has_line = strncmp(text, "0:", 2) == 0;
  text += has_line ? 2 : 0;
  return FAIL(TNP_INVALID, "the shader does not compile: %s%.*s", has_line ? "line " : "",
              (int)strcspn(text, "\n"), text);
}

static tnp_status generate(glslang_program_t *program, tnp_shader *module) {
  if (!glslang_program_link(program, RULES))
    return fail_with_log(glslang_program_get_info_log(program));
  glslang_program_SPIRV_generate(program, GLSLANG_STAGE_COMPUTE);
  size_t count = glslang_program_SPIRV_get_size(program);
  uint32_t *words = heap_allocate(count, sizeof *words);
  if (!words)
    return TNP_OUT_OF_MEMORY;
  glslang_program_SPIRV_get(program, words);
  *module = (tnp_shader){words, count};
  return TNP_OK;
}

tnp_status glsl_compile(const char *source, tnp_shader *module) {
  glslang_input_t input = input_for(source);
  glslang_shader_t *shader = glslang_shader_create(&input);
  glslang_program_t *program = glslang_program_create();
  bool parsed = glslang_shader_preprocess(shader, &input) && glslang_shader_parse(shader, &input);
  if (parsed)
    glslang_program_add_shader(program, shader);
  tnp_status status =
      parsed ? generate(program, module) : fail_with_log(glslang_shader_get_info_log(shader));
  glslang_program_delete(program);
  glslang_shader_delete(shader);
  return status;
}

tnp_status glsl_preprocess(const char *source, SourceText *result) {
  glslang_input_t input = input_for(source);
  glslang_shader_t *shader = glslang_shader_create(&input);
  bool succeeded = glslang_shader_preprocess(shader, &input);
  if (succeeded)
    source_print(result, "%s", glslang_shader_get_preprocessed_code(shader));
  tnp_status status =
      succeeded ? source_status(result) : fail_with_log(glslang_shader_get_info_log(shader));
  glslang_shader_delete(shader);
  return status;
}
