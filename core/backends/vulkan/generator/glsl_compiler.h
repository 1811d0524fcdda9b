/* glslang, which starts when it is first needed. Any thread may call these. */
#ifndef TNP_VULKAN_GENERATOR_GLSL_COMPILER_H
#define TNP_VULKAN_GENERATOR_GLSL_COMPILER_H

#include "backends/vulkan/generator/source_text.h"
#include "binding/operation.h"

extern const int glsl_compiler_version;

/* Compiles a compute shader for Vulkan 1.1. Free the words with heap_free. If the source has
 * errors, the message gives the first, with its line. */
tnp_status glsl_compile(const char *source, tnp_shader *module);

tnp_status glsl_preprocess(const char *source, SourceText *result);

#endif
