/* Writes or adds elements at given positions. Each element of the target belongs to one task, which
 * meets its updates in C order, so the result does not depend on the threads. */
#include <stdatomic.h>
#include <string.h>

#include "backends/cpu/kernels/families.h"
#include "backends/cpu/kernels/gather.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/threads.h"

enum { TARGET, PATCH, MIN_SHARED_ROW_BYTES = 128 };

/* One task's share: the updates whose index is among the `count` from `first`. */
typedef struct ScatterShare {
  uint64_t extent, first, count;
  int64_t step; /* between the target's positions, in bytes */
} ScatterShare;

typedef void (*Update)(char *restrict target, const char *restrict patch, int64_t count);

/* Inlined with a constant `update`, which takes contiguous items. False at a bad position. */
static inline __attribute__((always_inline)) bool
scatter_rows(const Rows *shared, const ScatterShare *context, Update update, int64_t size) {
  const Rows rows = *shared;
  const ScatterShare share = *context;
  bool whole_rows =
      rows.steps[POSITIONS] == 0 && rows.steps[TARGET] == size && rows.steps[PATCH] == size;
  for (int64_t row = 0; row < rows.count; row++) {
    char *target = rows.data[TARGET] + row * rows.row_steps[TARGET];
    const char *patch = rows.data[PATCH] + row * rows.row_steps[PATCH];
    const char *position = rows.data[POSITIONS] + row * rows.row_steps[POSITIONS];
    if (whole_rows) {
      uint64_t index = index_of(position, share.extent);
      if (index - share.first < share.count)
        update(target + (int64_t)index * share.step, patch, rows.length);
      else if (index >= share.extent)
        return false;
      continue;
    }
    for (int64_t i = 0; i < rows.length; i++) {
      uint64_t index = index_of(position, share.extent);
      if (index - share.first < share.count)
        update(target + (int64_t)index * share.step, patch, 1);
      else if (index >= share.extent)
        return false;
      target += rows.steps[TARGET], patch += rows.steps[PATCH];
      position += rows.steps[POSITIONS];
    }
  }
  return true;
}

#define DEFINE_PUT(size)                                                                           \
  static inline void put_items_##size(char *target, const char *patch, int64_t count) {            \
    memcpy(target, patch, count *(size));                                                          \
  }                                                                                                \
  static bool put_##size(const Rows *rows, void *share) {                                          \
    return scatter_rows(rows, share, put_items_##size, size);                                      \
  }

#define DEFINE_ADD(name, type, parts, ADD_TO)                                                      \
  static inline void add_items_##name(char *restrict target, const char *restrict patch,           \
                                      int64_t count) {                                             \
    type *sums = (type *)target;                                                                   \
    const type *terms = (const type *)patch;                                                       \
    for (int64_t i = 0; i < count * (parts); i++)                                                  \
      sums[i] ADD_TO terms[i];                                                                     \
  }                                                                                                \
  static bool add_##name(const Rows *rows, void *share) {                                          \
    return scatter_rows(rows, share, add_items_##name, (parts) * sizeof(type));                    \
  }

DEFINE_PUT(1)
DEFINE_PUT(2)
DEFINE_PUT(4)
DEFINE_PUT(8)
DEFINE_PUT(16)
DEFINE_ADD(bool, uint8_t, 1, |=)
DEFINE_ADD(uint8, uint8_t, 1, +=)
DEFINE_ADD(uint16, uint16_t, 1, +=)
DEFINE_ADD(uint32, uint32_t, 1, +=)
DEFINE_ADD(uint64, uint64_t, 1, +=)
DEFINE_ADD(float32, float, 1, +=)
DEFINE_ADD(float64, double, 1, +=)
DEFINE_ADD(complex64, float, 2, +=)
DEFINE_ADD(complex128, double, 2, +=)

static const RowVisitor put_by_size[] = {
    [1] = put_1, [2] = put_2, [4] = put_4, [8] = put_8, [16] = put_16};

static const RowVisitor add_by_dtype[DTYPE_COUNT] = {[TNP_BOOL] = add_bool,
                                                     [TNP_INT8] = add_uint8,
                                                     [TNP_UINT8] = add_uint8,
                                                     [TNP_INT16] = add_uint16,
                                                     [TNP_UINT16] = add_uint16,
                                                     [TNP_INT32] = add_uint32,
                                                     [TNP_UINT32] = add_uint32,
                                                     [TNP_INT64] = add_uint64,
                                                     [TNP_UINT64] = add_uint64,
                                                     [TNP_FLOAT32] = add_float32,
                                                     [TNP_FLOAT64] = add_float64,
                                                     [TNP_COMPLEX64] = add_complex64,
                                                     [TNP_COMPLEX128] = add_complex128};

typedef struct Scatter {
  const Kernel *kernel;
  RowVisitor visit;
  int64_t point_count;
  int task_count;
  bool splits_first_axis; /* else the tasks split the positions */
  atomic_bool failed;
} Scatter;

static int64_t part_start(int64_t length, int64_t part, int parts) {
  return length / parts * part + length % parts * part / parts;
}

static void scatter_part(void *context, int64_t index, int worker) {
  (void)worker;
  Scatter *scatter = context;
  const Kernel *kernel = scatter->kernel;
  int64_t start = 0, end = scatter->point_count;
  ScatterShare share = {kernel->extent, 0, kernel->extent,
                        kernel->step * type_info[kernel->operands[TARGET].dtype].size};
  if (scatter->splits_first_axis) {
    int64_t slab = scatter->point_count / kernel->shape[0];
    start = slab * part_start(kernel->shape[0], index, scatter->task_count);
    end = slab * part_start(kernel->shape[0], index + 1, scatter->task_count);
  } else if (scatter->task_count > 1) {
    share.first = part_start(kernel->extent, index, scatter->task_count);
    share.count = part_start(kernel->extent, index + 1, scatter->task_count) - share.first;
  }
  if (!visit_rows(kernel, start, end, scatter->visit, &share))
    atomic_store_explicit(&scatter->failed, true, memory_order_relaxed);
}

/* Stops at a bad position, and returns whether there was none. */
static bool scatter_all(const Kernel *kernel) {
  const Operand *target = &kernel->operands[TARGET];
  int size = type_info[target->dtype].size, last = kernel->ndim - 1;
  Scatter scatter = {
      .kernel = kernel,
      .visit = kernel->code == OP_SCATTER ? put_by_size[size] : add_by_dtype[target->dtype],
      .point_count = point_count(kernel),
      .task_count = 1,
  };
  bool by_rows = kernel->operands[POSITIONS].strides[last] == 0;
  int threads = threads_for((double)scatter.point_count * (by_rows ? 0.04 * size : 0.7));
  scatter.splits_first_axis = threads > 1 && target->strides[0] != 0 && kernel->shape[0] >= threads;
  /* Every task reads all the positions then, which pays only if each stands for a long row. */
  bool splits_positions = by_rows && kernel->shape[last] * size >= MIN_SHARED_ROW_BYTES;
  if (threads > 1 && (scatter.splits_first_axis || splits_positions)) {
    scatter.task_count = threads;
    parallel_for(threads, threads, scatter_part, &scatter);
  } else {
    scatter_part(&scatter, 0, 0);
  }
  return !atomic_load(&scatter.failed);
}

/* A bad position must leave the target as it was. So the positions are checked first, unless it is
 * much cheaper to keep a copy of the target than to read them twice. */
tnp_status cpu_scatter(const Kernel *kernel) {
  int64_t low, high, positions_low, positions_high;
  kernel_operand_span(kernel, TARGET, &low, &high);
  kernel_operand_span(kernel, POSITIONS, &positions_low, &positions_high);
  const size_t bytes = (size_t)(high - low);
  if (bytes == 0 || 4 * (high - low) > positions_high - positions_low) {
    TRY(check_positions(kernel));
    scatter_all(kernel);
    return TNP_OK;
  }
  char *target = (char *)kernel->operands[TARGET].at.address + low, *original = pool_take(bytes);
  if (!original)
    return TNP_OUT_OF_MEMORY;
  memcpy(original, target, bytes);
  const bool succeeded = scatter_all(kernel);
  if (!succeeded)
    memcpy(target, original, bytes);
  pool_give(original, bytes);
  return succeeded ? TNP_OK : check_positions(kernel);
}
