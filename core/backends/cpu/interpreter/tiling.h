/* The interpreter behind maps, reductions and row programs. A kernel's space is cut into tiles of
 * rows and columns small enough for the first-level cache, and its instructions become steps: calls
 * to loops, which pass their values on through scratch memory. Operands are used where they lie if
 * they can be, and a value that is constant along rows or columns is computed only once for them.
 */
#ifndef TNP_CPU_INTERPRETER_TILING_H
#define TNP_CPU_INTERPRETER_TILING_H

#include "backends/cpu/loops/loops.h"
#include "ir/kernel.h"

enum {
  SCRATCH_BYTES = 32768,
  PREFETCH_BYTES = 32768,    /* how far ahead of a tile its operands are fetched */
  STEPS_PER_INSTRUCTION = 5, /* the longest cast takes three, packing it one and saving it one */
  MAX_FOLDS = 16,
  MAX_STREAMED = 4
};

/* Rows this short waste much of a vector, so they are packed end to end first. */
enum { SHORT_ROW = 12, MANY_ROWS = 8 };

/* What a TileAddress is relative to: an operand's part of the tile, or one of these. */
enum {
  BASE_SCRATCH = MAX_OPERANDS,
  BASE_SAVED,  /* what one pass of a row program leaves for later ones */
  BASE_KERNEL, /* whose instructions hold the constants */
  BASE_FAULT,
  BASE_COUNT
};

typedef struct TileAddress {
  int32_t base;
  int64_t offset;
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

/* A reduction. Its items are folded once the steps have run on a tile. */
typedef struct TileFold {
  uint8_t code, dtype; /* of the items */
  uint8_t input;       /* the instruction that makes them */
  uint8_t partial_size;
  int32_t partial_offset; /* among the partial results of all the tile's folds */
  TileAddress items, results;
  int64_t row_bytes, result_bytes; /* from one row of items, and one result, to the next */
} TileFold;

/* A tile has one element along every axis but these two. */
typedef struct TileAxes {
  int row, column; /* `row` is -1 if there is no second axis */
  bool transposes; /* some operand is contiguous from row to row */
} TileAxes;

/* What a tile has to make room for. */
typedef struct TileLoad {
  int steps, scratch_tiles;
  int widest;        /* item size */
  int partial_bytes; /* of one partial result from each fold */
} TileLoad;

/* Does all of a tiling's steps on one tile: see generator/generator.h. `frame` is aligned to 64. */
#ifdef __x86_64__
__attribute__((sysv_abi))
#endif
typedef void
TileCode(const uintptr_t *bases, char *frame, int64_t rows, int64_t columns);

typedef struct MachineCode {
  TileCode *run; /* NULL while the steps are interpreted */
  size_t bytes, frame_bytes;
} MachineCode;

typedef struct Tiling {
  const Kernel *kernel;
  MachineCode code;
  int ndim; /* without the inner axis of a matmul, or the iterations of a carried loop */
  int step_count, fold_count;
  int setup_steps; /* of a carried loop: the first ones, which are not repeated */
  /* The stores that bypass the cache. They are the last steps, and follow machine code too. */
  int streamed_count;
  uint8_t streamed[MAX_STREAMED];
  TileAxes axes;
  TileLoad load;
  TileSize tile;
  bool is_one_tile;
  double nanoseconds;    /* an estimate for the whole kernel */
  int32_t partial_bytes; /* for a whole tile */
  int64_t shape[MAX_KERNEL_DIMS];
  int32_t block[MAX_KERNEL_DIMS];               /* a tile's length along each axis */
  int64_t bytes[MAX_KERNEL_DIMS][MAX_OPERANDS]; /* strides */
  int64_t lookahead[MAX_OPERANDS];              /* bytes ahead to prefetch, or 0 */
  TileFold folds[MAX_FOLDS];
  TileStep steps[];
} Tiling;

/* What one pass over the rows of a row program does with an instruction. */
typedef enum Role {
  ROLE_SKIPPED,
  ROLE_COMPUTED,
  ROLE_SAVED,   /* computed, and left for later passes */
  ROLE_RECALLED /* as an earlier pass left it */
} Role;

typedef struct Pass {
  uint8_t roles[MAX_INSTRUCTIONS];
  int32_t saved_at[MAX_INSTRUCTIONS]; /* a reduction has an item for each row, and others a tile */
  TileSize tile;                      /* which all passes share; 0 by 0 to find only the `load` */
} Pass;

static inline Role role_in(const Pass *pass, int instruction) {
  return pass ? (Role)pass->roles[instruction] : ROLE_COMPUTED;
}

/* The room that tiling_compile needs, and the leading part of it that is then in use. */
static inline size_t tiling_capacity(const Kernel *kernel) {
  return sizeof(Tiling) + sizeof(TileStep) * STEPS_PER_INSTRUCTION * kernel->instruction_count;
}

static inline size_t tiling_bytes(const Tiling *tiling) {
  return sizeof(Tiling) + sizeof(TileStep) * tiling->step_count;
}

/* For a map, a reduction, a carried loop or a matmul's instructions; or, with `pass`, for part of a
 * row program. The kernel must outlive the tiling. */
void tiling_compile(Tiling *tiling, const Kernel *kernel, const Pass *pass);

/* The same, on the heap. NULL if there is no memory. */
Tiling *tiling_new(const Kernel *kernel, const Pass *pass);
void tiling_free(Tiling *tiling);

/* Revises the estimate and, where no result depends on it, the tile, once there is machine code. */
void tiling_suit_machine_code(Tiling *tiling);

void tiling_add_prefetches(Tiling *tiling);

/* Chooses among the first `ndim` axes. */
TileAxes choose_tile_axes(const Kernel *kernel, int ndim);

TileSize choose_tile(const Kernel *kernel, TileAxes axes, TileLoad load);

static inline bool is_reduced_axis(const Kernel *kernel, int axis) {
  return (kernel->family == FAMILY_REDUCE || kernel->family == FAMILY_ROWS) &&
         axis >= kernel->ndim - kernel->reduced_ndim;
}

/* The form of a value that outlasts a pass, or an iteration of a carried loop. */
static inline Form saved_form(const Tiling *tiling, const Instruction *instruction) {
  const Form full = tiling->axes.row < 0 ? FORM_ROW : FORM_GRID;
  if (!is_reduction(instruction->code))
    return full;
  return full & (is_reduced_axis(tiling->kernel, tiling->axes.column) ? FORM_COLUMN : FORM_ROW);
}

/* The step that streams out a store's value, or NULL if it is stored as usual. */
static inline const TileStep *streaming_step(const Tiling *tiling, int store) {
  for (int i = 0; i < tiling->streamed_count; i++)
    if (tiling->streamed[i] == store)
      return &tiling->steps[tiling->step_count - tiling->streamed_count + i];
  return NULL;
}

static inline bool gives_positions(int code) { return code == OP_ARGMAX || code == OP_ARGMIN; }

#endif
