/* Reads a text file whole, unpacks it if it is gzipped, and converts it to UTF-8. */
#include "io/text.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "base/error.h"
#include "base/filesystem.h"
#include "base/memory.h"
#include "io/source.h"

enum { PIECE_BYTES = 1 << 16, REPLACEMENT_CHARACTER = 0xFFFD };

/* Makes room for `extra` more bytes and a zero. */
static tnp_status reserve(tnp_text *text, size_t extra) {
  if (extra < text->capacity - text->size)
    return TNP_OK;
  size_t needed = text->size + extra + 1;
  size_t capacity = needed > 2 * text->capacity ? needed : 2 * text->capacity;
  char *bytes = heap_resize(text->bytes, capacity, 1);
  if (!bytes)
    return TNP_OUT_OF_MEMORY;
  text->bytes = bytes;
  text->capacity = capacity;
  return TNP_OK;
}

static size_t room(const tnp_text *text) { return text->capacity - text->size - 1; }

static bool starts_with(const tnp_text *text, const char *prefix, size_t length) {
  return text->size >= length && memcmp(text->bytes, prefix, length) == 0;
}

#define STARTS_WITH(text, literal) starts_with(text, literal, sizeof(literal) - 1)

static tnp_status read_all(FILE *file, tnp_text *text) {
  int64_t size = file_size(file);
  TRY(reserve(text, (size > 0 ? size : 0) + PIECE_BYTES));
  while (!feof(file)) {
    TRY(reserve(text, PIECE_BYTES));
    text->size += fread(text->bytes + text->size, 1, room(text), file);
    if (ferror(file))
      return FAIL(TNP_INVALID, "%s", strerror(errno));
  }
  return TNP_OK;
}

static tnp_status inflate_all(z_stream *inflater, const tnp_text *packed, tnp_text *text) {
  const uint8_t *end = (const uint8_t *)packed->bytes + packed->size;
  inflater->next_in = (const uint8_t *)packed->bytes;
  for (;;) {
    TRY(reserve(text, PIECE_BYTES));
    size_t left = end - inflater->next_in;
    inflater->avail_in = left < UINT_MAX ? (uInt)left : UINT_MAX;
    inflater->next_out = (uint8_t *)text->bytes + text->size;
    inflater->avail_out = PIECE_BYTES;
    int result = inflate(inflater, Z_NO_FLUSH);
    text->size += PIECE_BYTES - inflater->avail_out;
    if (result == Z_STREAM_END && inflater->next_in == end)
      return TNP_OK;
    if (result == Z_STREAM_END) /* gzip files may be joined end to end */
      inflateReset(inflater);
    else if (result == Z_MEM_ERROR)
      return FAIL(TNP_OUT_OF_MEMORY, "out of memory for unpacking");
    else if (result != Z_OK)
      return FAIL(TNP_INVALID, "its gzip data is %s",
                  result == Z_BUF_ERROR ? "truncated" : "damaged");
  }
}

static tnp_status gunzip(const tnp_text *packed, tnp_text *text) {
  enum { GZIP = MAX_WBITS + 16 };
  z_stream inflater = {0};
  if (inflateInit2(&inflater, GZIP) != Z_OK)
    return FAIL(TNP_OUT_OF_MEMORY, "out of memory for unpacking");
  tnp_status status = inflate_all(&inflater, packed, text);
  inflateEnd(&inflater);
  return status;
}

static tnp_status append_character(tnp_text *text, uint32_t code) {
  static const uint8_t leads[] = {0, 0xC0, 0xE0, 0xF0};
  if (code > 0x10FFFF || (code >= 0xD800 && code < 0xE000))
    code = REPLACEMENT_CHARACTER;
  int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  TRY(reserve(text, 1 + following));
  text->bytes[text->size++] = (char)(leads[following] | code >> 6 * following);
  while (following-- > 0)
    text->bytes[text->size++] = (char)(0x80 | (code >> 6 * following & 0x3F));
  return TNP_OK;
}

typedef struct Units {
  int size; /* 1 unless the text is UTF-16 or UTF-32 */
  bool big_endian;
} Units;

/* Without a byte order mark, the zeros around the first character show the encoding. */
static Units find_units(const tnp_text *text) {
  uint8_t start[4] = {1, 1, 1, 1};
  memcpy(start, text->bytes, text->size < sizeof start ? text->size : sizeof start);
  if (!start[0] && !start[1])
    return (Units){4, true};
  if (!start[2] && !start[3])
    return (Units){4, false};
  if (!start[0] || STARTS_WITH(text, "\xFE\xFF"))
    return (Units){2, true};
  return (Units){!start[1] || STARTS_WITH(text, "\xFF\xFE") ? 2 : 1, false};
}

static uint32_t unit_at(const tnp_text *text, Units units, size_t offset) {
  uint32_t unit = 0;
  for (int i = 0; i < units.size; i++)
    unit = unit << 8 | (uint8_t)text->bytes[offset + (units.big_endian ? i : units.size - 1 - i)];
  return unit;
}

static tnp_status from_wide_units(const tnp_text *wide, tnp_text *text) {
  Units units = find_units(wide);
  if (wide->size % units.size != 0)
    return FAIL(TNP_INVALID, "it is not text, or is UTF-%d cut short", 8 * units.size);
  TRY(reserve(text, wide->size / units.size));
  for (size_t offset = 0; offset < wide->size; offset += units.size) {
    uint32_t code = unit_at(wide, units, offset);
    uint32_t next =
        offset + units.size < wide->size ? unit_at(wide, units, offset + units.size) : 0;
    if (code >> 10 == 0xD800 >> 10 && next >> 10 == 0xDC00 >> 10) {
      code = 0x10000 + ((code & 0x3FF) << 10 | (next & 0x3FF));
      offset += units.size;
    }
    TRY(append_character(text, code));
  }
  return TNP_OK;
}

static tnp_status from_windows_1252(const tnp_text *legacy, tnp_text *text) {
  /* The other bytes are their own code points. */
  static const uint16_t from_0x80[32] = {
      0x20AC, 0x0081, 0x201A, 0x0192, 0x201E, 0x2026, 0x2020, 0x2021, 0x02C6, 0x2030, 0x0160,
      0x2039, 0x0152, 0x008D, 0x017D, 0x008F, 0x0090, 0x2018, 0x2019, 0x201C, 0x201D, 0x2022,
      0x2013, 0x2014, 0x02DC, 0x2122, 0x0161, 0x203A, 0x0153, 0x009D, 0x017E, 0x0178};
  TRY(reserve(text, legacy->size + PIECE_BYTES));
  for (size_t i = 0; i < legacy->size; i++) {
    uint8_t byte = legacy->bytes[i];
    TRY(append_character(text, byte >= 0x80 && byte < 0xA0 ? from_0x80[byte - 0x80] : byte));
  }
  return TNP_OK;
}

/* Checks only the pattern of leading and following bytes, which legacy text almost never has. */
static bool looks_like_utf8(const tnp_text *text) {
  const uint8_t *at = (const uint8_t *)text->bytes, *end = at + text->size;
  while (at < end) {
    uint64_t word;
    if ((size_t)(end - at) >= sizeof word) {
      memcpy(&word, at, sizeof word);
      if (!(word & 0x8080808080808080u)) {
        at += sizeof word;
        continue;
      }
    }
    uint8_t lead = *at++;
    if ((lead >= 0x80 && lead < 0xC2) || lead > 0xF4)
      return false;
    for (int following = (lead >= 0xC2) + (lead >= 0xE0) + (lead >= 0xF0); following; following--) {
      if (at == end || (*at++ & 0xC0) != 0x80)
        return false;
    }
  }
  return true;
}

static tnp_status convert(tnp_text *text, tnp_status (*conversion)(const tnp_text *, tnp_text *)) {
  tnp_text before = *text;
  *text = (tnp_text){0};
  tnp_status status = conversion(&before, text);
  heap_free(before.bytes);
  return status;
}

static tnp_status decode(tnp_text *text) {
  enum { DOS_END_OF_FILE = 0x1A };
  if (STARTS_WITH(text, "\x1F\x8B"))
    TRY(convert(text, gunzip));
  TRY(refuse_foreign_format((const uint8_t *)text->bytes, text->size));
  if (STARTS_WITH(text, "PK\3\4"))
    return FAIL(TNP_INVALID,
                "it is a ZIP file; export a workbook as CSV, or use tnp.load for .npz");
  if (find_units(text).size > 1)
    TRY(convert(text, from_wide_units));
  if (memchr(text->bytes, '\0', text->size))
    return FAIL(TNP_INVALID, "it is not text; for .npy and safetensors files, use tnp.load");

  if (STARTS_WITH(text, "\xEF\xBB\xBF")) {
    text->size -= 3;
    memmove(text->bytes, text->bytes + 3, text->size);
  }
  if (!looks_like_utf8(text))
    TRY(convert(text, from_windows_1252));
  if (text->size > 0 && text->bytes[text->size - 1] == DOS_END_OF_FILE)
    text->size--;
  text->bytes[text->size] = '\0';
  return TNP_OK;
}

/* Decodes the bytes that were read with this `status`, and hands them over or frees them. */
static tnp_status finish(tnp_text *text, tnp_status status, tnp_text **result) {
  if (status == TNP_OK)
    status = decode(text);
  if (status == TNP_OK && !(*result = heap_allocate(1, sizeof *text)))
    status = TNP_OUT_OF_MEMORY;
  if (status == TNP_OK)
    **result = *text;
  else
    heap_free(text->bytes);
  return status;
}

tnp_status tnp_text_open(const char *path, tnp_text **result) {
  FILE *file = file_open_to_read(path);
  if (!file)
    return FAIL(TNP_INVALID, "%s", strerror(errno));
  tnp_text text = {0};
  tnp_status status = read_all(file, &text);
  fclose(file);
  return finish(&text, status, result);
}

tnp_status tnp_text_open_bytes(const void *bytes, size_t count, tnp_text **result) {
  tnp_text text = {0};
  TRY(reserve(&text, count));
  memcpy(text.bytes, bytes, count);
  text.size = count;
  return finish(&text, TNP_OK, result);
}

void tnp_text_close(tnp_text *text) {
  heap_free(text->bytes);
  heap_free(text);
}
