/* One function for each kernel family, which adds the steps (dispatches) that run a kernel. Most
 * rewrite the kernel into simpler or smaller ones, until each is a single shader. */
#ifndef TNP_VULKAN_KERNELS_KERNELS_H
#define TNP_VULKAN_KERNELS_KERNELS_H

#include "backends/vulkan/generator/body.h"
#include "backends/vulkan/kernels/fitting.h"
#include "backends/vulkan/kernels/rewriting.h"

tnp_status add_map(Builder *builder, const Kernel *kernel);
tnp_status add_rows(Builder *builder, const Kernel *kernel);
tnp_status add_reduce(Builder *builder, const Kernel *kernel);
tnp_status add_prefix_scan(Builder *builder, const Kernel *kernel);
tnp_status add_sort(Builder *builder, const Kernel *kernel);
tnp_status add_gather(Builder *builder, const Kernel *kernel);
tnp_status add_scatter(Builder *builder, const Kernel *kernel);
tnp_status add_matmul(Builder *builder, const Kernel *kernel);
tnp_status add_convolution(Builder *builder, const Kernel *kernel);
tnp_status add_fourier(Builder *builder, const Kernel *kernel);
tnp_status add_attention(Builder *builder, const Kernel *kernel); /* or its gradient */
tnp_status add_linear(Builder *builder, const Kernel *kernel);
tnp_status add_user_shader(Builder *builder, const Kernel *kernel);

/* Runs a map or a row program one instruction at a time, through temporaries. This is the fallback
 * for a kernel that has too many arrays for the device, or that cannot be cut to fit its
 * bindings. */
tnp_status add_unfused(Builder *builder, const Kernel *kernel);

tnp_status add_copying(Builder *builder, const Kernel *like, Operand target, Operand source);

/* A sort of keys that differ only in this many of their lowest bytes. */
tnp_status add_sort_by_bytes(Builder *builder, const Kernel *kernel, int key_bytes);

/* Whether the device can run these, at this size. */
bool can_sort(const Gpu *gpu, const Kernel *kernel);
bool can_transform(const Gpu *gpu, const Kernel *kernel);
bool can_attend(const Gpu *gpu, const Kernel *kernel);
bool can_multiply_weights(const Kernel *kernel);

#endif
