#include "io/cells.h"

#include <string.h>

#include "io/comments.h"

enum { SPACE = 1, DELIMITER = 2, LINE_END = 4, COMMENT_START = 8, NOT_ASCII = 16 };

void scanner_start(Scanner *scanner, const tnp_text *text, const tnp_dialect *dialect,
                   tnp_cursor cursor) {
  *scanner = (Scanner){.at = text->bytes + cursor.offset,
                       .end = text->bytes + text->size,
                       .lines_passed = cursor.line,
                       .dialect = dialect,
                       .comment_length = strlen(dialect->comment)};
  uint8_t *classes = scanner->classes;
  memset(classes + 0x80, NOT_ASCII, 0x80);
  uint8_t blank = dialect->delimiter == ' ' ? SPACE | DELIMITER : SPACE;
  classes[' '] = classes['\t'] = classes['\f'] = classes['\v'] = blank;
  if (dialect->delimiter != ' ')
    classes[(uint8_t)dialect->delimiter] = DELIMITER;
  classes[(uint8_t)dialect->comment[0]] |= COMMENT_START;
  classes['\n'] = classes['\r'] = classes['\0'] = LINE_END;

  /* A newline fills the place of any character that should not stop the scan. */
  const char stops[] = {'.',  dialect->delimiter == ',' ? '\n' : ',', '\n',
                        '\r', dialect->quote ? dialect->quote : '\n', dialect->comment[0],
                        '\0'};
  memcpy(scanner->stops, stops, sizeof stops);

  /* The fast paths assume that no character of a number is also a delimiter, quote or comment
   * marker. */
  const char marks[] = {dialect->delimiter, dialect->quote, dialect->comment[0]};
  scanner->allows_shortcuts = dialect->decimal != dialect->delimiter;
  for (size_t i = 0; i < sizeof marks; i++)
    scanner->allows_shortcuts &= !marks[i] || !strchr(i ? "0123456789+-.eEdD," : "+-.", marks[i]);
}

static bool is(const Scanner *scanner, const char *at, int classes) {
  return scanner->classes[(uint8_t)*at] & classes;
}

/* The length of the space, no-break space or stray byte order mark at `at`, or 0. */
static int space_length(const Scanner *scanner, const char *at) {
  if (!is(scanner, at, NOT_ASCII))
    return is(scanner, at, SPACE);
  if (at[0] == '\xC2' && at[1] == '\xA0')
    return 2;
  return strncmp(at, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
}

static const char *skip_spaces(const Scanner *scanner, const char *at) {
  for (int length; (length = space_length(scanner, at)) > 0;)
    at += length;
  return at;
}

tnp_cell scanner_trim(const Scanner *scanner, const char *start, const char *end) {
  while (end > start && is(scanner, end - 1, SPACE | NOT_ASCII)) {
    int length = is(scanner, end - 1, SPACE) ? 1 : 2;
    if (end - start < length || space_length(scanner, end - length) != length)
      break;
    end -= length;
  }
  return (tnp_cell){.text = start, .length = end - start};
}

static bool is_marker(const Scanner *scanner, const char *at) {
  return is(scanner, at, COMMENT_START) && !is(scanner, at, LINE_END) &&
         strncmp(at, scanner->dialect->comment, scanner->comment_length) == 0;
}

static void scan_plain(Scanner *scanner, tnp_cell *cell) {
  const char *at = scanner->at;
  for (;; at++) {
    while (!is(scanner, at, DELIMITER | LINE_END | COMMENT_START))
      at++;
    if (is(scanner, at, DELIMITER | LINE_END) ||
        (is_marker(scanner, at) && marker_starts_comment(scanner, at)))
      break;
    /* A run of markers, such as "###", is tested only once. */
    while (at[1] == at[0])
      at++;
  }
  *cell = scanner_trim(scanner, scanner->at, at);
  scanner->at = at;
}

/* Declines unless a closing quote ends the cell, so that a stray quote cannot swallow rows. */
static bool scan_quoted(Scanner *scanner, tnp_cell *cell) {
  char quote = scanner->dialect->quote;
  if (!quote || *scanner->at != quote)
    return false;
  const char *start = scanner->at + 1, *end = start;
  int64_t lines = 0;
  while (*end != quote || end[1] == quote) {
    if (!*end)
      return false;
    lines += *end == '\n' || (*end == '\r' && end[1] != '\n');
    end += *end == quote ? 2 : 1;
  }
  const char *after = is(scanner, end + 1, DELIMITER) ? end + 1 : skip_spaces(scanner, end + 1);
  if (!is(scanner, after, DELIMITER | LINE_END) && !is_marker(scanner, after))
    return false;
  start = skip_spaces(scanner, start);
  *cell = scanner_trim(scanner, start < end ? start : end, end);
  cell->quoted = true;
  scanner->at = after;
  scanner->lines_passed += lines;
  return true;
}

static void end_row(Scanner *scanner) {
  const char *at = scanner->at;
  while (!is(scanner, at, LINE_END))
    at++;
  /* Python's csv module on Windows often ends a line with CR CR LF. */
  if (at[0] == '\r' && at[1] == '\r' && at[2] == '\n')
    at++;
  at += *at == '\r';
  at += *at == '\n';
  scanner->at = at;
  scanner->lines_passed++;
  scanner->in_row = false;
}

bool scanner_next_row(Scanner *scanner) {
  scanner->line = scanner->lines_passed + 1;
  scanner->row_start = scanner->at;
  scanner->column = 0;
  scanner->literal_row.is_known = false;
  scanner->in_row = *scanner->at != '\0';
  return scanner->in_row;
}

void scanner_restart_row(Scanner *scanner) {
  scanner->at = scanner->row_start;
  scanner->lines_passed = scanner->line - 1;
  scanner->column = 0;
  scanner->in_row = true;
}

static void end_cell(Scanner *scanner) {
  scanner->column++;
  if (is(scanner, scanner->at, DELIMITER))
    scanner->at++;
  else
    end_row(scanner);
}

bool scanner_next_cell(Scanner *scanner, tnp_cell *cell) {
  if (!scanner->in_row)
    return false;
  scanner->at = skip_spaces(scanner, scanner->at);
  if (!scan_quoted(scanner, cell))
    scan_plain(scanner, cell);
  if (scanner->dialect->delimiter == ' ' && cell->length == 0 && !cell->quoted) {
    end_row(scanner);
    return false;
  }
  end_cell(scanner);
  return true;
}

bool scanner_next_filled_row(Scanner *scanner) {
  while (scanner_next_row(scanner)) {
    /* Most rows start with a character that can only be part of a cell. */
    if (!scanner->classes[(uint8_t)*scanner->at] && *scanner->at != scanner->dialect->quote)
      return true;
    for (tnp_cell cell; scanner_next_cell(scanner, &cell);) {
      if (cell_is_filled(&cell, scanner->dialect)) {
        scanner_restart_row(scanner);
        return true;
      }
    }
  }
  return false;
}

int64_t scanner_count_plain_row(Scanner *scanner) {
  const tnp_dialect *dialect = scanner->dialect;
  const char delimiter = dialect->delimiter, *start = scanner->at;
  while (is(scanner, start, SPACE))
    start++;
  size_t length = strcspn(start, dialect->decimal ? scanner->stops + 2 : scanner->stops);
  if (!scanner->allows_shortcuts || length == 0 || !is(scanner, start + length, LINE_END) ||
      is(scanner, start, DELIMITER) || is(scanner, start + length - 1, DELIMITER | SPACE))
    return 0;

  /* These loops have no branches, so that they vectorise. */
  const signed char *bytes = (const signed char *)start;
  uint8_t unusual = 0;
  for (size_t i = 0; i < length; i++)
    unusual |= (bytes[i] < ' ') & (bytes[i] != '\t');
  if (unusual || length > UINT32_MAX)
    return 0;
  uint32_t gaps = 0;
  if (delimiter == ' ') {
    for (size_t i = 1; i < length; i++)
      gaps += (bytes[i - 1] <= ' ') & (bytes[i] > ' ');
  } else {
    for (size_t i = 0; i < length; i++)
      gaps += bytes[i] == delimiter;
  }
  scanner->at = start + length;
  end_row(scanner);
  return gaps + 1;
}

bool scanner_next_plain_number(Scanner *scanner, bool only_value, tnp_cell *cell, Number *number) {
  if (!scanner->in_row || !scanner->allows_shortcuts)
    return false;
  const char *start = scanner->at;
  while (is(scanner, start, SPACE))
    start++;
  const char *end =
      only_value ? number_parse_value(start, scanner->end, number)
                 : number_parse_plain(start, scanner->end, scanner->dialect->decimal, number);
  if (!end || !is(scanner, end, DELIMITER | LINE_END))
    return false;
  *cell = (tnp_cell){.text = start, .length = end - start};
  scanner->at = end;
  end_cell(scanner);
  return true;
}

int64_t tnp_text_row(const tnp_text *text, const tnp_dialect *dialect, tnp_cursor *cursor,
                     tnp_cell *cells, int64_t capacity) {
  Scanner scanner;
  scanner_start(&scanner, text, dialect, *cursor);
  if (!scanner_next_row(&scanner))
    return -1;
  int64_t count = 0;
  for (tnp_cell cell; scanner_next_cell(&scanner, &cell); count++) {
    if (count < capacity) {
      cell.kind = cell_kind(&cell, dialect);
      cells[count] = cell;
    }
  }
  *cursor = (tnp_cursor){scanner.at - text->bytes, scanner.lines_passed};
  return count;
}
