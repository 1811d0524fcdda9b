/* What tiling.c, which makes steps of instructions, shares with tile_layout.c, which then chooses
 * the tile and gives each value its place. */
#ifndef TNP_CPU_INTERPRETER_TILE_COMPILER_H
#define TNP_CPU_INTERPRETER_TILE_COMPILER_H

#include "backends/cpu/interpreter/tiling.h"

enum { NONE = -1 };

/* One tile's worth of items, somewhere. */
typedef struct TileValue {
  TileAddress place;
  Form form;
  int size;
  int64_t row_bytes, column_bytes; /* outside the operands, known only once the tile is chosen */
  int last_step;                   /* that uses it */
  int packed;                      /* a copy that is a packed grid, or NONE */
} TileValue;

/* An instruction that changes no bits is left out, in favour of its origin. */
typedef struct Uses {
  int origin;
  int last_use;
  int store; /* an instruction that stores it, or NONE */
  int value;
} Uses;

typedef struct TileCompiler {
  const Kernel *kernel;
  const Pass *pass;
  const Loops *loops;
  Tiling *tiling;
  bool has_short_rows;
  int64_t counts[FORM_PACKED]; /* how many items of each form the whole kernel has */
  Uses *uses;                  /* for each instruction */
  int value_count;
  TileValue *values;
  int (*arguments)[LOOP_ARGUMENTS]; /* the values of each step */
  int folded[MAX_FOLDS];            /* the value of each fold */
} TileCompiler;

/* Whether the value lies in memory that is laid out to suit the tile. */
static inline bool is_in_tile_memory(const TileValue *value) {
  return value->place.base == BASE_SCRATCH || value->place.base == BASE_SAVED;
}

static inline bool is_packed(const TileValue *value, int64_t columns) {
  if (value->form != FORM_GRID)
    return value->form == FORM_SCALAR;
  return is_in_tile_memory(value) || value->row_bytes == columns * value->column_bytes;
}

/* Before the steps are made, and after. */
void read_space(TileCompiler *compiler);
void lay_out_tile(TileCompiler *compiler);

#endif
