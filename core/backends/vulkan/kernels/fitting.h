/* Fitting kernels to a device: to how many arrays a shader may have and how far each may reach, and
 * to how long a dispatch may run. */
#ifndef TNP_VULKAN_KERNELS_FITTING_H
#define TNP_VULKAN_KERNELS_FITTING_H

#include "backends/vulkan/runtime/gpu.h"

/* Shaders count points in 31 bits. */
enum { MOST_POINTS = 1 << 30 };

/* A kernel of at most this many points is over before its layout could matter. */
enum { FEW_POINTS = 4096 };

bool operand_fits(const Gpu *gpu, const Kernel *kernel, int operand);

/* How many elements at this stride fill half a binding, leaving the rest for other axes. */
int64_t length_that_fits(const Gpu *gpu, const Operand *operand, int64_t stride);

/* Whether one shader can run a kernel's instructions, once the kernel is cut small enough. */
bool can_fuse(const Gpu *gpu, const Kernel *kernel);

/* Which axis below `end` to halve so that the kernel comes closer to fitting its bindings and
 * `max_points`, or -1 if it fits or none helps. */
int axis_to_cut(const Gpu *gpu, const Kernel *kernel, int end, int64_t max_points);

typedef tnp_status AddPiece(Builder *builder, const Kernel *piece, const void *context);

/* Cuts along the axes below `end` until the pieces fit. Each piece's temporaries end with it. */
tnp_status add_in_pieces(Builder *builder, const Kernel *kernel, int end, int64_t max_points,
                         AddPiece *add, const void *context);

/* How many of the instructions may loop: see may_loop. */
int looping_count(const Kernel *kernel);

/* Estimates, in float32 multiply-adds, that only need to keep watchdogs quiet. */
enum { ELEMENT_WORK = 16 };
double arithmetic_work(tnp_dtype dtype);
double work_per_point(const Kernel *kernel);

#endif
