/* A command buffer, with the descriptors and memory that its commands need until they have run. */
#ifndef TNP_VULKAN_RECORDING_H
#define TNP_VULKAN_RECORDING_H

#include "memory.h"
#include "vulkan/allocator.h"
#include "vulkan/steps.h"
#include "vulkan/tracker.h"

typedef struct DescriptorPool DescriptorPool;

/* How much a recording or a submission holds. */
typedef struct Load {
  int commands;
  int dispatches;
  double work;
  VkDeviceSize staged_bytes;
} Load;

typedef struct Recording {
  VkCommandBuffer commands;
  Tracker tracker;
  Load load;
  DescriptorPool *pools; /* the newest first */
  Range *owned;          /* likewise */
  Range *parameters;     /* the owned range that is being filled */
  VkDeviceSize parameter_bytes;
  uint64_t submission; /* the last one that includes it */
  struct Recording *next;
} Recording;

/* A byte of device memory. */
typedef struct Place {
  const Block *block;
  VkDeviceSize offset;
} Place;

static inline Place place_in(const Range *range, VkDeviceSize offset) {
  return (Place){range->block, range->offset + offset};
}

static inline Place place_of(Location at) { return place_in(at.buffer->handle, at.address); }

/* `reusable` lets it be submitted many times, even while it is running. */
tnp_status recording_begin(Gpu *gpu, bool reusable, Recording **recording);
tnp_status recording_end(Gpu *gpu, Recording *recording);

/* The device must be done with it. */
void recording_recycle(Gpu *gpu, Recording *recording);

/* The recording gives the range back when it is recycled. */
void recording_own(Recording *recording, Range *range);

void record_copy(Gpu *gpu, Recording *recording, Place target, Place source, VkDeviceSize bytes);
void record_fill(Gpu *gpu, Recording *recording, Place target, VkDeviceSize bytes, uint32_t word);
tnp_status record_step(Gpu *gpu, Recording *recording, const Step *step, const Location *slots,
                       const Range *scratch);

#endif
