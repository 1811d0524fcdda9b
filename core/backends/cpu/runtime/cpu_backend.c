/* The CPU as a device. Its memory is the host's, and its work is done when a call returns. */
#include <string.h>

#include "backends/cpu/cpu.h"
#include "backends/cpu/runtime/stages.h"
#include "base/memory.h"

static tnp_status allocate(Device *device, tnp_buffer *buffer) {
  (void)device;
  buffer->handle = pool_take(buffer->bytes);
  buffer->base = (uintptr_t)buffer->handle;
  return buffer->handle ? TNP_OK : TNP_OUT_OF_MEMORY;
}

static void release(Device *device, tnp_buffer *buffer) {
  (void)device;
  pool_give(buffer->handle, buffer->bytes);
}

/* The core trims the host's pool itself. */
static void trim(Device *device) { (void)device; }

static tnp_status upload(Device *device, Location target, const void *source, size_t bytes) {
  (void)device;
  memmove((void *)target.address, source, bytes);
  return TNP_OK;
}

static tnp_status download(Device *device, void *target, Location source, size_t bytes) {
  (void)device;
  memmove(target, (const void *)source.address, bytes);
  return TNP_OK;
}

static const char *lacks(Device *device, const Kernel *kernel) {
  (void)device;
  return kernel->family == FAMILY_SHADER ? "shaders" : NULL;
}

static tnp_status nothing_is_queued(Device *device) {
  (void)device;
  return TNP_OK;
}

const Backend cpu_backend = {.allocate = allocate,
                             .release = release,
                             .trim = trim,
                             .upload = upload,
                             .download = download,
                             .lacks = lacks,
                             .launch = cpu_launch,
                             .prepare = cpu_prepare,
                             .run = cpu_run,
                             .discard = cpu_discard,
                             .flush = nothing_is_queued,
                             .synchronize = nothing_is_queued};
