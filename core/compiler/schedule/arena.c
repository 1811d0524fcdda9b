#include "compiler/schedule/arena.h"

#include <stddef.h>

enum { ALIGNMENT = 64 };
#define LARGEST_ARENA (INT64_MAX / 4)

static int64_t padded(int64_t bytes) { return (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT; }
static int64_t hole_size(const Hole *hole) { return hole->end - hole->start; }
static void remove_hole(Arena *arena, Hole *hole) { *hole = arena->holes[--arena->hole_count]; }

/* Best fit, or else growth from the last hole if that reaches the end. */
int64_t arena_take(Arena *arena, int64_t bytes) {
  if (bytes > LARGEST_ARENA - arena->bytes)
    return -1;
  bytes = padded(bytes);
  Hole *best = NULL, *last = NULL;
  for (Hole *hole = arena->holes; hole < arena->holes + arena->hole_count; hole++) {
    if (hole_size(hole) >= bytes && (!best || hole_size(hole) < hole_size(best)))
      best = hole;
    if (hole->end == arena->bytes)
      last = hole;
  }

  Hole *used = best ? best : last;
  int64_t offset = used ? used->start : arena->bytes;
  if (used && hole_size(used) > bytes)
    used->start += bytes;
  else if (used)
    remove_hole(arena, used);
  if (arena->bytes < offset + bytes)
    arena->bytes = offset + bytes;
  return offset;
}

void arena_give(Arena *arena, int64_t offset, int64_t bytes) {
  if (bytes == 0)
    return;
  Hole freed = {offset, offset + padded(bytes)};
  for (int i = arena->hole_count - 1; i >= 0; i--) {
    Hole *hole = &arena->holes[i];
    if (hole->end == freed.start)
      freed.start = hole->start;
    else if (hole->start == freed.end)
      freed.end = hole->end;
    else
      continue;
    remove_hole(arena, hole);
  }

  if (arena->hole_count < MAX_HOLES) {
    arena->holes[arena->hole_count++] = freed;
    return;
  }
  Hole *smallest = arena->holes;
  for (Hole *hole = arena->holes; hole < arena->holes + MAX_HOLES; hole++)
    if (hole_size(hole) < hole_size(smallest))
      smallest = hole;
  if (hole_size(smallest) < hole_size(&freed))
    *smallest = freed;
}
