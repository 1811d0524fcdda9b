/* Compiling a user's shader. */
#ifndef TNP_BINDING_SHADERS_H
#define TNP_BINDING_SHADERS_H

#include "binding/operation.h"

/* Compiles the GLSL of a compute shader. It needs no device. */
TNP_API tnp_status tnp_compile_glsl(const char *source, tnp_shader *module);
TNP_API void tnp_free_module(tnp_shader *module);

#endif
