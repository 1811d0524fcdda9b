/* An array's bytes, seen as another type. */
#include <string.h>

#include "array/array.h"
#include "base/error.h"
#include "binding/interop.h"
#include "device/device.h"

/* As in NumPy, a type of another size changes the length of the last axis. */
static tnp_status resize_last_axis(const tnp_array *array, int size, int64_t *shape) {
  int last = array->ndim - 1;
  if (last < 0)
    return FAIL(TNP_INVALID, "a 0-d array can be viewed only as a type of the same size");
  if (array->size > 0 && shape[last] > 1 && array->strides[last] != 1)
    return FAIL(TNP_INVALID, "for a type of another size, the last axis must be contiguous: "
                             "view a copy");
  if (shape[last] * array->itemsize % size != 0)
    return FAIL(TNP_INVALID, "the last axis of shape %s does not divide into elements of %d bytes",
                shape_text(array->ndim, array->shape).text, size);
  shape[last] = shape[last] * array->itemsize / size;
  return TNP_OK;
}

static tnp_status fail_alignment(int dtype) {
  return FAIL(TNP_INVALID, "these elements are not aligned for %s: view a copy",
              type_info[dtype].name);
}

tnp_status tnp_reinterpret(const tnp_array *array, int dtype, tnp_array *view) {
  if (dtype == TNP_BOOL && array->dtype != TNP_BOOL)
    return FAIL(TNP_INVALID, "the bytes of a bool must be 0 or 1: view uint8, and take x:ne(0)");
  int size = type_info[dtype].size;
  int64_t shape[TNP_MAX_DIMS];
  memcpy(shape, array->shape, sizeof shape);
  if (size != array->itemsize)
    TRY(resize_last_axis(array, size, shape));
  TRY(tnp_describe(view, array->device, dtype, array->ndim, shape));

  int kept_axes = size == array->itemsize ? array->ndim : array->ndim - 1;
  for (int axis = 0; axis < kept_axes && view->size > 0; axis++) {
    int64_t bytes = array->strides[axis] * array->itemsize;
    if (shape[axis] > 1 && bytes % size != 0)
      return fail_alignment(dtype);
    view->strides[axis] = bytes / size;
  }
  /* The CPU needs a complex number aligned only to its real type. Other devices need its full
   * size. */
  int alignment = array->device == CPU ? type_info[type_info[dtype].part].size : size;
  if (view->size > 0 && array->address % (unsigned)alignment != 0)
    return fail_alignment(dtype);
  array_refresh(view);

  view->is_view = true;
  view->readonly = array->readonly || (array->dtype == TNP_BOOL && dtype != TNP_BOOL);
  if (array_is_stored(array))
    view_attach(view, array, 0);
  if (view->state == TNP_COUNTED)
    buffer_retain(view->buffer);
  return TNP_OK;
}

static tnp_status copy_bytes(const tnp_operation *operation, const tnp_array *const *operands,
                             int operand_count, tnp_array *const *results, int result_count) {
  (void)operation, (void)operand_count, (void)result_count;
  if (results[0]->size > 0)
    memcpy((void *)results[0]->address, (void *)operands[0]->address, array_bytes(results[0]));
  return TNP_OK;
}

const tnp_routine *tnp_copy_bytes_routine(void) {
  static const tnp_routine routine = {.name = "view", .call = copy_bytes};
  return &routine;
}
