/* Where a mask is true. The answer's length depends on the data, so it is no kernel. */
#include "array/array.h"
#include "base/error.h"
#include "binding/operation.h"
#include "device/device.h"

static bool is_plain(const tnp_array *array, tnp_dtype dtype) {
  return array_is_stored(array) && array->device == CPU && array->contiguous &&
         array->dtype == dtype;
}

tnp_status tnp_list_true(const tnp_array *mask, tnp_array *positions) {
  if (!is_plain(mask, TNP_BOOL) || !is_plain(positions, TNP_INT64))
    return FAIL(TNP_INVALID, "listing a mask takes contiguous bool and int64 arrays on the CPU");
  const uint8_t *truths = (const uint8_t *)mask->address;
  int64_t *found = (int64_t *)positions->address;
  const int64_t length = (int64_t)mask->size, room = (int64_t)positions->size;
  /* Every position is written, and kept only if true, so no branch depends on the data. */
  int64_t count = 0;
  for (int64_t i = 0; i < length && count < room; i++) {
    found[count] = i + 1;
    count += truths[i] != 0;
  }
  if (count < room)
    return FAIL(TNP_INVALID, "the mask holds bytes other than 0 and 1; wrap such memory as uint8");
  return TNP_OK;
}
