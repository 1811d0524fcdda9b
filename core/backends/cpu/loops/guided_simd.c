/* Loads that a mask or a position guides, the masks of intervals, and checks. */
#include "backends/cpu/loops/vector.h"

static void within(LOOP_PARAMETERS) {
  Interval interval;
  memcpy(&interval, y, sizeof interval);
  const int64_t step = layout->column_bytes[1];
  for (int64_t row = 0; row < extent.rows; row++) {
    char *restrict truths = result + row * layout->row_bytes[0];
    int64_t next = (intptr_t)x + row * layout->row_bytes[1];
    for (int64_t column = 0; column < extent.columns; column++, next += step)
      truths[column] = (char)((next >= interval.low) & (next < interval.high));
  }
}

static void check(LOOP_PARAMETERS) {
  (void)result;
  for (int64_t row = 0; row < extent.rows; row++)
    if (memchr(x + row * layout->row_bytes[1], 0, extent.columns)) {
      fault_report((Fault *)z, layout->instruction, 0);
      return;
    }
}

/* Masks are mostly long runs, which move whole. */
INLINE void load_if(int size, LOOP_PARAMETERS) {
  const LoopStrides at = *layout;
  for (int64_t row = 0; row < extent.rows; row++) {
    char *to = result + row * at.row_bytes[0];
    const char *mask = x + row * at.row_bytes[1];
    const uintptr_t from = (uintptr_t)y + (uintptr_t)(row * at.row_bytes[2]);
    for (int64_t column = 0, end; column < extent.columns; column = end) {
      const bool loads = mask[column * at.column_bytes[1]];
      const char *change =
          at.column_bytes[1] ? memchr(mask + column, !loads, extent.columns - column) : NULL;
      end = change ? change - mask : extent.columns;
      if (!loads)
        memset(to + column * size, 0, (end - column) * size);
      else if (at.column_bytes[2] == size)
        memcpy(to + column * size, (const char *)(from + column * size), (end - column) * size);
      else
        for (int64_t i = column; i < end; i++)
          memcpy(to + i * size, (const char *)(from + i * at.column_bytes[2]), size);
    }
  }
}

INLINE void gather(int size, LOOP_PARAMETERS) {
  const LoopStrides at = *layout;
  const Operand *table = &((const Fault *)z)->kernel->operands[at.instruction->operand];
  const uint64_t count = table->extent;
  const int64_t step = table->step * size;
  const bool copies_rows = at.column_bytes[1] == 0 && at.column_bytes[2] == size;
  const int64_t lookups = copies_rows ? 1 : extent.columns;
  const size_t row_bytes = (size_t)extent.columns * size;
  int64_t worst = INT64_MAX;
  bool failed = false;
  for (int64_t row = 0; row < extent.rows; row++) {
    char *to = result + row * at.row_bytes[0];
    const char *position = x + row * at.row_bytes[1], *from = y + row * at.row_bytes[2];
    for (int64_t i = 0; i < lookups; i++) {
      const uint64_t index = index_of(position, count);
      if (index >= count) {
        failed = true;
        worst = *(const int64_t *)position < worst ? *(const int64_t *)position : worst;
        memset(to, 0, copies_rows ? row_bytes : (size_t)size);
      } else if (copies_rows) {
        memcpy(to, from + (int64_t)index * step, row_bytes);
      } else {
        memcpy(to, from + (int64_t)index * step, size);
      }
      to += size, position += at.column_bytes[1], from += at.column_bytes[2];
    }
  }
  if (failed)
    fault_report((Fault *)z, at.instruction, worst);
}

#define SIZES(X) X(1) X(2) X(4) X(8) X(16)

#define X(size)                                                                                    \
  static void load_if_##size(LOOP_PARAMETERS) { load_if(size, LOOP_VALUES); }                      \
  static void gather_##size(LOOP_PARAMETERS) { gather(size, LOOP_VALUES); }
SIZES(X)
#undef X

void FOR_THIS_ISA(install_guided_loops)(Loops *loops) {
  loops->within = within;
  loops->check = check;
#define X(size) loops->masked_loads[size] = load_if_##size, loops->gathers[size] = gather_##size;
  SIZES(X)
#undef X
}
