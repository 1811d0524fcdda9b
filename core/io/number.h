/* Numbers as people write them, read the same way under every C locale. */
#ifndef TNP_IO_NUMBER_H
#define TNP_IO_NUMBER_H

#include <stdbool.h>

#include "binding/files.h"

/* Flags for Number.traits: evidence of how the file writes decimals and thousands. */
enum {
  HAS_FRACTION = 1,
  DOUBTFUL_GROUP = 2, /* its one thousands separator could be a decimal mark, as in 1,234 */
  CERTAIN_GROUP = 4,  /* as in 1,234.5 or 1,234,567 */
};

typedef struct Number {
  double value; /* correctly rounded */
  uint8_t traits;
  bool is_integer;  /* it is written with neither a fraction nor an exponent */
  uint8_t currency; /* tells currency signs apart; 0 if it has none */
} Number;

/* Whether the whole cell is a number with this decimal mark, in a table with this delimiter. */
bool number_parse(const tnp_cell *cell, char decimal, char delimiter, Number *number);

/* Reads a number with no thousands separator from the start of a text. Returns its end, or NULL. */
const char *number_parse_plain(const char *at, const char *end, char decimal, Number *number);

/* The same for a decimal point, but it sets only `value`. It is faster, except for integers. */
const char *number_parse_value(const char *at, const char *end, Number *number);

/* The exact magnitude of a cell that parsed as `number`. Fails unless that is whole and fits. */
bool number_magnitude(const Number *number, const tnp_cell *cell, char decimal,
                      uint64_t *magnitude);

/* Whether the cell is blank, or a word such as NA. */
bool cell_is_missing(const tnp_cell *cell);

/* A cell is a number if it reads with any decimal mark that the dialect allows. */
tnp_cell_kind cell_kind(const tnp_cell *cell, const tnp_dialect *dialect);

#endif
