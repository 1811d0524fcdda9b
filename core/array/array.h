/* Internal functions on arrays: checks, overlap, shape rules and views. */
#ifndef TNP_ARRAY_ARRAY_H
#define TNP_ARRAY_ARRAY_H

#include <stdbool.h>

#include "ir/operations.h"

/* Fails, saying why, unless the array has values: TNP_BORROWED or TNP_COUNTED. */
tnp_status array_check_stored(const tnp_array *array);

static inline bool array_is_stored(const tnp_array *array) {
  return array->state == TNP_BORROWED || array->state == TNP_COUNTED;
}

/* Fills in all of a contiguous placeholder but its shape, strides and size. */
static inline void array_set_placeholder(tnp_array *array, int device, tnp_dtype dtype) {
  array->buffer = NULL;
  array->address = 0;
  array->version = &array->own_version;
  array->device = (uint8_t)device;
  array->dtype = (uint8_t)dtype;
  array->itemsize = type_info[dtype].size;
  array->state = TNP_PLACEHOLDER;
  array->contiguous = true;
  array->readonly = false;
  array->is_view = false;
}

size_t array_bytes(const tnp_array *array);

/* The bytes that the array can touch, as [*low, *high) relative to its address. */
void array_span(const tnp_array *array, int64_t *low, int64_t *high);

/* False only if the two are sure to share no element. */
bool arrays_may_overlap(const tnp_array *a, const tnp_array *b);

/* Undoes tnp_allocate. The array is a placeholder again, and can be reallocated. */
void array_deallocate(tnp_array *array);

/* Sets `size` and `contiguous` from the shape and the strides. */
void array_refresh(tnp_array *array);

/* Whether the two have the same shape, and each element in the same place. */
bool arrays_coincide(const tnp_array *a, const tnp_array *b);

/* Fails unless `source` can be written into `target`, whose shape it must broadcast to. */
tnp_status array_check_fits(const tnp_array *source, const tnp_array *target);

/* Fails unless the array has this axis, counted from 0. */
tnp_status array_check_axis(const tnp_array *array, int64_t axis);

/* Fails unless the array has values and is not read-only. */
tnp_status array_check_writable(const tnp_array *array);

/* Whether the array is a single value on the CPU, however far it has been broadcast. */
bool array_is_host_scalar(const tnp_array *array);

/* As tnp_infer, with `device` in place of the operation's. */
tnp_status infer_on_device(const tnp_operation *operation, int device,
                           const tnp_array *const *operands, int operand_count, tnp_array *result);

/* The part of tnp_infer for views. For an update, this describes the slice that it writes. */
tnp_status view_infer(const tnp_operation *operation, const tnp_array *operand, tnp_array *result);

/* Points a view at its base's storage, `offset` bytes in, without taking a reference. */
void view_attach(tnp_array *view, const tnp_array *base, int64_t offset);

/* Makes `view` an alias of `array` in another shape of the same size, if that needs no copy. An
 * alias holds no reference, and must not be released. */
bool alias_reshaped(const tnp_array *array, int ndim, const int64_t *shape, tnp_array *view);

/* Likewise for the slice that an update writes. */
tnp_status alias_updated(const tnp_operation *update, const tnp_array *base, tnp_array *view);

/* How many bytes past its operand's first element a view starts. */
int64_t view_offset(const tnp_operation *operation, const tnp_array *operand);

/* Whether an operation takes operands of a type. Elementwise operations on float32 also take narrow
 * floats, and compute them in float32, except where that would change the result. */
static inline bool takes_type(int code, int dtype) {
  const uint32_t types = operation_info[code].types;
  return type_is(dtype, types) ||
         (type_is(dtype, NARROW) && type_is(TNP_FLOAT32, types) && code < ELEMENTWISE_COUNT &&
          code != OP_NEXTAFTER && code != OP_COMPLEX);
}

#endif
