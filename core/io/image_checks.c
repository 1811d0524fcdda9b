#include "io/image_checks.h"

#include <inttypes.h>
#include <stdbool.h>
#include <string.h>
#include <zlib.h>

#include "base/error.h"
#include "io/source.h"

enum { MAX_PIXELS = 1 << 27 };

static uint32_t big_endian(const uint8_t *bytes, int count) {
  uint32_t value = 0;
  for (int i = 0; i < count; i++)
    value = value << 8 | bytes[i];
  return value;
}

static tnp_status fail_damaged(const char *what) {
  return FAIL(TNP_INVALID, "it is damaged: %s", what);
}

static tnp_status fail_truncated(void) { return FAIL(TNP_INVALID, "it is truncated"); }

tnp_status image_check_size(ImageSize size) {
  if ((double)size.height * (double)size.width > MAX_PIXELS)
    return FAIL(TNP_INVALID,
                "it is too large: %" PRId64 " by %" PRId64 " pixels is over the limit of %d",
                size.width, size.height, MAX_PIXELS);
  return TNP_OK;
}

static tnp_status check_claim(ImageSize size, double least_bytes, size_t data_bytes) {
  TRY(image_check_size(size));
  if (data_bytes == 0 || (double)data_bytes < least_bytes)
    return FAIL(TNP_INVALID,
                "it is damaged: %zu bytes of data cannot hold %" PRId64 " by %" PRId64 " pixels",
                data_bytes, size.width, size.height);
  return TNP_OK;
}

/* A chunk is a length, a name of four letters, the data, and a checksum of those two. */
tnp_status png_check(const uint8_t *bytes, size_t count, ImageSize *size) {
  enum { FRAME_BYTES = 12, HEADER_BYTES = 13 };
  size_t data_bytes = 0;
  int bit_depth = 0;
  for (size_t at = strlen(PNG_SIGNATURE), length;; at += FRAME_BYTES + length) {
    if (count - at < FRAME_BYTES || (length = big_endian(bytes + at, 4)) > count - at - FRAME_BYTES)
      return fail_truncated();
    const uint8_t *name = bytes + at + 4, *data = name + 4;
    bool is_critical = !(name[0] & 0x20);
    if (is_critical && crc32_z(0, name, 4 + length) != big_endian(data + length, 4))
      return fail_damaged("a checksum does not match");
    if (memcmp(name, "IEND", 4) == 0)
      break;
    if (memcmp(name, "IDAT", 4) == 0)
      data_bytes += length;
    if (memcmp(name, "IHDR", 4) == 0 && length == HEADER_BYTES && bit_depth == 0) {
      *size = (ImageSize){.width = big_endian(data, 4), .height = big_endian(data + 4, 4)};
      bit_depth = data[8];
    }
  }
  double unpacked_bytes = (double)size->height * (double)size->width * bit_depth / 8;
  return check_claim(*size, unpacked_bytes / MAX_DEFLATE_RATIO, data_bytes);
}

/* Before version 2.28, stb overruns a table that claims over 256 codes. */
static tnp_status check_huffman_tables(const uint8_t *at, const uint8_t *end) {
  enum { TABLE_HEADER_BYTES = 17 };
  while (end - at >= TABLE_HEADER_BYTES) {
    int codes = 0;
    for (int i = 1; i < TABLE_HEADER_BYTES; i++)
      codes += at[i];
    if (codes > 256 || codes > end - at - TABLE_HEADER_BYTES)
      break;
    at += TABLE_HEADER_BYTES + codes;
  }
  return at == end ? TNP_OK : fail_damaged("a Huffman table has the wrong length");
}

const uint8_t *jpeg_find_marker(const uint8_t *at, const uint8_t *end) {
  for (; at < end && (at = memchr(at, 0xFF, end - 1 - at)); at++) {
    if (at[1] != 0 && at[1] != 0xFF && (at[1] < FIRST_RESTART || at[1] > LAST_RESTART))
      return at;
  }
  return NULL;
}

/* A segment is a marker of two bytes, a length that counts itself, and the data. */
tnp_status jpeg_check(const uint8_t *bytes, size_t count, ImageSize *size) {
  enum { MAX_SCANS = 100, BLOCK_PIXELS = 64 }; /* each scan is a pass over the whole image */
  const uint8_t *at = bytes + 2, *end = bytes + count;
  size_t data_bytes = 0;
  int scans = 0, bits_per_block = 0;
  for (const uint8_t *marker; (marker = jpeg_find_marker(at, end));) {
    data_bytes += scans > 0 ? marker - at : 0;
    if (marker[1] == END_OF_IMAGE) {
      double blocks = (double)size->height * (double)size->width / BLOCK_PIXELS;
      TRY(check_claim(*size, blocks * bits_per_block / 8, data_bytes));
      return jpeg_check_scans(bytes, count, *size);
    }
    ptrdiff_t length = end - marker >= 4 ? big_endian(marker + 2, 2) : 2;
    if (length > end - marker - 2)
      break;
    if (length < 2)
      return fail_damaged("a segment has no length");
    const uint8_t *data = marker + 4;
    at = marker + 2 + length;
    if (marker[1] == HUFFMAN_TABLES)
      TRY(check_huffman_tables(data, at));
    if (marker[1] == START_OF_SCAN && ++scans > MAX_SCANS)
      return FAIL(TNP_INVALID, "it has over %d scans", MAX_SCANS);
    if (marker[1] >= BASELINE_FRAME && marker[1] <= PROGRESSIVE_FRAME && at - data >= 5 &&
        !bits_per_block) {
      *size = (ImageSize){.height = big_endian(data + 1, 2), .width = big_endian(data + 3, 2)};
      bits_per_block = marker[1] == PROGRESSIVE_FRAME ? 1 : 2;
    }
  }
  return fail_truncated();
}
