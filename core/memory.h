/* All of the core's memory comes through here, so that it can be counted and made to fail. */
#ifndef TNP_MEMORY_H
#define TNP_MEMORY_H

#include <stdatomic.h>
#include <stdbool.h>

#include "binding/array.h"
#include "binding/runtime.h"

/* Bookkeeping memory, zeroed when new. On failure these set the error and return NULL. */
void *heap_allocate(size_t count, size_t size);
void *heap_resize(void *block, size_t count, size_t size); /* the added part is not zeroed */
void heap_free(void *block);

/* Host memory for values and scratch space: pooled, aligned to 64 bytes and not zeroed. On failure
 * this sets the error and returns NULL. */
void *pool_take(size_t bytes);
void pool_give(void *block, size_t bytes);
void pool_trim(void);

typedef struct PoolUsage {
  int64_t idle_bytes;
  int64_t blocks_taken;
} PoolUsage;
PoolUsage pool_usage(void);

/* Whether a test has ordered the allocation that is about to be made to fail. */
bool allocation_must_fail(void);

tnp_status fail_allocation(double bytes);

struct tnp_buffer {
  atomic_int references;
  uint32_t version;
  int device;
  size_t bytes;
  uintptr_t base; /* the address of its first byte: a pointer on the CPU, else 0 */
  void *handle;   /* the back end's */
  /* If set, the memory is another library's: `bytes` is 0, and this gets `handle` at the end. */
  void (*release_foreign)(void *handle);
};

tnp_status buffer_new(int device, size_t bytes, tnp_buffer **buffer);
void buffer_retain(tnp_buffer *buffer);
size_t buffer_release(tnp_buffer *buffer); /* returns the bytes set free */

void counter_add(tnp_counter counter, int64_t amount);

#endif
