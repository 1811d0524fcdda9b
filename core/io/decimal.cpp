#include "io/decimal.h"

#include <fast_float/fast_float.h>

const char *decimal_parse(const char *start, const char *end, char decimal_mark, double *value) {
  fast_float::parse_options options(fast_float::chars_format::general, decimal_mark);
  auto result = fast_float::from_chars_advanced(start, end, *value, options);
  /* A number that is out of range has been rounded to zero or infinity, as is wanted. */
  return result.ec == std::errc::invalid_argument ? nullptr : result.ptr;
}
