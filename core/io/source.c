#include "io/source.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/filesystem.h"

enum { PIECE_BYTES = 1 << 18 };

tnp_status source_open(const char *path, Source *source) {
  FILE *file = file_open_to_read(path);
  if (!file)
    return FAIL(TNP_INVALID, "%s", strerror(errno));
  int64_t size = file_size(file);
  if (size < 0) {
    fclose(file);
    return FAIL(TNP_INVALID, "it is a folder, a pipe or a device; for bytes, use `loads`");
  }
  *source = (Source){.file = file, .size = size};
  return TNP_OK;
}

tnp_status source_read(const Source *source, uint64_t offset, void *destination, size_t count) {
  if (offset > source->size || count > source->size - offset)
    return FAIL(TNP_INVALID, "it is truncated: %" PRIu64 " bytes are too few", source->size);
  if (!source->file) {
    memcpy(destination, source->bytes + offset, count);
    return TNP_OK;
  }
  if (file_seek(source->file, offset) && fread(destination, 1, count, source->file) == count)
    return TNP_OK;
  return FAIL(TNP_INVALID, "%s",
              feof(source->file) ? "it shrank while being read" : strerror(errno));
}

tnp_status refuse_foreign_format(const uint8_t *start, size_t count) {
  static const struct {
    const char *signature;
    const char *advice;
  } formats[] = {
      {"version https://git-lfs", "a Git LFS pointer; fetch the data with git lfs pull"},
      {"\x89HDF\r\n", "an HDF5 file; convert it to .npz or safetensors"},
      {"MATLAB 5.0", "a MATLAB file; convert it to .npz or safetensors"},
      {"\xD0\xCF\x11\xE0", "an Excel workbook; export the sheet as CSV"},
  };
  for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
    size_t length = strlen(formats[i].signature);
    if (count >= length && memcmp(start, formats[i].signature, length) == 0)
      return FAIL(TNP_INVALID, "it is %s", formats[i].advice);
  }
  if (count >= 2 && start[0] == 0x80 && start[1] >= 2 && start[1] <= 5)
    return FAIL(TNP_INVALID, "it is " PICKLE_ADVICE);
  return TNP_OK;
}

static tnp_status read_from_source(Stream *stream, void *destination, size_t count) {
  return source_read(stream->source, stream->end - stream->remaining, destination, count);
}

Stream source_stream(const Source *source, uint64_t offset, uint64_t size) {
  return (Stream){.read = read_from_source,
                  .size = size,
                  .remaining = size,
                  .source = source,
                  .end = offset + size};
}

tnp_status stream_read(Stream *stream, void *destination, size_t count) {
  if (count > stream->remaining)
    return FAIL(TNP_INVALID, "it is truncated: %" PRIu64 " bytes are too few", stream->size);
  /* Read in pieces, so that each is still in cache when its checksum is taken. */
  for (size_t done = 0; done < count; done += PIECE_BYTES) {
    size_t size = count - done < PIECE_BYTES ? count - done : PIECE_BYTES;
    TRY(stream->read(stream, (uint8_t *)destination + done, size));
    stream->remaining -= size;
  }
  return TNP_OK;
}

void stream_close(Stream *stream) {
  if (stream->close)
    stream->close(stream);
  *stream = (Stream){0};
}
