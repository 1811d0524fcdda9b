#include <stdlib.h>
#include <string.h>

#include "backends/vulkan/runtime/gpu.h"
#include "backends/vulkan/runtime/options.h"
#include "base/error.h"
#include "base/memory.h"

enum { STAGED_BYTES_PER_SUBMISSION = 1 << 24 };

/* A wait polls for this long before it sleeps, since a small program finishes sooner than a thread
 * wakes. */
enum { POLLING_NANOSECONDS = 50000 };

tnp_status queue_open(Gpu *gpu) {
  Queue *queue = &gpu->queue;
  gpu->vk.vkGetDeviceQueue(gpu->handle, gpu->traits.queue_family, 0, &queue->handle);
  if (!queue->command_pool) {
    VkCommandPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                    .queueFamilyIndex = gpu->traits.queue_family};
    VkCommandPool pool;
    TRY_VULKAN(gpu, vkCreateCommandPool, &info, NULL, &pool);
    queue->command_pool = pool;
  }
  for (int i = 0; i < SUBMISSIONS_IN_FLIGHT; i++) {
    if (queue->fences[i])
      continue;
    VkFenceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    VkFence fence;
    TRY_VULKAN(gpu, vkCreateFence, &info, NULL, &fence);
    queue->fences[i] = fence;
  }
  TRY(range_take(gpu, FOR_UPLOADS, sizeof(Fault), &queue->fault));
  memset(range_data(queue->fault), 0, sizeof(Fault));
  return TNP_OK;
}

static VkFence fence_of(const Queue *queue, uint64_t submission) {
  return queue->fences[submission % SUBMISSIONS_IN_FLIGHT];
}

/* If queued work is dropped, the contents of arrays are undefined, so the device is treated as
 * lost. */
static tnp_status lose_unless(Gpu *gpu, bool succeeded) {
  return succeeded ? TNP_OK : gpu_check(gpu, VK_ERROR_DEVICE_LOST, "");
}

static void recycle_completed(Gpu *gpu) {
  for (Recording **link = &gpu->queue.retired; *link;) {
    Recording *recording = *link;
    if (recording->submission > gpu->queue.completed) {
      link = &recording->next;
      continue;
    }
    *link = recording->next;
    recording_recycle(gpu, recording);
  }
}

static tnp_status wait_until(Gpu *gpu, uint64_t submission) {
  Queue *queue = &gpu->queue;
  int64_t deadline =
      queue->completed < submission ? monotonic_nanoseconds() + POLLING_NANOSECONDS : 0;
  for (; queue->completed < submission; queue->completed++) {
    VkFence fence = fence_of(queue, queue->completed + 1);
    VkResult result;
    do
      result = gpu->vk.vkGetFenceStatus(gpu->handle, fence);
    while (result == VK_NOT_READY && monotonic_nanoseconds() < deadline);
    if (result != VK_SUCCESS)
      TRY_VULKAN(gpu, vkWaitForFences, 1, &fence, VK_TRUE, UINT64_MAX);
  }
  recycle_completed(gpu);
  return TNP_OK;
}

void queue_poll(Gpu *gpu) {
  Queue *queue = &gpu->queue;
  while (queue->completed < queue->submitted &&
         gpu->vk.vkGetFenceStatus(gpu->handle, fence_of(queue, queue->completed + 1)) == VK_SUCCESS)
    queue->completed++;
  recycle_completed(gpu);
}

void queue_retire(Gpu *gpu, Recording *recording) {
  recording->next = gpu->queue.retired;
  gpu->queue.retired = recording;
}

static Load sum_of(Load a, Load b) {
  return (Load){a.commands + b.commands, a.work + b.work, a.staged_bytes + b.staged_bytes};
}

static void add_to_batch(Queue *queue, Recording *recording) {
  queue->batch[queue->batch_count++] = recording->commands;
  queue->batch_load = sum_of(queue->batch_load, recording->load);
  recording->submission = queue->submitted + 1;
}

static tnp_status close_open_recording(Gpu *gpu) {
  Recording *recording = gpu->queue.open;
  if (!recording)
    return TNP_OK;
  gpu->queue.open = NULL;
  TRY(lose_unless(gpu, recording_end(gpu, recording) == TNP_OK));
  add_to_batch(&gpu->queue, recording);
  queue_retire(gpu, recording);
  return TNP_OK;
}

/* A batch needs room for a replay, with an open recording on either side. */
static tnp_status keep_batch_room(Gpu *gpu) {
  return gpu->queue.batch_count + 3 > BATCH_CAPACITY ? queue_submit(gpu) : TNP_OK;
}

tnp_status queue_recording(Gpu *gpu, Recording **recording) {
  if (!gpu->queue.open) {
    TRY(keep_batch_room(gpu));
    queue_poll(gpu);
    TRY(recording_begin(gpu, false, &gpu->queue.open));
  }
  *recording = gpu->queue.open;
  return TNP_OK;
}

tnp_status queue_replay(Gpu *gpu, Recording *recording) {
  TRY(keep_batch_room(gpu));
  TRY(close_open_recording(gpu));
  add_to_batch(&gpu->queue, recording);
  return TNP_OK;
}

static Load queued_load(const Queue *queue) {
  return queue->open ? sum_of(queue->batch_load, queue->open->load) : queue->batch_load;
}

tnp_status queue_make_room(Gpu *gpu, double work) {
  return queued_load(&gpu->queue).work + work > gpu->traits.work_limit ? queue_submit(gpu) : TNP_OK;
}

tnp_status queue_submit_if_full(Gpu *gpu, int commands) {
  Load load = queued_load(&gpu->queue);
  bool full = load.commands >= commands || load.staged_bytes >= STAGED_BYTES_PER_SUBMISSION;
  return full ? queue_submit(gpu) : TNP_OK;
}

static bool is_out_of_memory(VkResult result) {
  return result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

/* A submission that runs out of memory has no effect, so it can be retried, now or at the next
 * wait. */
static tnp_status submit_batch(Gpu *gpu, uint64_t submission) {
  Queue *queue = &gpu->queue;
  VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                       .commandBufferCount = (uint32_t)queue->batch_count,
                       .pCommandBuffers = queue->batch};
  VkFence fence = fence_of(queue, submission);
  VkResult result = submission == debug_options.losing_submission ? VK_ERROR_DEVICE_LOST
                    : submission == debug_options.crowded_submission
                        ? VK_ERROR_OUT_OF_DEVICE_MEMORY
                        : gpu->vk.vkQueueSubmit(queue->handle, 1, &info, fence);
  if (is_out_of_memory(result)) {
    TRY(wait_until(gpu, queue->submitted));
    memory_free_idle(gpu);
    result = gpu->vk.vkQueueSubmit(queue->handle, 1, &info, fence);
  }
  return is_out_of_memory(result) ? gpu_check(gpu, result, "vkQueueSubmit")
                                  : lose_unless(gpu, result == VK_SUCCESS);
}

tnp_status queue_submit(Gpu *gpu) {
  Queue *queue = &gpu->queue;
  uint64_t submission = queue->submitted + 1;
  if (!queue->open && queue->batch_count == 0)
    return TNP_OK;
  if (submission > SUBMISSIONS_IN_FLIGHT)
    TRY(wait_until(gpu, submission - SUBMISSIONS_IN_FLIGHT));
  VkFence fence = fence_of(queue, submission);
  TRY_VULKAN(gpu, vkResetFences, 1, &fence);
  TRY(close_open_recording(gpu));
  TRY(submit_batch(gpu, submission));
  /* The driver's threads must be idle before exit destroys its globals. Exit handlers run in
   * reverse order, and the driver and its layers create some globals only when the first commands
   * are recorded, so this handler is registered after that. */
  if (submission == 1)
    atexit(gpus_settle);
  counter_add(TNP_GPU_SUBMISSIONS, 1);
  queue->submitted = submission;
  queue->batch_count = 0;
  queue->batch_load = (Load){0};
  return TNP_OK;
}

tnp_status queue_wait(Gpu *gpu) {
  TRY(queue_submit(gpu));
  return wait_until(gpu, gpu->queue.submitted);
}

bool queue_is_idle(Gpu *gpu) {
  if (gpu->queue.open || gpu->queue.batch_count > 0)
    return false;
  queue_poll(gpu);
  return gpu->queue.completed == gpu->queue.submitted;
}

tnp_status queue_report_fault(Gpu *gpu) {
  Fault *fault = (Fault *)range_data(gpu->queue.fault);
  if (!fault->raised)
    return TNP_OK;
  fault->raised = 0;
  fault->label[sizeof fault->label - 1] = '\0';
  return fault->extent == 0 ? fail_check((uint32_t)fault->position)
                            : fail_position(fault->label, fault->position, fault->extent);
}
