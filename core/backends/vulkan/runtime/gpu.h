/* One Vulkan device. Outside vulkan_backend.c, a function that takes a Gpu expects its lock held.
 *
 * A kernel becomes steps (steps.h), each a pipeline (pipelines.h) with its bindings. Steps go into
 * recordings (recording.h), which the queue submits (queue.h). */
#ifndef TNP_VULKAN_RUNTIME_GPU_H
#define TNP_VULKAN_RUNTIME_GPU_H

#include <volk.h>

#include "backends/vulkan/generator/source_text.h"
#include "backends/vulkan/runtime/allocator.h"
#include "backends/vulkan/runtime/pipelines.h"
#include "backends/vulkan/runtime/queue.h"
#include "backends/vulkan/runtime/steps.h"
#include "backends/vulkan/runtime/traits.h"
#include "base/platform.h"
#include "device/device.h"

struct Gpu {
  Device device;
  VkPhysicalDevice physical;
  Traits traits;
  Mutex lock;
  bool forked; /* in a forked child: the driver's threads are gone, and the lock may be stuck */
  bool opened;
  bool lost;

  VkDevice handle;
  struct VolkDeviceTable vk;
  Memory memory;
  Pipelines pipelines;
  Queue queue;
  StepList eager_steps;
  SourceText kernel_text; /* the shader that the generator is writing */
};

extern const Backend vulkan_backend;

/* Makes the logical device at first use, and fails if the device is lost. */
tnp_status gpu_open(Gpu *gpu);

/* Turns the result of the Vulkan function `call` into a status. */
tnp_status gpu_check(Gpu *gpu, VkResult result, const char *call);

#define TRY_VULKAN(gpu, function, ...)                                                             \
  TRY(gpu_check(gpu, (gpu)->vk.function((gpu)->handle, __VA_ARGS__), #function))

/* Waits for submitted work, on each device that no other thread is using. */
void gpus_settle(void);

#endif
