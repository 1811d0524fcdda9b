/* Drivers trust what they are given, so a user's SPIR-V is checked before one sees it. */
#ifndef TNP_VULKAN_GENERATOR_USER_SHADER_H
#define TNP_VULKAN_GENERATOR_USER_SHADER_H

#include "backends/vulkan/runtime/gpu.h"

/* An operation's first three `values` are its workgroup counts. The push constants follow. */
enum { FIRST_PUSH_VALUE = 3 };

/* Fails unless the module is valid, suits the device, and matches the kernel's operands. */
tnp_status user_shader_check(const Gpu *gpu, const Kernel *kernel);

#endif
