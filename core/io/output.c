#include "io/output.h"

#include <errno.h>
#include <string.h>
#include <zlib.h>

#include "array/array.h"
#include "base/error.h"
#include "base/filesystem.h"
#include "base/memory.h"
#include "lower/copy.h"

enum { GZIP = MAX_WBITS + 16, PIECE_BYTES = 1 << 20 };

struct tnp_output {
  Replacement replacement;
  bool deflating;
  z_stream deflater;
  uint8_t buffer[1 << 18]; /* the deflater's, or the file's */
};

static tnp_status fail_to_write(void) { return FAIL(TNP_INVALID, "%s", strerror(errno)); }

static tnp_status write_raw(tnp_output *output, const void *bytes, size_t count) {
  return fwrite(bytes, 1, count, output->replacement.file) == count ? TNP_OK : fail_to_write();
}

static tnp_status start_deflating(tnp_output *output) {
  enum { MEMORY_LEVEL = 8 };
  if (deflateInit2(&output->deflater, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP, MEMORY_LEVEL,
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
    deflater->next_out = output->buffer;
    deflater->avail_out = sizeof output->buffer;
    deflate(deflater, flush);
    TRY(write_raw(output, output->buffer, sizeof output->buffer - deflater->avail_out));
  } while (deflater->avail_out == 0);
  return TNP_OK;
}

tnp_status tnp_output_open(const char *path, int gzip, tnp_output **result) {
  tnp_output *output = heap_allocate(1, sizeof *output);
  if (!output)
    return TNP_OUT_OF_MEMORY;
  tnp_status status = replacement_begin(&output->replacement, path) ? TNP_OK : fail_to_write();
  if (status == TNP_OK && gzip)
    status = start_deflating(output);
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
    TRY(output->deflating ? write_deflated(output, piece, size, Z_NO_FLUSH)
                          : write_raw(output, piece, size));
  }
  return TNP_OK;
}

tnp_status tnp_output_commit(tnp_output *output) {
  if (output->deflating)
    TRY(write_deflated(output, NULL, 0, Z_FINISH));
  return replacement_commit(&output->replacement) ? TNP_OK : fail_to_write();
}

void tnp_output_close(tnp_output *output) {
  if (output->deflating)
    deflateEnd(&output->deflater);
  replacement_end(&output->replacement);
  heap_free(output);
}

FILE *output_buffered_file(tnp_output *output) {
  setvbuf(output->replacement.file, (char *)output->buffer, _IOFBF, sizeof output->buffer);
  return output->replacement.file;
}

tnp_status host_values_take(const tnp_array *array, HostValues *values) {
  *values = (HostValues){.size = array_bytes(array)};
  TRY(array_check_stored(array));
  if (array->device != 0 || !array->contiguous) {
    TRY(array_copy(array, 0, &values->copy));
    array = &values->copy;
  }
  values->bytes = (const char *)array->address;
  return TNP_OK;
}

void host_values_release(HostValues *values) { tnp_release(&values->copy); }

tnp_status output_write_values(tnp_output *output, const tnp_array *array) {
  HostValues values;
  TRY(host_values_take(array, &values));
  tnp_status status = tnp_output_write(output, values.bytes, values.size);
  host_values_release(&values);
  return status;
}
