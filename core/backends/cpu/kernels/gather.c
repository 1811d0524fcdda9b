/* Reads elements, or whole rows, at given positions. */
#include "backends/cpu/kernels/gather.h"

#include <stdatomic.h>
#include <string.h>

#include "backends/cpu/kernels/families.h"
#include "backends/cpu/loops/loops.h"
#include "base/error.h"
#include "base/platform.h"
#include "base/threads.h"

enum { RESULT, SOURCE, TASKS_PER_THREAD = 4, FETCHED_AHEAD_BYTES = 4096 };

int64_t point_count(const Kernel *kernel) {
  int64_t count = 1;
  for (int axis = 0; axis < kernel->ndim; axis++)
    count *= kernel->shape[axis];
  return count;
}

bool visit_rows(const Kernel *kernel, int64_t start, int64_t end, RowVisitor visit, void *context) {
  int last = kernel->ndim - 1;
  int64_t width = kernel->shape[last], height = last > 0 ? kernel->shape[last - 1] : 1;
  while (start < end) {
    int64_t point[MAX_KERNEL_DIMS] = {0};
    for (int64_t axis = last, rest = start; rest > 0; rest /= kernel->shape[axis--])
      point[axis] = rest % kernel->shape[axis];
    Rows rows = {.length = width - point[last], .count = 1};
    if (rows.length > end - start) {
      rows.length = end - start;
    } else if (last > 0 && rows.length == width) {
      int64_t wanted = (end - start) / width, left = height - point[last - 1];
      rows.count = wanted < left ? wanted : left;
    }
    for (int i = 0; i < INDEXED_OPERANDS; i++) {
      const Operand *operand = &kernel->operands[i];
      int64_t size = type_info[operand->dtype].size, offset = 0;
      for (int axis = 0; axis <= last; axis++)
        offset += point[axis] * operand->strides[axis];
      rows.data[i] = (char *)(operand->at.address + offset * size);
      rows.steps[i] = operand->strides[last] * size;
      rows.row_steps[i] = last > 0 ? operand->strides[last - 1] * size : 0;
    }
    if (!visit(&rows, context))
      return false;
    start += rows.length * rows.count;
  }
  return true;
}

typedef struct PositionCheck {
  uint64_t extent;
  int64_t bad_position;
} PositionCheck;

/* Tests sign bits alone, which every instruction set can vectorise. */
static bool are_all_good(const uint64_t *positions, int64_t count, uint64_t extent) {
  uint64_t signs = 0;
  for (int64_t i = 0; i < count; i++) {
    uint64_t position = positions[i], zero = (position - 1) & ~position;
    signs |= (extent - position) | (extent + position) | zero;
  }
  return signs >> 63 == 0;
}

static bool check_rows(const Rows *rows, void *context) {
  PositionCheck *check = context;
  int64_t step = rows->steps[POSITIONS], row_step = rows->row_steps[POSITIONS];
  int64_t length = step ? rows->length : 1, count = row_step ? rows->count : 1;
  if (length == 1)
    length = count, step = row_step, count = 1;
  for (int64_t row = 0; row < count; row++) {
    const char *position = rows->data[POSITIONS] + row * row_step;
    if (step == sizeof(int64_t) && are_all_good((const uint64_t *)position, length, check->extent))
      continue;
    for (int64_t i = 0; i < length; i++, position += step)
      if (index_of(position, check->extent) >= check->extent) {
        check->bad_position = *(const int64_t *)position;
        return false;
      }
  }
  return true;
}

tnp_status check_positions(const Kernel *kernel) {
  PositionCheck check = {.extent = kernel->extent};
  if (visit_rows(kernel, 0, point_count(kernel), check_rows, &check))
    return TNP_OK;
  return fail_position(kernel->label, check.bad_position, kernel->extent);
}

typedef struct Gather {
  const Kernel *kernel;
  int64_t size, step; /* of an item, and between the source's positions, in bytes */
  int64_t point_count, task_points;
  atomic_bool failed;
  bool streams;
} Gather;

static inline bool gather_items(const Gather *gather, const Rows *shared, size_t size) {
  const Rows rows = *shared;
  uint64_t extent = gather->kernel->extent;
  int64_t step = gather->step;
  for (int64_t row = 0; row < rows.count; row++) {
    char *result = rows.data[RESULT] + row * rows.row_steps[RESULT];
    const char *source = rows.data[SOURCE] + row * rows.row_steps[SOURCE];
    const char *position = rows.data[POSITIONS] + row * rows.row_steps[POSITIONS];
    for (int64_t i = 0; i < rows.length; i++) {
      uint64_t index = index_of(position, extent);
      if (index >= extent)
        return false;
      memcpy(result, source + (int64_t)index * step, size);
      result += rows.steps[RESULT], source += rows.steps[SOURCE];
      position += rows.steps[POSITIONS];
    }
  }
  return true;
}

/* Short rows are two overlapping moves, which beat a call. */
static inline void copy_row(char *target, const char *source, size_t bytes) {
#define COPY_BOTH_ENDS(piece)                                                                      \
  memcpy(target, source, piece), memcpy(target + bytes - piece, source + bytes - piece, piece)
  if (bytes > 64 || bytes < 4)
    memcpy(target, source, bytes);
  else if (bytes > 32)
    COPY_BOTH_ENDS(32);
  else if (bytes > 16)
    COPY_BOTH_ENDS(16);
  else if (bytes > 8)
    COPY_BOTH_ENDS(8);
  else
    COPY_BOTH_ENDS(4);
#undef COPY_BOTH_ENDS
}

/* The processor cannot foresee which row comes next. It takes over once a long one has begun. */
static inline void prefetch_row(const Gather *gather, const Rows *rows, int64_t row,
                                int64_t bytes) {
  const uint64_t index =
      index_of(rows->data[POSITIONS] + row * rows->row_steps[POSITIONS], gather->kernel->extent);
  const uintptr_t start =
      (uintptr_t)(rows->data[SOURCE] + row * rows->row_steps[SOURCE]) + index * gather->step;
  for (int64_t done = 0; done < bytes && done < FETCHED_AHEAD_BYTES / 2; done += CACHE_LINE_BYTES)
    __builtin_prefetch((const char *)(start + done), 0, 2);
}

static bool gather_whole_rows(const Gather *gather, const Rows *shared) {
  const Rows rows = *shared;
  uint64_t extent = gather->kernel->extent;
  int64_t step = gather->step, bytes = rows.length * gather->size;
  const int64_t ahead = FETCHED_AHEAD_BYTES / bytes + 1;
  const bool in_whole_lines = ((uintptr_t)rows.data[RESULT] | bytes) % CACHE_LINE_BYTES == 0;
  const Loop stream =
      gather->streams && bytes >= (in_whole_lines ? 256 : 1024) ? cpu_loops()->stream : NULL;
  const LoopStrides layout = {.column_bytes = {bytes}};
  for (int64_t row = 0; row < rows.count; row++) {
    uint64_t index = index_of(rows.data[POSITIONS] + row * rows.row_steps[POSITIONS], extent);
    if (index >= extent)
      return false;
    if (bytes > CACHE_LINE_BYTES && row + ahead < rows.count)
      prefetch_row(gather, &rows, row + ahead, bytes);
    char *to = rows.data[RESULT] + row * rows.row_steps[RESULT];
    const char *from = rows.data[SOURCE] + row * rows.row_steps[SOURCE] + (int64_t)index * step;
    if (stream)
      stream(&layout, (TileSize){1, 1}, to, from, NULL, NULL);
    else
      copy_row(to, from, bytes);
  }
  if (stream)
    finish_streaming();
  return true;
}

static bool gather_rows(const Rows *rows, void *context) {
  const Gather *gather = context;
  if (rows->steps[POSITIONS] == 0 && rows->steps[RESULT] == gather->size &&
      rows->steps[SOURCE] == gather->size)
    return gather_whole_rows(gather, rows);
  switch (gather->size) {
  case 1: return gather_items(gather, rows, 1);
  case 2: return gather_items(gather, rows, 2);
  case 4: return gather_items(gather, rows, 4);
  case 8: return gather_items(gather, rows, 8);
  default: return gather_items(gather, rows, 16);
  }
}

static void gather_part(void *context, int64_t index, int worker) {
  (void)worker;
  Gather *gather = context;
  int64_t start = index * gather->task_points, end = start + gather->task_points;
  end = end < gather->point_count ? end : gather->point_count;
  if (!visit_rows(gather->kernel, start, end, gather_rows, gather))
    atomic_store_explicit(&gather->failed, true, memory_order_relaxed);
}

tnp_status cpu_gather(const Kernel *kernel) {
  int64_t size = type_info[kernel->operands[RESULT].dtype].size, points = point_count(kernel);
  Gather gather = {kernel,
                   size,
                   kernel->step * size,
                   points,
                   points,
                   false,
                   streaming_pays((double)(points * size), 2.0 * (double)(points * size))};
  bool copies_rows = kernel->operands[POSITIONS].strides[kernel->ndim - 1] == 0;
  int threads = threads_for((double)points * (copies_rows ? 0.04 * (double)size : 0.7));
  if (threads > 1) {
    gather.task_points = points / (threads * TASKS_PER_THREAD) + 1;
    parallel_for(threads * TASKS_PER_THREAD, threads, gather_part, &gather);
  } else {
    gather_part(&gather, 0, 0);
  }
  /* Searching again names the same position however the threads ran. */
  return atomic_load(&gather.failed) ? check_positions(kernel) : TNP_OK;
}
