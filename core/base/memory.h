/* All of the core's memory comes through here, so that it can be counted and made to fail. */
#ifndef TNP_BASE_MEMORY_H
#define TNP_BASE_MEMORY_H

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

void counter_add(tnp_counter counter, int64_t amount);

#endif
