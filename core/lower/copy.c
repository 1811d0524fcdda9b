#include "lower/copy.h"

#include <inttypes.h>

#include "base/error.h"
#include "device/device.h"
#include "lower/lower.h"

/* Above this, a kernel's threads beat one memmove. */
enum { LARGEST_PLAIN_COPY = 128 << 10 };

static bool same_bytes_in_order(const tnp_array *target, const tnp_array *source) {
  return target->contiguous && source->contiguous && target->dtype == source->dtype &&
         target->size == source->size;
}

static tnp_status copy_bytes(const tnp_array *target, const tnp_array *source) {
  return device_copy(device_at(target->device), (Location){target->buffer, target->address},
                     device_at(source->device), (Location){source->buffer, source->address},
                     array_bytes(target));
}

static tnp_status copy_with_kernel(const tnp_array *target, const tnp_array *source) {
  Launcher launcher = launcher_for(target->device);
  return lower_copy(target, source, &launcher.emitter);
}

static tnp_status copy_as(const tnp_array *array, int device, tnp_dtype dtype, tnp_array *copy) {
  TRY(tnp_describe(copy, device, dtype, array->ndim, array->shape));
  TRY(tnp_allocate(copy));
  tnp_status status = array_fill(copy, array);
  if (status != TNP_OK)
    array_deallocate(copy);
  return status;
}

/* An alias of the array with each broadcast axis shrunk back to length 1. */
static tnp_array without_repeats(const tnp_array *array) {
  tnp_array alias = *array;
  for (int axis = 0; axis < alias.ndim; axis++)
    if (alias.strides[axis] == 0 && alias.shape[axis] > 1)
      alias.shape[axis] = 1;
  array_refresh(&alias);
  return alias;
}

/* Only contiguous bytes are transferred between devices. Casts are done on the CPU's side, which
 * supports every type. */
static tnp_status copy_across(const tnp_array *target, const tnp_array *source) {
  tnp_array compact = without_repeats(source), staged = {0};
  tnp_dtype dtype = source->device == CPU ? target->dtype : source->dtype;
  bool packed = compact.contiguous && compact.dtype == dtype;
  if (packed && array_is_host_scalar(&compact))
    return copy_with_kernel(target, &compact);
  if (same_bytes_in_order(target, &compact))
    return copy_bytes(target, &compact);

  TRY(copy_as(&compact, packed ? target->device : source->device, dtype, &staged));
  tnp_status status = array_fill(target, &staged);
  tnp_release(&staged);
  return status;
}

tnp_status array_fill(const tnp_array *target, const tnp_array *source) {
  if (target->size == 0)
    return TNP_OK;
  bool crosses = target->device != source->device;
  bool small = target->device == CPU && array_bytes(target) <= LARGEST_PLAIN_COPY;
  if ((crosses || small) && same_bytes_in_order(target, source))
    return copy_bytes(target, source);
  return crosses ? copy_across(target, source) : copy_with_kernel(target, source);
}

tnp_status array_copy(const tnp_array *array, int device, tnp_array *copy) {
  TRY(array_check_stored(array));
  return copy_as(array, device, array->dtype, copy);
}

tnp_status array_copy_compactly(const tnp_array *array, int device, tnp_array *copy) {
  tnp_array compact = without_repeats(array);
  TRY(array_copy(&compact, device, copy));
  for (int axis = 0; axis < array->ndim; axis++) {
    if (copy->shape[axis] != array->shape[axis])
      copy->strides[axis] = 0;
    copy->shape[axis] = array->shape[axis];
  }
  array_refresh(copy);
  return TNP_OK;
}

static tnp_status fill_despite_overlap(const tnp_array *target, const tnp_array *source) {
  if (!arrays_may_overlap(target, source))
    return array_fill(target, source);
  if (arrays_coincide(target, source) && target->dtype == source->dtype)
    return TNP_OK;
  tnp_array snapshot = {0};
  TRY(array_copy_compactly(source, source->device, &snapshot));
  tnp_status status = array_fill(target, &snapshot);
  tnp_release(&snapshot);
  return status;
}

tnp_status tnp_assign(tnp_array *target, const tnp_array *source) {
  TRY(array_check_writable(target));
  TRY(array_check_stored(source));
  TRY(array_check_fits(source, target));
  TRY(fill_despite_overlap(target, source));
  ++*target->version;
  return TNP_OK;
}

static tnp_status read_contiguous(const tnp_array *array, void *destination) {
  return device_copy(device_at(CPU), (Location){NULL, (uintptr_t)destination},
                     device_at(array->device), (Location){array->buffer, array->address},
                     array_bytes(array));
}

tnp_status tnp_array_read(const tnp_array *array, void *destination, size_t capacity) {
  TRY(array_check_stored(array));
  size_t bytes = array_bytes(array);
  if (bytes > (destination ? capacity : 0))
    return FAIL(TNP_INVALID, "the array needs %" PRIu64 " bytes, but the destination has %" PRIu64,
                (uint64_t)bytes, (uint64_t)(destination ? capacity : 0));
  if (array->contiguous)
    return read_contiguous(array, destination);

  /* A kernel cannot write to the destination itself, which need not be aligned. */
  tnp_array copy = {0};
  TRY(array_copy(array, array->device, &copy));
  tnp_status status = read_contiguous(&copy, destination);
  tnp_release(&copy);
  return status;
}
