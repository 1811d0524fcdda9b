/* Handing out offsets into the one buffer that holds a block's temporaries on a device. */
#ifndef TNP_COMPILER_SCHEDULE_ARENA_H
#define TNP_COMPILER_SCHEDULE_ARENA_H

#include "binding/array.h"

/* Beyond this many holes the smallest is forgotten, which keeps planning linear. */
enum { MAX_HOLES = 64 };

typedef struct Hole {
  int64_t start, end;
} Hole;

typedef struct Arena {
  int device;
  int64_t bytes;
  tnp_buffer *buffer; /* once linked, if the program keeps it */
  int slot;           /* otherwise, the slot that each run points at it in the workspace */
  int64_t end;        /* with a slot: where its part of the workspace ends */
  int hole_count;
  Hole holes[MAX_HOLES]; /* in no order, and never adjacent */
} Arena;

/* Returns -1 if the arena would outgrow any possible memory. */
int64_t arena_take(Arena *arena, int64_t bytes);
void arena_give(Arena *arena, int64_t offset, int64_t bytes);

#endif
