/* Arrays to and from DLPack tensors, both legacy and versioned. */
#include "binding/interop.h"

#include <dlpack/dlpack.h>
#include <string.h>

#include "array/array.h"
#include "base/error.h"
#include "base/memory.h"
#include "device/device.h"

/* kDLBool, which headers before DLPack 0.8 lack. */
enum { BOOL_CODE = 6 };

/* DLManagedTensorVersioned and its constants, which headers before DLPack 1.0 lack. */
typedef struct VersionedTensor {
  uint32_t major, minor;
  void *manager_ctx;
  void (*deleter)(struct VersionedTensor *self);
  uint64_t flags;
  DLTensor dl_tensor;
} VersionedTensor;

enum { MAJOR_VERSION = 1, IS_READ_ONLY = 1 << 0, IS_COPIED = 1 << 1 };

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

static void delete_legacy(void *handle) {
  DLManagedTensor *tensor = handle;
  if (tensor->deleter)
    tensor->deleter(tensor);
}

static void delete_versioned(void *handle) {
  VersionedTensor *tensor = handle;
  if (tensor->deleter)
    tensor->deleter(tensor);
}

static tnp_status take_over(void *handle, void (*release)(void *), const DLTensor *tensor,
                            tnp_array *array) {
  TRY(wrap_tensor(tensor, array));
  tnp_status status = buffer_new(CPU, 0, &array->buffer);
  if (status != TNP_OK) {
    array_deallocate(array);
    return status;
  }
  array->buffer->handle = handle;
  array->buffer->release_foreign = release;
  array->version = &array->buffer->version;
  array->state = TNP_COUNTED;
  return TNP_OK;
}

/* A versioned tensor read as a legacy one shows its version in place of the data pointer, and an
 * aligned (so even) pointer in place of the device type. The CPU's device type is odd. */
static bool looks_versioned(const DLManagedTensor *tensor) {
  uint32_t major;
  memcpy(&major, tensor, sizeof major);
  return major == MAJOR_VERSION && tensor->dl_tensor.device.device_type % 2 == 0;
}

tnp_status tnp_from_dlpack(DLManagedTensor *tensor, tnp_array *array) {
  if (!tensor)
    return FAIL(TNP_INVALID, "the tensor is NULL");
  if (looks_versioned(tensor))
    return FAIL(TNP_INVALID, "this is a DLManagedTensorVersioned: pass { versioned = true }");
  return take_over(tensor, delete_legacy, &tensor->dl_tensor, array);
}

tnp_status tnp_from_versioned_dlpack(struct DLManagedTensorVersioned *given, tnp_array *array) {
  VersionedTensor *tensor = (VersionedTensor *)given;
  if (!tensor)
    return FAIL(TNP_INVALID, "the tensor is NULL");
  if (tensor->major != MAJOR_VERSION)
    return FAIL(TNP_INVALID,
                "tnp reads version %d of DLPack, not %u; for a plain DLManagedTensor, leave out "
                "`versioned`",
                MAJOR_VERSION, tensor->major);
  TRY(take_over(tensor, delete_versioned, &tensor->dl_tensor, array));
  array->readonly |= (tensor->flags & IS_READ_ONLY) != 0;
  return TNP_OK;
}

int tnp_is_foreign(const tnp_array *array) {
  return array->state == TNP_COUNTED && array->buffer->release_foreign;
}

typedef struct Export {
  union {
    DLManagedTensor legacy;
    VersionedTensor versioned;
  };
  tnp_buffer *buffer; /* NULL for memory that the user has promised to keep */
  int64_t shape[TNP_MAX_DIMS];
  int64_t strides[TNP_MAX_DIMS];
} Export;

static void end_export(Export *exported) {
  buffer_release(exported->buffer);
  heap_free(exported);
}

static void end_legacy_export(DLManagedTensor *tensor) { end_export(tensor->manager_ctx); }
static void end_versioned_export(VersionedTensor *tensor) { end_export(tensor->manager_ctx); }

static tnp_status begin_export(const tnp_array *array, Export **made, DLTensor *tensor) {
  void *data;
  TRY(tnp_array_data(array, &data));
  Export *exported = *made = heap_allocate(1, sizeof *exported);
  if (!exported)
    return TNP_OUT_OF_MEMORY;

  memcpy(exported->shape, array->shape, sizeof exported->shape);
  memcpy(exported->strides, array->strides, sizeof exported->strides);
  if (array->state == TNP_COUNTED) {
    exported->buffer = array->buffer;
    buffer_retain(array->buffer);
  }
  *tensor = (DLTensor){.data = array->size > 0 ? data : NULL,
                       .device = {kDLCPU, 0},
                       .ndim = array->ndim,
                       .dtype = dlpack_type(array->dtype),
                       .shape = exported->shape,
                       .strides = exported->strides};
  return TNP_OK;
}

tnp_status tnp_to_dlpack(const tnp_array *array, DLManagedTensor **tensor) {
  if (array->readonly)
    return FAIL(TNP_INVALID, "a DLManagedTensor cannot be marked read-only: pass "
                             "{ versioned = true }, or export a copy");
  Export *exported;
  DLTensor described;
  TRY(begin_export(array, &exported, &described));
  exported->legacy = (DLManagedTensor){described, exported, end_legacy_export};
  *tensor = &exported->legacy;
  return TNP_OK;
}

tnp_status tnp_to_versioned_dlpack(const tnp_array *array, int is_copy,
                                   struct DLManagedTensorVersioned **tensor) {
  Export *exported;
  DLTensor described;
  TRY(begin_export(array, &exported, &described));
  exported->versioned =
      (VersionedTensor){.major = MAJOR_VERSION,
                        .manager_ctx = exported,
                        .deleter = end_versioned_export,
                        .flags = (array->readonly ? IS_READ_ONLY : 0) | (is_copy ? IS_COPIED : 0),
                        .dl_tensor = described};
  *tensor = (struct DLManagedTensorVersioned *)&exported->versioned;
  return TNP_OK;
}
