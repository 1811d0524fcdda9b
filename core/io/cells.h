/* Splits text into rows and cells. Any text splits somehow, so nothing here can fail. */
#ifndef TNP_IO_CELLS_H
#define TNP_IO_CELLS_H

#include <stdbool.h>

#include "io/text.h"

typedef struct Scanner {
  const char *at;
  int64_t line; /* of the current row, from 1 */
  int64_t lines_passed;
  bool in_row;
  const tnp_dialect *dialect;
  size_t comment_length;
  uint8_t classes[256];
} Scanner;

void scanner_start(Scanner *scanner, const tnp_text *text, const tnp_dialect *dialect,
                   tnp_cursor cursor);

/* Begins a row, or returns false at the end of the text. Take all of its cells before the next. */
bool scanner_next_row(Scanner *scanner);

/* Returns false once the row has no more. The cell's kind is left unset. */
bool scanner_next_cell(Scanner *scanner, tnp_cell *cell);

#endif
