/* Copying one array into another: broadcasting, casting, and crossing devices. */
#ifndef TNP_LOWER_COPY_H
#define TNP_LOWER_COPY_H

#include "array/array.h"

/* Makes the blank `copy` a contiguous copy of `array` on `device`. */
tnp_status array_copy(const tnp_array *array, int device, tnp_array *copy);

/* Like array_copy, but broadcast axes keep a stride of 0 instead of being expanded. */
tnp_status array_copy_compactly(const tnp_array *array, int device, tnp_array *copy);

/* As tnp_assign, for arrays that are already checked and do not overlap. The version is not
 * incremented. */
tnp_status array_fill(const tnp_array *target, const tnp_array *source);

#endif
