/* A matrix product whose left factor is never stored: its element (row, k) is read from a source,
 * at the sum of an offset for the row and an offset for k. Each role of a convolution is one of
 * these. */
#ifndef TNP_CPU_KERNELS_COMPOSITES_INDIRECT_H
#define TNP_CPU_KERNELS_COMPOSITES_INDIRECT_H

#include <stdbool.h>

#include "backends/cpu/runtime/isa.h"
#include "base/threads.h"

enum { INDIRECT_ROWS = 384 };

/* Three nested axes that count as one. Their steps are in elements, through two arrays. */
typedef struct Nest {
  int64_t lengths[3], source_steps[3], other_steps[3];
} Nest;

typedef struct IndirectProduct {
  const char *source, *right;
  char *result;
  Nest rows;  /* the other array is the result, whose columns are adjacent */
  Nest inner; /* the other array is the right factor */
  int64_t columns, right_column_step;
  bool
      by_column; /* each column has a left factor of its own, one element further into the source */
} IndirectProduct;

static inline int64_t nest_size(const Nest *nest) {
  return nest->lengths[0] * nest->lengths[1] * nest->lengths[2];
}

/* Sets at most INDIRECT_ROWS rows of the result to their sums over a part of the inner axis. */
typedef void IndirectKernel(const IndirectProduct *product, Range rows, Range columns, Range inner);
DECLARE_FOR_EACH_ISA(IndirectKernel, indirect32);
DECLARE_FOR_EACH_ISA(IndirectKernel, indirect64);

#endif
