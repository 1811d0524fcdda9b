#include "device/buffer.h"

#include "base/memory.h"
#include "base/platform.h"
#include "device/device.h"

tnp_status buffer_new(int device, size_t bytes, tnp_buffer **buffer) {
  Device *owner = device_at(device);
  tnp_buffer *made = pool_take(sizeof *made);
  *buffer = NULL;
  if (!made)
    return fail_allocation((double)bytes);
  *made = (tnp_buffer){.references = 1, .device = device, .bytes = bytes};
  tnp_status status = bytes > 0 ? owner->backend->allocate(owner, made) : TNP_OK;
  if (status != TNP_OK) {
    pool_give(made, sizeof *made);
    return status;
  }
  counter_add(TNP_LIVE_BYTES, (int64_t)bytes);
  counter_add(TNP_ALLOCATIONS, 1);
  *buffer = made;
  return TNP_OK;
}

tnp_status buffer_new_zeros(size_t bytes, tnp_buffer **buffer) {
  void *pages = pages_map(bytes);
  if (!pages)
    return fail_allocation((double)bytes);
  tnp_status status = buffer_new(CPU, 0, buffer);
  if (!*buffer) {
    pages_unmap(pages, bytes);
    return status;
  }
  (*buffer)->is_mapped = true;
  (*buffer)->bytes = bytes;
  (*buffer)->base = (uintptr_t)pages;
  counter_add(TNP_LIVE_BYTES, (int64_t)bytes);
  return TNP_OK;
}

void buffer_retain(tnp_buffer *buffer) {
  atomic_fetch_add_explicit(&buffer->references, 1, memory_order_relaxed);
}

size_t buffer_release(tnp_buffer *buffer) {
  if (!buffer || atomic_fetch_sub_explicit(&buffer->references, 1, memory_order_acq_rel) != 1)
    return 0;
  Device *owner = device_at(buffer->device);
  size_t bytes = buffer->bytes;
  counter_add(TNP_LIVE_BYTES, -(int64_t)bytes);
  if (buffer->release_foreign)
    buffer->release_foreign(buffer->handle);
  else if (buffer->is_mapped)
    pages_unmap((void *)buffer->base, bytes);
  else if (bytes > 0)
    owner->backend->release(owner, buffer);
  pool_give(buffer, sizeof *buffer);
  return bytes;
}
