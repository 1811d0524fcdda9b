/* Fitting kernels to a device's limits: the number of bindings, the size of each, and the duration
 * of a dispatch. */
#ifndef TNP_VULKAN_KERNELS_FITTING_H
#define TNP_VULKAN_KERNELS_FITTING_H

#include "backends/vulkan/runtime/gpu.h"

/* Shaders count points in 31 bits. */
enum { MOST_POINTS = 1 << 30 };

/* A kernel of at most this many points is too short for its memory layout to matter. */
enum { FEW_POINTS = 4096 };

bool operand_fits(const Gpu *gpu, const Kernel *kernel, int operand);

/* How many elements at this stride fill half a binding, leaving the rest for other axes. */
int64_t length_that_fits(const Gpu *gpu, const Operand *operand, int64_t stride);

/* Whether one shader can run a kernel's instructions, once the kernel is cut small enough. */
bool can_fuse(const Gpu *gpu, const Kernel *kernel);

/* The axis below `end` to halve so that the kernel comes closer to fitting its bindings and
 * `max_points`. Returns -1 if it fits already, or if no cut helps. */
int axis_to_cut(const Gpu *gpu, const Kernel *kernel, int end, int64_t max_points);

typedef tnp_status AddPiece(Builder *builder, const Kernel *piece, const void *context);

/* Halves the kernel along axes below `end` until the pieces fit, and calls `add` on each. A piece's
 * temporaries are freed after it. */
tnp_status add_in_pieces(Builder *builder, const Kernel *kernel, int end, int64_t max_points,
                         AddPiece *add, const void *context);

/* How many of the instructions may loop: see may_loop. */
int looping_count(const Kernel *kernel);

/* Rough costs, in float32 multiply-adds. They are only used to keep dispatches short enough for the
 * driver's watchdog. */
enum { ELEMENT_WORK = 16 };
double arithmetic_work(tnp_dtype dtype);
double work_per_point(const Kernel *kernel);

#endif
