/* What the rest of the core asks about arrays. */
#ifndef TNP_ARRAY_H
#define TNP_ARRAY_H

#include <stdbool.h>

#include "binding/operation.h"

/* Fails, saying why, unless the array has values: TNP_BORROWED or TNP_COUNTED. */
tnp_status array_check_stored(const tnp_array *array);

size_t array_bytes(const tnp_array *array);

/* The bytes that the array can touch, as [*low, *high) relative to its address. */
void array_span(const tnp_array *array, int64_t *low, int64_t *high);

/* False only if the two are sure to share no element. */
bool arrays_may_overlap(const tnp_array *a, const tnp_array *b);

/* Makes the blank `copy` a contiguous copy of `array` on `device`. */
tnp_status array_copy(const tnp_array *array, int device, tnp_array *copy);

/* How many bytes past its operand's first element a view starts. */
int64_t view_offset(const tnp_operation *operation, const tnp_array *operand);

#endif
