/* From an operation on arrays to the kernels that compute it. */
#ifndef TNP_LOWER_LOWER_H
#define TNP_LOWER_LOWER_H

#include "ir/kernel.h"

/* Where lowering sends its kernels: straight to a device, or into a program. They arrive with their
 * axes not yet merged, the result as operand 0, and a stride of 0 along each axis of length 1. */
typedef struct Emitter {
  tnp_status (*emit)(struct Emitter *emitter, Kernel *kernel);
} Emitter;

/* Launches each kernel on `device` as it arrives. */
typedef struct Launcher {
  Emitter emitter;
  int device;
} Launcher;
Launcher launcher_for(int device);

/* Emits the kernels that compute `result` from `operands`, all already on one device. Only their
 * layouts, buffers and addresses are read, so a compiler can pass stand-ins. `result` may have any
 * strides. An update or scatter whose result is its first operand skips copying the base. A reshape
 * is lowered as a copy; other views, routines and control flow are not lowered. As an exception, a
 * single CPU value that a map reads on another device becomes a constant. */
tnp_status lower_operation(const tnp_operation *operation, const tnp_array *const *operands,
                           int operand_count, const tnp_array *result, Emitter *emitter);

/* Likewise for a shader or a composite, whose arrays are contiguous. */
tnp_status lower_described(const tnp_operation *operation, const tnp_array *const *operands,
                           int operand_count, const tnp_array *const *results, int result_count,
                           Emitter *emitter);

/* Emits the kernel that broadcasts and casts `source` into `target`. */
tnp_status lower_copy(const tnp_array *target, const tnp_array *source, Emitter *emitter);

#endif
