#include "backends/vulkan/runtime/tracker.h"

static bool conflict(const BufferAccess *a, const BufferAccess *b) {
  return (a->writes || b->writes) && a->block == b->block && a->begin < b->end && b->begin < a->end;
}

bool tracker_admit(Tracker *tracker, const BufferAccess *accesses, int count) {
  bool needs_barrier = tracker->count + count > TRACKER_CAPACITY;
  for (int i = 0; i < count && !needs_barrier; i++)
    for (int j = 0; j < tracker->count && !needs_barrier; j++)
      needs_barrier = conflict(&accesses[i], &tracker->accesses[j]);
  if (needs_barrier)
    tracker->count = 0;
  for (int i = 0; i < count; i++)
    tracker->accesses[tracker->count++] = accesses[i];
  return needs_barrier;
}
