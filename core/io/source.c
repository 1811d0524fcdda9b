#include "io/source.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/filesystem.h"

enum { PIECE_BYTES = 1 << 18 };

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

uint64_t little_endian(const uint8_t *bytes, int count) {
  uint64_t value = 0;
  memcpy(&value, bytes, count);
  return value;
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

tnp_status stream_open(Stream *stream, const Source *source, FileExtent extent) {
  stream_close(stream);
  stream->source = source;
  stream->extent = extent;
  stream->remaining = extent.size;
  if (extent.deflated && inflateInit2(&stream->inflater, -MAX_WBITS) != Z_OK)
    return FAIL(TNP_OUT_OF_MEMORY, "out of memory for unpacking");
  return TNP_OK;
}

static tnp_status read_stored(Stream *stream, void *destination, size_t count) {
  TRY(source_read(stream->source, stream->extent.offset + stream->consumed, destination, count));
  stream->consumed += count;
  return TNP_OK;
}

static tnp_status read_inflated(Stream *stream, uint8_t *destination, size_t count) {
  z_stream *inflater = &stream->inflater;
  inflater->next_out = destination;
  inflater->avail_out = (uInt)count;
  while (inflater->avail_out > 0) {
    if (inflater->avail_in == 0) {
      uint64_t left = stream->extent.stored_size - stream->consumed;
      inflater->next_in = stream->input;
      inflater->avail_in = (uInt)(left < sizeof stream->input ? left : sizeof stream->input);
      TRY(read_stored(stream, stream->input, inflater->avail_in));
    }
    int result = inflate(inflater, Z_NO_FLUSH);
    if (result == Z_MEM_ERROR)
      return FAIL(TNP_OUT_OF_MEMORY, "out of memory for unpacking");
    if (result == Z_DATA_ERROR)
      return FAIL(TNP_INVALID, "its compressed data is damaged: %s", inflater->msg);
    if (result != Z_OK && inflater->avail_out > 0)
      return FAIL(TNP_INVALID, "its compressed data holds less than the %" PRIu64 " bytes claimed",
                  stream->extent.size);
  }
  return TNP_OK;
}

tnp_status stream_read(Stream *stream, void *destination, size_t count) {
  if (count > stream->remaining)
    return FAIL(TNP_INVALID, "it is truncated: %" PRIu64 " bytes are too few", stream->extent.size);
  for (size_t done = 0; done < count; done += PIECE_BYTES) {
    uint8_t *piece = (uint8_t *)destination + done;
    size_t size = count - done < PIECE_BYTES ? count - done : PIECE_BYTES;
    TRY(stream->extent.deflated ? read_inflated(stream, piece, size)
                                : read_stored(stream, piece, size));
    if (stream->extent.has_crc)
      stream->crc = crc32_z(stream->crc, piece, size);
  }
  stream->remaining -= count;
  if (stream->remaining == 0 && stream->extent.has_crc && stream->crc != stream->extent.crc)
    return FAIL(TNP_INVALID, "it is damaged: its checksum does not match");
  return TNP_OK;
}

void stream_close(Stream *stream) {
  inflateEnd(&stream->inflater);
  memset(stream, 0, offsetof(Stream, input));
}
