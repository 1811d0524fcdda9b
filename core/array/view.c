/* The layouts of views: the same elements under another shape and other strides. */
#include <inttypes.h>

#include "array/array.h"
#include "base/error.h"

/* Gives the contiguous `view` the strides that make it a reshape of `array`. Returns false if the
 * reshape needs a copy. */
static bool restride(const tnp_array *array, tnp_array *view) {
  if (array->contiguous)
    return true;
  /* Working back from the last axis, each axis of the view consumes part of a run of evenly spaced
   * elements of the array. */
  int64_t strides[TNP_MAX_DIMS], run = 1, stride = 0;
  int own = array->ndim;
  for (int axis = view->ndim - 1; axis >= 0; axis--) {
    const int64_t length = view->shape[axis];
    while (run % length != 0) {
      own--;
      if (run == 1)
        stride = array->strides[own];
      else if (array->shape[own] != 1 && array->strides[own] != run * stride)
        return false;
      run *= array->shape[own];
    }
    strides[axis] = length == 1 ? 0 : stride;
    run /= length;
    stride *= length;
  }
  for (int axis = 0; axis < view->ndim; axis++)
    view->strides[axis] = strides[axis];
  view->contiguous = false;
  return true;
}

static tnp_status describe_like(const tnp_array *operand, int ndim, const int64_t *shape,
                                tnp_array *result) {
  return tnp_describe(result, operand->device, operand->dtype, ndim, shape);
}

static tnp_status infer_reshape(const tnp_operation *operation, const tnp_array *operand,
                                tnp_array *result) {
  TRY(describe_like(operand, operation->count, operation->values, result));
  if (result->size != operand->size)
    return FAIL(TNP_INVALID, "cannot reshape %s, of %.0f elements, to %s, of %.0f",
                shape_text(operand->ndim, operand->shape).text, operand->size,
                shape_text(result->ndim, result->shape).text, result->size);
  result->is_view = restride(operand, result);
  result->readonly = result->is_view && operand->readonly;
  return TNP_OK;
}

static tnp_status lay_out_broadcast(const tnp_operation *operation, const tnp_array *operand,
                                    tnp_array *result) {
  TRY(describe_like(operand, operation->count, operation->values, result));
  int added = result->ndim - operand->ndim;
  if (added < 0 || array_check_fits(operand, result) != TNP_OK)
    return FAIL(TNP_INVALID, "cannot broadcast shape %s to shape %s",
                shape_text(operand->ndim, operand->shape).text,
                shape_text(result->ndim, result->shape).text);
  for (int axis = 0; axis < result->ndim; axis++) {
    bool repeated = axis < added || operand->shape[axis - added] == 1;
    result->strides[axis] = repeated ? 0 : operand->strides[axis - added];
  }
  result->readonly = true;
  return TNP_OK;
}

static tnp_status lay_out_transpose(const tnp_operation *operation, const tnp_array *operand,
                                    tnp_array *result) {
  if (operation->count != operand->ndim)
    return FAIL(TNP_INVALID, "shape %s needs an order of %d axes, not %d",
                shape_text(operand->ndim, operand->shape).text, operand->ndim, operation->count);
  unsigned seen = 0;
  for (int axis = 0; axis < operand->ndim; axis++) {
    int64_t own = operation->values[axis];
    TRY(array_check_axis(operand, own));
    if (seen >> own & 1)
      return FAIL(TNP_INVALID, "axis %" PRId64 " is repeated", own + 1);
    seen |= 1U << own;
    result->shape[axis] = operand->shape[own];
    result->strides[axis] = operand->strides[own];
  }
  result->ndim = operand->ndim;
  return TNP_OK;
}

static tnp_status check_range(int64_t start, int64_t length, int64_t step, int64_t extent) {
  if (length == 0)
    return TNP_OK;
  int64_t last;
  if (length < 0 || __builtin_mul_overflow(length - 1, step, &last) ||
      __builtin_add_overflow(start, last, &last) || start < 0 || start >= extent || last < 0 ||
      last >= extent)
    return FAIL(TNP_INVALID,
                "%" PRId64 " elements from position %.0f in steps of %" PRId64
                " do not fit an axis of length %" PRId64,
                length, (double)start + 1, step, extent);
  return TNP_OK;
}

static tnp_status lay_out_slice(const tnp_operation *operation, const tnp_array *operand,
                                tnp_array *result) {
  if (operation->count != 3 * operand->ndim)
    return FAIL(TNP_INVALID, "a slice of shape %s needs %d values, not %d",
                shape_text(operand->ndim, operand->shape).text, 3 * operand->ndim,
                operation->count);
  result->ndim = 0;
  for (int axis = 0; axis < operand->ndim; axis++) {
    const int64_t *range = &operation->values[3 * axis];
    int64_t start = range[0], length = range[1], step = range[2], extent = operand->shape[axis];
    if (step == 0) {
      if (start < 0 || start >= extent)
        return fail_position("", start < 0 || start == INT64_MAX ? start : start + 1, extent);
      continue;
    }
    TRY(check_range(start, length, step, extent));
    result->shape[result->ndim] = length;
    result->strides[result->ndim++] = operand->strides[axis] * (length > 1 ? step : 1);
  }
  return TNP_OK;
}

static tnp_status lay_out_diagonal(const tnp_array *operand, tnp_array *result) {
  if (operand->ndim < 2)
    return FAIL(TNP_INVALID, "a diagonal needs two axes, but the shape is %s",
                shape_text(operand->ndim, operand->shape).text);
  int last = operand->ndim - 2;
  for (int axis = 0; axis <= last; axis++) {
    result->shape[axis] = operand->shape[axis];
    result->strides[axis] = operand->strides[axis];
  }
  if (operand->shape[last + 1] < result->shape[last])
    result->shape[last] = operand->shape[last + 1];
  result->strides[last] += operand->strides[last + 1];
  result->ndim = (uint8_t)(last + 1);
  result->readonly = true;
  return TNP_OK;
}

tnp_status view_infer(const tnp_operation *operation, const tnp_array *operand, tnp_array *result) {
  array_set_placeholder(result, operand->device, operand->dtype);
  switch (operation->code) {
  case OP_RESHAPE: return infer_reshape(operation, operand, result);
  case OP_BROADCAST: TRY(lay_out_broadcast(operation, operand, result)); break;
  case OP_TRANSPOSE: TRY(lay_out_transpose(operation, operand, result)); break;
  case OP_DIAGONAL: TRY(lay_out_diagonal(operand, result)); break;
  default: TRY(lay_out_slice(operation, operand, result)); break;
  }
  array_refresh(result);
  result->is_view = true;
  result->readonly |= operand->readonly;
  return TNP_OK;
}

int64_t view_offset(const tnp_operation *operation, const tnp_array *operand) {
  if (operation->code != OP_SLICE && operation->code != OP_UPDATE)
    return 0;
  int64_t offset = 0;
  for (int axis = 0; axis < operand->ndim; axis++) {
    const int64_t *range = &operation->values[3 * axis];
    if (range[2] != 0 && range[1] == 0)
      return 0; /* an empty slice may start anywhere */
    offset += range[0] * operand->strides[axis];
  }
  return offset * operand->itemsize;
}

void view_attach(tnp_array *view, const tnp_array *base, int64_t offset) {
  view->buffer = base->buffer;
  view->address = base->address + (uintptr_t)offset;
  view->version = base->version;
  view->state = base->state;
}

bool alias_reshaped(const tnp_array *array, int ndim, const int64_t *shape, tnp_array *view) {
  if (describe_like(array, ndim, shape, view) != TNP_OK || !restride(array, view))
    return false;
  view_attach(view, array, 0);
  return true;
}

tnp_status alias_updated(const tnp_operation *update, const tnp_array *base, tnp_array *view) {
  TRY(view_infer(update, base, view));
  view_attach(view, base, view_offset(update, base));
  return TNP_OK;
}
