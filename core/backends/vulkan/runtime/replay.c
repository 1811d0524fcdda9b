/* A command buffer has its buffers' addresses baked in. So a plan remembers where its slots were in
 * its last few runs, and keeps a recording for each arrangement that comes a second time. Other
 * runs, such as those of a loop over rows, are recorded afresh like eager work. */
#include "backends/vulkan/runtime/replay.h"

#include <string.h>

#include "backends/vulkan/runtime/gpu.h"
#include "backends/vulkan/runtime/transfer.h"
#include "base/error.h"
#include "base/memory.h"

enum { REMEMBERED_RUNS = 4 };

typedef struct SlotPlace {
  uint64_t block;
  uint64_t offset;
} SlotPlace;

typedef struct PastRun {
  SlotPlace *places;
  Recording *recording;
  uint64_t last_used; /* 0 while it holds no run */
} PastRun;

struct GpuPlan {
  StepList steps;
  MemoryRange *scratch;
  bool replayable;
  int slot_count;
  int32_t *slots;    /* those that the steps use */
  SlotPlace *places; /* of this run, and then of each past one */
  PastRun past[REMEMBERED_RUNS];
  uint64_t runs;
};

static tnp_status queue_steps(Gpu *gpu, const StepList *steps, const Location *slots,
                              const MemoryRange *scratch, int batch) {
  for (int i = 0; i < steps->count; i++) {
    Recording *recording;
    TRY(queue_recording(gpu, &recording));
    TRY(record_step(gpu, recording, &steps->steps[i], slots, scratch));
    counter_add(TNP_GPU_DISPATCHES, 1);
    TRY(queue_submit_if_full(gpu, batch));
  }
  return TNP_OK;
}

tnp_status gpu_launch(Gpu *gpu, const Kernel *kernel) {
  StepList *steps = &gpu->eager_steps;
  steps->count = 0;
  steps->scratch_bytes = 0;
  TRY(steps_add_kernel(gpu, steps, kernel));
  MemoryRange *scratch = NULL;
  if (steps->scratch_bytes > 0)
    TRY(gpu_allocate(gpu, (size_t)steps->scratch_bytes, &scratch));
  tnp_status status = queue_steps(gpu, steps, NULL, scratch, SHORT_BATCH);
  if (scratch)
    range_give(gpu, scratch);
  return status;
}

static void note_slot(GpuPlan *plan, int32_t slot) {
  for (int i = 0; i < plan->slot_count; i++)
    if (plan->slots[i] == slot)
      return;
  plan->slots[plan->slot_count++] = slot;
}

static tnp_status fill_plan(Gpu *gpu, GpuPlan *plan, const Kernel *kernels, int count) {
  for (int i = 0; i < count; i++)
    TRY(steps_add_kernel(gpu, &plan->steps, &kernels[i]));
  plan->slots = heap_allocate((size_t)count * MAX_OPERANDS, sizeof *plan->slots);
  if (!plan->slots)
    return TNP_OUT_OF_MEMORY;
  double work = 0;
  for (const GpuStep *step = plan->steps.steps; step < plan->steps.steps + plan->steps.count;
       step++) {
    work += step->work;
    for (int i = 0; i < step->binding_count; i++)
      if (step->bindings[i].slot > 0)
        note_slot(plan, step->bindings[i].slot);
  }
  plan->replayable = work <= gpu->traits.work_limit;

  plan->places = heap_allocate((size_t)plan->slot_count * (REMEMBERED_RUNS + 1), sizeof(SlotPlace));
  if (!plan->places)
    return TNP_OUT_OF_MEMORY;
  for (int i = 0; i < REMEMBERED_RUNS; i++)
    plan->past[i].places = plan->places + (i + 1) * plan->slot_count;
  MemoryRange *scratch = NULL;
  if (plan->steps.scratch_bytes > 0)
    TRY(gpu_allocate(gpu, (size_t)plan->steps.scratch_bytes, &scratch));
  plan->scratch = scratch;
  return TNP_OK;
}

tnp_status gpu_plan_prepare(Gpu *gpu, const Kernel *kernels, int count, GpuPlan **plan) {
  GpuPlan *made = heap_allocate(1, sizeof *made);
  if (!made)
    return TNP_OUT_OF_MEMORY;
  tnp_status status = fill_plan(gpu, made, kernels, count);
  if (status == TNP_OK)
    *plan = made;
  else
    gpu_plan_discard(gpu, made);
  return status;
}

static void forget(Gpu *gpu, PastRun *run) {
  if (run->recording)
    queue_retire(gpu, run->recording);
  run->recording = NULL;
}

/* The past run that had these slots. If there is none, this run replaces the oldest. */
static PastRun *recall(Gpu *gpu, GpuPlan *plan, const Location *slots) {
  size_t bytes = (size_t)plan->slot_count * sizeof(SlotPlace);
  for (int i = 0; i < plan->slot_count; i++) {
    BufferPlace place = place_of(slots[plan->slots[i]]);
    plan->places[i] = (SlotPlace){place.block->serial, place.offset};
  }
  plan->runs++;
  PastRun *oldest = plan->past;
  for (PastRun *run = plan->past; run < plan->past + REMEMBERED_RUNS; run++) {
    if (run->last_used && memcmp(run->places, plan->places, bytes) == 0) {
      run->last_used = plan->runs;
      return run;
    }
    if (run->last_used < oldest->last_used)
      oldest = run;
  }
  forget(gpu, oldest);
  memcpy(oldest->places, plan->places, bytes);
  oldest->last_used = plan->runs;
  return NULL;
}

static tnp_status record_for_replay(Gpu *gpu, const GpuPlan *plan, const Location *slots,
                                    PastRun *run) {
  TRY(recording_begin(gpu, true, &run->recording));
  tnp_status status = TNP_OK;
  for (int i = 0; i < plan->steps.count && status == TNP_OK; i++)
    status = record_step(gpu, run->recording, &plan->steps.steps[i], slots, plan->scratch);
  if (status == TNP_OK)
    status = recording_end(gpu, run->recording);
  if (status != TNP_OK)
    forget(gpu, run);
  return status;
}

tnp_status gpu_plan_run(Gpu *gpu, GpuPlan *plan, const Location *slots) {
  PastRun *run = plan->replayable ? recall(gpu, plan, slots) : NULL;
  if (!run)
    return queue_steps(gpu, &plan->steps, slots, plan->scratch, LONG_BATCH);
  if (!run->recording)
    TRY(record_for_replay(gpu, plan, slots, run));
  TRY(queue_replay(gpu, run->recording));
  counter_add(TNP_GPU_DISPATCHES, plan->steps.count);
  return queue_submit_if_full(gpu, LONG_BATCH);
}

void gpu_plan_discard(Gpu *gpu, GpuPlan *plan) {
  for (int i = 0; i < REMEMBERED_RUNS; i++)
    forget(gpu, &plan->past[i]);
  if (plan->scratch)
    range_give(gpu, plan->scratch);
  heap_free(plan->steps.steps);
  heap_free(plan->slots);
  heap_free(plan->places);
  heap_free(plan);
}
