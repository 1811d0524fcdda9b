#include "io/number.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "io/decimal.h"

#define COUNT(list) (sizeof(list) / sizeof *(list))

static bool is_digit(char c) { return (unsigned)(c - '0') < 10; }

bool cell_is_missing(const tnp_cell *cell) {
  static const char *const words[] = {"", "na", "n/a", "#n/a", "<na>", "null", "none", "nil"};
  const char *end = cell->text + cell->length;
  for (size_t i = 0; i < COUNT(words); i++) {
    const char *c = cell->text, *letter = words[i];
    while (c < end && *letter == (*c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c))
      c++, letter++;
    if (c == end && !*letter)
      return true;
  }
  return false;
}

static bool take(const char **at, const char *end, const char *token) {
  size_t length = strlen(token);
  if ((size_t)(end - *at) < length || memcmp(*at, token, length) != 0)
    return false;
  *at += length;
  return true;
}

/* Returns whether the sign is minus, which typesetting may have made U+2212. */
static inline bool take_sign(const char **at, const char *end) {
  /* Signs are often random, so the usual ones take no branch. */
  char first = *at < end ? **at : '\0';
  if (first == '\xE2')
    return take(at, end, "\xE2\x88\x92");
  *at += (first == '-') | (first == '+');
  return first == '-';
}

static size_t take_digits(const char **at, const char *end) {
  const char *start = *at;
  while (*at < end && is_digit(**at))
    ++*at;
  return *at - start;
}

/* Fortran writes a D for the E. */
static bool is_exponent_mark(char c) { return (c | 0x20) == 'e' || (c | 0x20) == 'd'; }

const char *number_parse_plain(const char *at, const char *end, char decimal, Number *number) {
  bool negative = take_sign(&at, end);
  const char *start = at;
  uint64_t whole = 0;
  for (; at < end && is_digit(*at); at++)
    whole = whole * 10 + (*at - '0');
  char next = at < end ? *at : '\0';
  bool has_whole_part = at > start, has_fraction = next == decimal;
  *number = (Number){.traits = has_fraction ? HAS_FRACTION : 0,
                     .is_integer = has_whole_part && !has_fraction && !is_exponent_mark(next)};

  /* "1." is a number, but the comma of "1," or ",1" is a delimiter. */
  if (has_fraction && decimal == ',' && !(has_whole_part && at + 1 < end && is_digit(at[1])))
    return NULL;
  if (number->is_integer && at - start <= DBL_DIG)
    number->value = (double)(int64_t)whole;
  else if (!has_whole_part && (next == '-' || next == '+'))
    return NULL;
  else
    at = decimal_parse(start, end, decimal, &number->value);
  number->value = copysign(number->value, 0.5 - negative);
  return at;
}

const char *number_parse_value(const char *at, const char *end, Number *number) {
  bool negative = take_sign(&at, end);
  double value = 0;
  at = at < end && is_digit(*at) ? decimal_parse(at, end, '.', &value) : NULL;
  *number = (Number){.value = copysign(value, 0.5 - negative)};
  return at;
}

/* The thousands separator at `at`, or NULL. */
static const char *find_separator(const char *at, const char *end, char decimal, char delimiter) {
  /* Apostrophes, straight and curly; no-break, narrow no-break and thin spaces. */
  static const char *const separators[] = {"'", "\xE2\x80\x99", "\xC2\xA0", "\xE2\x80\xAF",
                                           "\xE2\x80\x89"};
  if (*at == '.' || *at == ',')
    return decimal == '.' ? "," : ".";
  /* With a comma delimiter, a space is no separator: the row "1,5 200,5" must not read as three
   * numbers. */
  if (*at == ' ')
    return delimiter == ',' ? NULL : " ";
  for (size_t i = 0; i < COUNT(separators); i++) {
    if (take(&at, end, separators[i]))
      return separators[i];
  }
  return NULL;
}

/* Takes the thousands after `leading` digits: in threes, or twos and a three as in India. Returns
 * how many groups there are, or 0 if they are irregular. */
static size_t take_groups(const char **at, const char *end, const char *separator, size_t leading) {
  size_t count = 0, size = 0, inner_size = 0;
  for (; take(at, end, separator); count++) {
    if (count > 1 && size != inner_size)
      return 0;
    inner_size = size;
    size = take_digits(at, end);
  }
  bool indian = inner_size == 2 && leading <= 2 && *separator == ',';
  return leading <= 3 && size == 3 && (count == 1 || inner_size == 3 || indian) ? count : 0;
}

/* Reads an unsigned number that has thousands separators or an unusual exponent, by copying it
 * without them. Its whole part ends at `whole_end`. */
static bool parse_respelled(const char *at, const char *whole_end, const char *end, char decimal,
                            Number *number) {
  char copy[512], *written = copy;
  if ((size_t)(end - at) > sizeof copy)
    return false;
  for (; at < whole_end; at++) {
    if (is_digit(*at))
      *written++ = *at;
  }
  while (at < end) {
    if (take(&at, end, "\xE2\x88\x92"))
      *written++ = '-';
    else if (take(&at, end, "D") || take(&at, end, "d"))
      *written++ = 'e';
    else
      *written++ = *at++;
  }
  return number_parse_plain(copy, written, decimal, number) == written;
}

static bool parse_bare(const tnp_cell *cell, char decimal, char delimiter, Number *number) {
  const char *at = cell->text, *end = at + cell->length;
  if (number_parse_plain(at, end, decimal, number) == end)
    return true;
  double sign = take_sign(&at, end) ? -1 : 1;
  const char *start = at;
  if (take(&at, end, "\xE2\x88\x9E")) {
    *number = (Number){.value = sign * INFINITY};
    return at == end;
  }
  size_t leading = take_digits(&at, end);
  if (at == end || (leading == 0 && *at != decimal))
    return false;

  uint8_t grouping = 0;
  if (*at != decimal && !is_exponent_mark(*at)) {
    const char *separator = find_separator(at, end, decimal, delimiter);
    size_t groups = separator && *start != '0' ? take_groups(&at, end, separator, leading) : 0;
    const char *rest = at < end && *at == decimal ? at + 1 : at;
    take_digits(&rest, end);
    /* Nobody groups the thousands of scientific notation. */
    if (groups == 0 || rest != end)
      return false;
    if (*separator == '.' || *separator == ',')
      grouping = groups > 1 || at < end ? CERTAIN_GROUP : DOUBTFUL_GROUP;
  }
  if (!parse_respelled(start, at, end, decimal, number))
    return false;
  number->value *= sign;
  number->traits |= grouping;
  return true;
}

static bool take_last(const char *at, const char **end, const char *token) {
  size_t length = strlen(token);
  bool found = (size_t)(*end - at) >= length && memcmp(*end - length, token, length) == 0;
  *end -= found ? length : 0;
  return found;
}

/* Takes a currency sign from either end, and the spaces beside it. Returns which, or 0 for none. */
static uint8_t take_currency(const char **at, const char **end) {
  static const char *const signs[] = {"$", "€", "£", "¥", "₹", "₩", "₽"};
  for (size_t i = 0; i < COUNT(signs); i++) {
    if (take(at, *end, signs[i]) || take_last(*at, end, signs[i])) {
      while (take(at, *end, " ") || take(at, *end, "\xC2\xA0") || take_last(*at, end, " ") ||
             take_last(*at, end, "\xC2\xA0"))
        continue;
      return i + 1;
    }
  }
  return 0;
}

/* Takes a minus sign, or the brackets that accountants write for one. */
static bool take_minus(const char **at, const char **end) {
  if (*end - *at < 2 || **at != '(' || (*end)[-1] != ')')
    return take_sign(at, *end);
  ++*at, --*end;
  return true;
}

/* Reads an amount of money, such as $1.50, -$1.50, $(1.50) or 1,50 €. */
static bool parse_money(const tnp_cell *cell, char decimal, char delimiter, Number *number) {
  const char *at = cell->text, *end = at + cell->length;
  bool negative = take_minus(&at, &end);
  uint8_t currency = take_currency(&at, &end);
  negative = negative || take_minus(&at, &end);
  if (!currency || at == end || !(is_digit(*at) || *at == decimal) ||
      !parse_bare(&(tnp_cell){.text = at, .length = end - at}, decimal, delimiter, number))
    return false;
  number->value *= negative ? -1 : 1;
  number->currency = currency;
  return true;
}

bool number_parse(const tnp_cell *cell, char decimal, char delimiter, Number *number) {
  return parse_bare(cell, decimal, delimiter, number) ||
         parse_money(cell, decimal, delimiter, number);
}

tnp_cell_kind cell_kind(const tnp_cell *cell, const tnp_dialect *dialect) {
  Number number;
  if (cell->length == 0)
    return TNP_CELL_BLANK;
  if ((dialect->decimal != ',' && number_parse(cell, '.', dialect->delimiter, &number)) ||
      (dialect->decimal != '.' && number_parse(cell, ',', dialect->delimiter, &number)))
    return TNP_CELL_NUMBER;
  return cell_is_missing(cell) ? TNP_CELL_MISSING : TNP_CELL_TEXT;
}

int tnp_cell_kind_of(const char *text, size_t length, const tnp_dialect *dialect) {
  return cell_kind(&(tnp_cell){.text = text, .length = length}, dialect);
}

/* How many digits stand before the decimal mark, once the exponent has moved it. */
static int64_t count_whole_digits(const char *at, const char *end, char decimal) {
  int64_t count = 0, exponent = 0;
  for (bool in_fraction = false; at < end && !is_exponent_mark(*at); at++) {
    in_fraction |= *at == decimal;
    count += is_digit(*at) && !in_fraction;
  }
  at += at < end;
  bool negative = take_sign(&at, end);
  for (; at < end && exponent < INT64_MAX / 100; at++)
    exponent = exponent * 10 + (*at - '0');
  return negative ? count - exponent : count + exponent;
}

bool number_magnitude(const Number *number, const tnp_cell *cell, char decimal,
                      uint64_t *magnitude) {
  double rounded = fabs(number->value);
  if (!(rounded <= 0x1p64))
    return false;
  if (number->is_integer && rounded < 0x1p53) {
    *magnitude = (uint64_t)rounded;
    return true;
  }

  /* The double may have lost digits, so go back to the text. */
  const char *at = cell->text, *end = at + cell->length;
  int64_t whole_digits = count_whole_digits(at, end, decimal);
  uint64_t value = 0;
  bool is_lost = false;
  for (; at < end && !is_exponent_mark(*at); at++) {
    if (is_digit(*at) && whole_digits-- > 0)
      is_lost |= __builtin_mul_overflow(value, 10, &value) ||
                 __builtin_add_overflow(value, *at - '0', &value);
    else
      is_lost |= is_digit(*at) && *at != '0';
  }
  for (; value && !is_lost && whole_digits > 0; whole_digits--)
    is_lost = __builtin_mul_overflow(value, 10, &value);
  *magnitude = value;
  return !is_lost;
}
