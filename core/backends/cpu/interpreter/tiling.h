/* The interpreter behind maps and reductions. A kernel's space is cut into tiles of rows and
 * columns small enough for the first-level cache, and its instructions become steps: calls to
 * loops, which pass their values on through scratch memory. Operands are used where they lie if
 * they can be, and a value that is constant along rows or columns is computed only once for them.
 */
#ifndef TNP_CPU_INTERPRETER_TILING_H
#define TNP_CPU_INTERPRETER_TILING_H

#include "backends/cpu/loops/loops.h"
#include "ir/kernel.h"

enum {
  SCRATCH_BYTES = 32768,
  PREFETCH_BYTES = 32768,          /* how far ahead of a tile its operands are fetched */
  MAX_STEPS = 4 * MAX_INSTRUCTIONS /* the longest cast takes three, and a packed copy of it one */
};

/* What a TileAddress is relative to: an operand's part of the tile, or one of these. */
enum { BASE_SCRATCH = MAX_OPERANDS, BASE_CONSTANTS, BASE_COUNT };

typedef struct TileAddress {
  int32_t base, offset;
} TileAddress;

/* Along which of a tile's axes a value varies. A PACKED step is a GRID with no gaps between rows,
 * which runs as one long row. */
typedef enum Form { FORM_SCALAR, FORM_ROW, FORM_COLUMN, FORM_GRID, FORM_PACKED, FORM_COUNT } Form;

typedef struct TileStep {
  Loop loop;
  TileAddress places[LOOP_ARGUMENTS];
  Form form;
  float spare_time; /* nanoseconds an element, if its argument z is free for prefetching; else 0 */
  LoopStrides layout;
} TileStep;

/* A tile has one element along every axis but these two. */
typedef struct TileAxes {
  int row, column; /* `row` is -1 if there is only one axis */
  bool transposes; /* some operand is contiguous from row to row */
} TileAxes;

typedef struct Tiling {
  int ndim, operand_count, step_count;
  TileAxes axes;
  TileSize tile;
  bool is_one_tile;
  double nanoseconds; /* an estimate for the whole kernel */
  int64_t shape[MAX_KERNEL_DIMS];
  int32_t block[MAX_KERNEL_DIMS];               /* a tile's length along each axis */
  int64_t bytes[MAX_KERNEL_DIMS][MAX_OPERANDS]; /* strides */
  TileAddress reduced;                          /* the value that a reduction folds */
  int64_t reduced_row_bytes;
  uint64_t constants[MAX_INSTRUCTIONS][2];
  TileStep steps[MAX_STEPS]; /* last, so that a copy can leave out the unused ones */
} Tiling;

/* For a map, a reduction or a matmul's instructions. */
void tiling_compile(Tiling *tiling, const Kernel *kernel);

/* The leading part of the struct that is in use. */
size_t tiling_bytes(const Tiling *tiling);

void tiling_add_prefetches(Tiling *tiling, const Kernel *kernel);

/* Chooses among the first `ndim` axes. */
TileAxes choose_tile_axes(const Kernel *kernel, int ndim);

/* What a tile has to make room for. */
typedef struct TileLoad {
  int steps, scratch_tiles;
  int widest; /* item size */
} TileLoad;

TileSize choose_tile(const Kernel *kernel, TileAxes axes, TileLoad load);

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

void cursor_start(Cursor *cursor, const Tiling *tiling, const uintptr_t *addresses, const Box *box,
                  int64_t tile);
void cursor_run_tile(Cursor *cursor);

/* Moves to the next tile, and returns false if there was none. */
bool cursor_advance(Cursor *cursor);

static inline char *place_in(const uintptr_t *bases, TileAddress place) {
  return (char *)(bases[place.base] + place.offset);
}

/* These run a tiling's steps: everywhere, on as many threads as pay; or in a box, on this one. */
void map_run(const Tiling *tiling, const uintptr_t *addresses);
void map_run_box(const Tiling *tiling, const uintptr_t *addresses, const Box *box);

#endif
