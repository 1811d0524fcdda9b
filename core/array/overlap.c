/* Which bytes an array touches, and whether two arrays share any. */
#include <stdlib.h>

#include "array/array.h"
#include "device/device.h"

/* The byte span of the array, ignoring axes whose byte stride is a multiple of `period`. A period
 * of 0 ignores none. */
static void partial_span(const tnp_array *array, int64_t period, int64_t *low, int64_t *high) {
  *low = 0;
  *high = array->itemsize;
  for (int axis = 0; axis < array->ndim; axis++) {
    int64_t stride = array->strides[axis] * array->itemsize;
    if (period == 0 || stride % period != 0)
      *(stride < 0 ? low : high) += stride * (array->shape[axis] - 1);
  }
}

void array_span(const tnp_array *array, int64_t *low, int64_t *high) {
  if (array->size == 0)
    *low = *high = 0;
  else
    partial_span(array, 0, low, high);
}

/* With memory cut into rows of `period` bytes, whether the arrays keep to different columns. */
static bool in_different_columns(const tnp_array *a, const tnp_array *b, int64_t period) {
  if (period == 0)
    return false;
  int64_t a_low, a_high, b_low, b_high;
  partial_span(a, period, &a_low, &a_high);
  partial_span(b, period, &b_low, &b_high);
  int64_t distance = ((int64_t)(b->address - a->address) + b_low - a_low) % period;
  if (distance < 0)
    distance += period;
  return distance >= a_high - a_low && distance + b_high - b_low <= period;
}

static int64_t greatest_common_divisor(int64_t a, int64_t b) {
  while (b != 0) {
    int64_t remainder = a % b;
    a = b;
    b = remainder;
  }
  return a;
}

/* Recognises common layouts whose spans overlap but whose elements do not, such as the fields of
 * interleaved vertices. */
static bool interleaved(const tnp_array *a, const tnp_array *b) {
  const tnp_array *both[] = {a, b};
  int64_t common = 0;
  for (int i = 0; i < 2; i++) {
    for (int axis = 0; axis < both[i]->ndim; axis++) {
      if (both[i]->shape[axis] == 1)
        continue;
      int64_t period = llabs(both[i]->strides[axis]) * both[i]->itemsize;
      if (in_different_columns(a, b, period))
        return true;
      common = greatest_common_divisor(common, period);
    }
  }
  return in_different_columns(a, b, common);
}

bool arrays_may_overlap(const tnp_array *a, const tnp_array *b) {
  /* On the CPU, foreign memory can be an alias of any buffer. */
  bool same_memory = a->device == b->device && (a->device == CPU || a->buffer == b->buffer);
  if (!same_memory || a->size == 0 || b->size == 0)
    return false;
  int64_t a_low, a_high, b_low, b_high, distance = (int64_t)(b->address - a->address);
  array_span(a, &a_low, &a_high);
  array_span(b, &b_low, &b_high);
  return distance + b_low < a_high && a_low < distance + b_high && !interleaved(a, b);
}

bool arrays_coincide(const tnp_array *a, const tnp_array *b) {
  if (a->device != b->device || a->buffer != b->buffer || a->address != b->address ||
      a->itemsize != b->itemsize || a->ndim != b->ndim)
    return false;
  for (int axis = 0; axis < a->ndim; axis++)
    if (a->shape[axis] != b->shape[axis] ||
        (a->shape[axis] != 1 && a->strides[axis] != b->strides[axis]))
      return false;
  return true;
}
