#include "compiler/graph/region.h"

#include <limits.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"

/* The largest chunk is a huge page, which spares a large compilation most of its page faults. */
enum { ALIGNMENT = 16, SMALLEST_CHUNK = 4096, LARGEST_CHUNK = 2 << 20, SMALLEST_LIST = 2 };

typedef struct Chunk {
  struct Chunk *previous;
  size_t size;
  _Alignas(ALIGNMENT) char bytes[];
} Chunk;

static void *too_large(void) {
  set_error("out of memory: the program is too large");
  return NULL;
}

void *region_allocate(Region *region, size_t count, size_t size) {
  if (size && count > SIZE_MAX / 2 / size)
    return too_large();
  size_t bytes = (count * size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;

  if (bytes > region->left || !region->chunks) {
    size_t wanted = region->bytes + SMALLEST_CHUNK;
    if (wanted > LARGEST_CHUNK)
      wanted = LARGEST_CHUNK;
    if (wanted < sizeof(Chunk) + bytes)
      wanted = sizeof(Chunk) + bytes;
    Chunk *chunk = pool_take(wanted);
    if (!chunk)
      return NULL;
    *chunk = (Chunk){region->chunks, wanted};
    *region = (Region){chunk, chunk->bytes, wanted - sizeof(Chunk), region->bytes + wanted};
  }

  void *piece = region->next;
  region->next += bytes;
  region->left -= bytes;
  return memset(piece, 0, bytes);
}

void *region_copy(Region *region, const void *items, size_t count, size_t size) {
  void *copy = region_allocate(region, count, size);
  return copy && count ? memcpy(copy, items, count * size) : copy;
}

/* A list's capacity is the next power of two, so it need not be stored. */
void *region_grow(Region *region, void *items, int count, size_t size) {
  if (count == 0)
    return region_allocate(region, SMALLEST_LIST, size);
  if (count < SMALLEST_LIST || (count & (count - 1)))
    return items;
  if (count > INT_MAX / 2)
    return too_large();
  void *larger = region_allocate(region, 2 * (size_t)count, size);
  return larger ? memcpy(larger, items, count * size) : NULL;
}

void region_free(Region *region) {
  for (Chunk *chunk = region->chunks, *previous; chunk; chunk = previous) {
    previous = chunk->previous;
    pool_give(chunk, chunk->size);
  }
  *region = (Region){0};
}
