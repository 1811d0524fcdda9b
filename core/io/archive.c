/* Tells the formats apart by their first bytes, and reads any of them in the same steps. */
#include <inttypes.h>
#include <jansson.h>
#include <string.h>

#include "base/error.h"
#include "base/filesystem.h"
#include "base/memory.h"
#include "io/formats.h"

struct tnp_archive {
  Source source;
  tnp_format format;
  Directory directory;
  StoredLayout layout; /* of the selected array */
  Stream stream;
};

tnp_status member_set_name(Member *member, const char *name, size_t length) {
  member->name = heap_allocate(length + 1, 1);
  if (!member->name)
    return TNP_OUT_OF_MEMORY;
  memcpy(member->name, name, length);
  return TNP_OK;
}

static tnp_status read_directory(tnp_archive *archive) {
  Source *source = &archive->source;
  if (source->size == 0)
    return FAIL(TNP_INVALID, "it is empty");
  uint8_t start[32] = {0};
  TRY(source_read(source, 0, start, source->size < sizeof start ? source->size : sizeof start));

  if (memcmp(start, NPY_MAGIC, strlen(NPY_MAGIC)) == 0) {
    archive->format = TNP_NPY;
    return TNP_OK;
  }
  if (memcmp(start, "PK\3\4", 4) == 0 || memcmp(start, "PK\5\6", 4) == 0) {
    archive->format = TNP_NPZ;
    return npz_read_directory(source, &archive->directory);
  }
  /* safetensors has no signature. But it starts with an 8-byte length whose top byte is zero, which
   * text never has. */
  if (start[7] == 0 && start[8] && strchr("{ \t\r\n", start[8])) {
    archive->format = TNP_SAFETENSORS;
    return safetensors_read_directory(source, &archive->directory);
  }
  const char *json = (const char *)start;
  start[sizeof start - 1] = '\0';
  if (json[strspn(json, " \t\r\n")] == '{') {
    archive->format = TNP_SHARD_INDEX;
    return safetensors_read_index(source, &archive->directory);
  }
  TRY(refuse_foreign_format(start, sizeof start));
  return FAIL(TNP_INVALID,
              "it is not an .npy, .npz or safetensors file; for text, use tnp.loadtxt");
}

/* Takes over the source's file, even when it fails. */
static tnp_status open_source(Source source, tnp_archive **result) {
  tnp_archive *archive = heap_allocate(1, sizeof *archive);
  if (!archive) {
    if (source.file)
      fclose(source.file);
    return TNP_OUT_OF_MEMORY;
  }
  archive->source = source;
  tnp_status status = read_directory(archive);
  if (status == TNP_OK)
    *result = archive;
  else
    tnp_archive_close(archive);
  return status;
}

tnp_status tnp_archive_open(const char *path, tnp_archive **archive) {
  Source source;
  TRY(source_open(path, &source));
  return open_source(source, archive);
}

tnp_status tnp_archive_open_bytes(const void *bytes, size_t count, tnp_archive **archive) {
  return open_source((Source){.bytes = bytes, .size = count}, archive);
}

void tnp_archive_close(tnp_archive *archive) {
  stream_close(&archive->stream);
  for (int i = 0; i < archive->directory.count; i++)
    heap_free(archive->directory.members[i].name);
  heap_free(archive->directory.members);
  npz_close(&archive->directory);
  json_decref(archive->directory.json);
  if (archive->source.file)
    fclose(archive->source.file);
  heap_free(archive);
}

int tnp_archive_format(const tnp_archive *archive) { return archive->format; }

int tnp_archive_next_string(const tnp_archive *archive, tnp_named_string *entry) {
  json_t *strings = archive->directory.strings;
  void *iterator = entry->name
                       ? json_object_iter_next(strings, json_object_key_to_iter(entry->name))
                       : json_object_iter(strings);
  const json_t *value = json_object_iter_value(iterator);
  *entry = (tnp_named_string){json_object_iter_key(iterator), json_string_value(value),
                              json_string_length(value)};
  return iterator != NULL;
}

int tnp_archive_count(const tnp_archive *archive) { return archive->directory.count; }

const char *tnp_archive_name(const tnp_archive *archive, int index) {
  return archive->directory.members[index].name;
}

static tnp_status select_member(tnp_archive *archive, const Member *member) {
  Stream *stream = &archive->stream;
  if (archive->format == TNP_NPZ) {
    TRY(npz_open_member(&archive->directory, member, stream));
    TRY(npy_read_header(stream, &archive->layout));
  } else {
    *stream = source_stream(&archive->source, member->position, member->size);
    TRY(safetensors_describe(member, &archive->layout));
  }
  if (archive->layout.array.bytes != stream->remaining)
    return FAIL(TNP_INVALID, "its shape accounts for %zu of its %" PRIu64 " bytes",
                archive->layout.array.bytes, stream->remaining);
  return TNP_OK;
}

tnp_status tnp_archive_select(tnp_archive *archive, int index, tnp_stored_array *array) {
  archive->layout = (StoredLayout){0};
  if (archive->format == TNP_NPY) {
    /* As in NumPy, more may follow the array: a program can save several to one open file. */
    archive->stream = source_stream(&archive->source, 0, archive->source.size);
    TRY(npy_read_header(&archive->stream, &archive->layout));
  } else {
    TRY(select_member(archive, &archive->directory.members[index]));
  }
  *array = archive->layout.array;
  return TNP_OK;
}

tnp_status tnp_archive_read(tnp_archive *archive, void *destination) {
  TRY(stream_read(&archive->stream, destination, archive->layout.array.bytes));
  layout_decode(&archive->layout, destination);
  return TNP_OK;
}
