/* shaders/math, as a library of definitions. Compiling all of it for each kernel would take many
 * times as long as the kernel itself, so a shader gets only what it uses. */
#ifndef TNP_VULKAN_GENERATOR_MATH_LIBRARY_H
#define TNP_VULKAN_GENERATOR_MATH_LIBRARY_H

#include "backends/vulkan/generator/source_text.h"

/* Appends each definition that the GLSL text `user` names, and those that they name in turn, in the
 * library's order. */
tnp_status append_library_for(SourceText *text, const char *user);

#endif
