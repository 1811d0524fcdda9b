/* Types, shapes and byte orders: what the formats have in common. */
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "io/formats.h"

const StoredType stored_types[DTYPE_COUNT] = {
    [TNP_BOOL] = {"b1", "BOOL"},     [TNP_INT8] = {"i1", "I8"},
    [TNP_INT16] = {"i2", "I16"},     [TNP_INT32] = {"i4", "I32"},
    [TNP_INT64] = {"i8", "I64"},     [TNP_UINT8] = {"u1", "U8"},
    [TNP_UINT16] = {"u2", "U16"},    [TNP_UINT32] = {"u4", "U32"},
    [TNP_UINT64] = {"u8", "U64"},    [TNP_FLOAT16] = {"f2", "F16"},
    [TNP_FLOAT32] = {"f4", "F32"},   [TNP_FLOAT64] = {"f8", "F64"},
    [TNP_COMPLEX64] = {"c8", "C64"}, [TNP_COMPLEX128] = {"c16", NULL},
    [TNP_BFLOAT16] = {NULL, "BF16"},
};

tnp_status layout_add_axis(StoredLayout *layout, int64_t length) {
  if (layout->array.ndim == TNP_MAX_DIMS)
    return FAIL(TNP_INVALID, "it has more than %d axes", TNP_MAX_DIMS);
  layout->array.shape[layout->array.ndim++] = length;
  return TNP_OK;
}

tnp_status layout_measure(StoredLayout *layout, uint64_t available) {
  tnp_stored_array *array = &layout->array;
  ptrdiff_t bytes = type_info[array->dtype].size;
  bool empty = false;
  for (int axis = 0; axis < array->ndim; axis++) {
    if (array->shape[axis] == 0)
      empty = true;
    else if (__builtin_mul_overflow(bytes, array->shape[axis], &bytes))
      return FAIL(TNP_INVALID, "its shape %s is too large for any array",
                  shape_text(array->ndim, array->shape).text);
  }
  array->bytes = empty ? 0 : (size_t)bytes;
  if (array->bytes > available)
    return FAIL(TNP_INVALID, "it is truncated: shape %s needs %zu bytes, and there are %" PRIu64,
                shape_text(array->ndim, array->shape).text, array->bytes, available);
  return TNP_OK;
}

static void reverse_words(uint8_t *bytes, size_t count, int word_size) {
  for (uint8_t *word = bytes; word < bytes + count; word += word_size) {
    for (int low = 0, high = word_size - 1; low < high; low++, high--) {
      uint8_t byte = word[low];
      word[low] = word[high];
      word[high] = byte;
    }
  }
}

void layout_decode(const StoredLayout *layout, void *values) {
  uint8_t *bytes = values;
  size_t count = layout->array.bytes;
  int dtype = layout->array.dtype;
  if (count == 0)
    return;
  if (dtype == TNP_BOOL) {
    /* The kernels rely on true being exactly 1. */
    for (size_t i = 0; i < count; i++)
      bytes[i] = bytes[i] != 0;
  } else if (layout->big_endian) {
    int parts = dtype == TNP_COMPLEX64 || dtype == TNP_COMPLEX128 ? 2 : 1;
    reverse_words(bytes, count, type_info[dtype].size / parts);
  }
}
