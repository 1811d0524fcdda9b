#include "io/output.h"

#include <errno.h>
#include <string.h>
#include <zlib.h>

#include "array/array.h"
#include "base/error.h"
#include "base/filesystem.h"
#include "base/memory.h"
#include "lower/copy.h"

enum { RAW_DEFLATE = -MAX_WBITS, GZIP = MAX_WBITS + 16, PIECE_BYTES = 1 << 20 };

struct tnp_output {
  Replacement replacement;
  uint64_t position;
  bool in_member;
  uint64_t member_size;
  uint32_t member_crc;
  bool deflating;
  z_stream deflater;
  uint8_t deflated[1 << 16];
};

static tnp_status fail_to_write(void) { return FAIL(TNP_INVALID, "%s", strerror(errno)); }

static tnp_status write_raw(tnp_output *output, const void *bytes, size_t count) {
  if (fwrite(bytes, 1, count, output->replacement.file) != count)
    return fail_to_write();
  output->position += count;
  return TNP_OK;
}

static tnp_status start_deflating(tnp_output *output, int container) {
  enum { MEMORY_LEVEL = 8 };
  if (deflateInit2(&output->deflater, Z_DEFAULT_COMPRESSION, Z_DEFLATED, container, MEMORY_LEVEL,
                   Z_DEFAULT_STRATEGY) != Z_OK)
    return FAIL(TNP_OUT_OF_MEMORY, "out of memory for compressing");
  output->deflating = true;
  return TNP_OK;
}

static tnp_status write_deflated(tnp_output *output, const void *bytes, size_t count, int flush) {
  z_stream *deflater = &output->deflater;
  deflater->next_in = bytes;
  deflater->avail_in = (uInt)count;
  do {
    deflater->next_out = output->deflated;
    deflater->avail_out = sizeof output->deflated;
    deflate(deflater, flush);
    TRY(write_raw(output, output->deflated, sizeof output->deflated - deflater->avail_out));
  } while (deflater->avail_out == 0);
  return TNP_OK;
}

static tnp_status stop_deflating(tnp_output *output) {
  if (!output->deflating)
    return TNP_OK;
  TRY(write_deflated(output, NULL, 0, Z_FINISH));
  deflateEnd(&output->deflater);
  output->deflating = false;
  return TNP_OK;
}

tnp_status tnp_output_open(const char *path, int gzip, tnp_output **result) {
  tnp_output *output = heap_allocate(1, sizeof *output);
  if (!output)
    return TNP_OUT_OF_MEMORY;
  tnp_status status = replacement_begin(&output->replacement, path) ? TNP_OK : fail_to_write();
  if (status == TNP_OK && gzip)
    status = start_deflating(output, GZIP);
  if (status == TNP_OK)
    *result = output;
  else
    tnp_output_close(output);
  return status;
}

tnp_status tnp_output_write(tnp_output *output, const void *bytes, size_t count) {
  for (size_t done = 0; done < count; done += PIECE_BYTES) {
    const uint8_t *piece = (const uint8_t *)bytes + done;
    size_t size = count - done < PIECE_BYTES ? count - done : PIECE_BYTES;
    if (output->in_member)
      output->member_crc = crc32_z(output->member_crc, piece, size);
    TRY(output->deflating ? write_deflated(output, piece, size, Z_NO_FLUSH)
                          : write_raw(output, piece, size));
  }
  output->member_size += count;
  return TNP_OK;
}

tnp_status tnp_output_commit(tnp_output *output) {
  TRY(stop_deflating(output));
  return replacement_commit(&output->replacement) ? TNP_OK : fail_to_write();
}

void tnp_output_close(tnp_output *output) {
  if (output->deflating)
    deflateEnd(&output->deflater);
  replacement_end(&output->replacement);
  heap_free(output);
}

uint64_t output_position(const tnp_output *output) { return output->position; }

tnp_status output_patch(tnp_output *output, uint64_t position, const void *bytes, size_t count) {
  FILE *file = output->replacement.file;
  if (!file_seek(file, position) || fwrite(bytes, 1, count, file) != count ||
      !file_seek(file, output->position))
    return fail_to_write();
  return TNP_OK;
}

tnp_status output_begin_member(tnp_output *output, bool compress) {
  output->in_member = true;
  output->member_size = 0;
  output->member_crc = 0;
  return compress ? start_deflating(output, RAW_DEFLATE) : TNP_OK;
}

tnp_status output_end_member(tnp_output *output, uint64_t *size, uint32_t *crc) {
  output->in_member = false;
  *size = output->member_size;
  *crc = output->member_crc;
  return stop_deflating(output);
}

static tnp_status write_contiguous(tnp_output *output, const tnp_array *array) {
  void *data;
  TRY(tnp_array_data(array, &data));
  return tnp_output_write(output, data, array_bytes(array));
}

tnp_status output_write_values(tnp_output *output, const tnp_array *array) {
  TRY(array_check_stored(array));
  if (array->device == 0 && array->contiguous)
    return write_contiguous(output, array);
  tnp_array copy = {0};
  TRY(array_copy(array, 0, &copy));
  tnp_status status = write_contiguous(output, &copy);
  tnp_release(&copy);
  return status;
}
