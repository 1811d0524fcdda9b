/* From a kernel's instructions to vector operations, for as many points as a vector has words. */
#ifndef TNP_CPU_GENERATOR_LOWERING_H
#define TNP_CPU_GENERATOR_LOWERING_H

#include "backends/cpu/generator/vectors.h"
#include "backends/cpu/interpreter/tiling.h"

/* An instruction's value. Types of up to 32 bits are in `words`, extended as their sign requires,
 * and those of 64 bits in `longs`. A boolean is a mask of both widths. A 64-bit integer has `words`
 * too, if it is known to fit an int32. */
typedef struct Lanes {
  Vector words, longs[2];
} Lanes;

/* How many of a vector's points exist. */
typedef enum Fill { FILL_WHOLE, FILL_PART, FILL_ONE } Fill;

enum { MAX_EFFECTS = 4 * MAX_INSTRUCTIONS };

typedef struct Effects {
  int count;
  Vector list[MAX_EFFECTS];
} Effects;

/* Memory that is loaded or stored at each point. */
typedef struct Access {
  int stream;
  int64_t displacement;
  uint8_t dtype;
} Access;

typedef struct Lowering {
  Graph *graph;
  const Tiling *tiling;
  const Pass *pass;
  Fill fill;
  int first_point; /* of this vector, in a loop that takes several */

  bool reads_next_point; /* some load goes on as far as the point after its last */
  Effects setup;         /* before the iterations of a carried loop */
  Effects effects;

  const Instruction *instructions;
  int count;
  Access accesses[MAX_INSTRUCTIONS]; /* for the instructions that have an operand */
  Form forms[MAX_INSTRUCTIONS];      /* as the interpreter sees each value */
  Lanes values[MAX_INSTRUCTIONS];
} Lowering;

/* Fills in all that follows `first_point`. */
void lower_instructions(Lowering *lowering);

static inline bool is_wide(int dtype) { return type_info[dtype].size == 8; }

static inline bool is_lowered(const Lowering *lowering, int index) {
  const Role role = role_in(lowering->pass, index);
  return role == ROLE_COMPUTED || role == ROLE_SAVED;
}

/* lower_types.c */
Lanes from_mask(Graph *graph, Vector words);
Lanes from_long_masks(Graph *graph, const Vector *longs);
Lanes from_words(Graph *graph, Vector words, int dtype); /* which wraps, or extends an int32 */
Lanes lower_constant(Graph *graph, const Instruction *instruction);
Lanes lower_cast(Lowering *lowering, Lanes x, int from, int to);

/* The low words of 64-bit integers, and in `misfits` a mask of those that int32 cannot hold. */
Vector low_words(Graph *graph, Lanes x, bool is_signed, Vector *misfits);

/* lower.c */
void add_effect(Lowering *lowering, Vector effect);

/* The mask, less the lanes of points that do not exist. `part` says which `longs`, or is -1. */
Vector where_live(Lowering *lowering, Vector mask, int part);

/* The mask of the words whose point, counted from this vector's first, exists. 0 if all do. */
Vector live_points(Lowering *lowering, const uint32_t *points);

/* lower_loads.c, lower_gathers.c and lower_stores.c */
Lanes lower_load(Lowering *lowering, Access access);
Lanes lower_masked_load(Lowering *lowering, Access access, Lanes mask);
Lanes lower_gather(Lowering *lowering, int index);
void lower_stores(Lowering *lowering, const Access *accesses, const Lanes *values, int count);

/* One vector of an elementwise operation. `part` is as for where_live. */
typedef struct Operation {
  Lowering *lowering;
  Builder builder;
  int code, dtype, part;
  Vector x, y;
  const Instruction *second; /* the instruction that makes y */
  bool is_second_fixed;      /* it is the same all over a tile */
} Operation;

/* lower_operations.c */
Lanes lower_elementwise(Lowering *lowering, int index);

/* The interpreter's own loop: always, or in place of `usual` when a lane of `unusual` is set. */
Vector call_loop(const Operation *operation);
Vector patched(const Operation *operation, Vector unusual, Vector usual);

/* lower_reals.c. Gives a mask for a comparison. */
Vector lower_real(const Operation *operation);

#endif
