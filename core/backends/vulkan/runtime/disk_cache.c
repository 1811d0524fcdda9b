#include "backends/vulkan/runtime/disk_cache.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/filesystem.h"
#include "base/memory.h"

/* A key hashes to one of this many file names, and replaces what is there. That bounds the cache's
 * size. */
enum { FILE_NAMES = 1 << 14, PART_COUNT = 3, LARGEST_FILE = 1 << 26 };

/* The parts follow, in CacheEntry's order. */
typedef struct FileHeader {
  uint32_t checksum;
  uint32_t sizes[PART_COUNT];
} FileHeader;

static uint32_t checksum_of(const ByteSpan *parts, int count) {
  uLong checksum = 0;
  for (int i = 0; i < count; i++)
    if (parts[i].size > 0)
      checksum = crc32(checksum, parts[i].data, (uInt)parts[i].size);
  return (uint32_t)checksum;
}

static bool find_path(ByteSpan key, char path[PATH_CAPACITY]) {
  static const char *const homes[][2] = {{"TNP_CACHE", ""},
                                         {"XDG_CACHE_HOME", "/tnp"},
                                         {"LOCALAPPDATA", "/tnp"},
                                         {"HOME", "/.cache/tnp"}};
  for (size_t i = 0; i < sizeof homes / sizeof *homes; i++) {
    const char *home = getenv(homes[i][0]);
    if (home)
      return *home && snprintf(path, PATH_CAPACITY, "%s%s/shaders/%04x", home, homes[i][1],
                               checksum_of(&key, 1) % FILE_NAMES) < PATH_CAPACITY;
  }
  return false;
}

static bool unpack(const FileHeader *header, size_t size, CacheEntry *entry) {
  ByteSpan parts[PART_COUNT];
  size_t offset = sizeof *header;
  for (int i = 0; i < PART_COUNT; offset += header->sizes[i++]) {
    if (header->sizes[i] > size - offset)
      return false;
    parts[i] = (ByteSpan){(const char *)header + offset, header->sizes[i]};
  }
  if (checksum_of(parts, PART_COUNT) != header->checksum || parts[0].size % 4 != 0 ||
      parts[2].size != entry->key.size ||
      memcmp(parts[2].data, entry->key.data, entry->key.size) != 0)
    return false;
  entry->module = parts[0];
  entry->pipeline = parts[1];
  return true;
}

void *disk_cache_read(CacheEntry *entry) {
  char path[PATH_CAPACITY];
  FILE *file = find_path(entry->key, path) ? file_open_to_read(path) : NULL;
  if (!file)
    return NULL;
  int64_t size = file_size(file);
  FileHeader *header = size >= (int64_t)sizeof *header && size <= LARGEST_FILE
                           ? heap_allocate(1, (size_t)size)
                           : NULL;
  bool found =
      header && fread(header, (size_t)size, 1, file) == 1 && unpack(header, (size_t)size, entry);
  fclose(file);
  if (!found)
    heap_free(header);
  return found ? header : NULL;
}

static void create_folders_of(char *path) {
  for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
    *slash = '\0';
    folder_create(path);
    *slash = '/';
  }
}

void disk_cache_write(const CacheEntry *entry) {
  char path[PATH_CAPACITY];
  if (!find_path(entry->key, path))
    return;
  create_folders_of(path);
  const ByteSpan parts[PART_COUNT] = {entry->module, entry->pipeline, entry->key};
  FileHeader header = {.checksum = checksum_of(parts, PART_COUNT)};
  for (int i = 0; i < PART_COUNT; i++)
    header.sizes[i] = (uint32_t)parts[i].size;

  Replacement replacement = {.expendable = true};
  bool written = replacement_begin(&replacement, path) &&
                 fwrite(&header, sizeof header, 1, replacement.file) == 1;
  for (int i = 0; i < PART_COUNT && written; i++)
    written = parts[i].size == 0 || fwrite(parts[i].data, parts[i].size, 1, replacement.file) == 1;
  if (written)
    replacement_commit(&replacement);
  replacement_end(&replacement);
}
