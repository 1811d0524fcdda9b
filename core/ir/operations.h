/* The table of operations. Values follow NumPy 2 unless a comment says otherwise.
 *
 * The core never promotes: the operands of an operation share one type, apart from conditions
 * (bool) and positions (int64). Kernels only store, move and cast narrow floats, and widen them to
 * float32 for arithmetic. Positions in array values count from 1, and from -1 at the end.
 * Parameters count from 0. */
#ifndef TNP_IR_OPERATIONS_H
#define TNP_IR_OPERATIONS_H

#include "binding/operation.h"
#include "ir/types.h"

typedef enum ResultType {
  RESULT_SAME,
  RESULT_BOOL,
  RESULT_REAL,
  RESULT_COMPLEX,
  RESULT_POSITION,
  RESULT_GIVEN /* tnp_operation.dtype */
} ResultType;

/* X(CODE, name, operand count, operand types, result type). Operands broadcast.
 *
 * cast      also copies, and moves between devices. A float goes to an integer by truncating to 64
 *           bits and wrapping; NaN gives 0, and what 64 bits cannot hold saturates first.
 * power     of an integer to a negative one is the true value truncated, and 0 for a base of 0.
 * lead      is 1 where the first operand is the greater, 0.5 at a tie, and otherwise 0.
 * weigh     multiplies, but a second operand of 0 gives 0 whatever the first is.
 * threefry  is Threefry-2x32 with 20 rounds, of (key, counter); word 0 is the low half of each. */
#define ELEMENTWISE_OPERATIONS(X)                                                                  \
  X(CAST, cast, 1, ANY_TYPE, GIVEN)                                                                \
  X(NEGATIVE, negative, 1, NUMBERS, SAME)                                                          \
  X(ABSOLUTE, absolute, 1, NUMBERS, REAL)                                                          \
  X(SIGN, sign, 1, REALS, SAME)                                                                    \
  X(SQRT, sqrt, 1, INEXACT, SAME)                                                                  \
  X(CBRT, cbrt, 1, FLOATS, SAME)                                                                   \
  X(EXP, exp, 1, INEXACT, SAME)                                                                    \
  X(EXP2, exp2, 1, FLOATS, SAME)                                                                   \
  X(EXPM1, expm1, 1, FLOATS, SAME)                                                                 \
  X(LOG, log, 1, INEXACT, SAME)                                                                    \
  X(LOG2, log2, 1, FLOATS, SAME)                                                                   \
  X(LOG10, log10, 1, FLOATS, SAME)                                                                 \
  X(LOG1P, log1p, 1, FLOATS, SAME)                                                                 \
  X(SIN, sin, 1, INEXACT, SAME)                                                                    \
  X(COS, cos, 1, INEXACT, SAME)                                                                    \
  X(TAN, tan, 1, INEXACT, SAME)                                                                    \
  X(ARCSIN, arcsin, 1, INEXACT, SAME)                                                              \
  X(ARCCOS, arccos, 1, INEXACT, SAME)                                                              \
  X(ARCTAN, arctan, 1, INEXACT, SAME)                                                              \
  X(SINH, sinh, 1, INEXACT, SAME)                                                                  \
  X(COSH, cosh, 1, INEXACT, SAME)                                                                  \
  X(TANH, tanh, 1, INEXACT, SAME)                                                                  \
  X(ARCSINH, arcsinh, 1, INEXACT, SAME)                                                            \
  X(ARCCOSH, arccosh, 1, INEXACT, SAME)                                                            \
  X(ARCTANH, arctanh, 1, INEXACT, SAME)                                                            \
  X(ERFC, erfc, 1, FLOATS, SAME)                                                                   \
  X(FLOOR, floor, 1, FLOATS, SAME)                                                                 \
  X(CEIL, ceil, 1, FLOATS, SAME)                                                                   \
  X(TRUNC, trunc, 1, FLOATS, SAME)                                                                 \
  X(RINT, rint, 1, FLOATS, SAME)                                                                   \
  X(SIGNBIT, signbit, 1, FLOATS, BOOL)                                                             \
  X(INVERT, invert, 1, BITS, SAME)                                                                 \
  X(REAL, real, 1, COMPLEXES, REAL)                                                                \
  X(IMAG, imag, 1, COMPLEXES, REAL)                                                                \
  X(CONJUGATE, conjugate, 1, COMPLEXES, SAME)                                                      \
  X(ADD, add, 2, COMPUTED, SAME)                                                                   \
  X(SUBTRACT, subtract, 2, NUMBERS, SAME)                                                          \
  X(MULTIPLY, multiply, 2, COMPUTED, SAME)                                                         \
  X(DIVIDE, divide, 2, INEXACT, SAME)                                                              \
  X(FLOOR_DIVIDE, floor_divide, 2, REALS, SAME)                                                    \
  X(REMAINDER, remainder, 2, REALS, SAME)                                                          \
  X(FMOD, fmod, 2, REALS, SAME)                                                                    \
  X(POWER, power, 2, NUMBERS, SAME)                                                                \
  X(MAXIMUM, maximum, 2, COMPUTED, SAME)                                                           \
  X(MINIMUM, minimum, 2, COMPUTED, SAME)                                                           \
  X(LEAD, lead, 2, FLOATS, SAME)                                                                   \
  X(WEIGH, weigh, 2, FLOATS, SAME)                                                                 \
  X(ARCTAN2, arctan2, 2, FLOATS, SAME)                                                             \
  X(HYPOT, hypot, 2, FLOATS, SAME)                                                                 \
  X(COPYSIGN, copysign, 2, FLOATS, SAME)                                                           \
  X(NEXTAFTER, nextafter, 2, FLOATS, SAME)                                                         \
  X(GCD, gcd, 2, INTEGERS, SAME)                                                                   \
  X(EQUAL, equal, 2, COMPUTED, BOOL)                                                               \
  X(NOT_EQUAL, not_equal, 2, COMPUTED, BOOL)                                                       \
  X(LESS, less, 2, COMPUTED, BOOL)                                                                 \
  X(LESS_EQUAL, less_equal, 2, COMPUTED, BOOL)                                                     \
  X(BITWISE_AND, bitwise_and, 2, BITS, SAME)                                                       \
  X(BITWISE_OR, bitwise_or, 2, BITS, SAME)                                                         \
  X(BITWISE_XOR, bitwise_xor, 2, BITS, SAME)                                                       \
  X(LEFT_SHIFT, left_shift, 2, INTEGERS, SAME)                                                     \
  X(RIGHT_SHIFT, right_shift, 2, INTEGERS, SAME)                                                   \
  X(COMPLEX, complex, 2, FLOATS, COMPLEX)                                                          \
  X(THREEFRY, threefry, 2, KEYS, SAME)                                                             \
  X(WHERE, where, 3, ANY_TYPE, SAME)

/* X(CODE, name, operand count or -1 for any, operand types, result type, family).
 *
 * reshape      `values` is the shape. A view if strides can describe it, and otherwise a copy.
 * broadcast    `values` is the shape. Read-only.
 * transpose    `values` is the operand's axis for each axis of the result.
 * slice        `values` is (start, length, step) for each axis. A step of 0 drops the axis.
 * diagonal     turns the last two axes into one. Read-only.
 * iota         is 0, 1, ... of length values[0].
 * check        gives its operand, but fails with the message values[0] if any of it is false.
 * concatenate  joins along `axis`.
 * update       (base, patch): base with the patch broadcast into the slice that `values` gives.
 * sum ...      values[0] has a bit for each axis reduced; values[1] keeps them, with length 1.
 *              sum and prod cast to `dtype` first. argmax and argmin reduce exactly one axis.
 * cumsum ...   and the stable sorts run along `axis`.
 * gather       (source, positions), of one rank: take_along_axis, broadcasting off `axis`.
 * scatter      (base, positions, patch), of one rank: base with the patch put at the positions
 *              along `axis`, the last in C order winning. Positions and patch broadcast on every
 *              axis, and base with them off `axis`. The result has base's shape.
 * scatter_add  is the same, but accumulates.
 * matmul       of two stacks of matrices, whose leading axes broadcast. Narrow floats may mix with
 *              each other and with float32, which gives float32. They are summed in float32.
 * routine      calls `routine`, which gives `values` their meaning.
 * shader       runs `shader` on values[0..2] workgroups. Its bindings are the operands, then the
 *              results, all contiguous. Each further value is one word of push constants.
 * composite    runs the tnp_composite that `values` holds, on contiguous operands.
 *
 * Control flow exists only in graphs. Operands of any type become the inputs of the bodies.
 * cond         (predicate, operands...): the outputs of bodies[0] if it holds, else of bodies[1].
 * while_loop   (state..., captured...), with values[0] arrays of state. Both bodies take all the
 *              operands; bodies[0] gives a 0-d bool and bodies[1] the next state.
 * scan         (state..., stacks..., captured...), with values[0] arrays of state, values[1] stacks
 *              and values[2] steps. bodies[0] takes one row of each stack and gives the next state,
 *              then a row of each further result. */
#define STRUCTURED_OPERATIONS(X)                                                                   \
  X(RESHAPE, reshape, 1, ANY_TYPE, SAME, VIEW)                                                     \
  X(BROADCAST, broadcast, 1, ANY_TYPE, SAME, VIEW)                                                 \
  X(TRANSPOSE, transpose, 1, ANY_TYPE, SAME, VIEW)                                                 \
  X(SLICE, slice, 1, ANY_TYPE, SAME, VIEW)                                                         \
  X(DIAGONAL, diagonal, 1, ANY_TYPE, SAME, VIEW)                                                   \
  X(IOTA, iota, 0, KEYS, POSITION, MAP)                                                            \
  X(CHECK, check, 1, BOOLEANS, SAME, MAP)                                                          \
  X(CONCATENATE, concatenate, -1, ANY_TYPE, SAME, MAP)                                             \
  X(UPDATE, update, 2, ANY_TYPE, SAME, MAP)                                                        \
  X(SUM, sum, 1, ANY_TYPE, GIVEN, REDUCE)                                                          \
  X(PROD, prod, 1, ANY_TYPE, GIVEN, REDUCE)                                                        \
  X(MAX, max, 1, COMPUTED, SAME, REDUCE)                                                           \
  X(MIN, min, 1, COMPUTED, SAME, REDUCE)                                                           \
  X(ARGMAX, argmax, 1, COMPUTED, POSITION, REDUCE)                                                 \
  X(ARGMIN, argmin, 1, COMPUTED, POSITION, REDUCE)                                                 \
  X(CUMSUM, cumsum, 1, COMPUTED, SAME, PREFIX_SCAN)                                                \
  X(CUMPROD, cumprod, 1, COMPUTED, SAME, PREFIX_SCAN)                                              \
  X(SORT, sort, 1, COMPUTED, SAME, SORT)                                                           \
  X(ARGSORT, argsort, 1, COMPUTED, POSITION, SORT)                                                 \
  X(GATHER, gather, 2, ANY_TYPE, SAME, GATHER)                                                     \
  X(SCATTER, scatter, 3, ANY_TYPE, SAME, SCATTER)                                                  \
  X(SCATTER_ADD, scatter_add, 3, COMPUTED, SAME, SCATTER)                                          \
  X(MATMUL, matmul, 2, ANY_TYPE, SAME, MATMUL)                                                     \
  X(ROUTINE, routine, -1, ANY_TYPE, GIVEN, ROUTINE)                                                \
  X(SHADER, shader, -1, ANY_TYPE, GIVEN, SHADER)                                                   \
  X(COMPOSITE, composite, -1, ANY_TYPE, GIVEN, COMPOSITE)                                          \
  X(COND, cond, -1, ANY_TYPE, GIVEN, CONTROL)                                                      \
  X(WHILE_LOOP, while_loop, -1, ANY_TYPE, GIVEN, CONTROL)                                          \
  X(SCAN, scan, -1, ANY_TYPE, GIVEN, CONTROL)

typedef enum Opcode {
#define X(CODE, ...) OP_##CODE,
  ELEMENTWISE_OPERATIONS(X) STRUCTURED_OPERATIONS(X)
#undef X
      OPERATION_COUNT,
  /* These occur only as the instructions of a kernel. */
  OP_LOAD = OPERATION_COUNT,
  OP_LOAD_IF,
  OP_WITHIN,
  OP_CARRY,
  OP_CONSTANT,
  OP_STORE
} Opcode;

enum { ELEMENTWISE_COUNT = OP_WHERE + 1 };

/* The kind of kernel that an operation becomes. Views, routines and control flow become none. */
typedef enum Family {
  FAMILY_MAP,
  FAMILY_REDUCE,
  FAMILY_ROWS, /* made only by the compiler */
  FAMILY_LOOP, /* likewise */
  FAMILY_PREFIX_SCAN,
  FAMILY_SORT,
  FAMILY_GATHER,
  FAMILY_SCATTER,
  FAMILY_MATMUL,
  FAMILY_SHADER,
  FAMILY_COMPOSITE,
  FAMILY_VIEW,
  FAMILY_ROUTINE,
  FAMILY_CONTROL
} Family;

/* Whether a family's kernels take whole contiguous arrays, and have no loop nest. */
static inline bool takes_whole_arrays(Family family) {
  return family == FAMILY_SHADER || family == FAMILY_COMPOSITE;
}

typedef struct OperationInfo {
  const char *name;
  int operand_count;
  uint32_t types;
  ResultType result;
  Family family;
} OperationInfo;

extern const OperationInfo operation_info[OPERATION_COUNT];

/* The user's function, or else the operation's own name, for an error that surfaces later. */
static inline const char *operation_label(const tnp_operation *operation) {
  return operation->label[0] ? operation->label : operation_info[operation->code].name;
}

/* The type that a rule other than RESULT_GIVEN gives, for operands of type `dtype`. */
static inline tnp_dtype result_dtype(ResultType rule, tnp_dtype dtype) {
  switch (rule) {
  case RESULT_BOOL: return TNP_BOOL;
  case RESULT_POSITION: return TNP_INT64;
  case RESULT_COMPLEX: return dtype == TNP_FLOAT32 ? TNP_COMPLEX64 : TNP_COMPLEX128;
  case RESULT_REAL: return (tnp_dtype)type_info[dtype].part;
  default: return dtype;
  }
}

#endif
