/* A libFuzzer target for every parser in core/io. The script `fuzz` builds and runs it. */
#undef NDEBUG
#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "binding/files.h"
#include "binding/runtime.h"
#include "io/cells.h"

static void read_archive(const uint8_t *data, size_t size) {
  tnp_archive *archive;
  if (tnp_archive_open_bytes(data, size, &archive) != TNP_OK)
    return;
  for (int i = 0; i < tnp_archive_count(archive); i++) {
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
  if (table.width < 1 || table.width > MAX_WIDTH || tnp_table_measure(text, &table, used) != TNP_OK)
    return;
  double *values = malloc(table.rows * table.width * sizeof *values);
  tnp_table_read(text, &table, columns, table.width, dtype, values);
  free(values);
}

static void read_text(const uint8_t *data, size_t size) {
  tnp_text *text;
  if (tnp_text_open_bytes(data, size, &text) != TNP_OK)
    return;
  read_table(text, (tnp_dialect){',', '"', 0, "#"}, TNP_FLOAT64);
  read_table(text, (tnp_dialect){';', '\'', ',', "//"}, TNP_INT16);
  read_table(text, (tnp_dialect){'\t', 0, 0, ""}, TNP_UINT64);
  read_table(text, (tnp_dialect){' ', '"', '.', "#"}, TNP_FLOAT32);
  tnp_text_close(text);
}

static void compare_with_strtod(const uint8_t *data, size_t size) {
  char *text = strndup((const char *)data, size), *end;
  tnp_cell cell = {.text = text, .length = strlen(text)};
  double expected = strtod(text, &end);
  Number number;
  if (number_parse(&cell, '.', ',', &number) && !*end && !isnan(expected)) {
    double value = number_to_double(&number);
    assert(value == expected && signbit(value) == signbit(expected));
  }
  free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  read_archive(data, size);
  read_text(data, size);
  compare_with_strtod(data, size);
  assert(tnp_read_counter(TNP_HOST_BLOCKS) == 0);
  return 0;
}
