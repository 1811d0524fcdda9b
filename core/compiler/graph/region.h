/* A region (bump) allocator: memory is allocated piece by piece and freed all at once. */
#ifndef TNP_COMPILER_GRAPH_REGION_H
#define TNP_COMPILER_GRAPH_REGION_H

#include <stddef.h>

typedef struct Region {
  struct Chunk *chunks;
  char *next;
  size_t left;
  size_t bytes; /* in all its chunks */
} Region;

/* Zeroed and aligned for any type. On failure these set the error and return NULL. */
void *region_allocate(Region *region, size_t count, size_t size);
void *region_copy(Region *region, const void *items, size_t count, size_t size);

/* Returns a list with room for one more item. The list must have come from this function alone. */
void *region_grow(Region *region, void *items, int count, size_t size);

void region_free(Region *region);

#endif
