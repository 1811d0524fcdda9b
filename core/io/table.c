/* Reads a table in two passes: one to measure it, so that Lua can allocate, and one to convert. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "io/cells.h"
#include "io/comments.h"
#include "io/number.h"
#include "ir/types.h"

/* A cell and its position. `line` is 0 if there is no such cell. */
typedef struct CellPosition {
  tnp_cell cell;
  int64_t line;
  int64_t column; /* from 0 */
} CellPosition;

/* How much of a text a message shows: one line, and whole characters. */
static int shown_length(const char *text, size_t length) {
  enum { MAX_SHOWN = 40 };
  size_t shown = 0;
  while (shown < length && text[shown] && text[shown] != '\n' && text[shown] != '\r' &&
         (shown < MAX_SHOWN || (text[shown] & 0xC0) == 0x80))
    shown++;
  return (int)shown;
}

static tnp_status fail_at(const CellPosition *place, const char *problem) {
  const tnp_cell *cell = &place->cell;
  int shown = shown_length(cell->text, cell->length);
  return FAIL(TNP_INVALID, "line %" PRId64 ", column %" PRId64 ": \"%.*s%s\" %s", place->line,
              place->column + 1, shown, cell->text, (size_t)shown < cell->length ? "..." : "",
              problem);
}

static tnp_status fail_doubtful(const CellPosition *place) {
  return fail_at(place, "may have a decimal mark or a thousands separator; "
                        "pass decimal = \",\" or decimal = \".\"");
}

static tnp_status fail_commented_out(const tnp_table *table, int64_t line) {
  return FAIL(TNP_INVALID,
              "line %" PRId64 " may be a comment or a row; pass comments = \"%s\" to leave out all "
              "such lines, or comments = false to read them",
              line, table->dialect.comment);
}

static tnp_status fail_ragged(const tnp_text *text, const tnp_table *table, tnp_cursor row,
                              int64_t count) {
  const char *start = text->bytes + row.offset;
  const char *remedy = "mend it, or leave it out with skiprows or max_rows";
  if (table->dialect.delimiter == ',' && count <= 2 && table->width <= 2)
    remedy = "mend it, or for one column with decimal commas pass decimal = \",\"";
  return FAIL(TNP_INVALID,
              "line %" PRId64 " has %" PRId64 " cell%s where the table has %" PRId64
              ", and starts \"%.*s\"; %s",
              row.line + 1, count, count == 1 ? "" : "s", table->width,
              shown_length(start, SIZE_MAX), start, remedy);
}

/* Settles the decimal mark if the cell parses with only one of the two. Records the cell as
 * doubtful if it parses with both. */
static void weigh_decimal_marks(tnp_table *table, const CellPosition *place,
                                CellPosition *doubtful) {
  const tnp_cell *cell = &place->cell;
  if (!memchr(cell->text, '.', cell->length) && !memchr(cell->text, ',', cell->length))
    return;
  Number number;
  bool with_point = number_parse(cell, '.', table->dialect.delimiter, &number);
  bool with_comma = number_parse(cell, ',', table->dialect.delimiter, &number);
  if (with_point != with_comma) {
    table->dialect.decimal = with_point ? '.' : ',';
    table->decimal_line = place->line;
    return;
  }
  /* Semicolons go with decimal commas, and other delimiters with points. */
  char unusual_mark = table->dialect.delimiter == ';' ? '.' : ',';
  if (with_point && !doubtful->line && memchr(cell->text, unusual_mark, cell->length))
    *doubtful = *place;
}

/* The places that make the table ambiguous. */
typedef struct Doubts {
  CellPosition decimal_mark;
  int64_t comment_line;
} Doubts;

/* Takes a row, and returns the end of its filled cells. Leaves `place` just past its last cell. */
static int64_t measure_row(Scanner *scanner, tnp_table *table, const uint8_t *used,
                           CellPosition *place, Doubts *doubts) {
  place->column = scanner_count_plain_row(scanner);
  if (place->column > 0) {
    table->first_filled = 0;
    return place->column;
  }
  int64_t end_filled = 0;
  for (; scanner_next_cell(scanner, &place->cell); place->column++) {
    if (!cell_is_filled(&place->cell, &table->dialect))
      continue;
    if (place->column == 0 && may_be_commented_out(&table->dialect, &place->cell))
      doubts->comment_line = place->line;
    end_filled = place->column + 1;
    if (place->column < table->first_filled)
      table->first_filled = place->column;
    if (!table->dialect.decimal && place->column < table->width && used[place->column])
      weigh_decimal_marks(table, place, &doubts->decimal_mark);
  }
  return end_filled;
}

tnp_status tnp_table_measure(const tnp_text *text, tnp_table *table, const uint8_t *used) {
  Scanner scanner;
  scanner_start(&scanner, text, &table->dialect, table->start);
  Doubts doubts = {0};
  int64_t fewest_cells = table->width;
  tnp_cursor shortest_row = {0};
  table->rows = table->end_filled = table->decimal_line = 0;
  table->first_filled = table->width;

  while (table->rows < table->max_rows && scanner_next_row(&scanner)) {
    CellPosition place = {.line = scanner.line};
    tnp_cursor start = {scanner.at - text->bytes, scanner.lines_passed};
    int64_t end_filled = measure_row(&scanner, table, used, &place, &doubts);
    if (doubts.comment_line)
      return fail_commented_out(table, doubts.comment_line);
    if (end_filled == 0)
      continue;
    if (end_filled > table->width)
      return fail_ragged(text, table, start, place.column);
    if (end_filled > table->end_filled)
      table->end_filled = end_filled;
    if (place.column < fewest_cells) {
      fewest_cells = place.column;
      shortest_row = start;
    }
    table->rows++;
    table->last_row = start;
  }

  if (fewest_cells < table->end_filled)
    return fail_ragged(text, table, shortest_row, fewest_cells);
  if (!table->dialect.decimal && doubts.decimal_mark.line)
    return fail_doubtful(&doubts.decimal_mark);
  if (!table->dialect.decimal)
    table->dialect.decimal = table->dialect.delimiter == ';' ? ',' : '.';
  return TNP_OK;
}

typedef union CellValue {
  double real;
  uint64_t integer;
} CellValue;

typedef struct Column {
  bool wanted;
  CellValue value;  /* in the current row */
  uint8_t traits;   /* of all its numbers */
  uint8_t currency; /* of its amounts of money, or 0 */
  CellPosition doubtful;
} Column;

typedef struct Reader {
  const tnp_table *table;
  const int64_t *wanted;
  int64_t wanted_count;
  int dtype;
  Column *columns;
} Reader;

static tnp_status fail_not_a_number(const tnp_table *table, const CellPosition *place) {
  Number number;
  bool point = table->dialect.decimal == '.';
  if (!number_parse(&place->cell, point ? ',' : '.', table->dialect.delimiter, &number)) {
    bool has_marker = !table->dialect.trusts_marker && table->dialect.comment[0] == '#' &&
                      memchr(place->cell.text, '#', place->cell.length - 1) &&
                      place->cell.text[place->cell.length - 1] != '!';
    return fail_at(place,
                   has_marker
                       ? "is not a number; mend it, or if # starts a comment, pass comments = \"#\""
                       : "is not a number; mend it, choose other columns with usecols, or read "
                         "text with tnp.read_csv");
  }
  char problem[128];
  const char *found = point ? "comma" : "point", *expected = point ? "point" : "comma";
  if (table->decimal_line)
    snprintf(problem, sizeof problem, "has a decimal %s, but line %" PRId64 " has a decimal %s",
             found, table->decimal_line, expected);
  else
    snprintf(problem, sizeof problem, "is not a number with a decimal %s", expected);
  return fail_at(place, problem);
}

static bool to_integer(const Reader *reader, const Number *number, const tnp_cell *cell,
                       uint64_t *integer) {
  bool is_signed = type_is(reader->dtype, SIGNED), negative = number->value < 0;
  int bits = reader->dtype == TNP_BOOL ? 1 : 8 * type_info[reader->dtype].size - is_signed;
  uint64_t largest = UINT64_MAX >> (64 - bits);
  uint64_t limit = !negative ? largest : is_signed ? largest + 1 : 0;
  uint64_t magnitude;
  if (!number_magnitude(number, cell, reader->table->dialect.decimal, &magnitude) ||
      magnitude > limit)
    return false;
  *integer = negative ? 0 - magnitude : magnitude;
  return true;
}

/* A row that ends early is taken to go on with blank cells. */
static tnp_status read_any_cell(const Reader *reader, Scanner *scanner, CellPosition *place,
                                Number *number) {
  const tnp_dialect *dialect = &reader->table->dialect;
  if (!scanner_next_cell(scanner, &place->cell))
    place->cell = (tnp_cell){.text = ""};
  if (number_parse(&place->cell, dialect->decimal, dialect->delimiter, number))
    return TNP_OK;
  *number = (Number){.value = NAN};
  return cell_is_missing(&place->cell) ? TNP_OK : fail_not_a_number(reader->table, place);
}

static tnp_status read_cell(const Reader *reader, Scanner *scanner, CellPosition *place,
                            Column *column) {
  Number number;
  /* Once a column has had a fraction, a plain number cannot change its traits, so only the value is
   * needed. */
  bool only_value = column->traits & HAS_FRACTION && reader->table->dialect.decimal == '.' &&
                    !type_is(reader->dtype, BITS);
  if (!scanner_next_plain_number(scanner, only_value, &place->cell, &number)) {
    TRY(read_any_cell(reader, scanner, place, &number));
    column->currency = column->currency ? column->currency : number.currency;
    if (number.currency && number.currency != column->currency)
      return fail_at(place, "is in another currency than the amounts above it; convert it, or "
                            "read the column as text with tnp.read_csv's `strings`");
  }
  if (number.traits & ~column->traits & DOUBTFUL_GROUP)
    column->doubtful = *place;
  column->traits |= number.traits;

  if (!type_is(reader->dtype, BITS)) {
    column->value.real = number.value;
  } else if (!to_integer(reader, &number, &place->cell, &column->value.integer)) {
    char problem[64];
    snprintf(problem, sizeof problem, "does not fit %s; use a float dtype",
             type_info[reader->dtype].name);
    return fail_at(place, problem);
  }
  return TNP_OK;
}

static tnp_status read_row(const Reader *reader, Scanner *scanner) {
  scanner_next_filled_row(scanner);
  CellPosition place = {.line = scanner->line};
  for (; place.column < reader->table->width; place.column++) {
    Column *column = &reader->columns[place.column];
    if (column->wanted)
      TRY(read_cell(reader, scanner, &place, column));
    else
      scanner_next_cell(scanner, &place.cell);
  }
  while (scanner_next_cell(scanner, &place.cell))
    continue;
  return TNP_OK;
}

static tnp_status read_rows(const Reader *reader, const tnp_text *text, CellValue *values) {
  for (int64_t i = 0; i < reader->wanted_count; i++)
    reader->columns[reader->wanted[i]].wanted = true;
  Scanner scanner;
  scanner_start(&scanner, text, &reader->table->dialect, reader->table->start);
  for (int64_t row = 0; row < reader->table->rows; row++) {
    TRY(read_row(reader, &scanner));
    for (int64_t i = 0; i < reader->wanted_count; i++)
      *values++ = reader->columns[reader->wanted[i]].value;
  }
  return TNP_OK;
}

/* In a column with both 1.234 and 5,6, the point is more likely a typing error than a thousands
 * separator. */
static tnp_status check_grouping(const Reader *reader) {
  const CellPosition *doubtful = NULL;
  for (int64_t i = 0; i < reader->table->width; i++) {
    const Column *column = &reader->columns[i];
    if (column->traits & CERTAIN_GROUP)
      return TNP_OK;
    if (!doubtful && column->traits == (HAS_FRACTION | DOUBTFUL_GROUP))
      doubtful = &column->doubtful;
  }
  return doubtful && reader->table->decimal_line ? fail_doubtful(doubtful) : TNP_OK;
}

tnp_status tnp_table_read(const tnp_text *text, const tnp_table *table, const int64_t *columns,
                          int64_t count, int dtype, void *destination) {
  Reader reader = {.table = table,
                   .wanted = columns,
                   .wanted_count = count,
                   .dtype = dtype,
                   .columns = heap_allocate(table->width, sizeof(Column))};
  tnp_status status = reader.columns ? read_rows(&reader, text, destination) : TNP_OUT_OF_MEMORY;
  if (status == TNP_OK)
    status = check_grouping(&reader);
  heap_free(reader.columns);
  return status;
}
