/* What a table with columns of text needs, beyond table.c. */
#include <math.h>

#include "io/cells.h"

static uint8_t contents_of_integer(const Number *number, const tnp_cell *cell) {
  if (fabs(number->value) < 0x1p53)
    return 0;
  uint64_t magnitude;
  bool fits = number_magnitude(number, cell, '.', &magnitude) &&
              magnitude <= (uint64_t)INT64_MAX + (number->value < 0);
  return TNP_HAS_LONG_INTEGER | (fits ? 0 : TNP_HAS_NON_INT64);
}

static uint8_t contents_of(const tnp_cell *cell, const tnp_dialect *dialect) {
  Number number;
  const char *end = cell->text + cell->length;
  char decimal = dialect->decimal ? dialect->decimal : '.';
  if (number_parse_plain(cell->text, end, decimal, &number) == end)
    return number.is_integer ? contents_of_integer(&number, cell) : TNP_HAS_NON_INTEGER;
  switch (cell_kind(cell, dialect)) {
  case TNP_CELL_NUMBER: return TNP_HAS_NON_INTEGER;
  case TNP_CELL_TEXT: return TNP_HAS_TEXT;
  default: return TNP_HAS_NON_INT64;
  }
}

void tnp_table_classify(const tnp_text *text, const tnp_table *table, uint8_t *contents) {
  Scanner scanner;
  scanner_start(&scanner, text, &table->dialect, table->start);
  for (int64_t row = 0; row < table->max_rows && scanner_next_filled_row(&scanner); row++) {
    tnp_cell cell;
    for (int64_t column = 0; scanner_next_cell(&scanner, &cell); column++) {
      if (column < table->width && !(contents[column] & TNP_HAS_TEXT))
        contents[column] |= contents_of(&cell, &table->dialect);
    }
  }
}

static bool is_ascii(const tnp_cell *cell) {
  char bits = 0;
  for (size_t i = 0; i < cell->length; i++)
    bits |= cell->text[i];
  return !(bits & 0x80);
}

void tnp_table_cells(const tnp_text *text, const tnp_table *table, tnp_cursor *cursor, int64_t rows,
                     tnp_cell *cells) {
  Scanner scanner;
  scanner_start(&scanner, text, &table->dialect, *cursor);
  for (int64_t row = 0; row < rows && scanner_next_filled_row(&scanner); row++) {
    for (int64_t column = 0; column < table->width; column++, cells++) {
      if (!scanner_next_cell(&scanner, cells))
        *cells = (tnp_cell){.text = ""};
      cells->is_ascii = is_ascii(cells);
    }
    for (tnp_cell surplus; scanner_next_cell(&scanner, &surplus);)
      continue;
  }
  *cursor = (tnp_cursor){scanner.at - text->bytes, scanner.lines_passed};
}
