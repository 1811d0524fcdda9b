#include "device/workspace.h"

#include "device/device.h"

/* Idle buffers kept for each device: this many threads can run programs at once without
 * allocating. */
enum { SHELVES = 8 };

/* A buffer is claimed by an atomic exchange, so there is no lock that a fork could inherit while it
 * is held. */
static _Atomic(tnp_buffer *) shelves[MAX_DEVICES][SHELVES];

static tnp_buffer *take_from(int device, int shelf) {
  _Atomic(tnp_buffer *) *place = &shelves[device][shelf];
  return atomic_load(place) ? atomic_exchange(place, NULL) : NULL;
}

tnp_status workspace_borrow(int device, size_t bytes, tnp_buffer **buffer) {
  tnp_buffer *idle = NULL;
  for (int shelf = 0; shelf < SHELVES && !idle; shelf++)
    idle = take_from(device, shelf);
  if (idle && idle->bytes >= bytes) {
    *buffer = idle;
    return TNP_OK;
  }
  buffer_release(idle);
  return buffer_new(device, bytes, buffer);
}

void workspace_return(tnp_buffer *buffer) {
  for (int shelf = 0; shelf < SHELVES; shelf++) {
    tnp_buffer *empty = NULL;
    if (atomic_compare_exchange_strong(&shelves[buffer->device][shelf], &empty, buffer))
      return;
  }
  buffer_release(buffer);
}

void workspace_forget(int device, size_t bytes) {
  for (int shelf = 0; shelf < SHELVES; shelf++) {
    tnp_buffer *idle = take_from(device, shelf);
    if (idle && idle->bytes != bytes)
      workspace_return(idle);
    else
      buffer_release(idle);
  }
}

void workspace_trim(int device) {
  for (int shelf = 0; shelf < SHELVES; shelf++)
    buffer_release(take_from(device, shelf));
}
