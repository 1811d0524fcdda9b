/* The .npy format: a magic string, a version, the length of a Python dictionary literal that gives
 * the type, order and shape, that literal, and the values. */
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "io/formats.h"
#include "io/output.h"

enum {
  MAGIC_BYTES = sizeof NPY_MAGIC - 1,
  MAX_HEADER_BYTES = 10000, /* NumPy's own limit */
  ALIGNMENT = 64,
};

static tnp_status fail_to_parse(const char *expected, const char *at) {
  int shown = 0;
  while (shown < 24 && at[shown] >= 32 && at[shown] < 127)
    shown++;
  return FAIL(TNP_INVALID, "its header is damaged: expected %s at \"%.*s\"", expected, shown, at);
}

static void skip_spaces(const char **at) { *at += strspn(*at, " \t\r\n"); }

static bool take(const char **at, const char *token) {
  skip_spaces(at);
  size_t length = strlen(token);
  if (strncmp(*at, token, length) != 0)
    return false;
  *at += length;
  return true;
}

typedef char Word[32];

static tnp_status parse_string(const char **at, Word word) {
  take(at, "u"); /* Python 2's Unicode strings */
  char quote = **at;
  const char *end = quote == '\'' || quote == '"' ? strchr(*at + 1, quote) : NULL;
  if (!end || (size_t)(end - *at) > sizeof(Word))
    return fail_to_parse("a short string", *at);
  size_t length = end - *at - 1;
  memcpy(word, *at + 1, length);
  word[length] = '\0';
  *at = end + 1;
  return TNP_OK;
}

static tnp_status refuse_type(const char *descr, char kind) {
  if (kind == 'O')
    return FAIL(TNP_INVALID, "it is a pickled array of Python objects, which could run code; "
                             "save it again with a numeric dtype");
  const char *content = kind == 'U' || kind == 'S'   ? "strings"
                        : kind == 'M' || kind == 'm' ? "dates or durations"
                                                     : "values";
  return FAIL(TNP_INVALID, "it holds %s of dtype '%s', which tnp does not have", content, descr);
}

/* NumPy also knows a type by a letter or a name. A C long is taken to have 64 bits. */
static const char *standard_code(const char *code) {
  static const char *const aliases[][2] = {
      {"?", "b1"},         {"b", "i1"},        {"h", "i2"},       {"i", "i4"},
      {"q", "i8"},         {"B", "u1"},        {"H", "u2"},       {"I", "u4"},
      {"Q", "u8"},         {"e", "f2"},        {"f", "f4"},       {"d", "f8"},
      {"F", "c8"},         {"D", "c16"},       {"l", "i8"},       {"L", "u8"},
      {"p", "i8"},         {"P", "u8"},        {"n", "i8"},       {"N", "u8"},
      {"bool_", "b1"},     {"byte", "i1"},     {"short", "i2"},   {"intc", "i4"},
      {"longlong", "i8"},  {"int", "i8"},      {"int_", "i8"},    {"intp", "i8"},
      {"long", "i8"},      {"ubyte", "u1"},    {"ushort", "u2"},  {"uintc", "u4"},
      {"ulonglong", "u8"}, {"uint", "u8"},     {"uintp", "u8"},   {"ulong", "u8"},
      {"half", "f2"},      {"single", "f4"},   {"double", "f8"},  {"float", "f8"},
      {"csingle", "c8"},   {"cdouble", "c16"}, {"complex", "c16"}};
  for (size_t i = 0; i < sizeof aliases / sizeof *aliases; i++) {
    if (strcmp(code, aliases[i][0]) == 0)
      return aliases[i][1];
  }
  return code;
}

static tnp_status parse_type(const char **at, StoredLayout *layout) {
  if (take(at, "["))
    return FAIL(TNP_INVALID, "it is a structured array; save each field as an array of its own");
  Word descr = "";
  TRY(parse_string(at, descr));
  const char *code = standard_code(descr[0] && strchr("<>|=", descr[0]) ? descr + 1 : descr);
  layout->big_endian = descr[0] == '>';
  for (int dtype = 0; dtype < DTYPE_COUNT; dtype++) {
    const char *own_code = stored_types[dtype].npy;
    if (own_code && (strcmp(code, own_code) == 0 || strcmp(code, type_info[dtype].name) == 0)) {
      layout->array.dtype = dtype;
      return TNP_OK;
    }
  }
  return refuse_type(descr, code[0]);
}

static tnp_status parse_order(const char **at, StoredLayout *layout) {
  layout->array.transposed = take(at, "True");
  return layout->array.transposed || take(at, "False") ? TNP_OK
                                                       : fail_to_parse("True or False", *at);
}

static tnp_status parse_shape(const char **at, StoredLayout *layout) {
  if (!take(at, "("))
    return fail_to_parse("a shape", *at);
  while (!take(at, ")")) {
    size_t digits = strspn(*at, "0123456789");
    if (digits == 0 || digits > 18)
      return fail_to_parse("a length", *at);
    int64_t length = 0;
    while (digits-- > 0)
      length = length * 10 + (*(*at)++ - '0');
    TRY(layout_add_axis(layout, length));
    take(at, "L"); /* Python 2's long integers */
    if (!take(at, ",") && **at != ')')
      return fail_to_parse("a comma", *at);
  }
  return TNP_OK;
}

static tnp_status parse_dictionary(const char *text, StoredLayout *layout) {
  static const struct {
    const char *key;
    tnp_status (*parse)(const char **at, StoredLayout *layout);
  } fields[] = {{"descr", parse_type}, {"fortran_order", parse_order}, {"shape", parse_shape}};
  enum { FIELD_COUNT = sizeof fields / sizeof *fields };

  bool seen[FIELD_COUNT] = {false};
  const char *at = text;
  if (!take(&at, "{"))
    return fail_to_parse("a dictionary", at);
  for (int count = 0; count < FIELD_COUNT; count++) {
    const char *start = at;
    Word key = "";
    TRY(parse_string(&at, key));
    int field = 0;
    while (field < FIELD_COUNT && strcmp(key, fields[field].key) != 0)
      field++;
    if (field == FIELD_COUNT || seen[field] || !take(&at, ":"))
      return fail_to_parse("each of descr, fortran_order and shape once", start);
    seen[field] = true;
    TRY(fields[field].parse(&at, layout));
    take(&at, ",");
  }
  if (!take(&at, "}"))
    return fail_to_parse("the end of the dictionary", at);
  skip_spaces(&at);
  return *at ? fail_to_parse("only spaces", at) : TNP_OK;
}

static void reverse_axes(tnp_stored_array *array) {
  for (int low = 0, high = array->ndim - 1; low < high; low++, high--) {
    int64_t length = array->shape[low];
    array->shape[low] = array->shape[high];
    array->shape[high] = length;
  }
}

tnp_status npy_read_header(Stream *stream, StoredLayout *layout) {
  uint8_t start[MAGIC_BYTES + 2];
  TRY(stream_read(stream, start, sizeof start));
  if (memcmp(start, NPY_MAGIC, MAGIC_BYTES) != 0)
    return FAIL(TNP_INVALID, "it does not start as an .npy file does");
  int major = start[MAGIC_BYTES], minor = start[MAGIC_BYTES + 1];
  if (major < 1 || major > 3 || minor != 0)
    return FAIL(TNP_INVALID, "it is in .npy version %d.%d; tnp reads 1.0 to 3.0", major, minor);

  uint32_t length = 0;
  TRY(stream_read(stream, &length, major == 1 ? 2 : 4));
  if (length > MAX_HEADER_BYTES)
    return FAIL(TNP_INVALID, "its header claims %" PRIu32 " bytes, over the limit of %d", length,
                MAX_HEADER_BYTES);
  char text[MAX_HEADER_BYTES + 1];
  TRY(stream_read(stream, text, length));
  text[length] = '\0';

  TRY(parse_dictionary(text, layout));
  TRY(layout_measure(layout, stream->remaining));
  if (layout->array.transposed)
    reverse_axes(&layout->array);
  return TNP_OK;
}

tnp_status npy_check_type(const tnp_array *array) {
  if (!stored_types[array->dtype].npy)
    return FAIL(TNP_INVALID,
                "NumPy's files have no %s; use save_safetensors, or astype \"float32\"",
                type_info[array->dtype].name);
  return TNP_OK;
}

NpyHeader npy_header(const tnp_array *array) {
  enum { PREFIX_BYTES = MAGIC_BYTES + 4 };
  NpyHeader result = {.bytes = NPY_MAGIC "\x01"};
  char *header = result.bytes;
  const StoredType *type = &stored_types[array->dtype];
  int size = PREFIX_BYTES + snprintf(header + PREFIX_BYTES, sizeof result.bytes - PREFIX_BYTES,
                                     "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                                     type_info[array->dtype].size == 1 ? '|' : '<', type->npy);
  for (int axis = 0; axis < array->ndim; axis++)
    size += snprintf(header + size, sizeof result.bytes - size, "%s%" PRId64, axis ? ", " : "",
                     array->shape[axis]);
  size +=
      snprintf(header + size, sizeof result.bytes - size, "%s), }", array->ndim == 1 ? "," : "");
  while ((size + 1) % ALIGNMENT != 0)
    header[size++] = ' ';
  header[size++] = '\n';

  uint16_t length = (uint16_t)(size - PREFIX_BYTES);
  memcpy(header + PREFIX_BYTES - sizeof length, &length, sizeof length);
  result.size = size;
  return result;
}

tnp_status tnp_write_npy(tnp_output *output, const tnp_array *array) {
  TRY(npy_check_type(array));
  NpyHeader header = npy_header(array);
  TRY(tnp_output_write(output, header.bytes, header.size));
  return output_write_values(output, array);
}
