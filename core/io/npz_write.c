/* Writes an .npz file with libzip, which pulls each member from one callback and pushes the archive
 * to another. */
#include <errno.h>
#include <string.h>
#include <zip.h>

#include "array/array.h"
#include "base/error.h"
#include "base/filesystem.h"
#include "base/memory.h"
#include "io/formats.h"
#include "io/output.h"

enum {
  FIRST_OF_1980 = 1 << 5 | 1, /* the earliest date, so that equal arrays make equal files */
  ZLIB_DEFAULT_LEVEL = 6,
};
#define READABLE_FILE (0100644u << 16)

typedef struct ZipWriter {
  FILE *file;
  int64_t start; /* of the archive in the file */
  int64_t position;
  tnp_status status; /* of a callback that failed, having set the message */
  zip_error_t error;
  /* The member being read. Only one at a time is copied from a view or a GPU. */
  NpyHeader header;
  HostValues values;
  size_t offset;
} ZipWriter;

typedef struct MemberSource {
  ZipWriter *writer;
  const tnp_array *array;
} MemberSource;

static zip_int64_t result_of(ZipWriter *writer, tnp_status status, zip_int64_t result) {
  if (status == TNP_OK)
    return result;
  writer->status = status;
  zip_error_set(&writer->error, ZIP_ER_WRITE, 0);
  return -1;
}

static size_t read_member(ZipWriter *writer, void *destination, size_t count) {
  size_t header_size = writer->header.size, offset = writer->offset;
  size_t left =
      offset < header_size ? header_size - offset : header_size + writer->values.size - offset;
  count = count < left ? count : left;
  if (count > 0)
    memcpy(destination,
           offset < header_size ? writer->header.bytes + offset
                                : writer->values.bytes + (offset - header_size),
           count);
  writer->offset += count;
  return count;
}

static zip_int64_t serve_member(void *context, void *data, zip_uint64_t size,
                                zip_source_cmd_t command) {
  const MemberSource *member = context;
  ZipWriter *writer = member->writer;
  switch (command) {
  case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_READABLE;
  case ZIP_SOURCE_ERROR: return zip_error_to_data(&writer->error, data, size);
  case ZIP_SOURCE_STAT: {
    zip_stat_t *details = data;
    details->size = npy_header(member->array).size + array_bytes(member->array);
    details->valid |= ZIP_STAT_SIZE;
    return sizeof *details;
  }
  case ZIP_SOURCE_OPEN:
    writer->header = npy_header(member->array);
    writer->offset = 0;
    return result_of(writer, host_values_take(member->array, &writer->values), 0);
  case ZIP_SOURCE_READ: return read_member(writer, data, size);
  case ZIP_SOURCE_CLOSE: host_values_release(&writer->values); return 0;
  default: return 0;
  }
}

static tnp_status check_errno(bool succeeded) {
  return succeeded ? TNP_OK : FAIL(TNP_INVALID, "%s", strerror(errno));
}

/* The archive starts empty, and the output has its own commit and rollback. */
static zip_int64_t serve_archive(void *context, void *data, zip_uint64_t size,
                                 zip_source_cmd_t command) {
  ZipWriter *writer = context;
  switch (command) {
  case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
  case ZIP_SOURCE_ERROR: return zip_error_to_data(&writer->error, data, size);
  case ZIP_SOURCE_STAT: return sizeof(zip_stat_t);
  case ZIP_SOURCE_TELL_WRITE: return writer->position;
  case ZIP_SOURCE_SEEK_WRITE: /* always from the start */
    writer->position = ((const zip_source_args_seek_t *)data)->offset;
    return result_of(writer, check_errno(file_seek(writer->file, writer->start + writer->position)),
                     0);
  case ZIP_SOURCE_WRITE:
    writer->position += size;
    return result_of(writer, check_errno(fwrite(data, 1, size, writer->file) == size), size);
  default: return 0;
  }
}

static tnp_status fail_to_write(const ZipWriter *writer, zip_error_t *error) {
  return writer->status != TNP_OK ? writer->status
                                  : FAIL(TNP_INVALID, "%s", zip_error_strerror(error));
}

static tnp_status add_member(zip_t *zip, const char *name, MemberSource *member, bool compress) {
  TRY(npy_check_type(member->array));
  char file_name[UINT16_MAX + 1];
  if ((size_t)snprintf(file_name, sizeof file_name, "%s" NPY_SUFFIX, name) >= sizeof file_name)
    return FAIL(TNP_INVALID, "the name \"%.20s...\" is too long for a ZIP file", name);
  zip_source_t *source = zip_source_function(zip, serve_member, member);
  zip_int64_t index = source ? zip_file_add(zip, file_name, source, ZIP_FL_ENC_UTF_8) : -1;
  if (index < 0)
    zip_source_free(source);
  if (index < 0 ||
      zip_set_file_compression(zip, index, compress ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                               ZLIB_DEFAULT_LEVEL) != 0 ||
      zip_file_set_dostime(zip, index, 0, FIRST_OF_1980, 0) != 0 ||
      zip_file_set_external_attributes(zip, index, 0, ZIP_OPSYS_UNIX, READABLE_FILE) != 0)
    return fail_to_write(member->writer, zip_get_error(zip));
  return TNP_OK;
}

static tnp_status write_archive(ZipWriter *writer, const char *const *names, MemberSource *members,
                                int count, bool compress) {
  zip_source_t *archive = zip_source_function_create(serve_archive, writer, &writer->error);
  zip_t *zip = archive ? zip_open_from_source(archive, ZIP_TRUNCATE, &writer->error) : NULL;
  if (!zip) {
    zip_source_free(archive);
    return fail_to_write(writer, &writer->error);
  }
  tnp_status status = TNP_OK;
  for (int i = 0; i < count && status == TNP_OK; i++)
    status = add_member(zip, names[i], &members[i], compress);
  if (status == TNP_OK && zip_close(zip) != 0)
    status = fail_to_write(writer, zip_get_error(zip));
  if (status != TNP_OK)
    zip_discard(zip);
  return status;
}

tnp_status tnp_write_npz(tnp_output *output, const char *const *names,
                         const tnp_array *const *arrays, int count, int compress) {
  /* libzip would delete an archive with no members. */
  static const char empty_archive[22] = "PK\5\6";
  if (count == 0)
    return tnp_output_write(output, empty_archive, sizeof empty_archive);

  ZipWriter writer = {.file = output_buffered_file(output)};
  writer.start = file_position(writer.file);
  if (writer.start < 0)
    return FAIL(TNP_INVALID, "an .npz file cannot be piped or appended; use save_safetensors");
  MemberSource *members = heap_allocate(count, sizeof *members);
  if (!members)
    return TNP_OUT_OF_MEMORY;
  for (int i = 0; i < count; i++)
    members[i] = (MemberSource){&writer, arrays[i]};
  zip_error_init(&writer.error);
  tnp_status status = write_archive(&writer, names, members, count, compress);
  zip_error_fini(&writer.error);
  heap_free(members);
  return status;
}
