/* Scatters use no atomics, so their results are deterministic. Two points can collide only if they
 * differ just along axes where the target's stride is 0. Each such set of points is a row. One
 * invocation applies a short row in order. A long row is first sorted by position, and each run of
 * equal positions is merged. */
#include <string.h>

#include "backends/vulkan/kernels/kernels.h"

enum { TARGET, UPDATES, POSITIONS };
enum { SHORT_ROW = 256, ENOUGH_ROWS = 2048, SORTED_POINTS = 1 << 23, RUN_RADIX = 256 };

/* The part of the target that one binding holds: the positions [first, first + kernel.extent), out
 * of `extent`. */
typedef struct Window {
  int64_t extent, first;
  int outer_ndim;
  bool sorted;
} Window;

static Snippet combiner_of(const Kernel *kernel) {
  return kernel->code == OP_SCATTER ? (Snippet){"second_of"}
                                    : function_for("add", kernel->operands[TARGET].dtype);
}

static tnp_status add_shader(Builder *builder, const Kernel *kernel, const void *context) {
  const Window *window = context;
  int threads = usual_threads(builder->gpu),
      outer = window->sorted ? kernel->ndim : window->outer_ndim;
  int64_t rows = points_over(kernel, 0, outer), length = points_over(kernel, outer, kernel->ndim);
  Shader shader;
  shader_begin(&shader, builder, kernel, threads, false);
  shader.general = true;
  bind_operand(&shader, "target", TARGET,
               READS | (kernel->code == OP_SCATTER ? WRITES : WRITES_COMPUTED), 1);
  bind_operand(&shader, "updates", UPDATES, READS, 1);
  bind_operand(&shader, "positions", POSITIONS, READS, 1);
  bind_faults(&shader);
  define_as(&shader, "COMBINE", combiner_of(kernel));
  define_as(&shader, "ROW_COUNT", parameter(&shader, rows));
  define_as(&shader, "LENGTH", parameter(&shader, length));
  define_as(&shader, "STEP", parameter(&shader, kernel->step));
  define_as(&shader, "EXTENT", long_parameter(&shader, window->extent));
  define_as(&shader, "WINDOW_FIRST", long_parameter(&shader, window->first));
  define_as(&shader, "WINDOW", long_parameter(&shader, kernel->extent));
  if (window->sorted)
    define_as(&shader, "SORTED_LENGTH",
              divisor_parameter(&shader, kernel->shape[kernel->ndim - 1]));
  define_walk(&shader, "find_row", 0, outer);
  define_walk(&shader, "find_element", outer, kernel->ndim);
  shader_include(&shader, "kernels/scatter");
  return shader_finish(&shader, divide_up(rows, threads),
                       8.0 * ELEMENT_WORK * (double)(rows * length));
}

static tnp_status add_windows(Builder *builder, const Kernel *kernel, int outer_ndim, bool sorted) {
  int64_t length = kernel->extent;
  if (!operand_fits(builder->gpu, kernel, TARGET))
    length =
        smaller(length, length_that_fits(builder->gpu, &kernel->operands[TARGET], kernel->step));
  Window window = {.extent = kernel->extent, .outer_ndim = outer_ndim, .sorted = sorted};
  for (; window.first < window.extent; window.first += length) {
    Kernel part = *kernel;
    part.extent = smaller(length, window.extent - window.first);
    part.operands[TARGET] = shifted(part.operands[TARGET], window.first * kernel->step);
    TRY(add_in_pieces(builder, &part, outer_ndim, MOST_POINTS, add_shader, &window));
  }
  return TNP_OK;
}

/* Merges each run of equal positions. `sorted` is a scatter whose rows are its last axis, sorted by
 * position. */
static tnp_status add_merging(Builder *builder, const Kernel *sorted) {
  int last = sorted->ndim - 1, threads = usual_threads(builder->gpu);
  int64_t points = points_over(sorted, 0, sorted->ndim);
  Kernel runs = blank_kernel(FAMILY_MAP, sorted, sorted->ndim);
  runs.operand_count = 2;
  memcpy(runs.operands, &sorted->operands[UPDATES], 2 * sizeof(Operand));
  for (int64_t gap = 1; gap < runs.shape[last]; gap *= RUN_RADIX) {
    Shader shader;
    shader_begin(&shader, builder, &runs, threads, false);
    shader.general = true;
    bind_operand(&shader, "updates", 0, READS | WRITES, 1);
    bind_operand(&shader, "positions", 1, READS, 1);
    define_number(&shader, "RADIX", RUN_RADIX);
    define_as(&shader, "COMBINE", combiner_of(sorted));
    define_as(&shader, "GAP", parameter(&shader, gap));
    define_as(&shader, "POINT_COUNT", parameter(&shader, points));
    define_as(&shader, "LENGTH", divisor_parameter(&shader, runs.shape[last]));
    define_walk(&shader, "find_row", 0, last);
    shader_include(&shader, "kernels/merge_runs");
    TRY(shader_finish(&shader, divide_up(points, threads), 4.0 * ELEMENT_WORK * (double)points));
  }
  return TNP_OK;
}

/* A kernel of the same points, with the axes from `outer` on joined into one. */
static Kernel with_one_row_axis(Family family, const Kernel *like, int outer) {
  Kernel kernel = blank_kernel(family, like, outer + 1);
  kernel.shape[outer] = points_over(like, outer, like->ndim);
  return kernel;
}

static Operand joined(Operand contiguous, int outer) {
  contiguous.strides[outer] = 1;
  return contiguous;
}

/* Gathers a contiguous array along its rows. */
static tnp_status add_reordering(Builder *builder, const Kernel *rows, Operand source,
                                 Operand order, Operand *result) {
  int last = rows->ndim - 1;
  Kernel gather = blank_kernel(FAMILY_GATHER, rows, rows->ndim);
  gather.extent = rows->shape[last];
  gather.step = 1;
  source.strides[last] = 0;
  *result = temporary(builder, rows, rows->ndim, source.dtype);
  gather.operand_count = 3;
  memcpy(gather.operands, (Operand[]){*result, source, order}, 3 * sizeof(Operand));
  return add_gather(builder, &gather);
}

/* Rows that share their positions, as the columns of an embedding do, share one sort. */
static tnp_status add_ordering(Builder *builder, const Kernel *kernel, int outer, Operand *order,
                               Operand *sorted) {
  Kernel map = blank_kernel(FAMILY_MAP, kernel, kernel->ndim);
  for (int axis = 0; axis < outer; axis++)
    if (kernel->operands[POSITIONS].strides[axis] == 0)
      map.shape[axis] = 1;
  Operand keys = temporary(builder, &map, map.ndim, TNP_INT64);
  int position = push_load(&map, kernel->operands[POSITIONS]);
  push_store(
      &map, keys,
      push_operation(&map, OP_FORWARD, TNP_INT64, position, push_constant(&map, kernel->extent)));
  TRY(add_map(builder, &map));

  Kernel sort = with_one_row_axis(FAMILY_SORT, &map, outer);
  sort.code = OP_ARGSORT;
  sort.operand_count = 2;
  *order = sort.operands[0] = temporary(builder, &sort, sort.ndim, TNP_INT64);
  sort.operands[1] = joined(keys, outer);
  TRY(add_sort_by_bytes(builder, &sort,
                        (int)divide_up(64 - __builtin_clzll((uint64_t)kernel->extent), 8)));
  return add_reordering(builder, &sort, sort.operands[1], *order, sorted);
}

static tnp_status add_sorted(Builder *builder, const Kernel *kernel, int outer) {
  Kernel sorted = with_one_row_axis(FAMILY_SCATTER, kernel, outer);
  sorted.code = kernel->code;
  sorted.extent = kernel->extent;
  sorted.step = kernel->step;
  sorted.operand_count = 3;
  sorted.operands[TARGET] = kernel->operands[TARGET];

  Operand order,
      updates = temporary(builder, kernel, kernel->ndim, kernel->operands[UPDATES].dtype);
  TRY(add_copying(builder, kernel, updates, kernel->operands[UPDATES]));
  TRY(add_ordering(builder, kernel, outer, &order, &sorted.operands[POSITIONS]));
  TRY(add_reordering(builder, &sorted, joined(updates, outer), order, &sorted.operands[UPDATES]));
  TRY(add_merging(builder, &sorted));
  return add_windows(builder, &sorted, outer, true);
}

static bool row_fits(const Gpu *gpu, const Kernel *kernel, int outer) {
  Kernel row = *kernel;
  row.extent = 1;
  for (int axis = 0; axis < outer; axis++)
    row.shape[axis] = 1;
  return axis_to_cut(gpu, &row, row.ndim, INT64_MAX) < 0;
}

static tnp_status add_colliding(Builder *builder, const Kernel *kernel, int outer);

static tnp_status add_halves(Builder *builder, const Kernel *kernel, int outer, int axis) {
  for (int side = 0; side < 2; side++) {
    Kernel half = half_of(kernel, axis, side);
    TRY(add_colliding(builder, &half, outer));
  }
  return TNP_OK;
}

/* A row is cut only along its first axis, and the halves run in turn, so updates stay in C
 * order. */
static tnp_status add_colliding(Builder *builder, const Kernel *kernel, int outer) {
  const Gpu *gpu = builder->gpu;
  int64_t length = points_over(kernel, outer, kernel->ndim);
  int64_t sortable = smaller(SORTED_POINTS, gpu->traits.binding_bytes / 16);
  if (length <= SHORT_ROW && row_fits(gpu, kernel, outer))
    return add_windows(builder, kernel, outer, false);
  if (length > SHORT_ROW && length <= sortable && points_over(kernel, 0, outer) < ENOUGH_ROWS) {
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
      if ((kernel->operands[TARGET].strides[axis] == 0) != collides)
        continue;
      rows.shape[next] = kernel->shape[axis];
      for (int i = 0; i < kernel->operand_count; i++)
        rows.operands[i].strides[next] = kernel->operands[i].strides[axis];
      next++;
    }
  }
  return add_colliding(builder, &rows, outer);
}
