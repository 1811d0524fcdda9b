/* Compiled shaders that outlast the process, one file each. The cache only saves time, so nothing
 * here reports a failure: a file that is missing, damaged or cannot be written is just a miss. */
#ifndef TNP_VULKAN_RUNTIME_DISK_CACHE_H
#define TNP_VULKAN_RUNTIME_DISK_CACHE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct ByteSpan {
  const void *data;
  size_t size;
} ByteSpan;

typedef struct CacheEntry {
  ByteSpan module;   /* SPIR-V */
  ByteSpan pipeline; /* the data of a VkPipelineCache that holds just this one */
  ByteSpan key;      /* everything that the two depend on */
} CacheEntry;

/* Fills in the entry that has `entry->key`. Returns the memory that holds it, for heap_free, or
 * NULL. */
void *disk_cache_read(CacheEntry *entry);
void disk_cache_write(const CacheEntry *entry);

#endif
