/* Compiles stb's codecs, on the core's heap and with zlib's compressor. */
#include <stdint.h>
#include <zlib.h>

#include "base/memory.h"

static void *grow(void *block, size_t size);

static uint8_t *deflate_pixels(const uint8_t *bytes, int count, int *packed_count) {
  uLongf size = compressBound(count);
  uint8_t *packed = heap_allocate(size, 1);
  if (packed && compress(packed, &size, bytes, count) != Z_OK) {
    heap_free(packed);
    return NULL;
  }
  *packed_count = (int)size;
  return packed;
}

#define STBI_MALLOC(size) heap_allocate(size, 1)
#define STBI_REALLOC grow
#define STBI_FREE heap_free
#define STBI_ASSERT(condition) ((void)0) /* a damaged file must not abort the host */
#define STBI_FAILURE_USERMSG
#define STB_IMAGE_IMPLEMENTATION

#define STBIW_MALLOC(size) heap_allocate(size, 1)
#define STBIW_REALLOC(block, size) heap_resize(block, size, 1)
#define STBIW_FREE heap_free
#define STBIW_CRC32(bytes, count) crc32(0, bytes, count)
#define STBIW_ZLIB_COMPRESS(bytes, count, packed_count, level)                                     \
  deflate_pixels(bytes, count, packed_count)
#define STB_IMAGE_WRITE_IMPLEMENTATION

#include "io/stb.h"

_Thread_local size_t stb_growth_limit;

static void *grow(void *block, size_t size) {
  return size <= stb_growth_limit ? heap_resize(block, size, 1) : NULL;
}
