#include "binding/dlpack.h"

#include <dlpack/dlpack.h>
#include <string.h>

#include "array/array.h"
#include "base/error.h"
#include "base/memory.h"
#include "device/device.h"

/* kDLBool, which headers before DLPack 0.8 lack. */
enum { BOOL_CODE = 6 };

static DLDataType dlpack_type(tnp_dtype dtype) {
  uint8_t code = dtype == TNP_BOOL        ? BOOL_CODE
                 : dtype == TNP_BFLOAT16  ? kDLBfloat
                 : SIGNED >> dtype & 1    ? kDLInt
                 : UNSIGNED >> dtype & 1  ? kDLUInt
                 : COMPLEXES >> dtype & 1 ? kDLComplex
                                          : kDLFloat;
  return (DLDataType){.code = code, .bits = 8 * type_info[dtype].size, .lanes = 1};
}

static tnp_status find_dtype(DLDataType type, tnp_dtype *dtype) {
  for (*dtype = TNP_BOOL; (int)*dtype < DTYPE_COUNT; ++*dtype) {
    DLDataType own = dlpack_type(*dtype);
    if (own.code == type.code && own.bits == type.bits && own.lanes == type.lanes)
      return TNP_OK;
  }
  return FAIL(TNP_INVALID, "tnp has no type for DLPack's code %d with %d bits and %d lanes",
              type.code, type.bits, type.lanes);
}

static tnp_status wrap_tensor(const DLTensor *tensor, tnp_array *array) {
  if (tensor->device.device_type != kDLCPU && tensor->device.device_type != kDLCUDAHost)
    return FAIL(TNP_INVALID, "the tensor is on a DLPack device of type %d: move it to the CPU",
                (int)tensor->device.device_type);
  if (tensor->ndim > 0 && !tensor->shape)
    return FAIL(TNP_INVALID, "the tensor has no shape");
  tnp_dtype dtype;
  TRY(find_dtype(tensor->dtype, &dtype));
  TRY(tnp_describe(array, CPU, dtype, tensor->ndim, tensor->shape));

  int64_t byte_strides[TNP_MAX_DIMS];
  for (int axis = 0; tensor->strides && axis < tensor->ndim; axis++)
    if (__builtin_mul_overflow(tensor->strides[axis], array->itemsize, &byte_strides[axis]))
      return FAIL(TNP_INVALID, "strides %s are too large",
                  shape_text(tensor->ndim, tensor->strides).text);
  void *data = tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL;
  return tnp_wrap(array, data, tensor->strides ? byte_strides : NULL);
}

static void delete_imported(void *handle) {
  DLManagedTensor *tensor = handle;
  if (tensor->deleter)
    tensor->deleter(tensor);
}

tnp_status tnp_from_dlpack(DLManagedTensor *tensor, tnp_array *array) {
  if (!tensor)
    return FAIL(TNP_INVALID, "the tensor is NULL");
  TRY(wrap_tensor(&tensor->dl_tensor, array));
  tnp_status status = buffer_new(CPU, 0, &array->buffer);
  if (status != TNP_OK) {
    array_deallocate(array);
    return status;
  }
  array->buffer->handle = tensor;
  array->buffer->release_foreign = delete_imported;
  array->version = &array->buffer->version;
  array->state = TNP_COUNTED;
  return TNP_OK;
}

int tnp_is_foreign(const tnp_array *array) {
  return array->state == TNP_COUNTED && array->buffer->release_foreign;
}

typedef struct Export {
  DLManagedTensor tensor;
  tnp_buffer *buffer; /* NULL if Lua keeps the memory alive */
  atomic_bool deleted;
  int64_t shape[TNP_MAX_DIMS];
  int64_t strides[TNP_MAX_DIMS];
} Export;

/* May run on any thread, so it cannot touch Lua, which has to ask. */
static void delete_exported(DLManagedTensor *tensor) {
  Export *exported = tensor->manager_ctx;
  if (!exported->buffer) {
    exported->deleted = true;
    return;
  }
  buffer_release(exported->buffer);
  heap_free(exported);
}

int tnp_dlpack_reclaim(DLManagedTensor *tensor) {
  Export *exported = tensor->manager_ctx;
  if (!exported->deleted)
    return 0;
  heap_free(exported);
  return 1;
}

tnp_status tnp_to_dlpack(const tnp_array *array, DLManagedTensor **tensor) {
  void *data;
  TRY(tnp_array_data(array, &data));
  if (array->readonly)
    return FAIL(TNP_INVALID, "a DLManagedTensor cannot be marked read-only: export a copy");
  Export *exported = heap_allocate(1, sizeof *exported);
  if (!exported)
    return TNP_OUT_OF_MEMORY;

  memcpy(exported->shape, array->shape, sizeof exported->shape);
  memcpy(exported->strides, array->strides, sizeof exported->strides);
  if (array->state == TNP_COUNTED) {
    exported->buffer = array->buffer;
    buffer_retain(array->buffer);
  }
  exported->tensor.dl_tensor = (DLTensor){.data = data,
                                          .device = {kDLCPU, 0},
                                          .ndim = array->ndim,
                                          .dtype = dlpack_type(array->dtype),
                                          .shape = exported->shape,
                                          .strides = exported->strides};
  exported->tensor.manager_ctx = exported;
  exported->tensor.deleter = delete_exported;
  *tensor = &exported->tensor;
  return TNP_OK;
}
