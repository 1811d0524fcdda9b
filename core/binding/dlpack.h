/* Sharing CPU arrays with other libraries, as DLPack tensors. */
#ifndef TNP_BINDING_DLPACK_H
#define TNP_BINDING_DLPACK_H

#include "binding/array.h"

struct DLManagedTensor;

/* Makes the blank `array` own the tensor: its deleter runs when the last view is released. After a
 * failure, the tensor is still the caller's. */
TNP_API tnp_status tnp_from_dlpack(struct DLManagedTensor *tensor, tnp_array *array);

/* Whether releasing the array may run another library's deleter. */
TNP_API int tnp_is_foreign(const tnp_array *array);

/* Describes the array's own memory. The tensor keeps a COUNTED array's buffer alive. For a BORROWED
 * one, the caller must keep the memory alive until tnp_dlpack_reclaim returns 1. */
TNP_API tnp_status tnp_to_dlpack(const tnp_array *array, struct DLManagedTensor **tensor);

/* If the deleter of a tensor of a BORROWED array has run, frees what is left and returns 1. */
TNP_API int tnp_dlpack_reclaim(struct DLManagedTensor *tensor);

#endif
