/* Copying one array into another: broadcasting, casting, and crossing devices. */
#ifndef TNP_LOWER_COPY_H
#define TNP_LOWER_COPY_H

#include "array/array.h"

/* Makes the blank `copy` a contiguous copy of `array` on `device`. */
tnp_status array_copy(const tnp_array *array, int device, tnp_array *copy);

/* Makes the blank `copy` a copy on `device` that is broadcast wherever `array` is. */
tnp_status array_copy_compactly(const tnp_array *array, int device, tnp_array *copy);

/* As tnp_assign for checked arrays that do not overlap, and without counting a write. */
tnp_status array_fill(const tnp_array *target, const tnp_array *source);

#endif
