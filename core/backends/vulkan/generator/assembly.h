/* From the text that the generator writes for a kernel, to a whole shader for one device. */
#ifndef TNP_VULKAN_GENERATOR_ASSEMBLY_H
#define TNP_VULKAN_GENERATOR_ASSEMBLY_H

#include "backends/vulkan/runtime/gpu.h"

/* The lines that come first: extensions, float controls and what the device has. With the kernel's
 * text and the files of shaders/, they decide the whole shader. */
void append_heading(SourceText *source, const Traits *traits, const char *kernel_text);

/* The prelude, the part of the math library that the kernel uses, and then its own text. */
tnp_status append_kernel(SourceText *source, const char *kernel_text);

#endif
