/* Reads and writes PNG and JPEG files, with stb. */
#include <limits.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "binding/files.h"
#include "io/image_checks.h"
#include "io/source.h"
#include "io/stb.h"

struct tnp_image {
  uint8_t *pixels;
  ImageSize size;
  int count;
  uint8_t bytes[];
};

static bool starts_with(const uint8_t *start, const char *signature) {
  return memcmp(start, signature, strlen(signature)) == 0;
}

static tnp_status read_image(const Source *source, tnp_image **result) {
  uint8_t start[32] = {0};
  TRY(source_read(source, 0, start, source->size < sizeof start ? source->size : sizeof start));
  bool is_png = starts_with(start, PNG_SIGNATURE);
  if (!is_png && !starts_with(start, JPEG_SIGNATURE)) {
    TRY(refuse_foreign_format(start, sizeof start));
    return FAIL(TNP_INVALID, source->size ? "it is not a PNG or JPEG image" : "it is empty");
  }
  if (source->size > INT_MAX)
    return FAIL(TNP_INVALID, "it is too large: over 2 GiB");

  tnp_image *image = heap_allocate(1, sizeof *image + source->size);
  if (!image)
    return TNP_OUT_OF_MEMORY;
  image->count = (int)source->size;
  tnp_status status = source_read(source, 0, image->bytes, image->count);
  if (status == TNP_OK)
    status = (is_png ? png_check : jpeg_check)(image->bytes, image->count, &image->size);
  if (status == TNP_OK)
    *result = image;
  else
    tnp_image_close(image);
  return status;
}

tnp_status tnp_image_open(const char *path, tnp_image **image) {
  Source source;
  TRY(source_open(path, &source));
  tnp_status status = read_image(&source, image);
  fclose(source.file);
  return status;
}

tnp_status tnp_image_open_bytes(const void *bytes, size_t count, tnp_image **image) {
  return read_image(&(Source){.bytes = bytes, .size = count}, image);
}

void tnp_image_close(tnp_image *image) {
  heap_free(image->pixels);
  heap_free(image);
}

tnp_status tnp_image_decode(tnp_image *image, int channels, int64_t *shape,
                            const uint8_t **pixels) {
  enum { WIDEST_PIXEL = 8, SPARE_BYTES = 1 << 16 };
  /* stb grows its blocks by doubling. They hold the file's data or the unpacked rows. */
  size_t unpacked_bytes = image->size.height * (image->size.width + 1) * WIDEST_PIXEL;
  stb_growth_limit = 2 * (unpacked_bytes + image->count) + SPARE_BYTES;
  int width, height, own_channels;
  image->pixels =
      stbi_load_from_memory(image->bytes, image->count, &width, &height, &own_channels, channels);
  if (!image->pixels) {
    const char *reason = stbi_failure_reason();
    return FAIL(TNP_INVALID, "it is damaged, or cannot be decoded: %s",
                reason ? reason : "no reason is known");
  }
  shape[0] = height, shape[1] = width, shape[2] = channels ? channels : own_channels;
  *pixels = image->pixels;
  return TNP_OK;
}

typedef struct ImageWriter {
  tnp_output *output;
  tnp_status status;
} ImageWriter;

static void write_bytes(void *context, void *bytes, int count) {
  ImageWriter *writer = context;
  if (writer->status == TNP_OK)
    writer->status = tnp_output_write(writer->output, bytes, count);
}

tnp_status tnp_write_png(tnp_output *output, const tnp_array *pixels) {
  const int64_t *shape = pixels->shape;
  TRY(image_check_size((ImageSize){shape[0], shape[1]}));
  ImageWriter writer = {.output = output};
  if (!stbi_write_png_to_func(write_bytes, &writer, shape[1], shape[0], shape[2],
                              (const void *)pixels->address, 0))
    return FAIL(TNP_OUT_OF_MEMORY, "out of memory for encoding");
  return writer.status;
}

tnp_status tnp_write_jpeg(tnp_output *output, const tnp_array *pixels, int quality) {
  const int64_t *shape = pixels->shape;
  TRY(image_check_size((ImageSize){shape[0], shape[1]}));
  if (shape[0] > UINT16_MAX || shape[1] > UINT16_MAX)
    return FAIL(TNP_INVALID, "a JPEG's sides are at most %d pixels; save as .png", UINT16_MAX);
  ImageWriter writer = {.output = output};
  stbi_write_jpg_to_func(write_bytes, &writer, shape[1], shape[0], shape[2],
                         (const void *)pixels->address, quality);
  return writer.status;
}
