/* The back-end table. Each entry holds the device's lock around the function that does its work. */
#include "backends/vulkan/runtime/gpu.h"
#include "backends/vulkan/runtime/replay.h"
#include "backends/vulkan/runtime/transfer.h"
#include "base/error.h"
#include "base/memory.h"

static tnp_status enter(Gpu *gpu) {
  if (gpu->forked)
    return FAIL(TNP_DEVICE_FAILED,
                "%s cannot be used after a fork; fork before listing or using any GPU",
                gpu->device.name);
  mutex_lock(&gpu->lock);
  tnp_status status = gpu_open(gpu);
  if (status != TNP_OK)
    mutex_unlock(&gpu->lock);
  return status;
}

/* For entries that have nothing to do on a device that is not in use. */
static bool enter_if_active(Gpu *gpu) {
  if (gpu->forked)
    return false;
  mutex_lock(&gpu->lock);
  if (gpu->opened && !gpu->lost)
    return true;
  mutex_unlock(&gpu->lock);
  return false;
}

static tnp_status leave(Gpu *gpu, tnp_status status) {
  mutex_unlock(&gpu->lock);
  return status;
}

static tnp_status allocate(Device *device, tnp_buffer *buffer) {
  Gpu *gpu = device->state;
  TRY(enter(gpu));
  MemoryRange *range = NULL;
  tnp_status status = gpu_allocate(gpu, buffer->bytes, &range);
  buffer->base = 0;
  buffer->handle = range;
  return leave(gpu, status);
}

static void release(Device *device, tnp_buffer *buffer) {
  Gpu *gpu = device->state;
  if (!enter_if_active(gpu))
    return;
  range_give(gpu, buffer->handle);
  leave(gpu, TNP_OK);
}

static void trim(Device *device) {
  Gpu *gpu = device->state;
  if (enter_if_active(gpu))
    leave(gpu, memory_trim(gpu));
}

static tnp_status upload(Device *device, Location target, const void *source, size_t bytes) {
  Gpu *gpu = device->state;
  TRY(enter(gpu));
  return leave(gpu, gpu_upload(gpu, place_of(target), source, bytes));
}

static tnp_status download(Device *device, void *target, Location source, size_t bytes) {
  Gpu *gpu = device->state;
  TRY(enter(gpu));
  return leave(gpu, gpu_download(gpu, target, place_of(source), bytes));
}

static const char *lacks(Device *device, const Kernel *kernel) {
  return gpu_lacks(device->state, kernel);
}

static tnp_status launch(Device *device, const Kernel *kernel) {
  Gpu *gpu = device->state;
  TRY(enter(gpu));
  return leave(gpu, gpu_launch(gpu, kernel));
}

static tnp_status prepare(Device *device, const Kernel *kernels, int count, void **plan) {
  Gpu *gpu = device->state;
  TRY(enter(gpu));
  GpuPlan *made = NULL;
  tnp_status status = gpu_plan_prepare(gpu, kernels, count, &made);
  *plan = made;
  return leave(gpu, status);
}

static tnp_status run(Device *device, void *plan, const Location *slots) {
  Gpu *gpu = device->state;
  TRY(enter(gpu));
  return leave(gpu, gpu_plan_run(gpu, plan, slots));
}

static tnp_status time_plan(Device *device, void *plan, const Location *slots,
                            int64_t *nanoseconds) {
  Gpu *gpu = device->state;
  TRY(enter(gpu));
  return leave(gpu, gpu_plan_time(gpu, plan, slots, nanoseconds));
}

static void discard(Device *device, void *plan) {
  Gpu *gpu = device->state;
  if (!plan || !enter_if_active(gpu))
    return;
  gpu_plan_discard(gpu, plan);
  leave(gpu, TNP_OK);
}

static tnp_status flush(Device *device) {
  Gpu *gpu = device->state;
  return enter_if_active(gpu) ? leave(gpu, queue_submit(gpu)) : TNP_OK;
}

static tnp_status synchronize(Device *device) {
  Gpu *gpu = device->state;
  if (!enter_if_active(gpu))
    return TNP_OK;
  tnp_status status = queue_wait(gpu);
  return leave(gpu, status == TNP_OK ? queue_report_fault(gpu) : status);
}

const Backend vulkan_backend = {.allocate = allocate,
                                .release = release,
                                .trim = trim,
                                .upload = upload,
                                .download = download,
                                .lacks = lacks,
                                .launch = launch,
                                .prepare = prepare,
                                .run = run,
                                .time = time_plan,
                                .discard = discard,
                                .flush = flush,
                                .synchronize = synchronize};
