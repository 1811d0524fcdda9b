#include "backends/vulkan/runtime/gpu.h"
#include "backends/vulkan/runtime/options.h"
#include "base/error.h"
#include "base/memory.h"

/* Blocks double between these sizes, so that a small script holds little and a large one stays far
 * below the 4,096 allocations that Vulkan guarantees. */
enum { FIRST_BLOCK_BYTES = 1 << 22, LARGEST_SHARED_BLOCK_BYTES = 1 << 28, FIT_ATTEMPTS = 8 };

enum {
  LOCAL = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
  VISIBLE = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT,
  COHERENT = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
  MAPPABLE = VISIBLE | COHERENT,
  CACHED = VK_MEMORY_PROPERTY_HOST_CACHED_BIT,
  NEEDS_A_FEATURE = VK_MEMORY_PROPERTY_PROTECTED_BIT | VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD
};

void memory_open(Gpu *gpu) {
  vkGetPhysicalDeviceMemoryProperties(gpu->physical, &gpu->memory.properties);
}

static MemoryRange **size_class(Memory *memory, MemoryUse use, VkDeviceSize size) {
  return &memory->free_ranges[use][SIZE_CLASSES - 1 - __builtin_clzll(size)];
}

static void list_free(Memory *memory, MemoryRange *range) {
  MemoryRange **head = size_class(memory, range->block->use, range->size);
  range->free = true;
  range->previous = NULL;
  range->next = *head;
  if (*head)
    (*head)->previous = range;
  *head = range;
  counter_add(TNP_POOLED_BYTES, (int64_t)range->size);
}

static void unlist_free(Memory *memory, MemoryRange *range) {
  if (range->previous)
    range->previous->next = range->next;
  else
    *size_class(memory, range->block->use, range->size) = range->next;
  if (range->next)
    range->next->previous = range->previous;
  range->free = false;
  range->next = NULL;
  counter_add(TNP_POOLED_BYTES, -(int64_t)range->size);
}

/* A free range in the request's own size class may be too small, so only a few are tried before a
 * larger class. */
static MemoryRange *find_free(Memory *memory, MemoryUse use, VkDeviceSize size) {
  MemoryRange **own = size_class(memory, use, size), *candidate = *own;
  for (int i = 0; candidate && i < FIT_ATTEMPTS; i++, candidate = candidate->next)
    if (candidate->size >= size)
      return candidate;
  for (MemoryRange **larger = own + 1; larger < memory->free_ranges[use] + SIZE_CLASSES; larger++)
    if (*larger)
      return *larger;
  while (candidate && candidate->size < size)
    candidate = candidate->next;
  return candidate;
}

/* The memory properties to try in turn, ending with 0. Vulkan guarantees every buffer a
 * device-local type and a mappable one. An integrated GPU's local heap may be a small part of the
 * memory that it can use. */
static const VkMemoryPropertyFlags *preferences(const Gpu *gpu, MemoryUse use) {
  static const VkMemoryPropertyFlags unified[] = {LOCAL | MAPPABLE | CACHED, LOCAL, MAPPABLE, 0};
  static const VkMemoryPropertyFlags by_use[MEMORY_USE_COUNT][4] = {
      [FOR_ARRAYS] = {LOCAL},
      [FOR_PARAMETERS] = {LOCAL | MAPPABLE, MAPPABLE},
      [FOR_UPLOADS] = {MAPPABLE},
      [FOR_DOWNLOADS] = {MAPPABLE | CACHED, VISIBLE | CACHED, MAPPABLE}};
  return use == FOR_ARRAYS && gpu->traits.unified ? unified : by_use[use];
}

/* Checks the heap's size itself, because many drivers overcommit and fail only when the memory is
 * used. */
static int find_type(const Memory *memory, const VkMemoryRequirements *needs,
                     VkMemoryPropertyFlags wanted) {
  for (uint32_t i = 0; i < memory->properties.memoryTypeCount; i++) {
    const VkMemoryType *type = &memory->properties.memoryTypes[i];
    bool suits = needs->memoryTypeBits >> i & 1 && (type->propertyFlags & wanted) == wanted &&
                 !(type->propertyFlags & NEEDS_A_FEATURE);
    if (suits && memory->heap_bytes[type->heapIndex] + needs->size <=
                     memory->properties.memoryHeaps[type->heapIndex].size)
      return (int)i;
  }
  return -1;
}

static tnp_status back_block(Gpu *gpu, MemoryBlock *block, VkMemoryPropertyFlags wanted) {
  VkMemoryRequirements needs;
  gpu->vk.vkGetBufferMemoryRequirements(gpu->handle, block->buffer, &needs);
  int type = find_type(&gpu->memory, &needs, wanted);
  if (type < 0)
    return TNP_OUT_OF_MEMORY;
  VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                     .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                               .pNext = gpu->traits.addresses ? &flags : NULL,
                               .allocationSize = needs.size,
                               .memoryTypeIndex = (uint32_t)type};
  VkDeviceMemory memory;
  TRY_VULKAN(gpu, vkAllocateMemory, &info, NULL, &memory);
  block->memory = memory;
  block->heap = gpu->memory.properties.memoryTypes[type].heapIndex;
  gpu->memory.heap_bytes[block->heap] += block->size;
  TRY_VULKAN(gpu, vkBindBufferMemory, block->buffer, memory, 0);
  VkBufferDeviceAddressInfo which = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                     .buffer = block->buffer};
  block->address =
      gpu->traits.addresses ? gpu->vk.vkGetBufferDeviceAddressKHR(gpu->handle, &which) : 0;
  block->coherent = wanted & COHERENT;
  /* Arrays are mapped only in cached memory: reading uncached memory from the host is far slower
   * than a staging copy. */
  if (block->use != FOR_ARRAYS || wanted & CACHED)
    TRY_VULKAN(gpu, vkMapMemory, memory, 0, VK_WHOLE_SIZE, 0, (void **)&block->mapped);
  return TNP_OK;
}

static bool is_refused(Gpu *gpu, const MemoryBlock *block) {
  bool over_budget = block->use == FOR_ARRAYS && debug_options.memory_bytes &&
                     gpu->memory.reserved[FOR_ARRAYS] + block->size > debug_options.memory_bytes;
  return block->serial == debug_options.failing_allocation || over_budget ||
         block->size > gpu->traits.largest_allocation;
}

static tnp_status fill_block(Gpu *gpu, MemoryBlock *block) {
  if (is_refused(gpu, block))
    return TNP_OUT_OF_MEMORY;
  VkBufferCreateInfo buffer_info = {
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = block->size,
      .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
               VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
               (gpu->traits.addresses ? VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT : 0)};
  VkBuffer buffer;
  TRY_VULKAN(gpu, vkCreateBuffer, &buffer_info, NULL, &buffer);
  block->buffer = buffer;

  tnp_status status = TNP_OUT_OF_MEMORY;
  for (const VkMemoryPropertyFlags *wanted = preferences(gpu, block->use);
       *wanted && status == TNP_OUT_OF_MEMORY && !block->memory; wanted++)
    status = back_block(gpu, block, *wanted);
  TRY(status);
  block->first = heap_allocate(1, sizeof *block->first);
  return block->first ? TNP_OK : TNP_OUT_OF_MEMORY;
}

static void destroy_block(Gpu *gpu, MemoryBlock *block) {
  gpu->vk.vkDestroyBuffer(gpu->handle, block->buffer, NULL);
  gpu->vk.vkFreeMemory(gpu->handle, block->memory, NULL);
  if (block->memory)
    gpu->memory.heap_bytes[block->heap] -= block->size;
  heap_free(block->first);
  heap_free(block);
}

static tnp_status add_block(Gpu *gpu, MemoryUse use, VkDeviceSize size) {
  Memory *memory = &gpu->memory;
  MemoryBlock *block = heap_allocate(1, sizeof *block);
  if (!block)
    return TNP_OUT_OF_MEMORY;
  *block = (MemoryBlock){.serial = ++memory->blocks_tried, .use = use, .size = size};
  tnp_status status = fill_block(gpu, block);
  if (status != TNP_OK) {
    destroy_block(gpu, block);
    return status;
  }
  *block->first = (MemoryRange){.block = block, .size = size};
  list_free(memory, block->first);
  block->next = memory->blocks;
  memory->blocks = block;
  memory->reserved[use] += size;
  return TNP_OK;
}

static tnp_status grow(Gpu *gpu, MemoryUse use, VkDeviceSize size) {
  VkDeviceSize roomy = FIRST_BLOCK_BYTES;
  while (roomy < gpu->memory.reserved[use] && roomy < LARGEST_SHARED_BLOCK_BYTES)
    roomy *= 2;
  for (; roomy > size; roomy /= 4) {
    tnp_status status = add_block(gpu, use, roomy);
    if (status != TNP_OUT_OF_MEMORY)
      return status;
  }
  return add_block(gpu, use, size);
}

static VkDeviceSize aligned(const Gpu *gpu, VkDeviceSize size) {
  return (size + gpu->traits.alignment - 1) & ~(gpu->traits.alignment - 1);
}

static tnp_status fail_memory(const Gpu *gpu, VkDeviceSize size) {
  if (size > gpu->traits.largest_allocation)
    return FAIL(TNP_OUT_OF_MEMORY,
                "out of memory on %s: cannot allocate %llu bytes, since its largest allocation is "
                "%llu",
                gpu->device.name, (unsigned long long)size,
                (unsigned long long)gpu->traits.largest_allocation);
  return FAIL(TNP_OUT_OF_MEMORY,
              "out of memory on %s: cannot allocate %llu bytes, with %llu in use of %llu reserved",
              gpu->device.name, (unsigned long long)size,
              (unsigned long long)gpu->memory.used[FOR_ARRAYS],
              (unsigned long long)gpu->memory.reserved[FOR_ARRAYS]);
}

tnp_status range_take(Gpu *gpu, MemoryUse use, VkDeviceSize size, MemoryRange **range) {
  Memory *memory = &gpu->memory;
  VkDeviceSize needed = aligned(gpu, size);
  MemoryRange *found = find_free(memory, use, needed);
  if (!found) {
    tnp_status status = grow(gpu, use, needed);
    if (status != TNP_OK)
      return status == TNP_OUT_OF_MEMORY ? fail_memory(gpu, size) : status;
    found = memory->blocks->first;
  }
  MemoryRange *rest = found->size > needed ? heap_allocate(1, sizeof *rest) : NULL;
  if (found->size > needed && !rest)
    return TNP_OUT_OF_MEMORY;
  unlist_free(memory, found);
  if (rest) {
    *rest = (MemoryRange){.block = found->block,
                          .offset = found->offset + needed,
                          .size = found->size - needed,
                          .before = found,
                          .after = found->after};
    if (found->after)
      found->after->before = rest;
    found->after = rest;
    found->size = needed;
    list_free(memory, rest);
  }
  memory->used[use] += needed;
  *range = found;
  return TNP_OK;
}

static void absorb_next(MemoryRange *range) {
  MemoryRange *next = range->after;
  range->size += next->size;
  range->after = next->after;
  if (next->after)
    next->after->before = range;
  heap_free(next);
}

void range_give(Gpu *gpu, MemoryRange *range) {
  Memory *memory = &gpu->memory;
  memory->used[range->block->use] -= range->size;
  range->block->last_submission = queue_last_submission(&gpu->queue);
  if (range->after && range->after->free) {
    unlist_free(memory, range->after);
    absorb_next(range);
  }
  if (range->before && range->before->free) {
    range = range->before;
    unlist_free(memory, range);
    absorb_next(range);
  }
  list_free(memory, range);
}

static bool is_empty(const MemoryBlock *block) {
  return block->first->free && !block->first->after;
}

tnp_status range_invalidate(Gpu *gpu, const MemoryRange *range) {
  VkMappedMemoryRange mapped = {.sType = VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE,
                                .memory = range->block->memory,
                                .offset = range->offset,
                                .size = range->size};
  if (!range->block->coherent)
    TRY_VULKAN(gpu, vkInvalidateMappedMemoryRanges, 1, &mapped);
  return TNP_OK;
}

void memory_free_idle(Gpu *gpu) {
  for (MemoryBlock **link = &gpu->memory.blocks; *link;) {
    MemoryBlock *block = *link;
    if (!is_empty(block) || block->last_submission > gpu->queue.completed) {
      link = &block->next;
      continue;
    }
    *link = block->next;
    unlist_free(&gpu->memory, block->first);
    gpu->memory.reserved[block->use] -= block->size;
    destroy_block(gpu, block);
  }
}

tnp_status memory_trim(Gpu *gpu) {
  TRY(queue_wait(gpu));
  memory_free_idle(gpu);
  return TNP_OK;
}

/* Whether much memory lies in empty blocks, which pile up as requests outgrow them. */
static bool hoards(const Memory *memory, MemoryUse use) {
  VkDeviceSize idle = 0;
  for (const MemoryBlock *block = memory->blocks; block; block = block->next)
    if (block->use == use && is_empty(block))
      idle += block->size;
  return idle > LARGEST_SHARED_BLOCK_BYTES;
}

tnp_status range_take_reclaiming(Gpu *gpu, MemoryUse use, VkDeviceSize size, MemoryRange **range) {
  if (!find_free(&gpu->memory, use, aligned(gpu, size)) && hoards(&gpu->memory, use))
    TRY(memory_trim(gpu));
  tnp_status status = range_take(gpu, use, size, range);
  if (status != TNP_OUT_OF_MEMORY)
    return status;
  TRY(memory_trim(gpu));
  return range_take(gpu, use, size, range);
}
