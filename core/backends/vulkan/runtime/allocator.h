/* Device memory: a few large blocks, each covered by one VkBuffer, are divided into ranges.
 *
 * A range may be freed and reallocated while queued work still uses it, because the device runs
 * work in order, with barriers. Only the host must wait before it touches a range. */
#ifndef TNP_VULKAN_RUNTIME_ALLOCATOR_H
#define TNP_VULKAN_RUNTIME_ALLOCATOR_H

#include <stdbool.h>
#include <volk.h>

#include "tnp.h"

typedef struct Gpu Gpu;
typedef struct MemoryBlock MemoryBlock;

typedef enum MemoryUse {
  FOR_ARRAYS,
  FOR_PARAMETERS,
  FOR_UPLOADS,
  FOR_DOWNLOADS,
  MEMORY_USE_COUNT
} MemoryUse;

typedef struct MemoryRange {
  MemoryBlock *block;
  VkDeviceSize offset;
  VkDeviceSize size;
  bool free;
  struct MemoryRange *before, *after; /* its neighbours in the block */
  struct MemoryRange *previous,
      *next; /* its free list; while in use, `next` is for its owner's use */
} MemoryRange;

struct MemoryBlock {
  uint64_t serial; /* never reused, unlike the address or the handles */
  MemoryUse use;
  VkDeviceMemory memory;
  uint32_t heap;
  VkBuffer buffer;
  VkDeviceSize size;
  VkDeviceAddress address;  /* if the device has addresses */
  char *mapped;             /* NULL unless the host can reach it */
  bool coherent;            /* if not, the host must invalidate what it is about to read */
  uint64_t last_submission; /* the last submission that may use one of its freed ranges */
  MemoryRange *first;
  MemoryBlock *next;
};

enum { SIZE_CLASSES = 64 };

typedef struct Memory {
  VkPhysicalDeviceMemoryProperties properties;
  MemoryBlock *blocks;
  MemoryRange *free_ranges[MEMORY_USE_COUNT][SIZE_CLASSES];
  VkDeviceSize reserved[MEMORY_USE_COUNT];
  VkDeviceSize used[MEMORY_USE_COUNT];
  VkDeviceSize heap_bytes[VK_MAX_MEMORY_HEAPS];
  uint64_t blocks_tried;
} Memory;

void memory_open(Gpu *gpu);

/* Never submits or waits, so it is safe while recording. */
tnp_status range_take(Gpu *gpu, MemoryUse use, VkDeviceSize size, MemoryRange **range);

/* Like range_take, but waits for the device and frees empty blocks if they pile up or memory runs
 * out. */
tnp_status range_take_reclaiming(Gpu *gpu, MemoryUse use, VkDeviceSize size, MemoryRange **range);

void range_give(Gpu *gpu, MemoryRange *range);

static inline char *range_data(const MemoryRange *range) {
  return range->block->mapped + range->offset;
}

/* Makes what the device has written visible to the host. */
tnp_status range_invalidate(Gpu *gpu, const MemoryRange *range);

/* Frees the blocks that hold nothing, and that no work still needs. */
void memory_free_idle(Gpu *gpu);

/* Waits for the device, and frees the blocks that hold nothing. */
tnp_status memory_trim(Gpu *gpu);

#endif
