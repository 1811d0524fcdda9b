/* A block of memory on one device, shared by counting references. */
#ifndef TNP_DEVICE_BUFFER_H
#define TNP_DEVICE_BUFFER_H

#include <stdatomic.h>
#include <stdbool.h>

#include "binding/array.h"

struct tnp_buffer {
  atomic_int references;
  uint32_t version;
  int device;
  bool is_mapped; /* its pages are mapped directly from the system, not taken from the pool */
  size_t bytes;
  uintptr_t base; /* the address of its first byte: a pointer on the CPU, else 0 */
  void *handle;   /* private to the back end */
  /* Set if another library owns the memory. `bytes` is then 0, and this is called with `handle`
   * when the last reference goes. */
  void (*release_foreign)(void *handle);
};

tnp_status buffer_new(int device, size_t bytes, tnp_buffer **buffer);
tnp_status buffer_new_zeros(size_t bytes, tnp_buffer **buffer); /* on the CPU */
void buffer_retain(tnp_buffer *buffer);
size_t buffer_release(tnp_buffer *buffer); /* returns the number of bytes freed */

#endif
