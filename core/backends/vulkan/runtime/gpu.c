/* Opening a device, and what happens when it fails. */
#include "backends/vulkan/runtime/gpu.h"

#include <stdlib.h>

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
  const Traits *traits = &gpu->traits;
  const char *extensions[3];
  uint32_t extension_count = 0;
  if (traits->portability_subset)
    extensions[extension_count++] = "VK_KHR_portability_subset";
  if (traits->narrow_storage)
    extensions[extension_count++] = VK_KHR_8BIT_STORAGE_EXTENSION_NAME;
  if (traits->float_controls)
    extensions[extension_count++] = VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME;

  VkPhysicalDevice8BitStorageFeatures bytes = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_8BIT_STORAGE_FEATURES,
      .storageBuffer8BitAccess = VK_TRUE};
  VkPhysicalDevice16BitStorageFeatures halves = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES,
      .pNext = &bytes,
      .storageBuffer16BitAccess = VK_TRUE};
  /* Robust access and int64 are for users' shaders. */
  VkPhysicalDeviceFeatures features = {.robustBufferAccess = traits->robust_access,
                                       .shaderFloat64 = traits->float64,
                                       .shaderInt64 = traits->int64};
  float priority = 0.5f;
  VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                   .queueFamilyIndex = traits->queue_family,
                                   .queueCount = 1,
                                   .pQueuePriorities = &priority};
  VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                             .pNext = traits->narrow_storage ? &halves : NULL,
                             .queueCreateInfoCount = 1,
                             .pQueueCreateInfos = &queue,
                             .enabledExtensionCount = extension_count,
                             .ppEnabledExtensionNames = extensions,
                             .pEnabledFeatures = &features};
  VkDevice handle;
  TRY(gpu_check(gpu, vkCreateDevice(gpu->physical, &info, NULL, &handle), "vkCreateDevice"));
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
  /* A driver's threads must not be at work while exit destroys its globals. */
  atexit(gpus_settle);
  return TNP_OK;
}
