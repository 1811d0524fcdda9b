/* Checks that stb does not make: it ignores a PNG's checksums, fills in the missing part of a short
 * JPEG, and trusts any size that a header claims. */
#ifndef TNP_IO_IMAGE_CHECKS_H
#define TNP_IO_IMAGE_CHECKS_H

#include "tnp.h"

#define PNG_SIGNATURE "\x89PNG\r\n\x1A\n"
#define JPEG_SIGNATURE "\xFF\xD8\xFF"

typedef struct ImageSize {
  int64_t height, width;
} ImageSize;

tnp_status image_check_size(ImageSize size);

/* Each takes a whole file that starts with its signature. */
tnp_status png_check(const uint8_t *bytes, size_t count, ImageSize *size);
tnp_status jpeg_check(const uint8_t *bytes, size_t count, ImageSize *size);

#endif
