/* Batching recordings into few submissions, and waiting for them. */
#ifndef TNP_VULKAN_RUNTIME_QUEUE_H
#define TNP_VULKAN_RUNTIME_QUEUE_H

#include "backends/vulkan/runtime/recording.h"

enum { SUBMISSIONS_IN_FLIGHT = 8, BATCH_CAPACITY = 256 };

/* Commands in a submission. Eager work is submitted early, to keep the device busy. A program's
 * work normally waits for the flush at its end. */
enum { SHORT_BATCH = 64, LONG_BATCH = 4096 };

/* The first bad position or failed check since the host last read this: see
 * shaders/parts/faults.glsl. */
typedef struct Fault {
  char label[32];
  int64_t position; /* or a check's message */
  int64_t extent;   /* 0 for a check */
  uint32_t raised;
} Fault;

/* Submissions are numbered from 1. */
typedef struct Queue {
  VkQueue handle;
  VkCommandPool command_pool;
  VkFence fences[SUBMISSIONS_IN_FLIGHT];
  uint64_t submitted;
  uint64_t completed;

  VkCommandBuffer batch[BATCH_CAPACITY];
  int batch_count;
  Load batch_load;
  Recording *open; /* being recorded; it runs after the batch */

  Recording *retired; /* waiting for the device to finish with them */
  Recording *spare_recordings;
  DescriptorPool *spare_pools;
  MemoryRange *fault;
  VkQueryPool timestamps; /* two, made for the first profile */
} Queue;

tnp_status queue_open(Gpu *gpu);

/* The submission that will hold the last of the work queued so far. */
static inline uint64_t queue_last_submission(const Queue *queue) {
  return queue->submitted + (queue->open || queue->batch_count > 0);
}

/* Submits what is queued, if adding this much work would risk the driver's watchdog. */
tnp_status queue_make_room(Gpu *gpu, double work);

/* The recording that takes the next command. Submitting or waiting ends it. */
tnp_status queue_recording(Gpu *gpu, Recording **recording);

/* Queues a reusable recording that has ended. */
tnp_status queue_replay(Gpu *gpu, Recording *recording);

/* Recycles a recording once the device is done with it. */
void queue_retire(Gpu *gpu, Recording *recording);

/* Submits if at least `commands` commands, or enough upload bytes, are queued. */
tnp_status queue_submit_if_full(Gpu *gpu, int commands);

tnp_status queue_submit(Gpu *gpu);
tnp_status queue_wait(Gpu *gpu);
/* Notes which submissions have completed, without waiting. */
void queue_poll(Gpu *gpu);
bool queue_is_idle(Gpu *gpu);

/* Call after a wait. Fails if a shader has recorded a fault, and clears it. */
tnp_status queue_report_fault(Gpu *gpu);

#endif
