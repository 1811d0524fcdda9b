/* Gather and scatter.
 *
 * Scatters need no atomics, and give the same result every time. Only points that differ along axes
 * where the target does not move can collide; those make up a row. An invocation takes a short row
 * in order. A long one is sorted by position, and each run of equal positions merged first. */
#include <string.h>

#include "backends/vulkan/generator/instructions.h"

enum { SHORT_ROW = 256, ENOUGH_ROWS = 2048, SORTED_POINTS = 1 << 20 };

/* The positions [first, first + kernel.extent) of `extent`, which is what one binding can reach. */
typedef struct Window {
  int64_t extent, first;
  int outer_ndim;
  bool skips_merged;
} Window;

static tnp_status add_dispatch(Builder *builder, const Kernel *kernel, const void *context) {
  const Window *window = context;
  bool gathers = kernel->family == FAMILY_GATHER;
  Dispatch dispatch;
  dispatch_begin(&dispatch, builder, kernel, gathers ? "gather" : "scatter", window->outer_ndim);
  dispatch_bind_in_order(&dispatch, 3);
  dispatch.step.bindings[dispatch.step.binding_count++] =
      (BufferBinding){.slot = FAULT_SLOT, .item_size = 4, .written = true, .high = sizeof(Fault)};
  if (!gathers)
    dispatch.recipe.hooks[HOOK_COMBINE] = combiner_for(kernel->code, kernel->operands[0].dtype);

  uint64_t(*constants)[2] = dispatch.step.parameters.constants;
  memcpy(&constants[LABEL_CONSTANT], kernel->label, sizeof kernel->label);
  constants[EXTENT_CONSTANT][0] = window->extent;
  constants[WINDOW_CONSTANT][0] = window->first;
  constants[WINDOW_CONSTANT][1] = kernel->extent;
  dispatch.settings->step = (int32_t)kernel->step;
  dispatch.settings->skips_merged = window->skips_merged;
  return dispatch_end_flat(&dispatch, dispatch.settings->rows,
                           8.0 * ELEMENT_WORK * points_over(kernel, 0, kernel->ndim));
}

static tnp_status add_windows(Builder *builder, const Kernel *kernel, int outer_ndim,
                              bool skips_merged) {
  int indexed = kernel->family == FAMILY_GATHER;
  int64_t low, high, length = kernel->extent;
  kernel_operand_span(kernel, indexed, &low, &high);
  if (high - low > builder->gpu->traits.binding_bytes)
    length =
        smaller(length, length_that_fits(builder->gpu, &kernel->operands[indexed], kernel->step));

  Window window = {
      .extent = kernel->extent, .outer_ndim = outer_ndim, .skips_merged = skips_merged};
  for (; window.first < window.extent; window.first += length) {
    Kernel part = *kernel;
    part.extent = smaller(length, window.extent - window.first);
    part.operands[indexed] = shifted(part.operands[indexed], window.first * kernel->step);
    TRY(add_in_pieces(builder, &part, outer_ndim, point_limit(builder->gpu), add_dispatch,
                      &window));
  }
  return TNP_OK;
}

tnp_status add_gather(Builder *builder, const Kernel *kernel) {
  return add_windows(builder, kernel, kernel->ndim, false);
}

tnp_status add_reordering(Builder *builder, const Kernel *like, Operand result, Operand source,
                          Operand positions) {
  int last = like->ndim - 1;
  Kernel gather = blank_kernel(FAMILY_GATHER, like, like->ndim);
  gather.extent = like->shape[last];
  gather.step = source.strides[last];
  source.strides[last] = 0;
  gather.operand_count = 3;
  memcpy(gather.operands, (Operand[]){result, source, positions}, 3 * sizeof(Operand));
  return add_gather(builder, &gather);
}

/* `runs` is over (values, sorted positions, positions with the merged ones marked). */
static tnp_status add_merging(Builder *builder, const Kernel *runs, Opcode code) {
  int64_t points = points_over(runs, 0, runs->ndim);
  for (int64_t gap = 1; gap < runs->shape[runs->ndim - 1]; gap *= RUN_RADIX) {
    Dispatch dispatch;
    dispatch_begin(&dispatch, builder, runs, "merge_runs", runs->ndim - 1);
    dispatch_bind_in_order(&dispatch, 3);
    dispatch.step.bindings[2].written = true;
    dispatch.recipe.hooks[HOOK_COMBINE] = combiner_for(code, runs->operands[0].dtype);
    dispatch.settings->gap = gap;
    TRY(dispatch_end_flat(&dispatch, points, 4.0 * ELEMENT_WORK * points));
  }
  return TNP_OK;
}

/* A contiguous operand, with its axes from `outer` on joined into one. */
static Operand joined(Operand operand, int outer) {
  operand.strides[outer] = 1;
  return operand;
}

static tnp_status add_sorted(Builder *builder, const Kernel *kernel, int outer) {
  tnp_dtype dtype = kernel->operands[0].dtype;
  Operand patch = temporary(builder, kernel, kernel->ndim, dtype);
  Operand keys = temporary(builder, kernel, kernel->ndim, TNP_INT64);
  TRY(add_copying(builder, kernel, patch, kernel->operands[1]));
  Kernel rows = blank_kernel(FAMILY_MAP, kernel, kernel->ndim);
  int position = push_load(&rows, kernel->operands[2]);
  int extent = push_constant(&rows, TNP_INT64, (uint64_t)kernel->extent);
  push_store(&rows, keys, push_operation(&rows, OP_FORWARD, TNP_INT64, position, extent));
  TRY(add_map(builder, &rows));

  rows = blank_kernel(FAMILY_SORT, kernel, outer + 1);
  rows.code = OP_ARGSORT;
  rows.shape[outer] = points_over(kernel, outer, kernel->ndim);
  rows.operand_count = 2;
  Operand order = rows.operands[0] = temporary(builder, &rows, rows.ndim, TNP_INT64);
  keys = rows.operands[1] = joined(keys, outer);
  TRY(add_sort(builder, &rows));

  Operand values = temporary(builder, &rows, rows.ndim, dtype);
  Operand sorted = temporary(builder, &rows, rows.ndim, TNP_INT64);
  TRY(add_reordering(builder, &rows, values, joined(patch, outer), order));
  TRY(add_reordering(builder, &rows, sorted, keys, order));
  rows.operand_count = 3;
  memcpy(rows.operands, (Operand[]){values, sorted, keys}, 3 * sizeof(Operand));
  TRY(add_merging(builder, &rows, kernel->code));

  Kernel unique = *kernel;
  unique.ndim = rows.ndim;
  unique.shape[outer] = rows.shape[outer];
  unique.operands[1] = values;
  unique.operands[2] = keys;
  return add_windows(builder, &unique, unique.ndim, true);
}

static bool row_fits(const Gpu *gpu, const Kernel *kernel, int outer) {
  Kernel row = *kernel;
  row.extent = 1;
  for (int axis = 0; axis < outer; axis++)
    row.shape[axis] = 1;
  return axis_to_cut(gpu, &row, row.ndim, INT64_MAX) < 0;
}

static tnp_status add_rows(Builder *builder, const Kernel *kernel, int outer);

static tnp_status add_halves(Builder *builder, const Kernel *kernel, int outer, int axis) {
  Kernel piece = half_of(kernel, axis, 0);
  TRY(add_rows(builder, &piece, outer));
  piece = half_of(kernel, axis, 1);
  return add_rows(builder, &piece, outer);
}

/* Rows are cut only along their first axis, and the halves taken in turn, which keeps C order. */
static tnp_status add_rows(Builder *builder, const Kernel *kernel, int outer) {
  const Gpu *gpu = builder->gpu;
  int64_t length = points_over(kernel, outer, kernel->ndim);
  int64_t sortable = smaller(SORTED_POINTS, gpu->traits.binding_bytes / 16);
  if (length <= SHORT_ROW && row_fits(gpu, kernel, outer))
    return add_windows(builder, kernel, outer, false);
  if (length > SHORT_ROW && length <= sortable && points_over(kernel, 0, outer) < ENOUGH_ROWS) {
    /* Only the number of points matters here: what add_sorted adds gets cut to fit by itself. */
    for (int axis = 0; axis < outer && points_over(kernel, 0, kernel->ndim) > sortable; axis++)
      if (kernel->shape[axis] > 1)
        return add_halves(builder, kernel, outer, axis);
    int64_t top = builder->scratch_top;
    TRY(add_sorted(builder, kernel, outer));
    builder->scratch_top = top;
    return TNP_OK;
  }
  int axis = outer;
  while (kernel->shape[axis] == 1)
    axis++;
  return add_halves(builder, kernel, outer, axis);
}

tnp_status add_scatter(Builder *builder, const Kernel *kernel) {
  Kernel rows = *kernel;
  int next = 0, outer = 0;
  for (int collides = 0; collides < 2; collides++) {
    outer = next;
    for (int axis = 0; axis < kernel->ndim; axis++) {
      if ((kernel->operands[0].strides[axis] == 0) != collides)
        continue;
      rows.shape[next] = kernel->shape[axis];
      for (int i = 0; i < kernel->operand_count; i++)
        rows.operands[i].strides[next] = kernel->operands[i].strides[axis];
      next++;
    }
  }
  return add_rows(builder, &rows, outer);
}
