/* A libFuzzer target for every parser in core/io. The script `fuzz` builds and runs it. */
#undef NDEBUG
#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "binding/files.h"
#include "binding/runtime.h"
#include "io/cells.h"

static void read_archive(const uint8_t *data, size_t size) {
  tnp_archive *archive;
  if (tnp_archive_open_bytes(data, size, &archive) != TNP_OK)
    return;
  for (tnp_named_string entry = {0}; tnp_archive_next_string(archive, &entry);)
    assert(entry.name);
  int count = tnp_archive_format(archive) == TNP_NPY ? 1 : tnp_archive_count(archive);
  for (int i = 0; i < count; i++) {
    tnp_stored_array array;
    if (tnp_archive_select(archive, i, &array) != TNP_OK)
      continue;
    void *values = malloc(array.bytes);
    tnp_status status = tnp_archive_read(archive, values);
    /* Only data that is really there may earn an allocation far larger than the file. */
    assert(status == TNP_OK || array.bytes <= (1 << 20) + 17 * size);
    free(values);
  }
  tnp_archive_close(archive);
}

static void decode_image(const uint8_t *data, size_t size) {
  tnp_image *image;
  if (tnp_image_open_bytes(data, size, &image) != TNP_OK)
    return;
  int64_t shape[3];
  const uint8_t *pixels;
  /* Reading every pixel lets the sanitizer check the shape. */
  if (tnp_image_decode(image, size % 5, shape, &pixels) == TNP_OK)
    free(memcpy(malloc(shape[0] * shape[1] * shape[2]), pixels, shape[0] * shape[1] * shape[2]));
  tnp_image_close(image);
}

/* Mends a PNG's checksums, or no change to it would reach the decoder. */
static void read_image(const uint8_t *data, size_t size) {
  uint8_t *copy = memcpy(malloc(size), data, size);
  for (size_t at = 8, length; size > 8 && copy[1] == 'P' && at + 12 <= size; at += 12 + length) {
    length = (size_t)copy[at + 2] << 8 | copy[at + 3];
    if (at + 12 + length > size)
      break;
    uint32_t checksum = __builtin_bswap32(crc32_z(0, copy + at + 4, 4 + length));
    memcpy(copy + at + 8 + length, &checksum, sizeof checksum);
  }
  decode_image(copy, size);
  free(copy);
}

static void compare_shortcut(const tnp_text *text, const tnp_dialect *dialect) {
  Scanner slow;
  scanner_start(&slow, text, dialect, (tnp_cursor){0});
  while (scanner_next_row(&slow)) {
    Scanner quick = slow;
    int64_t quick_count = scanner_count_plain_row(&quick), count = 0;
    for (tnp_cell cell; scanner_next_cell(&slow, &cell); count++)
      assert(cell.length > 0 || (count != 0 && count != quick_count - 1) || quick_count == 0);
    assert(quick_count == 0 || (quick_count == count && quick.at == slow.at));
  }
}

static void read_table(const tnp_text *text, tnp_dialect dialect, int dtype) {
  enum { MAX_WIDTH = 8 };
  static const uint8_t used[MAX_WIDTH] = {1, 1, 1, 1, 1, 1, 1, 1};
  static const int64_t columns[MAX_WIDTH] = {0, 1, 2, 3, 4, 5, 6, 7};
  compare_shortcut(text, &dialect);
  tnp_cell cells[MAX_WIDTH];
  tnp_table table = {.dialect = dialect, .max_rows = INT64_MAX};
  table.width = tnp_text_row(text, &dialect, &table.start, cells, MAX_WIDTH);
  if (table.width < 1 || table.width > MAX_WIDTH)
    return;
  static const uint8_t numeric[MAX_WIDTH] = {0, 1, 0, 1, 1, 0, 1, 1};
  table.dialect.width = table.dialect.filled_width = table.width;
  table.dialect.numeric = dtype == TNP_FLOAT64 ? numeric : used;
  uint8_t contents[MAX_WIDTH] = {0};
  tnp_table_classify(text, &table, contents);
  if (tnp_table_measure(text, &table, used) != TNP_OK)
    return;

  /* Every pass must find the rows that were counted. */
  tnp_cursor cursor = table.start;
  for (int64_t row = 0; row < table.rows; row++) {
    int64_t offset = cursor.offset;
    tnp_table_cells(text, &table, &cursor, 1, cells);
    assert(cursor.offset > offset);
  }
  double *values = malloc(table.rows * table.width * sizeof *values);
  tnp_table_read(text, &table, columns, table.width, dtype, values);
  free(values);
}

static void read_text(const uint8_t *data, size_t size) {
  tnp_text *text;
  if (tnp_text_open_bytes(data, size, size % 8 ? NULL : "UTF-16LE", &text) != TNP_OK)
    return;
  read_table(text, (tnp_dialect){.delimiter = ',', .quote = '"', .decimal = 0, .comment = "#"},
             TNP_FLOAT64);
  read_table(text, (tnp_dialect){.delimiter = ';', .quote = '\'', .decimal = ',', .comment = "//"},
             TNP_INT16);
  read_table(text, (tnp_dialect){.delimiter = '\t', .quote = 0, .decimal = 0, .comment = ""},
             TNP_UINT64);
  read_table(text, (tnp_dialect){.delimiter = ' ', .quote = '"', .decimal = '.', .comment = "#"},
             TNP_FLOAT32);
  tnp_text_close(text);
}

static void compare_with_strtod(const uint8_t *data, size_t size) {
  char *text = strndup((const char *)data, size), *end;
  tnp_cell cell = {.text = text, .length = strlen(text)};
  double expected = strtod(text, &end);
  Number number;
  if (number_parse(&cell, '.', ',', &number) && !*end && !isnan(expected)) {
    assert(number.value == expected && !signbit(number.value) == !signbit(expected));
    uint64_t magnitude;
    assert(!number_magnitude(&number, &cell, '.', &magnitude) ||
           (double)magnitude == fabs(expected));
  }
  free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  read_archive(data, size);
  read_image(data, size);
  read_text(data, size);
  compare_with_strtod(data, size);
  assert(tnp_read_counter(TNP_HOST_BLOCKS) == 0);
  return 0;
}
