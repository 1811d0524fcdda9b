/* A command buffer, with the descriptors and memory that its commands need until they have run. */
#ifndef TNP_VULKAN_RUNTIME_RECORDING_H
#define TNP_VULKAN_RUNTIME_RECORDING_H

#include "backends/vulkan/runtime/allocator.h"
#include "backends/vulkan/runtime/steps.h"
#include "backends/vulkan/runtime/tracker.h"
#include "device/buffer.h"

typedef struct DescriptorPool DescriptorPool;

/* How much a recording or a submission holds. */
typedef struct Load {
  int commands;
  double work;
  VkDeviceSize staged_bytes;
} Load;

typedef struct Recording {
  VkCommandBuffer commands;
  Tracker tracker;
  Load load;
  DescriptorPool *pools;   /* the newest first */
  MemoryRange *owned;      /* likewise */
  MemoryRange *parameters; /* the owned range that is being filled */
  VkDeviceSize parameter_bytes;
  VkDescriptorSet parameter_set; /* binds only that range, for steps with no other descriptors */
  uint64_t submission;           /* the last one that includes it */
  struct Recording *next;
} Recording;

/* A byte of device memory. */
typedef struct BufferPlace {
  const MemoryBlock *block;
  VkDeviceSize offset;
} BufferPlace;

static inline BufferPlace place_in(const MemoryRange *range, VkDeviceSize offset) {
  return (BufferPlace){range->block, range->offset + offset};
}

static inline BufferPlace place_of(Location at) { return place_in(at.buffer->handle, at.address); }

/* `reusable` lets it be submitted again once it has run. */
tnp_status recording_begin(Gpu *gpu, bool reusable, Recording **recording);
tnp_status recording_end(Gpu *gpu, Recording *recording);

/* The device must be done with it. */
void recording_recycle(Gpu *gpu, Recording *recording);

/* The recording gives the range back when it is recycled. */
void recording_own(Recording *recording, MemoryRange *range);

void record_copy(Gpu *gpu, Recording *recording, BufferPlace target, BufferPlace source,
                 VkDeviceSize bytes);
void record_fill(Gpu *gpu, Recording *recording, BufferPlace target, VkDeviceSize bytes,
                 uint32_t word);

/* Where the operands that have a slot are, in one run. */
typedef struct RunPlaces {
  const Location *slots;
  const MemoryRange *scratch;
} RunPlaces;

/* Records a step, and sets `parameters` to the mapped memory from which it will read them. */
tnp_status record_step(Gpu *gpu, Recording *recording, const StepList *list, int index,
                       RunPlaces run, uint32_t **parameters);

/* Points a recorded step at the arrays of another run. It needs buffer addresses. */
void retarget_step(const Gpu *gpu, const GpuStep *step, RunPlaces run, uint32_t *parameters);

#endif
