/* Running one operation eagerly. core/ir/operations.h lists the operations and their parameters. */
#ifndef TNP_BINDING_OPERATION_H
#define TNP_BINDING_OPERATION_H

#include "binding/array.h"

typedef struct tnp_graph tnp_graph;
typedef struct tnp_operation tnp_operation;

/* Work that is one C function on the host, such as a factorisation. It gets contiguous CPU arrays,
 * with the results already allocated, and leaves its operands as they were. */
typedef struct tnp_routine {
  const char *name;
  tnp_status (*call)(const tnp_operation *operation, const tnp_array *const *operands,
                     int operand_count, tnp_array *const *results, int result_count);
  int communicates; /* if set, a program never drops, merges, folds or reorders its calls */
} tnp_routine;

/* A user's compute shader, as one block of `word_count` SPIR-V words. */
typedef struct tnp_shader {
  const uint32_t *words;
  size_t word_count;
} tnp_shader;

struct tnp_operation {
  int32_t code;
  int32_t device; /* where it runs and its results live; operands are moved there. Views stay put */
  int32_t dtype;  /* of the result, for a cast, a sum or a product */
  int32_t axis;   /* from 0 */
  int32_t count;  /* of `values` */
  int64_t values[3 * TNP_MAX_DIMS];
  const tnp_routine *routine;
  const tnp_shader *shader;
  tnp_graph *bodies[2];
  char label[32]; /* the user's function, to name in an error that surfaces later */
};

/* Registers an error message, and returns the number by which a check refers to it. */
TNP_API uint32_t tnp_check_message(const char *text);

/* The code of the operation with this name, or -1. */
TNP_API int tnp_opcode(const char *name);

/* The operand types that an operation takes, as a bit for each tnp_dtype. */
TNP_API uint32_t tnp_operation_types(int code);

/* Checks the operands, which may be placeholders, and makes `result` the placeholder that tnp_apply
 * would fill: for a view, with its strides and its `is_view` and `readonly` flags. */
TNP_API tnp_status tnp_infer(const tnp_operation *operation, const tnp_array *const *operands,
                             int operand_count, tnp_array *result);

/* Runs an operation with one result. On failure, `result` holds no storage. */
TNP_API tnp_status tnp_apply(const tnp_operation *operation, const tnp_array *const *operands,
                             int operand_count, tnp_array *result);

/* Runs a routine, a shader or a composite: allocates and fills the results, which the caller
 * describes. */
TNP_API tnp_status tnp_apply_described(const tnp_operation *operation,
                                       const tnp_array *const *operands, int operand_count,
                                       tnp_array *const *results, int result_count);

/* Runs an update, a scatter or an elementwise operation into its first operand, on that operand's
 * device, and increments its version. It behaves as if all operands were read before the write. On
 * the CPU a failure writes nothing. */
TNP_API tnp_status tnp_apply_in_place(const tnp_operation *operation, tnp_array *const *operands,
                                      int operand_count);

/* Fills `positions` with the flat positions (from 1, in C order) of the first true elements of
 * `mask`. */
TNP_API tnp_status tnp_list_true(const tnp_array *mask, tnp_array *positions);

/* The fast path for elementwise operations. `number` stands for the operand of a binary one that is
 * NULL. Returns 1 if it has filled `result`, or 0, with `result` untouched, if the caller must use
 * tnp_apply. It needs stored CPU operands of one type that the operation takes, with shapes that
 * broadcast. The number must be whole and in range beside integers, and is refused beside booleans.
 */
TNP_API int tnp_try_elementwise(int code, const tnp_array *x, const tnp_array *y, double number,
                                tnp_array *result);

/* Makes `row` a view of x[offset], counting from 0. Nothing is checked: `x` must be stored, and
 * `offset` in range. */
TNP_API void tnp_view_row(const tnp_array *x, double offset, tnp_array *row);

/* The operation threefry, of one key and one counter. */
TNP_API int64_t tnp_threefry(int64_t key, int64_t counter);

/* Returns 1 if adding, subtracting, multiplying or raising to a power is sure to give no integer
 * outside the type of `x`. It looks only at arrays that are small, contiguous and on the CPU. */
TNP_API int tnp_cannot_overflow(int code, const tnp_array *x, double number, int number_first);

#endif
