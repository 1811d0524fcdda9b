/* A kernel is the unit of work that a back end runs: one loop nest over strided operands, with a
 * list of instructions. An eager operation and a fused step of a program look the same here.
 * docs/kernels.md is the specification. */
#ifndef TNP_IR_KERNEL_H
#define TNP_IR_KERNEL_H

#include "binding/composites.h"
#include "ir/operations.h"

enum { MAX_OPERANDS = 16, MAX_INSTRUCTIONS = 240, MAX_KERNEL_DIMS = TNP_MAX_DIMS + 1 };

/* As in tnp_array: a pointer on the CPU, where `buffer` may be NULL; else bytes into `buffer`. */
typedef struct Location {
  tnp_buffer *buffer;
  uintptr_t address;
} Location;

/* The whole numbers from `low` up to, but not including, `high`. */
typedef struct Interval {
  int64_t low, high;
} Interval;

/* An array as a kernel walks it. Strides, steps and offsets count elements, and have any sign. */
typedef struct Operand {
  Location at;
  /* If not 0, the operand lies `at.address` bytes past slots[slot], which each run supplies. */
  int32_t slot;
  uint8_t dtype;
  int64_t strides[MAX_KERNEL_DIMS];
  /* For OP_GATHER: how many positions there are, and the distance between them. */
  int64_t extent, step;
  /* For OP_LOAD_IF: the elements, counted from `at`, that it may read. The strides alone may point
   * outside them. */
  Interval bounds;
} Operand;

/* Instruction i makes value i, of type `dtype`, from the earlier values `inputs`. */
typedef struct Instruction {
  uint8_t code;
  uint8_t dtype;
  uint8_t operand;
  uint8_t inputs[3];
  union {
    uint64_t constant[2]; /* OP_CONSTANT, in its type's own representation */
    int64_t offset;       /* a load, gather or store: elements added to the strided address */
    Interval interval;    /* OP_WITHIN */
    uint32_t message;     /* OP_CHECK: for fail_check */
    uint8_t carried; /* OP_CARRY: which value to take from the previous step; may be a later one */
  };
} Instruction;

typedef struct Kernel {
  Family family;
  Opcode code;
  int ndim;
  int reduced_ndim; /* the last axes, which make up a row */
  int64_t shape[MAX_KERNEL_DIMS];
  int64_t extent; /* FAMILY_GATHER and FAMILY_SCATTER: as an operand's */
  int64_t step;
  int result_count;               /* of a shader or a composite: its last operands */
  const tnp_operation *operation; /* FAMILY_SHADER; outlives a plan */
  tnp_composite composite;        /* FAMILY_COMPOSITE */
  char label[32];                 /* the user's function, to name in an error */
  int operand_count;
  int instruction_count;
  Operand operands[MAX_OPERANDS];
  Instruction instructions[MAX_INSTRUCTIONS];
} Kernel;

extern const char *const composite_names[TNP_COMPOSITE_COUNT];

/* Whether the instructions are all of the kernel's work, so that no operand has a fixed role. */
static inline bool is_program(Family family) {
  return family == FAMILY_MAP || family == FAMILY_REDUCE || family == FAMILY_ROWS ||
         family == FAMILY_LOOP;
}

static inline bool is_reduction(int code) { return code >= OP_SUM && code <= OP_ARGMIN; }

/* Whether an instruction reads its operand's memory. */
static inline bool is_load(int code) {
  return code == OP_LOAD || code == OP_LOAD_IF || code == OP_GATHER;
}

/* Whether an instruction is a counter: it computes an index from its operand's strides, and the
 * operand has no memory. */
static inline bool is_counter(int code) { return code == OP_IOTA || code == OP_WITHIN; }

/* Whether an instruction writes its operand's memory. */
static inline bool is_store(const Kernel *kernel, int code) {
  return code == OP_STORE || (kernel->family == FAMILY_REDUCE && is_reduction(code));
}

/* How many of an instruction's `inputs` it uses. */
int input_count(int code);

/* A bit for each operand that the kernel reads, writes, or uses as a counter. */
uint32_t kernel_reads(const Kernel *kernel);
uint32_t kernel_writes(const Kernel *kernel);
uint32_t kernel_counters(const Kernel *kernel);

/* The bytes that an operand can touch, as [*low, *high) relative to its address. */
void kernel_operand_span(const Kernel *kernel, int operand, int64_t *low, int64_t *high);

/* Drops axes of length 1, and merges adjacent axes where every operand's strides allow, keeping
 * their order. The axes of a row or a matrix are never all dropped, nor merged with the other axes,
 * and at least one axis remains. Every kernel goes through this before a back end gets it. */
void kernel_merge_axes(Kernel *kernel);

#endif
