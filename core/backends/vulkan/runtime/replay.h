/* Running kernels: one eagerly, or a prepared plan many times. */
#ifndef TNP_VULKAN_RUNTIME_REPLAY_H
#define TNP_VULKAN_RUNTIME_REPLAY_H

#include "backends/vulkan/runtime/steps.h"

typedef struct GpuPlan GpuPlan;

tnp_status gpu_launch(Gpu *gpu, const Kernel *kernel);

tnp_status gpu_plan_prepare(Gpu *gpu, const Kernel *kernels, int count, GpuPlan **plan);
tnp_status gpu_plan_run(Gpu *gpu, GpuPlan *plan, const Location *slots);

/* As Backend.time. */
tnp_status gpu_plan_time(Gpu *gpu, GpuPlan *plan, const Location *slots, int64_t *nanoseconds);
void gpu_plan_discard(Gpu *gpu, GpuPlan *plan);

#endif
