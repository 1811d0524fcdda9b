/* Decodes with Windows' code pages, one character at a time so that an error can be located. */
#include "io/windows/iconv.h"

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>
#include <windows.h>

enum { ASCII_PAGE = 20127, ISO_8859_PAGES = 28590, LONGEST_CHARACTER = 4, LAST_ASCII = 0x7F };

struct Decoder {
  unsigned page;
  size_t unit_bytes; /* 2 for UTF-16, 4 for UTF-32, and 0 for a code page */
  bool is_big_endian, takes_order_from_mark;
};

/* iconv's names that hold no page number, in capitals and without punctuation. */
static const struct {
  const char *name;
  struct Decoder decoder;
} named[] = {
    {"UTF8", {.page = CP_UTF8}},
    {"UTF16", {.unit_bytes = 2, .takes_order_from_mark = true}},
    {"UTF16LE", {.unit_bytes = 2}},
    {"UTF16BE", {.unit_bytes = 2, .is_big_endian = true}},
    {"UTF32", {.unit_bytes = 4, .takes_order_from_mark = true}},
    {"UTF32LE", {.unit_bytes = 4}},
    {"UTF32BE", {.unit_bytes = 4, .is_big_endian = true}},
    {"ASCII", {.page = ASCII_PAGE}},
    {"USASCII", {.page = ASCII_PAGE}},
    {"LATIN1", {.page = ISO_8859_PAGES + 1}},
    {"LATIN2", {.page = ISO_8859_PAGES + 2}},
    {"LATIN9", {.page = ISO_8859_PAGES + 15}},
    {"MACINTOSH", {.page = 10000}},
    {"KOI8R", {.page = 20866}},
    {"KOI8U", {.page = 21866}},
    {"SHIFTJIS", {.page = 932}},
    {"SJIS", {.page = 932}},
    {"EUCJP", {.page = 20932}},
    {"GBK", {.page = 936}},
    {"GB2312", {.page = 936}},
    {"GB18030", {.page = 54936}},
    {"EUCKR", {.page = 949}},
    {"BIG5", {.page = 950}},
};

/* The number that follows `prefix` and ends the name, or 0. */
static unsigned number_after(const char *name, const char *prefix) {
  if (strncmp(name, prefix, strlen(prefix)) != 0)
    return 0;
  char *end;
  unsigned long number = strtoul(name + strlen(prefix), &end, 10);
  return *end || number > UINT16_MAX ? 0 : (unsigned)number;
}

/* Stateful code pages refuse MB_ERR_INVALID_CHARS, and EBCDIC pages do not extend ASCII. */
static bool is_usable(unsigned page) {
  wchar_t letter;
  return page > CP_THREAD_ACP &&
         MultiByteToWideChar(page, MB_ERR_INVALID_CHARS, "A", 1, &letter, 1) && letter == L'A';
}

static bool find_decoder(const char *given, struct Decoder *decoder) {
  char name[32] = "";
  for (size_t length = 0; *given && length + 1 < sizeof name; given++)
    if (*given != '-' && *given != '_')
      name[length++] = (char)(*given >= 'a' && *given <= 'z' ? *given - 'a' + 'A' : *given);

  unsigned part = number_after(name, "ISO8859");
  unsigned page = number_after(name, "WINDOWS") + number_after(name, "CP");
  *decoder = (struct Decoder){.page = part ? ISO_8859_PAGES + part : page};
  for (size_t i = 0; i < sizeof named / sizeof *named; i++)
    if (strcmp(name, named[i].name) == 0)
      *decoder = named[i].decoder;
  return decoder->unit_bytes || is_usable(decoder->page);
}

iconv_t iconv_open(const char *to, const char *from) {
  (void)to;
  struct Decoder found, *decoder = find_decoder(from, &found) ? malloc(sizeof found) : NULL;
  if (!decoder)
    return (iconv_t)-1;
  *decoder = found;
  return decoder;
}

int iconv_close(iconv_t decoder) {
  free(decoder);
  return 0;
}

static int32_t joined(uint32_t high, uint32_t low) {
  return (int32_t)(0x10000 + ((high - HIGH_SURROGATE_START) << 10) + (low - LOW_SURROGATE_START));
}

static uint32_t read_unit(const struct Decoder *decoder, const uint8_t *bytes) {
  uint32_t unit = 0;
  for (size_t i = 0; i < decoder->unit_bytes; i++)
    unit = unit << 8 | bytes[decoder->is_big_endian ? i : decoder->unit_bytes - 1 - i];
  return unit;
}

/* These two decode one character, and give its length in bytes, or 0 if it is not valid. */
static size_t decode_units(const struct Decoder *decoder, const uint8_t *bytes, size_t left,
                           int32_t *character) {
  size_t length = decoder->unit_bytes;
  if (left < length)
    return 0;
  uint32_t first = read_unit(decoder, bytes);
  *character = (int32_t)first;
  if (length == 2 && left >= 4 && IS_SURROGATE_PAIR(first, read_unit(decoder, bytes + 2))) {
    *character = joined(first, read_unit(decoder, bytes + 2));
    length = 4;
  }
  return utf8proc_codepoint_valid(*character) ? length : 0;
}

static size_t decode_page(unsigned page, const uint8_t *bytes, size_t left, int32_t *character) {
  *character = bytes[0];
  if (bytes[0] <= LAST_ASCII)
    return 1;
  wchar_t units[2];
  for (size_t length = 1; page != ASCII_PAGE && length <= LONGEST_CHARACTER && length <= left;
       length++) {
    int count =
        MultiByteToWideChar(page, MB_ERR_INVALID_CHARS, (const char *)bytes, (int)length, units, 2);
    if (count > 0) {
      *character = count == 2 ? joined(units[0], units[1]) : units[0];
      return length;
    }
  }
  return 0;
}

static size_t fail_with(int error) {
  errno = error;
  return (size_t)-1;
}

size_t iconv(iconv_t decoder, char **input, size_t *input_left, char **output,
             size_t *output_left) {
  if (!input)
    return 0;
  if (decoder->takes_order_from_mark && *input_left >= decoder->unit_bytes)
    decoder->is_big_endian = memcmp(*input + decoder->unit_bytes - 2, "\xFE\xFF", 2) == 0;
  decoder->takes_order_from_mark = false;

  while (*input_left > 0) {
    if (*output_left < LONGEST_CHARACTER)
      return fail_with(E2BIG);
    const uint8_t *bytes = (const uint8_t *)*input;
    int32_t character;
    size_t read = decoder->unit_bytes ? decode_units(decoder, bytes, *input_left, &character)
                                      : decode_page(decoder->page, bytes, *input_left, &character);
    if (read == 0)
      return fail_with(EILSEQ);
    size_t written = (size_t)utf8proc_encode_char(character, (uint8_t *)*output);
    *input += read, *input_left -= read;
    *output += written, *output_left -= written;
  }
  return 0;
}
