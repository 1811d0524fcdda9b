/* The inner loops of maps and reductions. Each runs one operation over a tile of rows and columns,
 * and all have one signature, so that the interpreter of tiling.h is a list of calls. */
#ifndef TNP_CPU_LOOPS_LOOPS_H
#define TNP_CPU_LOOPS_LOOPS_H

#include <stdbool.h>

#include "backends/cpu/loops/fault.h"
#include "backends/cpu/runtime/isa.h"

enum { LOOP_ARGUMENTS = 4, WIDEST_ITEM = 16 };

/* The distances between neighbours in the result, x, y and z. Along a row, an argument is
 * contiguous; an operand of an operation that has several may also repeat one value. */
typedef struct LoopStrides {
  int64_t row_bytes[LOOP_ARGUMENTS];
  int64_t column_bytes[LOOP_ARGUMENTS];
  const Instruction *instruction; /* only for a loop that can fail */
} LoopStrides;

typedef struct TileSize {
  int32_t rows, columns;
} TileSize;

#define MAYBE_UNUSED __attribute__((unused))
#define LOOP_PARAMETERS                                                                            \
  const LoopStrides *layout, TileSize extent, char *result, const char *x MAYBE_UNUSED,            \
      const char *y MAYBE_UNUSED, const char *z MAYBE_UNUSED
#define LOOP_VALUES layout, extent, result, x, y, z

/* Rows run in order. The result may be exactly an operand, or an operand's next row. A
 * loop that has no operand z may prefetch a tile from there; the result will do if nothing is
 * wanted. */
typedef void (*Loop)(LOOP_PARAMETERS);

/* The partial result of an argmax or argmin. */
typedef struct Leader {
  _Alignas(8) char value[WIDEST_ITEM];
  int64_t position;
} Leader;

enum { MAX_FOLDED_COLUMNS = 16384, MAX_FOLDED_ROWS = 128, MAX_PARTIAL_BYTES = 8192 };

/* A fold reduces the tile x to contiguous partial results, which are items or Leaders. Then y
 * points to the int64_t position of the tile's first column or row. */
typedef struct Folds {
  Loop columns; /* to one for each row, from at most MAX_FOLDED_COLUMNS */
  Loop rows;    /* to one for each column, from at most MAX_FOLDED_ROWS; NULL if `merge` will do */
  Loop merge;   /* of earlier partial results x with later ones y */
} Folds;

enum { REDUCTION_COUNT = OP_ARGMIN - OP_SUM + 1 };

typedef struct Loops {
  Loop elementwise[ELEMENTWISE_COUNT][DTYPE_COUNT];
  float nanoseconds[ELEMENTWISE_COUNT][DTYPE_COUNT]; /* for an element; decides on threads */
  Loop casts[DTYPE_COUNT][DTYPE_COUNT];              /* from, to; see cast_waypoint */
  Loop copies[WIDEST_ITEM + 1];                      /* by item size; takes any layout */
  Loop stream; /* copies rows of `column_bytes[0]` items past the cache: see streaming_pays */
  Loop iota;   /* x is an offset, and so is its layout */
  Loop within; /* the same, and y is an Interval */
  Loop masked_loads[WIDEST_ITEM + 1];        /* of y, in any layout, where x is true */
  Loop gathers[WIDEST_ITEM + 1];             /* from y, at positions x; z is a Fault */
  Loop check;                                /* of x; z is a Fault */
  Folds folds[REDUCTION_COUNT][DTYPE_COUNT]; /* from OP_SUM */
} Loops;

/* The loops for this processor. */
const Loops *cpu_loops(void);

/* The next type on the way from one to another: `to` itself if one loop does the cast. */
tnp_dtype cast_waypoint(tnp_dtype from, tnp_dtype to);

/* Whether a cast leaves every bit as it was. */
bool cast_is_copy(tnp_dtype from, tnp_dtype to);

/* Whether a result should be written past the cache, which saves reading it first. `all_bytes`
 * includes what its kernel reads: with that much, little would still be in cache for the next. */
static inline bool streaming_pays(double result_bytes, double all_bytes) {
  return result_bytes >= 6e6 && all_bytes >= 20e6;
}

/* Other threads see such writes only after this. */
static inline void finish_streaming(void) { atomic_thread_fence(memory_order_seq_cst); }

/* For the files that define loops. `types` has a bit for each type that a loop serves, and `effort`
 * is its time as a multiple of a vector addition's. */
void set_loop(Loops *loops, Opcode code, uint32_t types, Loop loop, float effort);
void set_folds(Loops *loops, Opcode code, uint32_t types, Loop columns, Loop rows);

#define TYPE(NAME) (1u << TNP_##NAME)

typedef void Installer(Loops *loops);
Installer install_complex_loops, install_scalar_loops;
DECLARE_FOR_EACH_ISA(Installer, install_float32_loops);
DECLARE_FOR_EACH_ISA(Installer, install_float64_loops);
DECLARE_FOR_EACH_ISA(Installer, install_integer_loops);
DECLARE_FOR_EACH_ISA(Installer, install_quotient_loops);
DECLARE_FOR_EACH_ISA(Installer, install_cast_loops);
DECLARE_FOR_EACH_ISA(Installer, install_copy_loops);
DECLARE_FOR_EACH_ISA(Installer, install_guided_loops);
DECLARE_FOR_EACH_ISA(Installer, install_random_loops);

#endif
