/* The compiler's form of a program, and its passes in order:
 *
 * 1. simplify/ports.c and simplify.c turn the graph into blocks of nodes, and fold views into
 *    operands.
 * 2. simplify/hoist_checks.c moves checks ahead of the writes to the caller's arrays.
 * 3. simplify/prune.c drops what no output needs.
 * 4. schedule/fuse.c turns nodes into steps, inlining elementwise nodes into their consumers.
 * 5. schedule/merge.c joins steps that loop over the same shape, or can be made to.
 * 6. schedule/polish.c fits each step to its device, and drops the unused ones.
 * 7. schedule/plan_memory.c assigns memory to each stored value.
 * 8. schedule/link.c and emit.c turn steps into kernels and commands.
 *
 * All of it is allocated in the compiler's region. A failure longjmps back to tnp_compile, which
 * frees the region and the unfinished program, so the passes have no error paths. */
#ifndef TNP_COMPILER_COMPILER_H
#define TNP_COMPILER_COMPILER_H

#include <setjmp.h>

#include "compiler/graph/graph.h"
#include "compiler/layout.h"
#include "device/device.h"

typedef struct Value Value;
typedef struct Node Node;
typedef struct Step Step;
typedef struct Block Block;

typedef struct View {
  Value *base;
  Shape shape;
  Access access;
} View;

typedef enum ValueKind { VALUE_INPUT, VALUE_CONSTANT, VALUE_COMPUTED } ValueKind;

/* A contiguous array that never changes. Constants belong to no block. */
struct Value {
  ValueKind kind;
  uint8_t dtype, device;
  int64_t size;
  Block *block;
  Node *producer;
  Value *initial;  /* for a partial update, the value that it starts as */
  Value *replaces; /* the input that it is written back to */
  bool has_gaps;   /* an input that spans strided arrays, and must not be copied whole */
  int slot;        /* of an input or an output, in its block */

  const void *data;   /* a constant's elements, on the host */
  tnp_buffer *buffer; /* the graph's, if it holds `data` */

  /* A body's input or output is stored inside `outer`, a value of the enclosing block. It starts at
   * `outer_offset`, and moves by `advance` elements at each iteration. */
  Value *outer;
  int64_t outer_offset, advance;
  Value *capture;  /* the input that represents it in the last body that captured it */
  Value *inner[2]; /* the value that each body writes to a result, or the program to an input */

  /* What the simplifier knows of it */
  const View *fusible;                 /* the same elements, computed elementwise */
  const struct Pieces *pieces;         /* the arrays that it is joined or padded from */
  const struct SummedProduct *product; /* the matmul that produced it */
  const Node *negative_zeros_in;       /* an update: only the part that it wrote may hold a -0 */
  bool has_no_negative_zeros;

  bool reaches_caller; /* it is written back to a caller's CPU array, or is the `initial` of one */
  bool live;
  Value *next_live;

  /* Fusion */
  bool stored;        /* something needs it in memory */
  int overwritten_at; /* the position of the node that could overwrite it in place, or 0 */
  int readers;        /* loads and unfused reads */
  struct Use *uses;
  Step *step;    /* that writes it */
  int last_read; /* the position of its last reader, or 0 */

  /* Memory */
  Value *home;       /* whose memory it lives in: itself, a later value or an input */
  bool handed_on;    /* a later value takes over its memory */
  bool placed;       /* `offset` or `location` is set */
  int64_t offset;    /* in bytes into the arena */
  Location location; /* of a constant */

  /* Undoing */
  Value *patches;    /* the caller's array, if it differs from that by only a few small writes */
  int64_t undo_cost; /* of those writes, in elements */
  bool is_undone;    /* its write is rolled back if the run fails later */
};

typedef enum NodeKind {
  NODE_MAP,    /* one instruction; the operands have its shape, without axes of length 1 */
  NODE_REDUCE, /* likewise, over the `reduced` axes */
  NODE_UPDATE, /* likewise, copies its operand to `target` in the result. Without an `initial`,
 the rest is left for later updates to fill */
  NODE_MATMUL,
  NODE_LOWERED, /* `operation` as it would run eagerly; a scatter's base is `initial` instead */
  NODE_TRANSFER,
  NODE_ROUTINE,
  NODE_CONTROL
} NodeKind;

/* What a node's instruction needs besides its operands. */
typedef union Parameters {
  struct {
    int64_t extent, step; /* OP_GATHER */
  };
  Interval interval; /* OP_WITHIN */
  uint32_t message;  /* OP_CHECK */
} Parameters;

struct Node {
  NodeKind kind;
  Opcode code;
  int device;
  Shape shape; /* of the loop; for NODE_MATMUL and later kinds, of the result */
  Axes reduced;
  const Access *target;
  Parameters parameters;
  const char *label; /* of a gather: the user's function, to name in an error */
  const tnp_operation *operation;
  const GraphValue *described; /* the results of a routine, a shader or a composite */
  View *operands;
  Value **results;
  int operand_count, result_count;
  Block *block;
  Block *bodies[2];

  bool fallible; /* it can fail on the values that it is given */
  bool effects;  /* it must run even if its results are unused */
  bool early;    /* it runs before all others, and so before any input is overwritten */
  bool can_run_early;
  bool live;
  int position;        /* from 1 */
  int expression_size; /* its rough instruction count, with all possible producers inlined */

  /* Fusion */
  int recompute_cost; /* of recomputing it from values that are stored anyway */
  bool may_fail;      /* it is fallible, or could inline a node that is */
  int next_write;     /* the position of the next node whose result reaches the caller */
};

/* A value inside a step: at each point, the element of `value` that `access` selects. It is loaded,
 * or computed from other terms. */
typedef struct Term {
  Value *value;
  Access access;
  uint8_t code; /* an instruction's, or TERM_SOURCE */
  uint16_t inputs[3];
} Term;

/* The code of a term that stands for the memory read by a gather or a masked load. That source is
 * the second operand of the node, and the second input of its term. */
enum { TERM_SOURCE = OP_STORE + 1 };
static inline bool has_source(int code) { return code == OP_GATHER || code == OP_LOAD_IF; }

typedef struct Store {
  Value *value;
  Access access;
  int term;
  bool further; /* an earlier store of the step writes another part of the value */
} Store;

/* One fused kernel, or one node that does not fuse. A matmul has both a node and terms, which are
 * its epilogue. */
struct Step {
  Node *node;
  int device;
  int position;
  Shape shape;  /* without axes of length 1 */
  Axes reduced; /* by all of its reductions */
  Term *terms;
  Store *stores;
  int term_count, store_count;
  int term_capacity, store_capacity;
};

typedef struct WriteBack {
  Value *input, *value;
} WriteBack;

/* The whole program, or a body of control flow. */
struct Block {
  Block *parent;
  int depth;
  bool repeats;
  bool is_scan_body;
  Value **ports; /* the input or output in slot i + 1, or NULL if that is empty or unused */
  Node **nodes;
  Step **steps; /* by position - 1; NULL where fusion left nothing */
  int port_count, node_count;
  int last_fallible; /* the position of the last step that can fail */

  WriteBack *late_copies; /* the write-backs that could not be made in place */
  int late_copy_count;
  struct Arena *arenas;
  int arena_count;
};

/* Whether a late copy is saved by having a scan's state and its next value trade places. */
static inline bool is_double_buffered(const Block *block, WriteBack late_copy) {
  return block->is_scan_body && late_copy.value->device == CPU;
}

typedef struct Table {
  struct Entry *entries;
  size_t count, capacity;
} Table;

typedef struct Compiler {
  Region region;
  jmp_buf on_failure;
  tnp_status status;
  Block *block; /* being built */
  Table nodes, constants;
  int64_t folded_bytes;
  tnp_program *program;
  bool copies_gaps; /* it would write a strided input's gaps: recompile for contiguous inputs */
} Compiler;

/* These return only on success. */
void require_ok(Compiler *compiler, tnp_status status);
void *require_memory(Compiler *compiler, void *memory);

#define NEW_IN(compiler, region, Type, count)                                                      \
  ((Type *)require_memory(compiler, region_allocate(region, count, sizeof(Type))))
#define NEW(compiler, Type, count) NEW_IN(compiler, &(compiler)->region, Type, count)

#define APPEND_IN(compiler, region, items, count, item)                                            \
  do {                                                                                             \
    (items) = require_memory(compiler, region_grow(region, items, count, sizeof *(items)));        \
    (items)[count] = (item);                                                                       \
    (count)++;                                                                                     \
  } while (0)
#define APPEND(compiler, items, count, item)                                                       \
  APPEND_IN(compiler, &(compiler)->region, items, count, item)

static inline int64_t value_bytes(const Value *value) {
  return value->size * type_info[value->dtype].size;
}

/* Whether it outlives its block's run. */
static inline bool value_escapes(const Value *value) { return value->slot || value->replaces; }

/* Whether a kernel's values stay in registers. In an interpreter each instruction costs memory
 * traffic, so storing an array is faster there than unrolling an axis or masking loads. */
static inline bool uses_registers(int device) { return !device_at(device)->interprets; }

/* The longest axis that is worth unrolling into separate values. A GPU loads such an axis with few
 * wide loads, while the CPU's vectors must pick out every element. */
static inline int64_t longest_unrolled(int device) {
  return !uses_registers(device) ? 1 : device == CPU ? 4 : 16;
}

Block *simplify(Compiler *compiler, const tnp_graph *graph);
void hoist_checks(Compiler *compiler, Block *root);
void prune(Compiler *compiler, Block *root);
void fuse(Compiler *compiler, Block *block);
void merge(Compiler *compiler, Block *block);
void polish(Compiler *compiler, Block *block);
void plan_memory(Compiler *compiler, Block *block);

/* Takes a pruned block through the four passes above. */
void schedule(Compiler *compiler, Block *block);

/* Links a scheduled block. The bodies inside it are scheduled and linked on the way. */
struct Procedure *link_block(Compiler *compiler, Block *block);

#endif
