/* A graph of operations on whole vector registers, nearly one for each machine instruction. Equal
 * nodes are shared, and those that nothing needs are never scheduled, so lowering builds freely. */
#ifndef TNP_CPU_GENERATOR_VECTORS_H
#define TNP_CPU_GENERATOR_VECTORS_H

#include <stdbool.h>
#include <stdint.h>

enum { MAX_NODES = 16384, MAX_CONSTANTS = 512, MAX_STREAMS = 32, MAX_CALLS = 256 };
enum { MAX_WORDS = 16, MAX_FIELDS = 16, NODE_INPUTS = 4 };

/* A node's number. 0 is none, or lanes that do not matter. */
typedef uint16_t Vector;

/* Inputs are a, b, c and d. A mask has each lane all ones or all zeros. */
typedef enum VectorOp {
  V_CONSTANT = 1, /* number `immediate` in the pool */
  V_CARRY,        /* has a register to itself; `immediate` only tells one from another */
  V_LEFT,         /* how many columns are left, in every word */
  V_COUNT,        /* a counter's stream, in every word */

  /* These are at `immediate` bytes past a stream, with items of `size` bytes. Items of 1 or 2 bytes
   * lie packed at the start of their vector. */
  V_LOAD,      /* where the mask a is set, if given; and further on by the first word of b */
  V_BROADCAST, /* one item, if a has any lane set; likewise further on by b */
  V_GATHER,    /* where the mask a is set, if given; at the byte offsets b */
  V_QUADS,     /* 16 bytes at each of the offsets in the words `size`, `size` + 4... of b */
  V_PREFETCH,
  V_STORE,       /* c, where the mask a is set, if given */
  V_STORE_FIRST, /* the first item of c */
  V_SCATTER,     /* c, where the mask a is set; at the byte offsets b */
  V_SET_CARRY,   /* b becomes a */

  /* `immediate` is the number of a Call. Its arguments are c and d. */
  V_CALL,
  V_PATCH,  /* b, unless the mask a has a lane set; then the call's result */
  V_REPORT, /* calls if the mask a has a lane set */

  V_ADD_REAL,
  V_SUBTRACT_REAL,
  V_MULTIPLY_REAL,
  V_DIVIDE_REAL,
  V_HIGHER, /* these two give b if either is NaN */
  V_LOWER,
  V_SCALE, /* a * 2^b; AVX-512 */
  V_MULTIPLY_ADD,
  V_SQUARE_ROOT,
  V_ROUND,     /* `immediate` is a Rounding */
  V_COMPARE,   /* `immediate` is a Predicate */
  V_SELECT,    /* b where the mask a is set, and c elsewhere */
  V_SELECT_IF, /* c where a and b compare true, and d elsewhere; AVX-512 */

  V_ADD,
  V_SUBTRACT,
  V_MULTIPLY,       /* of words */
  V_MULTIPLY_WORDS, /* the low word of each 64 bits, unsigned, to all 64 */
  V_MAXIMUM,        /* of signed words */
  V_MINIMUM,
  V_EQUAL,
  V_GREATER, /* signed */
  V_AND,
  V_OR,
  V_XOR,
  V_AND_NOT,    /* ~a & b */
  V_SHIFT_LEFT, /* by b, or without that by `immediate` */
  V_SHIFT_RIGHT,
  V_SHIFT_SIGNED, /* wide only with AVX-512 */
  V_ROTATE,       /* words left by `immediate`; AVX-512 */

  /* Between lanes of 32 and 64 bits, the narrower fill only the lower half of their vector. */
  V_TO_REAL,        /* of signed words */
  V_LONG_TO_DOUBLE, /* AVX-512; `immediate` is whether they are signed */
  V_TRUNCATE,       /* to signed words; INT32_MIN if that fails */
  V_FLOAT_TO_DOUBLE,
  V_DOUBLE_TO_FLOAT,
  V_HALF_TO_FLOAT,
  V_FLOAT_TO_HALF,
  V_EXTEND, /* items of `size` bytes to words, or words to 64 bits; `immediate` is whether signed */
  V_PACK,   /* words to items of `size` bytes; AVX-512 */

  V_COPY,
  V_UPPER_HALF,
  V_JOIN_HALVES,
  V_PERMUTE,     /* the words of b, in the order a */
  V_PERMUTE_TWO, /* the words of b and then c, in the order a; AVX-512 */
  V_UNPACK_LOW,  /* interleaves within each 16 bytes */
  V_UNPACK_HIGH,
  /* AVX2's own shuffles. All but the last are steered by `immediate`. */
  V_BLEND,
  V_SHUFFLE_WORDS,
  V_PERMUTE_LONGS,
  V_PERMUTE_HALVES,
  V_SHUFFLE_BYTES
} VectorOp;

/* As x86 numbers them. */
typedef enum Rounding { TO_NEAREST = 8, DOWNWARD, UPWARD, TOWARD_ZERO } Rounding;
typedef enum Predicate { IS_EQUAL, IS_LESS, IS_AT_MOST, IS_UNORDERED, IS_UNEQUAL } Predicate;

typedef struct Node {
  uint8_t op;
  bool is_wide; /* its lanes have 64 bits, not 32 */
  uint8_t size, stream;
  Vector inputs[NODE_INPUTS];
  int32_t immediate;
} Node;

/* A pointer that walks a tile. */
typedef struct Stream {
  int base;
  int64_t row_bytes, column_bytes;
  int64_t iteration_bytes; /* in a carried loop */
} Stream;

/* What machine code leaves to C: one of the interpreter's loops, or the report of a fault. */
typedef struct Call {
  void (*loop)(void);       /* a Loop, or NULL for a report */
  const void *instruction;  /* that a report blames */
  int32_t count;            /* of items */
  uint8_t x_bytes, y_bytes; /* between items; x may go on from c into d */
  uint8_t part;             /* which vector of the results is wanted */
} Call;

typedef struct Graph {
  int words;       /* in a vector: 8 or 16 */
  bool has_failed; /* it is full, or lowering met something that it cannot do */
  int node_count, constant_count, stream_count, call_count;
  Vector shared[2 * MAX_NODES]; /* a hash table of the nodes */
  Node nodes[MAX_NODES];
  bool varies[MAX_NODES]; /* within a row of a tile */
  uint32_t constants[MAX_CONSTANTS][MAX_WORDS];
  Stream streams[MAX_STREAMS];
  Call calls[MAX_CALLS];
} Graph;

static inline bool has_avx512(const Graph *graph) { return graph->words == 16; }

/* Makes nodes with lanes of one width. */
typedef struct Builder {
  Graph *graph;
  bool is_wide;
} Builder;

static inline Builder for_words(Graph *graph) { return (Builder){graph, false}; }
static inline Builder for_longs(Graph *graph) { return (Builder){graph, true}; }

void graph_start(Graph *graph, int words);

/* Marks the graph as failed, and returns a node that lets lowering carry on. */
Vector give_up(Graph *graph);

Vector add_vector(Graph *graph, Node node);
int add_stream(Graph *graph, Stream stream);
int add_call(Graph *graph, Call call);

/* APPLY(builder, op, inputs...), and the same with an immediate. */
#define APPLY_WITH(builder, code, number, ...)                                                     \
  add_vector((builder).graph, (Node){.op = (code),                                                 \
                                     .is_wide = (builder).is_wide,                                 \
                                     .inputs = {__VA_ARGS__},                                      \
                                     .immediate = (number)})
#define APPLY(builder, code, ...) APPLY_WITH(builder, code, 0, __VA_ARGS__)

Vector constant_words(Graph *graph, const uint32_t *words);
Vector constant_bits(Builder builder, uint64_t bits);
Vector constant_real(Builder builder, double number);

Vector select_where(Builder builder, Vector mask, Vector chosen, Vector other);
Vector inverted(Builder builder, Vector bits);

/* shuffles.c */

/* Items of 1 or 2 bytes, from their packed form to words and back. */
Vector extended(Graph *graph, Vector items, int size, bool is_signed);
Vector packed(Graph *graph, Vector words, int size);

/* The even or odd lanes of a and then b; and half of the lanes of both, taken in turn. */
Vector every_other(Builder builder, Vector a, Vector b, int odd);
Vector zipped(Builder builder, Vector a, Vector b, int half);

/* `count` vectors hold records of `count` lanes. These take out one field, and put all together. */
Vector deinterleaved(Builder builder, const Vector *records, int count, int field);
void interleave(Builder builder, const Vector *fields, int count, Vector *records);

/* One field of records of four words, from the four V_QUADS that hold them. */
Vector field_of_quads(Graph *graph, const Vector *quads, int field);

#endif
