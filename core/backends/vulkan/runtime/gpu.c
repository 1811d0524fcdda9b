/* Opening a device, and what happens when it fails. */
#include "backends/vulkan/runtime/gpu.h"

#include "backends/vulkan/runtime/features.h"
#include "backends/vulkan/runtime/options.h"
#include "base/error.h"

static tnp_status fail_lost(const Gpu *gpu) {
  return FAIL(TNP_DEVICE_FAILED,
              "%s was lost, with its arrays, and cannot be used again by this process; the CPU "
              "still can",
              gpu->device.name);
}

tnp_status gpu_check(Gpu *gpu, VkResult result, const char *call) {
  switch (result) {
  case VK_SUCCESS: return TNP_OK;
  case VK_ERROR_DEVICE_LOST: gpu->lost = true; return fail_lost(gpu);
  case VK_ERROR_OUT_OF_HOST_MEMORY:
  case VK_ERROR_OUT_OF_DEVICE_MEMORY:
  case VK_ERROR_TOO_MANY_OBJECTS:
    return FAIL(TNP_OUT_OF_MEMORY, "out of memory on %s, in %s", gpu->device.name, call);
  default:
    return FAIL(TNP_DEVICE_FAILED, "the driver of %s failed in %s, with VkResult %d",
                gpu->device.name, call, result);
  }
}

static tnp_status create_device(Gpu *gpu) {
  VkDevice handle;
  TRY(gpu_check(gpu, create_device_with(gpu->physical, &gpu->traits, &handle), "vkCreateDevice"));
  gpu->handle = handle;
  volkLoadDeviceTable(&gpu->vk, handle);
  memory_open(gpu);
  return TNP_OK;
}

/* Each part is kept once made, so after a failure the next use carries on from there. */
tnp_status gpu_open(Gpu *gpu) {
  if (gpu->lost)
    return fail_lost(gpu);
  if (gpu->opened)
    return TNP_OK;
  TRY(debug_options_check());
  if (!gpu->handle)
    TRY(create_device(gpu));
  TRY(queue_open(gpu));
  gpu->opened = true;
  return TNP_OK;
}
