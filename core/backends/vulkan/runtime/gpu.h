/* One Vulkan device. Except in backend.c, a function that takes a Gpu expects its lock held.
 *
 * A kernel becomes steps (steps.h), each a pipeline (pipelines.h) with its bindings. Steps go
 * into recordings (recording.h), which the queue submits (queue.h). */
#ifndef TNP_VULKAN_RUNTIME_GPU_H
#define TNP_VULKAN_RUNTIME_GPU_H

#include <volk.h>

#include "backends/vulkan/runtime/allocator.h"
#include "backends/vulkan/runtime/pipelines.h"
#include "backends/vulkan/runtime/queue.h"
#include "backends/vulkan/runtime/steps.h"
#include "base/platform.h"
#include "device/device.h"

/* What tnp may use of a device, after TNP_VULKAN_DEBUG has had its say. */
typedef struct Traits {
  uint32_t queue_family;
  VkDeviceSize alignment; /* of bindings and allocations */
  VkDeviceSize largest_allocation;
  int64_t binding_bytes; /* the span that one binding holds, wherever it starts */
  int binding_count;
  uint32_t group_invocations;
  uint32_t group_size[3];
  uint32_t group_count[3];
  uint32_t shared_bytes;
  double work_limit; /* of a dispatch and of a submission, in float32 multiply-adds */
  bool unified;      /* the host's memory is the device's */
  bool portability_subset;
  bool robust_access;
  bool float64;
  bool int64;
  bool narrow_storage;
  bool float_controls;
  bool keeps_specials[2];    /* signed zeros, infinities and NaN, in float32 and in float64 */
  bool rounds_to_nearest[2]; /* likewise */
  bool keeps_subnormals[2];  /* likewise */
} Traits;

struct Gpu {
  Device device;
  VkPhysicalDevice physical;
  Traits traits;
  Mutex lock;
  bool forked; /* then the driver's threads are gone, and the lock may be held for good */
  bool opened;
  bool lost;

  VkDevice handle;
  struct VolkDeviceTable vk;
  Memory memory;
  Pipelines pipelines;
  Queue queue;
  StepList eager_steps;
};

extern const Backend vulkan_backend;

/* False if the device cannot run tnp's shaders. */
bool traits_read(VkPhysicalDevice physical, const VkPhysicalDeviceProperties *properties,
                 Traits *traits);

bool has_extension(const VkExtensionProperties *extensions, uint32_t count, const char *name);

/* Makes the logical device at first use, and fails if the device is lost. */
tnp_status gpu_open(Gpu *gpu);

/* Turns the result of the Vulkan function `call` into a status. */
tnp_status gpu_check(Gpu *gpu, VkResult result, const char *call);

#define TRY_VULKAN(gpu, function, ...)                                                             \
  TRY(gpu_check(gpu, (gpu)->vk.function((gpu)->handle, __VA_ARGS__), #function))

/* Waits for submitted work, on each device that no other thread is using. */
void gpus_settle(void);

#endif
