/* On a device with buffer addresses, a plan is recorded once, and each run only writes its
 * addresses into the recording's parameters. Those must not change until the run ends, so a plan
 * has one recording for each run in flight. In all other cases a run is recorded afresh, like eager
 * work. */
#include "backends/vulkan/runtime/replay.h"

#include "backends/vulkan/runtime/gpu.h"
#include "backends/vulkan/runtime/transfer.h"
#include "base/error.h"
#include "base/memory.h"

enum { MOST_REPLAYS = SUBMISSIONS_IN_FLIGHT + 1, PACK_BYTES = 16 };

typedef struct Replay {
  Recording *recording;
  uint32_t **parameters; /* of each step */
} Replay;

struct GpuPlan {
  const Kernel *kernels;
  int kernel_count;
  StepList steps;
  double work;
  bool replayable;
  Replay replays[MOST_REPLAYS];

  int slot_count;
  bool *used_slots;
  bool *unaligned_slots; /* unaligned in some run so far, so the steps do not use packs on them */
  bool stale;            /* the steps predate a change to `unaligned_slots` */
};

static tnp_status queue_steps(Gpu *gpu, const StepList *steps, RunPlaces run, int batch) {
  for (int i = 0; i < steps->count; i++) {
    Recording *recording;
    uint32_t *parameters;
    TRY(queue_make_room(gpu, steps->steps[i].work));
    TRY(queue_recording(gpu, &recording));
    TRY(record_step(gpu, recording, steps, i, run, &parameters));
    counter_add(TNP_GPU_DISPATCHES, 1);
    TRY(queue_submit_if_full(gpu, batch));
  }
  return TNP_OK;
}

static tnp_status take_scratch(Gpu *gpu, const StepList *steps, MemoryRange **scratch) {
  *scratch = NULL;
  return steps->scratch_bytes > 0 ? gpu_allocate(gpu, (size_t)steps->scratch_bytes, scratch)
                                  : TNP_OK;
}

/* The device runs work in order, so scratch memory can be freed as soon as its work is queued. */
static tnp_status give_scratch(Gpu *gpu, MemoryRange *scratch, tnp_status status) {
  if (scratch)
    range_give(gpu, scratch);
  return status;
}

static void clear(StepList *steps) { steps->count = steps->word_count = steps->scratch_bytes = 0; }

tnp_status gpu_launch(Gpu *gpu, const Kernel *kernel) {
  StepList *steps = &gpu->eager_steps;
  MemoryRange *scratch;
  clear(steps);
  TRY(steps_add_kernel(gpu, steps, kernel, NULL));
  TRY(take_scratch(gpu, steps, &scratch));
  return give_scratch(gpu, scratch,
                      queue_steps(gpu, steps, (RunPlaces){NULL, scratch}, SHORT_BATCH));
}

static void forget(Gpu *gpu, Replay *replay) {
  if (replay->recording)
    queue_retire(gpu, replay->recording);
  heap_free(replay->parameters);
  *replay = (Replay){0};
}

static tnp_status make_steps(Gpu *gpu, GpuPlan *plan) {
  for (int i = 0; i < MOST_REPLAYS; i++)
    forget(gpu, &plan->replays[i]);
  clear(&plan->steps);
  for (int i = 0; i < plan->kernel_count; i++)
    TRY(steps_add_kernel(gpu, &plan->steps, &plan->kernels[i], plan->unaligned_slots));
  plan->work = 0;
  plan->replayable = gpu->traits.addresses;
  for (int i = 0; i < plan->steps.count; i++) {
    plan->work += plan->steps.steps[i].work;
    plan->replayable &= !plan->steps.steps[i].user_shader && plan->work <= gpu->traits.work_limit;
  }
  plan->stale = false;
  return TNP_OK;
}

static tnp_status find_slots(GpuPlan *plan) {
  const Kernel *end = plan->kernels + plan->kernel_count;
  for (const Kernel *kernel = plan->kernels; kernel < end; kernel++)
    for (int i = 0; i < kernel->operand_count; i++)
      plan->slot_count = (int)larger(plan->slot_count, kernel->operands[i].slot + 1);
  plan->used_slots = heap_allocate((size_t)plan->slot_count, 2 * sizeof(bool));
  if (!plan->used_slots)
    return TNP_OUT_OF_MEMORY;
  plan->unaligned_slots = plan->used_slots + plan->slot_count;
  for (const Kernel *kernel = plan->kernels; kernel < end; kernel++)
    for (int i = 0; i < kernel->operand_count; i++)
      plan->used_slots[kernel->operands[i].slot] = true;
  return TNP_OK;
}

tnp_status gpu_plan_prepare(Gpu *gpu, const Kernel *kernels, int count, GpuPlan **plan) {
  GpuPlan *made = heap_allocate(1, sizeof *made);
  if (!made)
    return TNP_OUT_OF_MEMORY;
  made->kernels = kernels;
  made->kernel_count = count;
  tnp_status status = find_slots(made);
  if (status == TNP_OK)
    status = make_steps(gpu, made);
  if (status == TNP_OK)
    *plan = made;
  else
    gpu_plan_discard(gpu, made);
  return status;
}

static tnp_status fit_to_slots(Gpu *gpu, GpuPlan *plan, const Location *slots) {
  for (int slot = 1; slot < plan->slot_count; slot++)
    if (plan->used_slots[slot] && !plan->unaligned_slots[slot] &&
        slots[slot].address % PACK_BYTES != 0)
      plan->stale = plan->unaligned_slots[slot] = true;
  return plan->stale ? make_steps(gpu, plan) : TNP_OK;
}

/* A replay that the device has finished with, or one not yet recorded; else NULL. A plan that is
 * already waiting to be submitted is a loop's body, and gets none: one recording of all its runs is
 * cheaper than many. */
static Replay *idle_replay(Gpu *gpu, GpuPlan *plan) {
  Replay *idle = NULL;
  queue_poll(gpu);
  for (Replay *replay = plan->replays + MOST_REPLAYS - 1; replay >= plan->replays; replay--) {
    uint64_t submission = replay->recording ? replay->recording->submission : 0;
    if (submission > gpu->queue.submitted)
      return NULL;
    if (submission <= gpu->queue.completed)
      idle = replay;
  }
  return idle;
}

static tnp_status record(Gpu *gpu, const StepList *steps, RunPlaces run, Replay *replay) {
  replay->parameters = heap_allocate((size_t)steps->count, sizeof *replay->parameters);
  if (!replay->parameters)
    return TNP_OUT_OF_MEMORY;
  TRY(recording_begin(gpu, true, &replay->recording));
  for (int i = 0; i < steps->count; i++)
    TRY(record_step(gpu, replay->recording, steps, i, run, &replay->parameters[i]));
  return recording_end(gpu, replay->recording);
}

static tnp_status queue_run(Gpu *gpu, GpuPlan *plan, RunPlaces run) {
  Replay *replay = plan->replayable ? idle_replay(gpu, plan) : NULL;
  if (!replay)
    return queue_steps(gpu, &plan->steps, run, LONG_BATCH);
  for (int i = 0; replay->recording && i < plan->steps.count; i++)
    retarget_step(gpu, &plan->steps.steps[i], run, replay->parameters[i]);
  tnp_status status = replay->recording ? TNP_OK : record(gpu, &plan->steps, run, replay);
  if (status != TNP_OK) {
    forget(gpu, replay);
    return status;
  }
  TRY(queue_make_room(gpu, plan->work));
  TRY(queue_replay(gpu, replay->recording));
  counter_add(TNP_GPU_DISPATCHES, plan->steps.count);
  return queue_submit_if_full(gpu, LONG_BATCH);
}

tnp_status gpu_plan_run(Gpu *gpu, GpuPlan *plan, const Location *slots) {
  MemoryRange *scratch;
  TRY(fit_to_slots(gpu, plan, slots));
  TRY(take_scratch(gpu, &plan->steps, &scratch));
  return give_scratch(gpu, scratch, queue_run(gpu, plan, (RunPlaces){slots, scratch}));
}

void gpu_plan_discard(Gpu *gpu, GpuPlan *plan) {
  for (int i = 0; i < MOST_REPLAYS; i++)
    forget(gpu, &plan->replays[i]);
  steps_free(&plan->steps);
  heap_free(plan->used_slots);
  heap_free(plan);
}
