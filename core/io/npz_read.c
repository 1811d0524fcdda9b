/* Reads an .npz file, which is a ZIP of .npy files, with libzip. This checks the sizes that its
 * directory claims. */
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <zip.h>

#include "base/error.h"
#include "base/memory.h"
#include "io/formats.h"

enum { TRUSTED_RATIO = 16, TRUSTED_BYTES = 1 << 20 };

static tnp_status fail_damaged(const char *what) {
  return FAIL(TNP_INVALID, "its ZIP directory is damaged: %s", what);
}

static tnp_status fail_to_read(zip_error_t *error) {
  switch (zip_error_code_zip(error)) {
  case ZIP_ER_MEMORY: return FAIL(TNP_OUT_OF_MEMORY, "out of memory for unpacking");
  case ZIP_ER_NOZIP:
    return FAIL(TNP_INVALID, "it is truncated, or the ZIP directory at its end is damaged");
  case ZIP_ER_MULTIDISK: return FAIL(TNP_INVALID, "it is one part of a split ZIP file");
  case ZIP_ER_CRC: return FAIL(TNP_INVALID, "it is damaged: its checksum does not match");
  default: return FAIL(TNP_INVALID, "it is damaged: %s", zip_error_strerror(error));
  }
}

static bool ends_with(const char *text, const char *suffix) {
  size_t length = strlen(text), suffix_length = strlen(suffix);
  return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

/* Adds a member, unless it is clutter from an archiver. */
static tnp_status add_member(Directory *directory, const zip_stat_t *entry) {
  const char *name = entry->name;
  if (ends_with(name, "/") || strncmp(name, "__MACOSX/", strlen("__MACOSX/")) == 0)
    return TNP_OK;
  if (ends_with(name, "/data.pkl"))
    return FAIL(TNP_INVALID, "it is a PyTorch checkpoint, and so " PICKLE_ADVICE);
  Member *member = &directory->members[directory->count++];
  *member = (Member){.position = entry->index, .size = entry->size};
  size_t suffix_length = ends_with(name, NPY_SUFFIX) ? strlen(NPY_SUFFIX) : 0;
  return member_set_name(member, name, strlen(name) - suffix_length);
}

static tnp_status list_members(Directory *directory, uint64_t file_size) {
  zip_int64_t count = zip_get_num_entries(directory->zip, 0);
  if (count > INT_MAX)
    return fail_damaged("it has too many members");
  directory->members = heap_allocate(count, sizeof(Member));
  if (!directory->members)
    return TNP_OUT_OF_MEMORY;
  uint64_t room = file_size;
  for (zip_int64_t index = 0; index < count; index++) {
    zip_stat_t entry;
    if (zip_stat_index(directory->zip, index, ZIP_FL_ENC_RAW, &entry) != 0)
      return fail_to_read(zip_get_error(directory->zip));
    /* Members that shared bytes could make a small file unpack without bound. */
    if (entry.comp_size > room)
      return fail_damaged("its members claim more bytes than the file holds");
    room -= entry.comp_size;
    TRY(add_member(directory, &entry));
  }
  return TNP_OK;
}

tnp_status npz_read_directory(Source *source, Directory *directory) {
  zip_error_t error;
  zip_error_init(&error);
  zip_source_t *bytes = source->file
                            ? zip_source_filep_create(source->file, 0, -1, &error)
                            : zip_source_buffer_create(source->bytes, source->size, false, &error);
  if (bytes) {
    source->file = NULL;
    directory->zip = zip_open_from_source(bytes, ZIP_RDONLY, &error);
  }
  tnp_status status = directory->zip ? list_members(directory, source->size) : fail_to_read(&error);
  if (!directory->zip)
    zip_source_free(bytes);
  zip_error_fini(&error);
  return status;
}

void npz_close(Directory *directory) { zip_discard(directory->zip); }

/* libzip verifies the checksum only on a read past the end of the member. */
static tnp_status read_member(Stream *stream, void *destination, size_t count) {
  zip_int64_t done = zip_fread(stream->member, destination, count), surplus = 0;
  if (done == (zip_int64_t)count && count == stream->remaining)
    surplus = zip_fread(stream->member, &(char){0}, 1);
  zip_error_t *error = zip_file_get_error(stream->member);
  if (done >= 0 && (size_t)done < count)
    return FAIL(TNP_INVALID, "its compressed data holds less than the %" PRIu64 " bytes claimed",
                stream->size);
  if (surplus > 0)
    return FAIL(TNP_INVALID, "its compressed data holds more than the %" PRIu64 " bytes claimed",
                stream->size);
  return done < 0 || surplus < 0 ? fail_to_read(error) : TNP_OK;
}

static void close_member(Stream *stream) { zip_fclose(stream->member); }

static tnp_status open_stream(zip_t *zip, const Member *member, Stream *stream) {
  stream_close(stream);
  zip_file_t *file = zip_fopen_index(zip, member->position, 0);
  if (!file)
    return fail_to_read(zip_get_error(zip));
  *stream = (Stream){.read = read_member,
                     .close = close_member,
                     .member = file,
                     .size = member->size,
                     .remaining = member->size};
  return TNP_OK;
}

static tnp_status read_and_discard(Stream *stream) {
  uint8_t piece[1 << 14];
  while (stream->remaining > 0)
    TRY(stream_read(stream, piece,
                    stream->remaining < sizeof piece ? stream->remaining : sizeof piece));
  return TNP_OK;
}

tnp_status npz_open_member(const Directory *directory, const Member *member, Stream *stream) {
  zip_stat_t entry;
  if (zip_stat_index(directory->zip, member->position, ZIP_FL_ENC_RAW, &entry) != 0)
    return fail_to_read(zip_get_error(directory->zip));
  if (entry.encryption_method != ZIP_EM_NONE)
    return FAIL(TNP_INVALID, "it is encrypted");
  bool deflated = entry.comp_method == ZIP_CM_DEFLATE;
  if (!deflated && entry.comp_method != ZIP_CM_STORE)
    return FAIL(TNP_INVALID,
                "it uses ZIP compression method %d; tnp reads stored and deflated data",
                entry.comp_method);
  if (deflated ? entry.size / MAX_DEFLATE_RATIO > entry.comp_size : entry.size != entry.comp_size)
    return FAIL(TNP_INVALID, "it claims %" PRIu64 " bytes, which its %" PRIu64 " cannot hold",
                entry.size, entry.comp_size);

  /* A highly compressed member is unpacked once as a test, before its claimed size is allocated. */
  if (entry.size > TRUSTED_BYTES && entry.size / TRUSTED_RATIO > entry.comp_size) {
    TRY(open_stream(directory->zip, member, stream));
    TRY(read_and_discard(stream));
  }
  return open_stream(directory->zip, member, stream);
}
