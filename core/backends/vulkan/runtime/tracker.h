/* Decides where a command buffer needs barriers. It knows nothing of Vulkan, so that
 * tests/backends/vulkan/tracker_spec.lua can build and test it alone. */
#ifndef TNP_VULKAN_RUNTIME_TRACKER_H
#define TNP_VULKAN_RUNTIME_TRACKER_H

#include <stdbool.h>
#include <stdint.h>

enum { TRACKER_CAPACITY = 96 };

/* The bytes [begin, end) of a block. */
typedef struct BufferAccess {
  uint64_t block;
  uint64_t begin;
  uint64_t end;
  bool writes;
} BufferAccess;

/* What has been touched since the last barrier. */
typedef struct Tracker {
  int count;
  BufferAccess accesses[TRACKER_CAPACITY];
} Tracker;

/* Notes one command's accesses, and returns whether a full barrier must come before it. */
bool tracker_admit(Tracker *tracker, const BufferAccess *accesses, int count);

#endif
