#include "io/comments.h"

#include <string.h>

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r' || !c; }

static bool is_followed_by_blank(const tnp_dialect *dialect, const char *marker) {
  const char *after = marker + strlen(dialect->comment);
  /* "## note" is as much a comment as "# note". */
  while (*after == *marker)
    after++;
  return is_blank(*after) && (*after != dialect->delimiter || *after == ' ');
}

/* Spreadsheets write an error as # and capitals, in the user's language: #DIV/0!, #NV, #ЗНАЧ!.
 * Returns the length of such a word, or 0. */
static size_t error_word_length(const char *at) {
  if (at[0] != '#' || !((at[1] >= 'A' && at[1] <= 'Z') || at[1] & 0x80))
    return 0;
  size_t length = 1;
  while (at[length] & 0x80 || (at[length] && strchr("/!?._", at[length])) ||
         (at[length] >= 'A' && at[length] <= 'Z') || is_digit(at[length]))
    length++;
  return at[length] >= 'a' && at[length] <= 'z' ? 0 : length;
}

/* Whether it is certainly a spreadsheet's error, unlike "#TODO" or a header such as "#T/K P/MPa".
 * An error ends in ! or ?, or is some language's form of #N/A. */
static bool is_surely_error(const char *at) {
  size_t length = error_word_length(at);
  bool is_unavailable =
      (at[1] == 'N' && ((length == 3 && at[2] == 'V') || (length == 4 && at[2] == '/'))) ||
      strncmp(at, "#\xD0\x9D/\xD0\x94", 6) == 0;
  return length > 0 && (at[length - 1] == '!' || at[length - 1] == '?' || is_unavailable);
}

/* Whether the marker is set off by spaces, as in "1,2 # note" and "1,2,# note", but not "Flat #
 * 2". */
static bool is_spaced_out(const Scanner *scanner, const char *marker) {
  const char *after = marker + scanner->comment_length;
  bool follows_number =
      marker == scanner->at && marker - scanner->row_start > 1 && is_digit(marker[-2]);
  return (marker[-1] == ' ' || follows_number) && *after == ' ' &&
         (scanner->dialect->trusts_marker || !is_digit(after[1]));
}

/* Decides from the cell alone. Inside text, as in "Item #" and "C#", only " # " starts a
 * comment. */
static bool looks_like_comment(const Scanner *scanner, const char *marker) {
  const tnp_dialect *dialect = scanner->dialect;
  if (marker == scanner->at)
    return scanner->column == 0 || dialect->delimiter == ' ' || dialect->trusts_marker ||
           is_spaced_out(scanner, marker);
  tnp_cell before = scanner_trim(scanner, scanner->at, marker);
  if (is_spaced_out(scanner, marker))
    return true;
  /* In "12 #4 High St,5" the marker is part of the cell. */
  bool is_numbering = marker[-1] == ' ' && is_digit(marker[scanner->comment_length]);
  return (!is_numbering || dialect->trusts_marker) && cell_kind(&before, dialect) != TNP_CELL_TEXT;
}

static LiteralRow read_literally(const Scanner *scanner) {
  const tnp_dialect *dialect = scanner->dialect;
  Scanner literal = *scanner;
  scanner_restart_row(&literal);
  literal.ignores_comments = true;
  LiteralRow row = {.is_known = true, .fits = true};
  int64_t column = 0;
  for (tnp_cell cell; row.fits && scanner_next_cell(&literal, &cell); column++) {
    if (column >= dialect->width) {
      row.fits = cell.length == 0;
    } else if (column > 0) {
      tnp_cell_kind kind = cell_kind(&cell, dialect);
      row.has_number |= kind == TNP_CELL_NUMBER;
      row.has_misplaced_text |= kind == TNP_CELL_TEXT && dialect->numeric[column];
    }
  }
  row.fits &= column >= dialect->filled_width;
  return row;
}

/* Whether a line that starts with the marker, and has as many cells as a row, is data. */
static bool can_be_row(const Scanner *scanner, const char *marker) {
  const tnp_dialect *dialect = scanner->dialect;
  const LiteralRow *row = &scanner->literal_row;
  if (is_followed_by_blank(dialect, marker))
    return !dialect->numeric[0] && dialect->width > 1 && dialect->delimiter != ' ' &&
           !row->has_misplaced_text;
  if (!dialect->numeric[0])
    return row->has_number || !row->has_misplaced_text;
  /* Split at its spaces, a note such as "#block 2" often has a number. */
  char next = marker[scanner->comment_length];
  return (row->has_number && (dialect->delimiter != ' ' || next == '-' || next == '.')) ||
         is_digit(next) || (error_word_length(marker) > 0 && !row->has_misplaced_text);
}

bool marker_starts_comment(Scanner *scanner, const char *marker) {
  const tnp_dialect *dialect = scanner->dialect;
  bool starts_cell = marker == scanner->at;
  if (scanner->ignores_comments || (starts_cell && is_surely_error(marker)))
    return false;
  if (dialect->width == 0 || dialect->trusts_marker)
    return looks_like_comment(scanner, marker);
  if (scanner->column >= dialect->width)
    return true;

  bool ends_numbers =
      scanner->column + 1 >= dialect->filled_width && dialect->numeric[scanner->column];
  bool is_lone = starts_cell && is_followed_by_blank(dialect, marker);
  bool is_in_margin = scanner->column >= dialect->filled_width;
  if ((is_lone && (ends_numbers || is_in_margin || dialect->delimiter == ' ')) ||
      (ends_numbers && !starts_cell))
    return true;

  if (!scanner->literal_row.is_known)
    scanner->literal_row = read_literally(scanner);
  if (!scanner->literal_row.fits)
    return looks_like_comment(scanner, marker);
  return starts_cell && scanner->column == 0 && !can_be_row(scanner, marker);
}

bool may_be_commented_out(const tnp_dialect *dialect, const tnp_cell *first) {
  size_t length = strlen(dialect->comment);
  if (length == 0 || dialect->width == 0 || first->quoted || first->length <= length ||
      memcmp(first->text, dialect->comment, length) != 0 || error_word_length(first->text) > 0)
    return false;
  return dialect->numeric[0] || is_followed_by_blank(dialect, first->text);
}
