/* Every size and offset is written in its ZIP64 form, so that large files take no path of their
 * own. */
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "io/output.h"
#include "io/zip.h"

enum {
  FIRST_OF_1980 = 1 << 5 | 1, /* the earliest date, so that equal arrays make equal files */
  MADE_ON_UNIX = 3 << 8,
};
#define READABLE_FILE (0100644u << 16)

/* A member, once written. The three numbers are in the order of the ZIP64 field. */
typedef struct Written {
  ZipEntry entry;
  struct {
    uint64_t size, stored_size, offset;
  } wide;
} Written;

/* A local header's ZIP64 field leaves out the offset. */
enum { LOCAL_WIDE_BYTES = 2 * sizeof(uint64_t), CENTRAL_WIDE_BYTES = 3 * sizeof(uint64_t) };

static tnp_status write_name_and_extra(tnp_output *output, const char *name, const Written *member,
                                       uint16_t wide_bytes) {
  ZipExtraHeader extra = {ZIP64_EXTRA_ID, wide_bytes};
  TRY(tnp_output_write(output, name, strlen(name)));
  TRY(tnp_output_write(output, MEMBER_SUFFIX, MEMBER_SUFFIX_LENGTH));
  TRY(tnp_output_write(output, &extra, sizeof extra));
  return tnp_output_write(output, &member->wide, wide_bytes);
}

static tnp_status write_member(tnp_output *output, const char *name, const tnp_array *array,
                               bool compress, Written *member) {
  size_t name_length = strlen(name) + MEMBER_SUFFIX_LENGTH;
  if (name_length > UINT16_MAX)
    return FAIL(TNP_INVALID, "the name \"%.20s...\" is too long for a ZIP file", name);
  ZipLocalHeader header = {ZIP_LOCAL_SIGNATURE,
                           {.version_needed = ZIP64_VERSION,
                            .flags = ZIP_UTF8_FLAG,
                            .method = compress ? ZIP_DEFLATED : ZIP_STORED,
                            .date = FIRST_OF_1980,
                            .stored_size = ZIP64_MARK,
                            .size = ZIP64_MARK,
                            .name_length = (uint16_t)name_length,
                            .extra_length = sizeof(ZipExtraHeader) + LOCAL_WIDE_BYTES}};
  member->wide.offset = output_position(output);
  TRY(tnp_output_write(output, &header, sizeof header));
  TRY(write_name_and_extra(output, name, member, LOCAL_WIDE_BYTES));

  uint64_t start = output_position(output);
  uint32_t crc;
  TRY(output_begin_member(output, compress));
  TRY(tnp_write_npy(output, array));
  TRY(output_end_member(output, &member->wide.size, &crc));
  member->wide.stored_size = output_position(output) - start;
  header.entry.crc = crc;
  member->entry = header.entry;

  TRY(output_patch(output, member->wide.offset, &header, sizeof header));
  return output_patch(output, start - LOCAL_WIDE_BYTES, &member->wide, LOCAL_WIDE_BYTES);
}

static tnp_status write_entry(tnp_output *output, const char *name, const Written *member) {
  ZipCentralHeader header = {.signature = ZIP_CENTRAL_SIGNATURE,
                             .version_made_by = MADE_ON_UNIX | ZIP64_VERSION,
                             .entry = member->entry,
                             .external_attributes = READABLE_FILE,
                             .offset = ZIP64_MARK};
  header.entry.extra_length = sizeof(ZipExtraHeader) + CENTRAL_WIDE_BYTES;
  TRY(tnp_output_write(output, &header, sizeof header));
  return write_name_and_extra(output, name, member, CENTRAL_WIDE_BYTES);
}

static uint64_t at_most(uint64_t value, uint64_t limit) { return value < limit ? value : limit; }

static tnp_status write_end(tnp_output *output, uint64_t directory_offset, int count) {
  uint64_t position = output_position(output), directory_size = position - directory_offset;
  Zip64End wide_end = {.signature = ZIP64_END_SIGNATURE,
                       .length = sizeof(Zip64End) - offsetof(Zip64End, version_made_by),
                       .version_made_by = ZIP64_VERSION,
                       .version_needed = ZIP64_VERSION,
                       .count_on_disk = count,
                       .count = count,
                       .directory_size = directory_size,
                       .directory_offset = directory_offset};
  Zip64Locator locator = {
      .signature = ZIP64_LOCATOR_SIGNATURE, .end_offset = position, .disk_count = 1};
  ZipEnd end = {.signature = ZIP_END_SIGNATURE,
                .count_on_disk = at_most(count, UINT16_MAX),
                .count = at_most(count, UINT16_MAX),
                .directory_size = at_most(directory_size, ZIP64_MARK),
                .directory_offset = at_most(directory_offset, ZIP64_MARK)};

  /* NumPy knows an empty archive by its starting with the plain end record. */
  if (count > 0) {
    TRY(tnp_output_write(output, &wide_end, sizeof wide_end));
    TRY(tnp_output_write(output, &locator, sizeof locator));
  }
  return tnp_output_write(output, &end, sizeof end);
}

static tnp_status write_archive(tnp_output *output, const char *const *names,
                                const tnp_array *const *arrays, int count, bool compress,
                                Written *members) {
  for (int i = 0; i < count; i++)
    TRY(write_member(output, names[i], arrays[i], compress, &members[i]));
  uint64_t directory_offset = output_position(output);
  for (int i = 0; i < count; i++)
    TRY(write_entry(output, names[i], &members[i]));
  return write_end(output, directory_offset, count);
}

tnp_status tnp_write_npz(tnp_output *output, const char *const *names,
                         const tnp_array *const *arrays, int count, int compress) {
  Written *members = heap_allocate(count, sizeof *members);
  if (!members)
    return TNP_OUT_OF_MEMORY;
  tnp_status status = write_archive(output, names, arrays, count, compress, members);
  heap_free(members);
  return status;
}
