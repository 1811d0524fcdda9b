/* Splits text into rows and cells. Every text can be split, so nothing here can fail. */
#ifndef TNP_IO_CELLS_H
#define TNP_IO_CELLS_H

#include <stdbool.h>

#include "io/number.h"
#include "io/text.h"

/* How a line would read if its comment markers were ordinary text. */
typedef struct LiteralRow {
  bool is_known;
  bool fits;               /* it has a cell for each of the table's columns, and no more */
  bool has_number;         /* after the first cell */
  bool has_misplaced_text; /* text in a numeric column after the first */
} LiteralRow;

typedef struct Scanner {
  const char *at;
  const char *end;
  int64_t line; /* of the current row, from 1 */
  int64_t lines_passed;
  const char *row_start;
  int64_t column; /* of the next cell, from 0 */
  LiteralRow literal_row;
  bool in_row;
  bool ignores_comments;
  bool allows_shortcuts;
  const tnp_dialect *dialect;
  size_t comment_length;
  char stops[7]; /* for strcspn in a plain row: the two decimal marks, then the rest */
  uint8_t classes[256];
} Scanner;

void scanner_start(Scanner *scanner, const tnp_text *text, const tnp_dialect *dialect,
                   tnp_cursor cursor);

/* Begins a row, or returns false at the end of the text. Take all of its cells before the next. */
bool scanner_next_row(Scanner *scanner);

/* Returns false once the row has no more. The cell's kind is left unset. */
bool scanner_next_cell(Scanner *scanner, tnp_cell *cell);

/* As scanner_next_row, skipping rows in which no cell is filled. */
bool scanner_next_filled_row(Scanner *scanner);

/* Goes back to the first cell of the current row. */
void scanner_restart_row(Scanner *scanner);

/* The cell between two points, without the spaces at its end. */
tnp_cell scanner_trim(const Scanner *scanner, const char *start, const char *end);

/* In a table of one column, "" is how a missing value differs from a blank line. */
static inline bool cell_is_filled(const tnp_cell *cell, const tnp_dialect *dialect) {
  return cell->length > 0 || (cell->quoted && dialect->width == 1);
}

/* Two fast paths. Each either gives what scanner_next_cell would, or returns 0 and consumes
 * nothing. */

/* Takes a whole row and counts its cells, if the first and last are filled and none has a quote or,
 * while the decimal mark is unknown, a point or a comma. */
int64_t scanner_count_plain_row(Scanner *scanner);

/* Takes a cell that is a plain number, in one pass. With `only_value` it uses
 * number_parse_value. */
bool scanner_next_plain_number(Scanner *scanner, bool only_value, tnp_cell *cell, Number *number);

#endif
