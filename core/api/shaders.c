#include "binding/shaders.h"

#include "backends/vulkan/generator/glsl_compiler.h"
#include "base/memory.h"

tnp_status tnp_compile_glsl(const char *source, tnp_shader *module) {
#ifdef TNP_WITH_VULKAN
  return glsl_compile(source, module);
#else
  (void)source, (void)module;
  return FAIL(TNP_INVALID, "this tnp was built without Vulkan, and so cannot compile a shader");
#endif
}

void tnp_free_module(tnp_shader *module) { heap_free((void *)module->words); }
