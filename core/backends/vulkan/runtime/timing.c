/* Timing a plan on the device's own clock. */
#include "backends/vulkan/runtime/gpu.h"
#include "backends/vulkan/runtime/replay.h"

enum { BEFORE, AFTER, STAMP_COUNT };

static tnp_status queue_stamp(Gpu *gpu, uint32_t which) {
  Recording *recording;
  TRY(queue_recording(gpu, &recording));
  gpu->vk.vkCmdResetQueryPool(recording->commands, gpu->queue.timestamps, which, 1);
  gpu->vk.vkCmdWriteTimestamp(recording->commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                              gpu->queue.timestamps, which);
  return TNP_OK;
}

static tnp_status time_on_host(Gpu *gpu, GpuPlan *plan, const Location *slots,
                               int64_t *nanoseconds) {
  int64_t start = monotonic_nanoseconds();
  TRY(gpu_plan_run(gpu, plan, slots));
  TRY(queue_wait(gpu));
  *nanoseconds = monotonic_nanoseconds() - start;
  return TNP_OK;
}

static tnp_status time_on_device(Gpu *gpu, GpuPlan *plan, const Location *slots,
                                 int64_t *nanoseconds) {
  VkQueryPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                .queryCount = STAMP_COUNT};
  if (!gpu->queue.timestamps) {
    VkQueryPool pool;
    TRY_VULKAN(gpu, vkCreateQueryPool, &info, NULL, &pool);
    gpu->queue.timestamps = pool;
  }
  TRY(queue_stamp(gpu, BEFORE));
  TRY(gpu_plan_run(gpu, plan, slots));
  TRY(queue_stamp(gpu, AFTER));
  TRY(queue_wait(gpu));
  uint64_t stamps[STAMP_COUNT];
  TRY_VULKAN(gpu, vkGetQueryPoolResults, gpu->queue.timestamps, 0, STAMP_COUNT, sizeof stamps,
             stamps, sizeof *stamps, VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
  uint64_t ticks = (stamps[AFTER] - stamps[BEFORE]) & gpu->traits.timestamp_mask;
  *nanoseconds = (int64_t)((double)ticks * gpu->traits.timestamp_period);
  return TNP_OK;
}

tnp_status gpu_plan_time(Gpu *gpu, GpuPlan *plan, const Location *slots, int64_t *nanoseconds) {
  TRY(queue_wait(gpu));
  TRY((gpu->traits.timestamp_mask ? time_on_device : time_on_host)(gpu, plan, slots, nanoseconds));
  return queue_report_fault(gpu);
}
