/* Running tilings. Results are the same on any number of threads. */
#ifndef TNP_CPU_INTERPRETER_RUN_H
#define TNP_CPU_INTERPRETER_RUN_H

#include "backends/cpu/interpreter/tiling.h"

/* What differs from one run of a kernel to the next. */
typedef struct Bindings {
  uintptr_t addresses[MAX_OPERANDS]; /* 0 for a counter */
  Fault fault;
} Bindings;

/* The part [low, high) of a kernel's space. */
typedef struct Box {
  int64_t low[MAX_KERNEL_DIMS], high[MAX_KERNEL_DIMS];
} Box;

void box_of_all(Box *box, const Tiling *tiling);

/* The tiles of a box along the axes [first, end). */
int64_t box_tile_count(const Box *box, const Tiling *tiling, int first, int end);

/* Walks the tiles of a box in C order, on one thread. */
typedef struct Cursor {
  const Tiling *tiling;
  const Box *box;
  const uintptr_t *addresses; /* of the operands */
  int64_t at[MAX_KERNEL_DIMS];
  TileSize extent; /* of the tile last run, as are the bases */
  uintptr_t bases[BASE_COUNT];
  _Alignas(64) char scratch[SCRATCH_BYTES];
} Cursor;

void cursor_start(Cursor *cursor, const Tiling *tiling, Bindings *bindings, const Box *box,
                  int64_t tile);
void cursor_run_tile(Cursor *cursor);

/* Moves to the next tile, and returns false if there was none. */
bool cursor_advance(Cursor *cursor);

static inline char *place_in(const uintptr_t *bases, TileAddress place) {
  return (char *)(bases[place.base] + (uintptr_t)place.offset);
}

/* Runs the cursor's next `count` tiles, which reduce into the same results, and writes those. */
void cursor_reduce(Cursor *cursor, int64_t count);

/* These run everywhere, on as many threads as pay. */
void map_run(const Tiling *tiling, Bindings *bindings);
void reduce_run(const Tiling *tiling, Bindings *bindings);

/* Runs on this thread. */
void map_run_box(const Tiling *tiling, Bindings *bindings, const Box *box);

#endif
