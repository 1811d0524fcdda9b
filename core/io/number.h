/* Numbers as people write them, read the same way under every C locale. */
#ifndef TNP_IO_NUMBER_H
#define TNP_IO_NUMBER_H

#include <stdbool.h>

#include "binding/files.h"

/* What a number shows of its file's conventions. */
enum {
  HAS_FRACTION = 1,
  DOUBTFUL_GROUP = 2, /* its one thousands separator could be a decimal mark, as in 1,234 */
  CERTAIN_GROUP = 4,  /* as in 1,234.5 or 1,234,567 */
};

typedef enum NumberKind { NUMBER_FINITE, NUMBER_INFINITE, NUMBER_NAN } NumberKind;

/* The value is digits x 10^exponent, plus whatever digits did not fit. */
typedef struct Number {
  NumberKind kind;
  bool negative;
  bool truncated;
  uint8_t traits;
  uint64_t digits;
  int64_t exponent;
  int64_t dropped;         /* how many digits did not fit */
  const char *start, *end; /* of all the digits and the marks between them */
} Number;

/* Whether the whole cell is a number with this decimal mark, in a table with this delimiter. */
bool number_parse(const tnp_cell *cell, char decimal, char delimiter, Number *number);

/* Reads a number with no thousands separator from the start of a text. Returns its end, or NULL. */
const char *number_parse_plain(const char *at, const char *end, char decimal, Number *number);

/* Correctly rounded. */
double number_to_double(const Number *number);

/* Fails unless the number is whole and its magnitude fits. */
bool number_to_magnitude(const Number *number, uint64_t *magnitude);

/* Whether the cell is blank, or a word such as NA. */
bool cell_is_missing(const tnp_cell *cell);

#endif
