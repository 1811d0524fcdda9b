/* A group is the tiles that reduce into the same results. Since the reduced axes come last, a
 * cursor meets them one after another. They are merged in a binary tree, whose shape depends only
 * on their number, so threads can take whole groups or subtrees without changing a bit of the
 * result. */
#include "backends/cpu/interpreter/run_reduction.h"

#include <string.h>

#include "base/threads.h"

enum { SUBTREE_BYTES = 65536, MAX_SUBTREES = 256 };

typedef struct Reduction {
  const Tiling *tiling;
  const uintptr_t *addresses;
  const Box *box;
  const Loops *loops;
  Folds folds;
  Opcode code;
  tnp_dtype dtype; /* of the items */
  int result;      /* the operand */
  bool folds_columns, folds_rows;
  int partial_size;
  int64_t partial_bytes; /* for a whole tile */
  int64_t groups, group_tiles;
  int64_t tasks;
} Reduction;

/* Where a group's results go, and how many there are. */
typedef struct Target {
  char *address;
  int32_t count;
} Target;

static bool gives_positions(Opcode code) { return code == OP_ARGMAX || code == OP_ARGMIN; }

static void start_reduction(Reduction *reduction, const Kernel *kernel, const Tiling *tiling,
                            const uintptr_t *addresses, const Box *box) {
  const Instruction *last = &kernel->instructions[kernel->instruction_count - 1];
  const tnp_dtype dtype = kernel->instructions[last->inputs[0]].dtype;
  const int kept = kernel->ndim - kernel->reduced_ndim;
  const Loops *loops = cpu_loops();
  *reduction = (Reduction){.tiling = tiling,
                           .addresses = addresses,
                           .box = box,
                           .loops = loops,
                           .folds = loops->folds[kernel->code - OP_SUM][dtype],
                           .code = kernel->code,
                           .dtype = dtype,
                           .result = last->operand,
                           .folds_columns = tiling->axes.column >= kept,
                           .folds_rows = tiling->axes.row >= kept,
                           .partial_size = gives_positions(kernel->code) ? (int)sizeof(Leader)
                                                                         : type_info[dtype].size,
                           .groups = box_tile_count(box, tiling, 0, kept),
                           .group_tiles = box_tile_count(box, tiling, kept, kernel->ndim)};
  const int64_t count = reduction->folds_columns ? tiling->tile.rows : tiling->tile.columns;
  reduction->partial_bytes = (count * reduction->partial_size + 63) / 64 * 64;
}

static void copy_items(const Reduction *reduction, int size, int32_t count, char *to,
                       int64_t to_step, const char *from, int64_t from_step) {
  const LoopStrides layout = {.column_bytes = {to_step, from_step}};
  reduction->loops->copies[size](&layout, (TileSize){1, count}, to, from, NULL, NULL);
}

/* Merges each of the rows of `later` into `partials`. */
static void merge(const Reduction *reduction, TileSize extent, char *partials, const char *later,
                  int64_t row_bytes) {
  const int64_t size = reduction->partial_size;
  const LoopStrides layout = {.row_bytes = {0, 0, row_bytes}, .column_bytes = {size, size, size}};
  reduction->folds.merge(&layout, extent, partials, partials, later, partials);
}

static void fold_rows_by_merging(const Reduction *reduction, TileSize extent, char *partials,
                                 const char *rows) {
  const int size = reduction->partial_size;
  uint64_t identity[2] = {0};
  store_number(reduction->dtype, reduction->code == OP_PROD, identity);
  if (reduction->code == OP_SUM || reduction->code == OP_PROD)
    copy_items(reduction, size, extent.columns, partials, size, (const char *)identity, 0);
  else
    copy_items(reduction, size, extent.columns, partials, size, rows, size);
  merge(reduction, extent, partials, rows, reduction->tiling->reduced_row_bytes);
}

static Target fold_tile(const Reduction *reduction, Cursor *cursor, char *partials) {
  const Tiling *tiling = reduction->tiling;
  cursor_run_tile(cursor);
  const TileSize extent = cursor->extent;
  const LoopStrides layout = {.row_bytes = {0, tiling->reduced_row_bytes}};
  const char *items = place_in(cursor->bases, tiling->reduced);
  const int64_t position =
      cursor->at[reduction->folds_columns ? tiling->axes.column : tiling->axes.row] + 1;
  cursor_advance(cursor);

  Target target = {(char *)cursor->bases[reduction->result], extent.columns};
  if (reduction->folds_columns) {
    reduction->folds.columns(&layout, extent, partials, items, (const char *)&position, NULL);
    target.count = reduction->folds_rows ? 1 : extent.rows;
    if (target.count < extent.rows) {
      uint64_t total[2];
      reduction->folds.columns(&layout, (TileSize){1, extent.rows}, (char *)total, partials, NULL,
                               NULL);
      memcpy(partials, total, reduction->partial_size);
    }
  } else if (reduction->folds.rows) {
    reduction->folds.rows(&layout, extent, partials, items, (const char *)&position, NULL);
  } else {
    fold_rows_by_merging(reduction, extent, partials, items);
  }
  return target;
}

/* Reduces the cursor's next `count` tiles. */
static Target fold_tiles(const Reduction *reduction, Cursor *cursor, int64_t count,
                         char *partials) {
  if (count == 1)
    return fold_tile(reduction, cursor, partials);
  const Target target = fold_tiles(reduction, cursor, count / 2, partials);
  _Alignas(64) char later[reduction->partial_bytes];
  fold_tiles(reduction, cursor, count - count / 2, later);
  merge(reduction, (TileSize){1, target.count}, partials, later, 0);
  return target;
}

static void write_results(const Reduction *reduction, Target target, const char *partials) {
  const Tiling *tiling = reduction->tiling;
  const int axis = reduction->folds_columns ? tiling->axes.row : tiling->axes.column;
  const int64_t step = axis < 0 ? 0 : tiling->bytes[axis][reduction->result];
  const bool positions = gives_positions(reduction->code);
  copy_items(reduction, positions ? (int)sizeof(int64_t) : reduction->partial_size, target.count,
             target.address, step, partials + (positions ? offsetof(Leader, position) : 0),
             reduction->partial_size);
}

static void reduce_groups(void *context, int64_t task, int worker) {
  (void)worker;
  const Reduction *reduction = context;
  const Range groups = share_of(reduction->groups, reduction->tasks, task);
  _Alignas(64) char partials[MAX_PARTIAL_BYTES];
  Cursor cursor;
  cursor_start(&cursor, reduction->tiling, reduction->addresses, reduction->box,
               groups.first * reduction->group_tiles);
  for (int64_t group = groups.first; group < groups.end; group++)
    write_results(reduction, fold_tiles(reduction, &cursor, reduction->group_tiles, partials),
                  partials);
}

void reduce_run_box(const Kernel *kernel, const Tiling *tiling, const uintptr_t *addresses,
                    const Box *box) {
  Reduction reduction;
  start_reduction(&reduction, kernel, tiling, addresses, box);
  reduction.tasks = 1;
  reduce_groups(&reduction, 0, 0);
}

/* The subtrees of every group at one depth, for when there are too few groups to share out. */
typedef struct Forest {
  const Reduction *reduction;
  int64_t width; /* subtrees in a group: a power of two */
  Target targets[MAX_SUBTREES];
  _Alignas(64) char partials[SUBTREE_BYTES];
} Forest;

static char *subtree_partials(Forest *forest, int64_t group, int64_t subtree) {
  return forest->partials + (group * forest->width + subtree) * forest->reduction->partial_bytes;
}

/* Tasks go through the groups first, so that a thread's share is one stretch of the reduced axes.
 */
static void reduce_subtree(void *context, int64_t task, int worker) {
  (void)worker;
  Forest *forest = context;
  const Reduction *reduction = forest->reduction;
  const int64_t group = task % reduction->groups, subtree = task / reduction->groups;
  int64_t first = group * reduction->group_tiles, count = reduction->group_tiles;
  for (int64_t bit = forest->width / 2; bit > 0; bit /= 2) {
    first += subtree & bit ? count / 2 : 0;
    count = subtree & bit ? count - count / 2 : count / 2;
  }
  Cursor cursor;
  cursor_start(&cursor, reduction->tiling, reduction->addresses, reduction->box, first);
  Target target = fold_tiles(reduction, &cursor, count, subtree_partials(forest, group, subtree));
  if (subtree == 0)
    forest->targets[group] = target;
}

static __attribute__((noinline)) void reduce_subtrees(const Reduction *reduction, int64_t width,
                                                      int threads) {
  Forest forest;
  forest.reduction = reduction;
  forest.width = width;
  parallel_for(reduction->groups * width, threads, reduce_subtree, &forest);
  for (int64_t group = 0; group < reduction->groups; group++) {
    const Target target = forest.targets[group];
    for (int64_t gap = 1; gap < width; gap *= 2)
      for (int64_t left = 0; left < width; left += 2 * gap)
        merge(reduction, (TileSize){1, target.count}, subtree_partials(&forest, group, left),
              subtree_partials(&forest, group, left + gap), 0);
    write_results(reduction, target, subtree_partials(&forest, group, 0));
  }
}

static int64_t subtrees_for(const Reduction *reduction, int threads) {
  int64_t limit = SUBTREE_BYTES / reduction->partial_bytes;
  limit = tasks_for(limit < MAX_SUBTREES ? limit : MAX_SUBTREES, threads) / reduction->groups;
  int64_t width = 1;
  while (2 * width <= limit && 2 * width <= reduction->group_tiles)
    width *= 2;
  return width;
}

void reduce_run(const Kernel *kernel, const Tiling *tiling, const uintptr_t *addresses) {
  Box box;
  box_of_all(&box, tiling);
  const int threads = threads_for(tiling->nanoseconds);
  if (threads == 1) {
    reduce_run_box(kernel, tiling, addresses, &box);
    return;
  }
  Reduction reduction;
  start_reduction(&reduction, kernel, tiling, addresses, &box);
  const int64_t width = subtrees_for(&reduction, threads);
  if (width > 1) {
    reduce_subtrees(&reduction, width, threads);
  } else {
    reduction.tasks = tasks_for(reduction.groups, threads);
    parallel_for(reduction.tasks, threads, reduce_groups, &reduction);
  }
}
