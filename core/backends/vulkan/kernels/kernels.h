/* What the kernel families share while they add steps. Most rewrite a kernel into simpler or
 * smaller ones, until each is a single dispatch. */
#ifndef TNP_VULKAN_KERNELS_KERNELS_H
#define TNP_VULKAN_KERNELS_KERNELS_H

#include "backends/vulkan/runtime/gpu.h"
#include "base/error.h"

enum { DEFAULT_GROUP_SIZE = 128 }; /* the most that every device allows */

/* Instructions that only this back end uses. See shaders/math/order.glsl for entries. */
enum {
  OP_SORT_ENTRY = OP_STORE + 1, /* of (value, index) */
  OP_ENTRY_POSITION,            /* of (entry, entry) */
  OP_ATTAINS,                   /* (value, its row's maximum or minimum) */
  OP_FORWARD                    /* (position, extent), counted from the start */
};

typedef struct Builder {
  Gpu *gpu;
  StepList *list;
  int64_t scratch_top; /* restore it to free the temporaries made since */
} Builder;

tnp_status add_map(Builder *builder, const Kernel *kernel);
tnp_status add_reduce(Builder *builder, const Kernel *kernel);
tnp_status add_cumulate(Builder *builder, const Kernel *kernel);
tnp_status add_sort(Builder *builder, const Kernel *kernel);
tnp_status add_gather(Builder *builder, const Kernel *kernel);
tnp_status add_scatter(Builder *builder, const Kernel *kernel);
tnp_status add_matmul(Builder *builder, const Kernel *kernel);
tnp_status add_user_shader(Builder *builder, const Kernel *kernel);

tnp_status add_step(Builder *builder, const GpuStep *step);

/* Gathers along the last axis, at positions known to be in range. */
tnp_status add_reordering(Builder *builder, const Kernel *like, Operand result, Operand source,
                          Operand positions);

static inline int64_t smaller(int64_t x, int64_t y) { return x < y ? x : y; }
static inline int64_t larger(int64_t x, int64_t y) { return x > y ? x : y; }

static inline int64_t power_of_two_from(int64_t x) {
  int64_t power = 1;
  while (power < x)
    power *= 2;
  return power;
}

#endif
