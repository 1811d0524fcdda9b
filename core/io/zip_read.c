#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "io/formats.h"
#include "io/zip.h"

enum {
  SCRATCH_BYTES = sizeof(ZipEnd) + UINT16_MAX,
  MAX_DEFLATE_RATIO = 1032, /* the most that the format can reach */
  TRUSTED_RATIO = 16,
  TRUSTED_BYTES = 1 << 20,
};

static tnp_status fail_damaged(const char *what) {
  return FAIL(TNP_INVALID, "its ZIP directory is damaged: %s", what);
}

/* The end record is the last thing in the file, but for a comment. */
static tnp_status find_end(const Source *source, uint8_t *scratch, ZipEnd *end, uint64_t *offset) {
  size_t count = source->size < SCRATCH_BYTES ? source->size : SCRATCH_BYTES;
  TRY(source_read(source, source->size - count, scratch, count));
  for (size_t back = sizeof *end; back <= count; back++) {
    memcpy(end, scratch + count - back, sizeof *end);
    if (end->signature == ZIP_END_SIGNATURE && end->comment_length <= back - sizeof *end) {
      *offset = source->size - back;
      return TNP_OK;
    }
  }
  return FAIL(TNP_INVALID, "it is truncated: the ZIP directory at its end is missing");
}

static tnp_status read_end(const Source *source, uint8_t *scratch, Zip64End *result) {
  ZipEnd end;
  uint64_t offset;
  TRY(find_end(source, scratch, &end, &offset));
  *result = (Zip64End){.disk = end.disk,
                       .count = end.count,
                       .directory_size = end.directory_size,
                       .directory_offset = end.directory_offset};

  Zip64Locator locator = {0};
  if (offset >= sizeof locator)
    TRY(source_read(source, offset - sizeof locator, &locator, sizeof locator));
  if (locator.signature == ZIP64_LOCATOR_SIGNATURE) {
    TRY(source_read(source, locator.end_offset, result, sizeof *result));
    if (result->signature != ZIP64_END_SIGNATURE)
      return fail_damaged("the ZIP64 end record is missing");
  }

  if (result->disk != 0)
    return FAIL(TNP_INVALID, "it is one part of a split ZIP file");
  if (result->directory_offset > offset ||
      result->directory_size > offset - result->directory_offset)
    return fail_damaged("it lies outside the file");
  if (result->count > result->directory_size / sizeof(ZipCentralHeader) || result->count > INT_MAX)
    return fail_damaged("it claims more members than it has room for");
  return TNP_OK;
}

/* The ZIP64 field holds, in order, just those values that were marked as too large. */
static tnp_status apply_extra_fields(const uint8_t *fields, size_t count, FileExtent *extent) {
  ZipExtraHeader header;
  for (size_t at = 0; at + sizeof header <= count; at += header.length) {
    memcpy(&header, fields + at, sizeof header);
    at += sizeof header;
    if (header.length > count - at)
      return fail_damaged("an extra field is cut short");
    if (header.id != ZIP64_EXTRA_ID)
      continue;
    uint64_t *values[] = {&extent->size, &extent->stored_size, &extent->offset};
    size_t used = 0;
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
      if (*values[i] != ZIP64_MARK)
        continue;
      if (used + sizeof(uint64_t) > header.length)
        return fail_damaged("a ZIP64 field is cut short");
      *values[i] = little_endian(fields + at + used, sizeof(uint64_t));
      used += sizeof(uint64_t);
    }
  }
  return TNP_OK;
}

static bool ends_with(const char *text, const char *suffix) {
  size_t length = strlen(text), suffix_length = strlen(suffix);
  return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

/* Adds the member listed at `*offset`, unless it is clutter from an archiver, and moves past it. */
static tnp_status read_entry(const Source *source, uint64_t *offset, uint8_t *scratch,
                             Directory *directory) {
  ZipCentralHeader header;
  TRY(source_read(source, *offset, &header, sizeof header));
  if (header.signature != ZIP_CENTRAL_SIGNATURE)
    return fail_damaged("an entry has no signature");
  ZipEntry entry = header.entry;
  Member member = {.zip_flags = entry.flags,
                   .zip_method = entry.method,
                   .extent = {.offset = header.offset,
                              .stored_size = entry.stored_size,
                              .size = entry.size,
                              .deflated = entry.method == ZIP_DEFLATED,
                              .has_crc = true,
                              .crc = entry.crc}};
  uint64_t name_offset = *offset + sizeof header;
  *offset = name_offset + entry.name_length + entry.extra_length + header.comment_length;
  TRY(source_read(source, name_offset + entry.name_length, scratch, entry.extra_length));
  TRY(apply_extra_fields(scratch, entry.extra_length, &member.extent));

  char *name = (char *)scratch;
  TRY(source_read(source, name_offset, name, entry.name_length));
  name[entry.name_length] = '\0';
  if (ends_with(name, "/") || strncmp(name, "__MACOSX/", strlen("__MACOSX/")) == 0)
    return TNP_OK;
  if (ends_with(name, "/data.pkl"))
    return FAIL(TNP_INVALID, "it is a PyTorch checkpoint, and so " PICKLE_ADVICE);
  size_t suffix_length = ends_with(name, MEMBER_SUFFIX) ? MEMBER_SUFFIX_LENGTH : 0;
  TRY(member_set_name(&member, name, strlen(name) - suffix_length));
  directory->members[directory->count++] = member;
  return TNP_OK;
}

static tnp_status read_entries(const Source *source, uint8_t *scratch, Directory *directory) {
  Zip64End end;
  TRY(read_end(source, scratch, &end));
  directory->members = heap_allocate(end.count, sizeof(Member));
  if (!directory->members)
    return TNP_OUT_OF_MEMORY;
  uint64_t offset = end.directory_offset;
  for (uint64_t i = 0; i < end.count; i++)
    TRY(read_entry(source, &offset, scratch, directory));
  if (offset != end.directory_offset + end.directory_size)
    return fail_damaged("its entries do not add up to its size");

  /* Members that shared bytes could make a small file unpack without bound. */
  uint64_t room = end.directory_offset;
  for (int i = 0; i < directory->count; i++) {
    if (directory->members[i].extent.stored_size > room)
      return fail_damaged("its members claim more bytes than the file holds");
    room -= directory->members[i].extent.stored_size;
  }
  return TNP_OK;
}

tnp_status zip_read_directory(const Source *source, Directory *directory) {
  uint8_t *scratch = heap_allocate(SCRATCH_BYTES, 1);
  if (!scratch)
    return TNP_OUT_OF_MEMORY;
  tnp_status status = read_entries(source, scratch, directory);
  heap_free(scratch);
  return status;
}

static tnp_status read_and_discard(Stream *stream) {
  uint8_t piece[1 << 14];
  while (stream->remaining > 0)
    TRY(stream_read(stream, piece,
                    stream->remaining < sizeof piece ? stream->remaining : sizeof piece));
  return TNP_OK;
}

tnp_status zip_open_member(const Source *source, const Member *member, Stream *stream) {
  if (member->zip_flags & ZIP_ENCRYPTED_FLAG)
    return FAIL(TNP_INVALID, "it is encrypted");
  if (member->zip_method != ZIP_STORED && member->zip_method != ZIP_DEFLATED)
    return FAIL(TNP_INVALID,
                "it uses ZIP compression method %d; tnp reads stored and deflated data",
                member->zip_method);
  FileExtent extent = member->extent;
  if (extent.deflated ? extent.size / MAX_DEFLATE_RATIO > extent.stored_size
                      : extent.size != extent.stored_size)
    return FAIL(TNP_INVALID, "it claims %" PRIu64 " bytes, which its %" PRIu64 " cannot hold",
                extent.size, extent.stored_size);

  ZipLocalHeader header;
  TRY(source_read(source, extent.offset, &header, sizeof header));
  extent.offset += sizeof header + header.entry.name_length + header.entry.extra_length;
  if (header.signature != ZIP_LOCAL_SIGNATURE || extent.offset + extent.stored_size > source->size)
    return fail_damaged("the member is not where it says");

  /* A small member earns a large allocation only by unpacking to the size that it claims. */
  if (extent.size > TRUSTED_BYTES && extent.size / TRUSTED_RATIO > extent.stored_size) {
    TRY(stream_open(stream, source, extent));
    TRY(read_and_discard(stream));
  }
  return stream_open(stream, source, extent);
}
