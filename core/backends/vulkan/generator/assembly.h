/* From the text that the generator writes for a kernel, to a whole shader for one device. */
#ifndef TNP_VULKAN_GENERATOR_ASSEMBLY_H
#define TNP_VULKAN_GENERATOR_ASSEMBLY_H

#include "backends/vulkan/runtime/gpu.h"

/* The shader's first lines: extensions, float controls and the device's features. The shader
 * depends only on these, the kernel's text and the files of shaders/. */
void append_heading(SourceText *source, const Traits *traits, const char *kernel_text);

/* The prelude, the part of the math library that the kernel uses, and then its own text. */
tnp_status append_kernel(SourceText *source, const char *kernel_text);

#endif
