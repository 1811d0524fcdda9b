/* A kernel is the unit of work that a back end runs: one loop nest over strided operands. An eager
 * operation and a fused step of a program look the same here. */
#ifndef TNP_IR_KERNEL_H
#define TNP_IR_KERNEL_H

#include "ir/operations.h"

enum { MAX_OPERANDS = 16, MAX_INSTRUCTIONS = 64, MAX_KERNEL_DIMS = TNP_MAX_DIMS + 1 };

/* As in tnp_array: a pointer on the CPU, where `buffer` may be NULL; else bytes into `buffer`. */
typedef struct Location {
  tnp_buffer *buffer;
  uintptr_t address;
} Location;

typedef struct Operand {
  Location at; /* of the first element */
  int32_t
      slot; /* if not 0, the operand is `at.address` bytes past slots[slot], given at each run */
  uint8_t dtype;
  int64_t strides[MAX_KERNEL_DIMS]; /* in elements, for each axis of the kernel; any sign */
} Operand;

/* Instruction i makes value i, of type `dtype`.
 *
 * OP_LOAD       reads operands[operand].
 * OP_IOTA       is the element offset that the strides of operands[operand] give, as an int64. That
 *               operand has no memory.
 * OP_CONSTANT   is `constant`, in its type's own representation.
 * elementwise   combines the earlier values inputs[0..].
 * OP_STORE      writes value inputs[0] to operands[operand].
 * a reduction   reduces value inputs[0] into operands[operand]. */
typedef struct Instruction {
  uint8_t code;
  uint8_t dtype;
  uint8_t operand;
  uint8_t inputs[3];
  uint64_t constant[2];
} Instruction;

/* No axis has length 0: an empty sum, product or matmul is lowered as a map of a constant.
 *
 * MAP       runs the instructions at every point of `shape`. Loads come before stores. A stored
 *           operand is either exactly a loaded one, of the same item size, or overlaps no other.
 * REDUCE    is a map whose last instruction is the reduction `code` over the last `reduced_ndim`
 *           axes, along which its operand's strides are 0. It may store other values too.
 * CUMULATE  and SORT have operands (result, source) and run `code` along the last axis.
 * GATHER    has operands (result, source, positions). Position p reads p - 1 `step`s further into
 *           the source than its strides say; there are `extent` of them.
 * SCATTER   has operands (target, patch, positions), and finds the target's element likewise.
 * MATMUL    has operands (result, a, b) and the shape (stack..., rows, columns, inner). If there
 * are instructions, they then run as a map over all axes but the last, and may load and store the
 * result; a back end can do that block by block, while the product is in cache. SHADER    has an
 * operand for each binding, with its element count in strides[0]; the last `result_count` are
 * written. `operation` holds the rest. */
typedef struct Kernel {
  Family family;
  Opcode code;
  int ndim;
  int reduced_ndim;
  int64_t shape[MAX_KERNEL_DIMS];
  int64_t extent;
  int64_t step;
  int result_count;
  const tnp_operation *operation; /* SHADER only; outlives a plan */
  char label[32];
  int operand_count;
  int instruction_count;
  Operand operands[MAX_OPERANDS];
  Instruction instructions[MAX_INSTRUCTIONS];
} Kernel;

/* A bit for each operand that the kernel reads, or writes. */
uint32_t kernel_reads(const Kernel *kernel);
uint32_t kernel_writes(const Kernel *kernel);

/* The bytes that an operand can touch, as [*low, *high) relative to its address. */
void kernel_operand_span(const Kernel *kernel, int operand, int64_t *low, int64_t *high);

/* Drops axes of length 1 and joins neighbours that every operand crosses in one stride, keeping
 * their order. Reduced, cumulated, sorted and matrix axes are never dropped altogether nor joined
 * to the others, and one axis always remains. Back ends get kernels that have been through this. */
void kernel_merge_axes(Kernel *kernel);

#endif
