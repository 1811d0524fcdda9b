/* What gathers and scatters share: a walk over their three operands. */
#ifndef TNP_CPU_KERNELS_GATHER_H
#define TNP_CPU_KERNELS_GATHER_H

#include <stdbool.h>

#include "backends/cpu/loops/fault.h"

enum { INDEXED_OPERANDS = 3, POSITIONS = 2 };

/* Neighbours along the last axis of a kernel, repeated along the axis before it. */
typedef struct Rows {
  char *data[INDEXED_OPERANDS];
  int64_t steps[INDEXED_OPERANDS], row_steps[INDEXED_OPERANDS]; /* in bytes */
  int64_t length, count;
} Rows;

/* Visits the points from `start` up to `end` in C order, until a visit returns false. */
typedef bool (*RowVisitor)(const Rows *rows, void *context);
bool visit_rows(const Kernel *kernel, int64_t start, int64_t end, RowVisitor visit, void *context);

int64_t point_count(const Kernel *kernel);

/* Fails on the first bad position in C order. */
tnp_status check_positions(const Kernel *kernel);

#endif
