/* A row program runs as passes, each a tiling of part of its instructions. A tile's worth of rows
 * goes through all the passes while it is in one core's cache. */
#ifndef TNP_CPU_INTERPRETER_ROW_PROGRAM_H
#define TNP_CPU_INTERPRETER_ROW_PROGRAM_H

#include "backends/cpu/interpreter/run.h"

typedef struct RowPass {
  Pass selection;
  bool runs_once; /* it uses only values that are constant along the row */
  Tiling *tiling;
} RowPass;

typedef struct RowProgram {
  int32_t saved_bytes;
  double nanoseconds;
  int pass_count;
  RowPass passes[];
} RowProgram;

/* The kernel must outlive the program. NULL if there is no memory. */
RowProgram *row_program_new(const Kernel *kernel);
void row_program_free(RowProgram *program);

void row_program_run(const RowProgram *program, Bindings *bindings);

#endif
