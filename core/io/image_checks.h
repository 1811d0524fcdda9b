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

/* The second byte of a JPEG marker. */
enum {
  BASELINE_FRAME = 0xC0,
  PROGRESSIVE_FRAME = 0xC2,
  HUFFMAN_TABLES = 0xC4,
  FIRST_RESTART = 0xD0,
  LAST_RESTART = 0xD7,
  END_OF_IMAGE = 0xD9,
  START_OF_SCAN = 0xDA,
  RESTART_INTERVAL = 0xDD,
};

/* The 0xFF that starts the next segment, or NULL. It passes over a scan's compressed data. */
const uint8_t *jpeg_find_marker(const uint8_t *at, const uint8_t *end);

/* The last step of jpeg_check, which has made sure that the segments and Huffman tables are whole
 * and that the image has an end. */
tnp_status jpeg_check_scans(const uint8_t *bytes, size_t count, ImageSize size);

#endif
