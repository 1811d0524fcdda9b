/* Sharing an array's memory: with other libraries, other Lua states, and arrays of other types. */
#ifndef TNP_BINDING_INTEROP_H
#define TNP_BINDING_INTEROP_H

#include "binding/operation.h"

struct DLManagedTensor;
struct DLManagedTensorVersioned;

/* Makes the blank `array` own the tensor: its deleter runs when the last view is released. After a
 * failure, the tensor is still the caller's. */
TNP_API tnp_status tnp_from_dlpack(struct DLManagedTensor *tensor, tnp_array *array);
TNP_API tnp_status tnp_from_versioned_dlpack(struct DLManagedTensorVersioned *tensor,
                                             tnp_array *array);

/* Whether releasing the array may run another library's deleter. */
TNP_API int tnp_is_foreign(const tnp_array *array);

/* Exports the array without a copy. The tensor keeps a COUNTED array's buffer alive; the caller
 * must keep a BORROWED array's memory alive. */
TNP_API tnp_status tnp_to_dlpack(const tnp_array *array, struct DLManagedTensor **tensor);
TNP_API tnp_status tnp_to_versioned_dlpack(const tnp_array *array, int is_copy,
                                           struct DLManagedTensorVersioned **tensor);

/* Moves the values stored inline in `holder` to a buffer. `users` are all the arrays that may point
 * at them, the holder included; those that do become COUNTED. */
TNP_API tnp_status tnp_move_to_buffer(const tnp_array *holder, tnp_array *const *users, int count);

/* Names an array that is waiting for another Lua state. */
typedef struct tnp_token {
  uint32_t slot;
  uint32_t check[2];
} tnp_token;

/* Exports the array, as tnp_to_dlpack does, until tnp_claim_shared gives it to a blank array. */
TNP_API tnp_status tnp_share(const tnp_array *array, tnp_token *token);
TNP_API tnp_status tnp_claim_shared(const tnp_token *token, tnp_array *array);

/* Makes the blank `view` a view of the same bytes as another type. The view of a placeholder is a
 * placeholder. */
TNP_API tnp_status tnp_reinterpret(const tnp_array *array, int dtype, tnp_array *view);

/* A routine that copies its operand's bytes into a result of the same byte size. */
TNP_API const tnp_routine *tnp_copy_bytes_routine(void);

#endif
