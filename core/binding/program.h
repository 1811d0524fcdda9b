/* Building a graph of operations, compiling it, and running the program.
 *
 * A graph's values are immutable, and numbered from 0 in the order that they are added. */
#ifndef TNP_BINDING_PROGRAM_H
#define TNP_BINDING_PROGRAM_H

#include "binding/operation.h"

typedef struct tnp_program tnp_program;

/* Returns NULL when out of memory. */
TNP_API tnp_graph *tnp_graph_new(void);

/* Drops the caller's reference. A graph has its own references to its operations' bodies. */
TNP_API void tnp_graph_free(tnp_graph *graph);

/* Adds the next input, with the shape, type and device of `like`. */
TNP_API tnp_status tnp_graph_input(tnp_graph *graph, const tnp_array *like);

/* Adds a copy of a stored array. */
TNP_API tnp_status tnp_graph_constant(tnp_graph *graph, const tnp_array *array);

/* Adds an operation, and a value for each of `results`, which give shapes, types and devices. A
 * shader is copied. */
TNP_API tnp_status tnp_graph_apply(tnp_graph *graph, const tnp_operation *operation,
                                   const int32_t *operands, int operand_count,
                                   const tnp_array *const *results, int result_count);

/* Makes `value` the next output. Any value will do, any number of times. */
TNP_API tnp_status tnp_graph_output(tnp_graph *graph, int32_t value);

/* At the end of each run, `value` is written to the array passed for `input`, which is the value
 * number of an input. */
TNP_API tnp_status tnp_graph_write_back(tnp_graph *graph, int32_t input, int32_t value);

/* The program does not need the graph afterwards. `examples` is NULL, or has a stored array for
 * each input. The program is specialised to their strides, and uses inputs with those strides
 * without a copy. */
TNP_API tnp_status tnp_compile(const tnp_graph *graph, tnp_array *const *examples,
                               tnp_program **program);

/* Describes, allocates and fills the blank `outputs`, each contiguous and with storage of its own.
 * Inputs may have any strides. It is an error if one is not stored or does not match its
 * description, or if a written one is read-only or overlaps another. Once warm, this allocates
 * nothing but the outputs. One thread runs a program at a time. */
TNP_API tnp_status tnp_program_run(tnp_program *program, tnp_array *const *inputs,
                                   tnp_array *const *outputs);

/* The memory that the program holds on to between runs. */
TNP_API double tnp_program_bytes(const tnp_program *program);

/* Writes the optimised program as text, as snprintf does, and returns its whole length. */
TNP_API size_t tnp_program_explain(const tnp_program *program, char *text, size_t capacity);

/* From now on, each run times its kernels individually. */
TNP_API tnp_status tnp_program_start_profile(tnp_program *program);

/* Writes a table of the times so far. Output and result are as for tnp_program_explain. */
TNP_API size_t tnp_program_profile(const tnp_program *program, char *text, size_t capacity);
TNP_API void tnp_program_stop_profile(tnp_program *program);

TNP_API void tnp_program_free(tnp_program *program);

#endif
