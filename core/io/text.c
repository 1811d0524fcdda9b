/* Reads a text file whole, unpacks it if it is gzipped, and converts it to UTF-8. */
#include "io/text.h"

#include <errno.h>
#include <iconv.h>
#include <limits.h>
#include <string.h>
#include <zlib.h>

#include "base/error.h"
#include "base/filesystem.h"
#include "base/memory.h"
#include "io/source.h"

enum { PIECE_BYTES = 1 << 16 };

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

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

/* Takes the bytes out of a text, which a conversion then fills again. */
static tnp_text take_bytes(tnp_text *text) {
  tnp_text taken = *text;
  *text = (tnp_text){0};
  return taken;
}

static tnp_status gunzip(tnp_text *text) {
  enum { GZIP = MAX_WBITS + 16 };
  z_stream inflater = {0};
  if (inflateInit2(&inflater, GZIP) != Z_OK)
    return FAIL(TNP_OUT_OF_MEMORY, "out of memory for unpacking");
  tnp_text packed = take_bytes(text);
  tnp_status status = inflate_all(&inflater, &packed, text);
  inflateEnd(&inflater);
  heap_free(packed.bytes);
  return status;
}

static size_t line_at(const tnp_text *text, size_t offset) {
  size_t line = 1;
  for (size_t i = 0; i < offset; i++)
    line += text->bytes[i] == '\r' ||
            (text->bytes[i] == '\n' && (i == 0 || text->bytes[i - 1] != '\r'));
  return line;
}

static tnp_status convert_all(iconv_t converter, const char *encoding, const tnp_text *encoded,
                              tnp_text *text) {
  char *input = encoded->bytes;
  size_t input_left = encoded->size;
  for (bool flushed = false; !flushed;) {
    TRY(reserve(text, input_left + PIECE_BYTES));
    char *output = text->bytes + text->size;
    size_t output_left = room(text);
    /* A last call with no input flushes a letter that iconv held back in case an accent
     * followed. */
    flushed = input_left == 0;
    size_t result = iconv(converter, flushed ? NULL : &input, &input_left, &output, &output_left);
    text->size = output - text->bytes;
    if (result == (size_t)-1 && errno != E2BIG)
      return FAIL(TNP_INVALID, "line %zu is not valid %s; pass another `encoding`",
                  line_at(text, text->size), encoding);
  }
  return TNP_OK;
}

static tnp_status convert_to_utf8(tnp_text *text, const char *encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if ((intptr_t)converter == -1)
    return FAIL(TNP_INVALID, "there is no encoding \"%.40s\"; `iconv -l` lists them", encoding);
  bool was_marked = STARTS_WITH(text, BYTE_ORDER_MARK);
  tnp_text encoded = take_bytes(text);
  tnp_status status = convert_all(converter, encoding, &encoded, text);
  iconv_close(converter);
  heap_free(encoded.bytes);
  if (status == TNP_OK && was_marked && !STARTS_WITH(text, BYTE_ORDER_MARK))
    return FAIL(TNP_INVALID, "it is marked as UTF-8, not %s; leave out `encoding`", encoding);
  return status;
}

static tnp_status check_utf8(const tnp_text *text) {
  const char *zero = memchr(text->bytes, '\0', text->size);
  if (zero)
    return FAIL(TNP_INVALID,
                "line %zu has a zero byte; remove it, or pass the file's encoding, as in "
                "encoding = \"UTF-16\", or for .npy and safetensors files, use tnp.load",
                line_at(text, zero - text->bytes));
  size_t valid = tnp_utf8_prefix(text->bytes, text->size);
  if (valid < text->size)
    return FAIL(
        TNP_INVALID,
        "line %zu is not UTF-8; pass the file's encoding, as in encoding = \"WINDOWS-1252\"",
        line_at(text, valid));
  return TNP_OK;
}

static tnp_status decode(tnp_text *text, const char *encoding) {
  enum { DOS_END_OF_FILE = 0x1A };
  if (STARTS_WITH(text, "\x1F\x8B"))
    TRY(gunzip(text));
  TRY(refuse_foreign_format((const uint8_t *)text->bytes, text->size));
  if (STARTS_WITH(text, "PK\3\4"))
    return FAIL(TNP_INVALID,
                "it is a ZIP file; export a workbook as CSV, or use tnp.load for .npz");
  if (encoding)
    TRY(convert_to_utf8(text, encoding));
  TRY(check_utf8(text));

  if (STARTS_WITH(text, BYTE_ORDER_MARK)) {
    text->size -= strlen(BYTE_ORDER_MARK);
    memmove(text->bytes, text->bytes + strlen(BYTE_ORDER_MARK), text->size);
  }
  if (text->size > 0 && text->bytes[text->size - 1] == DOS_END_OF_FILE)
    text->size--;
  text->bytes[text->size] = '\0';
  return TNP_OK;
}

/* If `status`, from reading the bytes, is TNP_OK, decodes them into `result`. On any failure it
 * frees them. */
static tnp_status finish(tnp_text *text, tnp_status status, const char *encoding,
                         tnp_text **result) {
  if (status == TNP_OK)
    status = decode(text, encoding);
  if (status == TNP_OK && !(*result = heap_allocate(1, sizeof *text)))
    status = TNP_OUT_OF_MEMORY;
  if (status == TNP_OK)
    **result = *text;
  else
    heap_free(text->bytes);
  return status;
}

tnp_status tnp_text_open(const char *path, const char *encoding, tnp_text **result) {
  FILE *file = file_open_to_read(path);
  if (!file)
    return FAIL(TNP_INVALID, "%s", strerror(errno));
  tnp_text text = {0};
  tnp_status status = read_all(file, &text);
  fclose(file);
  return finish(&text, status, encoding, result);
}

tnp_status tnp_text_open_bytes(const void *bytes, size_t count, const char *encoding,
                               tnp_text **result) {
  tnp_text text = {0};
  TRY(reserve(&text, count));
  memcpy(text.bytes, bytes, count);
  text.size = count;
  return finish(&text, TNP_OK, encoding, result);
}

void tnp_text_close(tnp_text *text) {
  heap_free(text->bytes);
  heap_free(text);
}
