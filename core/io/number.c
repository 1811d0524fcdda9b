#include "io/number.h"

#include <string.h>

#define COUNT(list) (sizeof(list) / sizeof *(list))

static bool is_digit(char c) { return (unsigned)(c - '0') < 10; }

/* The words are in lower case. */
static bool is_any_word(const char *at, const char *end, const char *const *words, size_t count) {
  for (size_t i = 0; i < count; i++) {
    const char *c = at, *letter = words[i];
    while (c < end && *letter == (*c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c))
      c++, letter++;
    if (c == end && !*letter)
      return true;
  }
  return false;
}

bool cell_is_missing(const tnp_cell *cell) {
  static const char *const words[] = {"", "na", "n/a", "#n/a", "<na>", "null", "none", "nil"};
  return is_any_word(cell->text, cell->text + cell->length, words, COUNT(words));
}

static bool parse_word(const char *at, const char *end, Number *number) {
  static const char *const infinities[] = {"inf", "infinity", "\xE2\x88\x9E"};
  static const char *const nans[] = {"nan", "nan(ind)"};
  number->kind = is_any_word(at, end, nans, COUNT(nans)) ? NUMBER_NAN : NUMBER_INFINITE;
  return number->kind == NUMBER_NAN || is_any_word(at, end, infinities, COUNT(infinities));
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

/* Returns how many digits there were. */
static inline size_t take_digits(const char **position, const char *end, Number *number) {
  const char *start = *position, *at = start;
  uint64_t digits = number->digits;
  for (; at < end && is_digit(*at) && digits < UINT64_MAX / 10; at++)
    digits = digits * 10 + (*at - '0');
  for (; at < end && is_digit(*at); at++) {
    unsigned digit = *at - '0';
    if (!number->dropped && digits == UINT64_MAX / 10 && digit <= UINT64_MAX % 10) {
      digits = digits * 10 + digit;
    } else {
      number->dropped++;
      number->truncated |= digit != 0;
    }
  }
  number->digits = digits;
  *position = at;
  return at - start;
}

/* The thousands separator at `at`, or NULL. */
static const char *find_separator(const char *at, const char *end, char decimal, char delimiter) {
  /* Apostrophes, straight and curly; no-break, narrow no-break and thin spaces. */
  static const char *const separators[] = {"'", "\xE2\x80\x99", "\xC2\xA0", "\xE2\x80\xAF",
                                           "\xE2\x80\x89"};
  if (*at == '.' || *at == ',')
    return decimal == '.' ? "," : ".";
  /* Split at its commas, the row "1,5 200,5" must not pass for three numbers. */
  if (*at == ' ')
    return delimiter == ',' ? NULL : " ";
  for (size_t i = 0; i < COUNT(separators); i++) {
    if (take(&at, end, separators[i]))
      return separators[i];
  }
  return NULL;
}

/* Takes the thousands that follow the leading digits: in threes, or twos and a three as in India.
 */
static bool take_groups(const char **at, const char *end, const char *separator, Number *number) {
  size_t leading = *at - number->start;
  if (leading < 1 || leading > 3 || *number->start == '0')
    return false;
  size_t count = 0, size = 0, inner_size = 0;
  for (; take(at, end, separator); count++) {
    if (count > 1 && size != inner_size)
      return false;
    inner_size = size;
    size = take_digits(at, end, number);
  }
  if (*separator == '.' || *separator == ',')
    number->traits = count > 1 ? CERTAIN_GROUP : DOUBTFUL_GROUP;
  bool indian = inner_size == 2 && leading <= 2 && *separator == ',';
  return size == 3 && (count == 1 || inner_size == 3 || indian);
}

/* Fortran writes a D for the E. */
static bool is_exponent_mark(char c) { return c == 'e' || c == 'E' || c == 'd' || c == 'D'; }

static inline bool take_exponent(const char **at, const char *end, Number *number) {
  const int64_t limit = INT64_MAX / 100;
  bool negative = take_sign(at, end);
  const char *start = *at;
  int64_t exponent = 0;
  for (; *at < end && is_digit(**at); ++*at)
    exponent = exponent < limit ? exponent * 10 + (**at - '0') : exponent;
  number->exponent += negative ? -exponent : exponent;
  return *at > start;
}

/* Takes what may follow the whole part, and returns where the number ends, or NULL. */
static inline const char *take_fraction_and_exponent(const char *at, const char *end, char decimal,
                                                     Number *number) {
  bool has_whole_part = at > number->start;
  size_t places = 0;
  if (at < end && *at == decimal) {
    at++;
    places = take_digits(&at, end, number);
    /* "1." is a number, but the comma of "1," or ",1" is a delimiter. */
    if (decimal == ',' && !(has_whole_part && places))
      return NULL;
    number->traits = HAS_FRACTION | (number->traits ? CERTAIN_GROUP : 0);
  }
  if (!has_whole_part && !places)
    return NULL;
  number->end = at;
  number->exponent = number->dropped - (int64_t)places;
  if (at < end && is_exponent_mark(*at)) {
    at++;
    /* Nobody groups the thousands of scientific notation. */
    if (number->traits & (DOUBTFUL_GROUP | CERTAIN_GROUP) || !take_exponent(&at, end, number))
      return NULL;
  }
  return at;
}

static inline const char *take_whole_part(const char *at, const char *end, Number *number) {
  bool negative = take_sign(&at, end);
  *number = (Number){.negative = negative, .start = at};
  take_digits(&at, end, number);
  return at;
}

const char *number_parse_plain(const char *at, const char *end, char decimal, Number *number) {
  return take_fraction_and_exponent(take_whole_part(at, end, number), end, decimal, number);
}

bool number_parse(const tnp_cell *cell, char decimal, char delimiter, Number *number) {
  const char *end = cell->text + cell->length, *at = take_whole_part(cell->text, end, number);
  if (at < end && *at != decimal && !is_exponent_mark(*at)) {
    if (at == number->start)
      return parse_word(at, end, number);
    const char *separator = find_separator(at, end, decimal, delimiter);
    if (!separator || !take_groups(&at, end, separator, number))
      return false;
  }
  return take_fraction_and_exponent(at, end, decimal, number) == end;
}
