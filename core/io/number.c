#include "io/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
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
static bool take_sign(const char **at, const char *end) {
  return take(at, end, "-") || (!take(at, end, "+") && take(at, end, "\xE2\x88\x92"));
}

/* Returns how many digits there were. */
static size_t take_digits(const char **position, const char *end, Number *number) {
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

static bool take_exponent(const char **at, const char *end, Number *number) {
  const int64_t limit = INT64_MAX / 100;
  bool negative = take_sign(at, end);
  const char *start = *at;
  int64_t exponent = 0;
  for (; *at < end && is_digit(**at); ++*at)
    exponent = exponent < limit ? exponent * 10 + (**at - '0') : exponent;
  number->exponent += negative ? -exponent : exponent;
  return *at > start;
}

bool number_parse(const tnp_cell *cell, char decimal, char delimiter, Number *number) {
  const char *at = cell->text, *end = at + cell->length;
  bool negative = take_sign(&at, end);
  *number = (Number){.negative = negative, .start = at};

  size_t whole_digits = take_digits(&at, end, number);
  if (whole_digits == 0 && (at == end || *at != decimal))
    return parse_word(at, end, number);
  if (at < end && *at != decimal && !is_exponent_mark(*at)) {
    const char *separator = find_separator(at, end, decimal, delimiter);
    if (!separator || !take_groups(&at, end, separator, number))
      return false;
  }
  if (at < end && *at == decimal) {
    at++;
    size_t fraction_digits = take_digits(&at, end, number);
    /* "1." is a number, but the comma of "1," or ",1" is a delimiter. */
    if (decimal == ',' ? !whole_digits || !fraction_digits : !whole_digits && !fraction_digits)
      return false;
    number->exponent = -(int64_t)fraction_digits;
    number->traits = HAS_FRACTION | (number->traits ? CERTAIN_GROUP : 0);
  }
  number->end = at;
  number->exponent += number->dropped;
  if (at < end && is_exponent_mark(*at)) {
    at++;
    /* Nobody groups the thousands of scientific notation. */
    if (number->traits & (DOUBTFUL_GROUP | CERTAIN_GROUP) || !take_exponent(&at, end, number))
      return false;
  }
  return at == end;
}

/* strtod is exact but slow, and reads the locale's decimal mark: so it is given none. */
static double convert_slowly(const Number *number) {
  enum { DECISIVE_DIGITS = 800 }; /* a double's rounding never depends on more than 768 */
  char text[DECISIVE_DIGITS + 32] = "0";
  int length = 1;
  int64_t exponent = number->exponent - number->dropped;
  bool more = false;
  for (const char *at = number->start; at < number->end; at++) {
    if (!is_digit(*at) || (length == 1 && *at == '0'))
      continue;
    if (length < DECISIVE_DIGITS) {
      text[length++] = *at;
    } else {
      exponent++;
      more |= *at != '0';
    }
  }
  snprintf(text + length, sizeof text - length, "%de%" PRId64, more, exponent - 1);
  return strtod(text, NULL);
}

/* clang-format off */
static const uint64_t powers_of_five[] = {
    1, 5, 25, 125, 625, 3125, 15625, 78125, 390625, 1953125, 9765625, 48828125, 244140625,
    1220703125, 6103515625, 30517578125, 152587890625, 762939453125, 3814697265625, 19073486328125,
    95367431640625, 476837158203125, 2384185791015625, 11920928955078125, 59604644775390625,
    298023223876953125, 1490116119384765625, 7450580596923828125};
static const double powers_of_ten[] = {
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
    1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
/* clang-format on */

static double power_of_two(int exponent) {
  uint64_t bits = (uint64_t)(exponent + 1023) << 52;
  double power;
  memcpy(&power, &bits, sizeof power);
  return power;
}

/* 10^n is 5^n x 2^n, and 128 bits take the fives exactly, which leaves a single rounding. */
static double convert_with_wide_integers(uint64_t digits, int exponent) {
  typedef unsigned __int128 Wide;
  if (exponent >= 0)
    return (double)((Wide)digits * powers_of_five[exponent]) * power_of_two(exponent);

  /* Scaled so that the quotient has 62 or 63 bits. A remainder sets its last, to break ties. */
  uint64_t divisor = powers_of_five[-exponent];
  int shift = __builtin_clzll(digits) + 62 - __builtin_clzll(divisor);
  Wide dividend = (Wide)digits << shift;
  int64_t quotient = (int64_t)(dividend / divisor);
  bool inexact = (Wide)quotient * divisor != dividend;
  return (double)(quotient | inexact) * power_of_two(exponent - shift);
}

static double convert_magnitude(const Number *number) {
  if (number->kind != NUMBER_FINITE)
    return number->kind == NUMBER_NAN ? NAN : INFINITY;
  if (number->digits == 0)
    return 0;
  size_t places = llabs(number->exponent);
  if (number->truncated || places >= COUNT(powers_of_five))
    return convert_slowly(number);
  if (number->digits >> 53 || places >= COUNT(powers_of_ten))
    return convert_with_wide_integers(number->digits, (int)number->exponent);

  /* Both operands are exact, so the one operation rounds correctly. */
  double digits = (double)(int64_t)number->digits;
  return number->exponent < 0 ? digits / powers_of_ten[places] : digits * powers_of_ten[places];
}

double number_to_double(const Number *number) {
  return copysign(convert_magnitude(number), number->negative ? -1 : 1);
}

bool number_to_magnitude(const Number *number, uint64_t *magnitude) {
  if (number->kind != NUMBER_FINITE || number->truncated)
    return false;
  uint64_t value = number->digits;
  for (int64_t exponent = number->exponent; value && exponent < 0; exponent++, value /= 10) {
    if (value % 10 != 0)
      return false;
  }
  for (int64_t exponent = number->exponent; value && exponent > 0; exponent--) {
    if (__builtin_mul_overflow(value, 10, &value))
      return false;
  }
  *magnitude = value;
  return true;
}
