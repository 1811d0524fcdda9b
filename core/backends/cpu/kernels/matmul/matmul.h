/* What the parts of the matrix product share. choose_method.c chooses a method and cuts the result
 * into tasks; multiply.c walks them in cache-sized blocks; kernels.h does the arithmetic. */
#ifndef TNP_CPU_KERNELS_MATMUL_MATMUL_H
#define TNP_CPU_KERNELS_MATMUL_MATMUL_H

#include <stdbool.h>

#include "backends/cpu/kernels/families.h"
#include "backends/cpu/runtime/isa.h"
#include "ir/kernel.h"

/* A stack of matrices. Steps are in bytes. */
typedef struct Matrix {
  char *data;
  int64_t row_step, column_step, stack_step;
} Matrix;

/* c = a b, or c += a b, for each of `stacks` matrices. */
typedef struct Product {
  Matrix a, b, c;
  int64_t stacks, rows, columns, inner;
  bool accumulate;
  bool padded; /* b is packed, so each of its rows can be read up to a whole vector */
} Product;

/* Computes a stack of products that each fit a method's tile. */
typedef struct Method {
  void (*multiply)(const Product *tiles);
  int rows, columns; /* of the largest tile */
} Method;

enum { MAX_PERMUTED_INNER = 4, MAX_PERMUTED_VECTORS = 4, PERMUTED_BYTES = 64 };

/* How to multiply matrices so small that a group of them fits two registers. Each term of the sums
 * is a permutation of a times a permutation of b, whatever their layouts. */
typedef struct Permutations {
  bool by_rows;               /* the matrices are the rows of a, which share b */
  int group;                  /* matrices at once */
  int a_span, b_span, c_span; /* of one matrix, in elements */
  int a_step, b_step;         /* from one matrix to the next */
  /* For each term and each element of the group's result, the element to take. */
  uint8_t a_lanes[MAX_PERMUTED_INNER][MAX_PERMUTED_VECTORS * PERMUTED_BYTES / 4];
  uint8_t b_lanes[MAX_PERMUTED_INNER][MAX_PERMUTED_VECTORS * PERMUTED_BYTES / 4];
} Permutations;

typedef struct MatmulKernels {
  int lane_bits; /* a vector holds 2^lane_bits elements */
  /* Adds up rows of b, each times an element of a. The rows of b must be contiguous. */
  Method outer;
  /* Takes dot products. The rows of a and the columns of b must be contiguous. May be absent. */
  Method dot;
  /* Needs a dense c, and registers of PERMUTED_BYTES. May be absent. */
  void (*multiply_permuted)(const Product *product, const Permutations *permutations);
  /* Copies one matrix into rows `step` bytes apart, and fills up their last vector with zeros. */
  void (*pack)(char *target, int64_t step, const Matrix *source, int64_t rows, int64_t columns);
} MatmulKernels;

/* Signed integers wrap, so they share the kernels of the unsigned. */
DECLARE_FOR_EACH_ISA(const MatmulKernels, matmul_bool);
DECLARE_FOR_EACH_ISA(const MatmulKernels, matmul_uint8);
DECLARE_FOR_EACH_ISA(const MatmulKernels, matmul_uint16);
DECLARE_FOR_EACH_ISA(const MatmulKernels, matmul_uint32);
DECLARE_FOR_EACH_ISA(const MatmulKernels, matmul_uint64);
DECLARE_FOR_EACH_ISA(const MatmulKernels, matmul_float32);
DECLARE_FOR_EACH_ISA(const MatmulKernels, matmul_float64);
DECLARE_FOR_EACH_ISA(const MatmulKernels, matmul_complex64);
DECLARE_FOR_EACH_ISA(const MatmulKernels, matmul_complex128);

/* Rows are handled in multiples of this, which every method's tile divides. */
enum { ROW_GROUP = 48 };

typedef enum Fold { FOLD_NONE, FOLD_INTO_ROWS, FOLD_INTO_COLUMNS } Fold;

/* The order of each element's sum depends only on `method` and `depth`, which are chosen before the
 * number of threads is known. */
typedef struct MatmulPlan {
  Product whole;   /* over the last stack axis */
  int outer_ndim;  /* the stack axes before that */
  Fold fold;       /* the last stack axis shares one operand, and has joined an axis of the other */
  bool transposed; /* `whole` computes c' = b' a' */
  int item_size;
  const MatmulKernels *kernels;
  const Method *method;
  bool is_one_tile; /* then nothing below is set */
  bool uses_blis, permutes, packs_a, packs_b;
  bool streams_b; /* it is large and read once, so in long runs */
  int64_t depth;  /* how much of the inner axis one pass covers */
  int64_t task_stacks, task_rows, task_columns;
  int64_t stack_tasks, row_tasks, column_tasks, task_count;
  int threads;
  int pass_threads; /* above 1 if the passes of a lone task are worth sharing out */
  int64_t packed_a_step, packed_b_step;               /* between the lines that `pack` writes */
  int64_t packed_a_bytes, panel_bytes, scratch_bytes; /* for each thread */
  Permutations permutations;
} MatmulPlan;

/* For a product with a narrow float among its matrices. */
tnp_status multiply_narrow(const Kernel *kernel, const Epilogue *epilogue);

void matmul_plan(const Kernel *kernel, MatmulPlan *plan);

/* Returns false unless the product is one of many matrices or rows, each small enough. */
bool plan_permutations(const Product *product, int item_size, Permutations *permutations);

static inline int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }

/* Divides, rounding up. Tiny products never reach the slow instruction. */
static inline int64_t pieces(int64_t length, int64_t piece) {
  return length <= piece ? 1 : (length + piece - 1) / piece;
}

static inline Matrix matrix_transposed(Matrix matrix) {
  return (Matrix){matrix.data, matrix.column_step, matrix.row_step, matrix.stack_step};
}

static inline Matrix matrix_from(Matrix matrix, int64_t stack, int64_t row, int64_t column) {
  matrix.data += stack * matrix.stack_step + row * matrix.row_step + column * matrix.column_step;
  return matrix;
}

#endif
