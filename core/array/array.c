/* An array's description and storage, and the public functions that read them. */
#include "array/array.h"

#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "binding/interop.h"
#include "device/device.h"

/* A double is exact up to this count, and byte offsets cannot overflow. */
static const int64_t max_elements = INT64_C(1) << 53;

tnp_status tnp_describe(tnp_array *array, int device, int dtype, int ndim, const int64_t *shape) {
  if (dtype < 0 || dtype >= DTYPE_COUNT)
    return FAIL(TNP_INVALID, "there is no type with the code %d", dtype);
  if (device != CPU && !device_at(device))
    return FAIL(TNP_INVALID, "there is no device with the index %d", device);
  if (ndim < 0 || ndim > TNP_MAX_DIMS)
    return FAIL(TNP_INVALID, "an array has at most %d axes, not %d", TNP_MAX_DIMS, ndim);

  int64_t stride = 1;
  bool empty = false;
  for (int axis = ndim - 1; axis >= 0; axis--) {
    int64_t length = shape[axis];
    if (length < 0)
      return FAIL(TNP_INVALID, "shape %s has a negative length", shape_text(ndim, shape).text);
    array->shape[axis] = length;
    array->strides[axis] = stride;
    empty |= length == 0;
    if (__builtin_mul_overflow(stride, length ? length : 1, &stride) || stride > max_elements)
      return FAIL(TNP_INVALID, "shape %s is too large", shape_text(ndim, shape).text);
  }
  array->size = empty ? 0 : (double)stride;
  array->ndim = (uint8_t)ndim;
  array_set_placeholder(array, device, (tnp_dtype)dtype);
  return TNP_OK;
}

void array_refresh(tnp_array *array) {
  int64_t size = 1;
  bool contiguous = true;
  for (int axis = array->ndim - 1; axis >= 0; axis--) {
    contiguous &= array->shape[axis] == 1 || array->strides[axis] == size;
    size *= array->shape[axis];
  }
  array->size = (double)size;
  array->contiguous = contiguous || size == 0;
}

size_t array_bytes(const tnp_array *array) {
  return (size_t)(int64_t)array->size * array->itemsize;
}

static tnp_status check_blank(const tnp_array *array) {
  if (array->state != TNP_PLACEHOLDER || !array->contiguous)
    return FAIL(TNP_INVALID, "only a contiguous placeholder can be given storage");
  return TNP_OK;
}

static void attach_buffer(tnp_array *array) {
  array->address = array->buffer->base;
  array->version = &array->buffer->version;
  array->state = TNP_COUNTED;
}

tnp_status tnp_allocate(tnp_array *array) {
  TRY(check_blank(array));
  size_t bytes = array_bytes(array);
  if (bytes == 0 || (array->device == CPU && bytes <= array->capacity)) {
    array->address = array->device == CPU ? (uintptr_t)(array + 1) : 0;
    array->version = &array->own_version;
    array->state = TNP_BORROWED;
    return TNP_OK;
  }
  TRY(buffer_new(array->device, bytes, &array->buffer));
  attach_buffer(array);
  return TNP_OK;
}

tnp_status tnp_allocate_zeros(tnp_array *array) {
  TRY(check_blank(array));
  TRY(buffer_new_zeros(array_bytes(array), &array->buffer));
  attach_buffer(array);
  return TNP_OK;
}

tnp_status tnp_move_to_buffer(const tnp_array *holder, tnp_array *const *users, int count) {
  const uintptr_t room = (uintptr_t)(holder + 1);
  tnp_buffer *buffer;
  TRY(buffer_new(CPU, holder->capacity, &buffer));
  memcpy((void *)buffer->base, holder + 1, holder->capacity);
  buffer->version = holder->own_version;
  for (int i = 0; i < count; i++) {
    tnp_array *user = users[i];
    if (user->state != TNP_BORROWED || user->address - room >= holder->capacity)
      continue;
    user->address = buffer->base + (user->address - room);
    user->buffer = buffer;
    user->version = &buffer->version;
    user->state = TNP_COUNTED;
    buffer_retain(buffer);
  }
  buffer_release(buffer);
  return TNP_OK;
}

/* Converts strides in bytes, refusing those that no real block of memory could have. */
static tnp_status adopt_strides(tnp_array *array, const int64_t *byte_strides) {
  double reach = 0;
  for (int axis = 0; axis < array->ndim; axis++) {
    int64_t stride = byte_strides[axis];
    if (array->shape[axis] > 1 && stride % array->itemsize != 0)
      return FAIL(TNP_INVALID, "strides %s are not multiples of the %d bytes of a %s",
                  shape_text(array->ndim, byte_strides).text, array->itemsize,
                  type_info[array->dtype].name);
    reach += __builtin_fabs((double)stride) * (double)(array->shape[axis] - 1);
  }
  if (reach > (double)max_elements)
    return FAIL(TNP_INVALID, "strides %s are too large",
                shape_text(array->ndim, byte_strides).text);

  for (int axis = 0; axis < array->ndim; axis++) {
    if (array->shape[axis] == 1)
      continue;
    array->strides[axis] = byte_strides[axis] / array->itemsize;
    array->readonly |= byte_strides[axis] == 0; /* as any broadcast view is */
  }
  array_refresh(array);
  return TNP_OK;
}

tnp_status tnp_wrap(tnp_array *array, void *data, const int64_t *byte_strides) {
  TRY(check_blank(array));
  if (array->device != CPU)
    return FAIL(TNP_INVALID, "only a CPU array can wrap a pointer");
  if (array->size == 0)
    return tnp_allocate(array);
  if (!data)
    return FAIL(TNP_INVALID, "the pointer is NULL");
  unsigned alignment = COMPLEXES >> array->dtype & 1 ? array->itemsize / 2U : array->itemsize;
  if ((uintptr_t)data % alignment != 0)
    return FAIL(TNP_INVALID, "the pointer %p is not aligned to the %u bytes that %s needs", data,
                alignment, type_info[array->dtype].name);
  if (byte_strides)
    TRY(adopt_strides(array, byte_strides));
  array->address = (uintptr_t)data;
  array->version = &array->own_version;
  array->state = TNP_BORROWED;
  return TNP_OK;
}

double tnp_release(tnp_array *array) {
  size_t bytes = 0;
  if (array->state == TNP_COUNTED) {
    array->own_version = array->buffer->version;
    bytes = buffer_release(array->buffer);
  }
  array->buffer = NULL;
  array->address = 0;
  array->version = &array->own_version;
  array->state = TNP_FREED;
  return (double)bytes;
}

void array_deallocate(tnp_array *array) {
  tnp_release(array);
  array->state = TNP_PLACEHOLDER;
}

tnp_status array_check_stored(const tnp_array *array) {
  if (!array)
    return FAIL(TNP_INVALID, "the array is NULL");
  switch ((tnp_state)array->state) {
  case TNP_BORROWED:
  case TNP_COUNTED: return TNP_OK;
  case TNP_PLACEHOLDER:
    return FAIL(TNP_INVALID, "this array is traced and has no values: return it from the function "
                             "that made it, and use that result");
  case TNP_OVERWRITTEN:
    return FAIL(TNP_INVALID, "a value that the gradient needs was overwritten: write to a copy, or "
                             "use x:at(index):set(value)");
  default:
    return FAIL(TNP_INVALID, "this array was freed, by its free method or at the end of a "
                             "tnp.scope: return it from the scope, or pass it to tnp.keep");
  }
}

tnp_status array_check_writable(const tnp_array *array) {
  TRY(array_check_stored(array));
  if (array->readonly)
    return FAIL(TNP_INVALID, "this array is read-only: write to a copy");
  return TNP_OK;
}

tnp_status array_check_fits(const tnp_array *source, const tnp_array *target) {
  for (int axis = 0; axis < source->ndim; axis++) {
    int own = axis + target->ndim - source->ndim;
    if (source->shape[axis] != 1 && (own < 0 || source->shape[axis] != target->shape[own]))
      return FAIL(TNP_INVALID, "cannot broadcast shape %s into shape %s",
                  shape_text(source->ndim, source->shape).text,
                  shape_text(target->ndim, target->shape).text);
  }
  return TNP_OK;
}

tnp_status array_check_axis(const tnp_array *array, int64_t axis) {
  if (axis < 0 || axis >= array->ndim)
    return FAIL(TNP_INVALID, "axis %.0f is out of range for shape %s", (double)axis + 1,
                shape_text(array->ndim, array->shape).text);
  return TNP_OK;
}

bool array_is_host_scalar(const tnp_array *array) {
  for (int axis = 0; axis < array->ndim; axis++)
    if (array->shape[axis] != 1 && array->strides[axis] != 0)
      return false;
  return array->device == CPU && array->size > 0;
}

const char *tnp_version(void) { return TNP_VERSION; }
tnp_dtype tnp_array_dtype(const tnp_array *array) { return (tnp_dtype)array->dtype; }
int tnp_array_ndim(const tnp_array *array) { return array->ndim; }
const int64_t *tnp_array_shape(const tnp_array *array) { return array->shape; }
const int64_t *tnp_array_strides(const tnp_array *array) { return array->strides; }

tnp_status tnp_array_data(const tnp_array *array, void **data) {
  TRY(array_check_stored(array));
  if (array->device != CPU)
    return FAIL(TNP_INVALID, "this array is on %s: move it with x:to(\"CPU\")",
                device_at(array->device)->name);
  *data = (void *)array->address;
  return TNP_OK;
}

int tnp_likeness(const tnp_array *a, const tnp_array *b) {
  if (a->dtype != b->dtype || a->device != b->device || a->ndim != b->ndim)
    return TNP_UNLIKE;
  int likeness = TNP_SAME_LAYOUT;
  for (int axis = 0; axis < a->ndim; axis++) {
    if (a->shape[axis] != b->shape[axis])
      return TNP_UNLIKE;
    if (a->strides[axis] != b->strides[axis])
      likeness = TNP_SAME_SHAPE;
  }
  return likeness;
}
