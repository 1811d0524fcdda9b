/* A group is the tiles that reduce into the same results. Since the reduced axes come last, a
 * cursor meets them one after another. They are merged in a binary tree, whose shape depends only
 * on their number, so threads can take whole groups or subtrees without changing a bit of the
 * result. */
#include "backends/cpu/interpreter/run.h"

#include <string.h>

#include "base/threads.h"

enum { SUBTREE_BYTES = 65536, MAX_SUBTREES = 256 };

/* Where a group's results go, before each fold's own offset, and how many there are. */
typedef struct Target {
  uintptr_t base;
  int32_t count;
} Target;

static const Folds *loops_of(const TileFold *fold) {
  return &cpu_loops()->folds[fold->code - OP_SUM][fold->dtype];
}

static void copy_items(int size, int32_t count, char *to, int64_t to_step, const char *from,
                       int64_t from_step) {
  const LoopStrides layout = {.column_bytes = {to_step, from_step}};
  cpu_loops()->copies[size](&layout, (TileSize){1, count}, to, from, NULL, NULL);
}

/* Merges each of the rows of `later` into `partials`. */
static void merge_rows(const TileFold *fold, TileSize extent, char *partials, const char *later,
                       int64_t row_bytes) {
  const int64_t size = fold->partial_size;
  const LoopStrides layout = {.row_bytes = {0, 0, row_bytes}, .column_bytes = {size, size, size}};
  loops_of(fold)->merge(&layout, extent, partials, partials, later, partials);
}

static void merge(const Tiling *tiling, int32_t count, char *partials, const char *later) {
  for (const TileFold *fold = tiling->folds; fold < tiling->folds + tiling->fold_count; fold++)
    merge_rows(fold, (TileSize){1, count}, partials + fold->partial_offset,
               later + fold->partial_offset, 0);
}

static void fold_rows_by_merging(const TileFold *fold, TileSize extent, char *partials,
                                 const char *rows) {
  const int size = fold->partial_size;
  uint64_t identity[2] = {0};
  store_number(fold->dtype, fold->code == OP_PROD, identity);
  if (fold->code == OP_SUM || fold->code == OP_PROD)
    copy_items(size, extent.columns, partials, size, (const char *)identity, 0);
  else
    copy_items(size, extent.columns, partials, size, rows, size);
  merge_rows(fold, extent, partials, rows, fold->row_bytes);
}

static Target fold_tile(Cursor *cursor, char *all_partials) {
  const Tiling *tiling = cursor->tiling;
  const bool folds_columns = is_reduced_axis(tiling->kernel, tiling->axes.column);
  const bool folds_rows = is_reduced_axis(tiling->kernel, tiling->axes.row);
  cursor_run_tile(cursor);
  const TileSize extent = cursor->extent;
  const int64_t position = cursor->at[folds_columns ? tiling->axes.column : tiling->axes.row] + 1;
  cursor_advance(cursor);

  for (const TileFold *fold = tiling->folds; fold < tiling->folds + tiling->fold_count; fold++) {
    const Folds *loops = loops_of(fold);
    const LoopStrides layout = {.row_bytes = {0, fold->row_bytes}};
    const char *items = place_in(cursor->bases, fold->items);
    char *partials = all_partials + fold->partial_offset;
    if (folds_columns)
      loops->columns(&layout, extent, partials, items, (const char *)&position, NULL);
    else if (loops->rows)
      loops->rows(&layout, extent, partials, items, (const char *)&position, NULL);
    else
      fold_rows_by_merging(fold, extent, partials, items);
    if (folds_columns && folds_rows && extent.rows > 1) {
      uint64_t total[2];
      loops->columns(&layout, (TileSize){1, extent.rows}, (char *)total, partials, NULL, NULL);
      memcpy(partials, total, fold->partial_size);
    }
  }
  return (Target){cursor->bases[tiling->folds[0].results.base], !folds_columns ? extent.columns
                                                                : folds_rows   ? 1
                                                                               : extent.rows};
}

/* Reduces the cursor's next `count` tiles. */
static Target fold_tiles(Cursor *cursor, int64_t count, char *partials) {
  if (count == 1)
    return fold_tile(cursor, partials);
  const Target target = fold_tiles(cursor, count / 2, partials);
  _Alignas(64) char later[cursor->tiling->partial_bytes];
  fold_tiles(cursor, count - count / 2, later);
  merge(cursor->tiling, target.count, partials, later);
  return target;
}

static void write_results(const Tiling *tiling, Target target, const char *partials) {
  for (const TileFold *fold = tiling->folds; fold < tiling->folds + tiling->fold_count; fold++) {
    const bool positions = gives_positions(fold->code);
    copy_items(positions ? (int)sizeof(int64_t) : fold->partial_size, target.count,
               (char *)(target.base + (uintptr_t)fold->results.offset), fold->result_bytes,
               partials + fold->partial_offset + (positions ? offsetof(Leader, position) : 0),
               fold->partial_size);
  }
}

void cursor_reduce(Cursor *cursor, int64_t count) {
  _Alignas(64) char partials[cursor->tiling->partial_bytes];
  write_results(cursor->tiling, fold_tiles(cursor, count, partials), partials);
}

typedef struct Reduction {
  const Tiling *tiling;
  Bindings *bindings;
  Box box;
  int64_t groups, group_tiles;
  int64_t tasks;
} Reduction;

static void reduce_groups(void *context, int64_t task, int worker) {
  (void)worker;
  const Reduction *reduction = context;
  const Range groups = share_of(reduction->groups, reduction->tasks, task);
  Cursor cursor;
  cursor_start(&cursor, reduction->tiling, reduction->bindings, &reduction->box,
               groups.first * reduction->group_tiles);
  for (int64_t group = groups.first; group < groups.end; group++)
    cursor_reduce(&cursor, reduction->group_tiles);
}

/* The subtrees of every group at one depth, for when there are too few groups to share out. */
typedef struct Forest {
  const Reduction *reduction;
  int64_t width; /* subtrees in a group: a power of two */
  Target targets[MAX_SUBTREES];
  _Alignas(64) char partials[SUBTREE_BYTES];
} Forest;

static char *subtree_partials(Forest *forest, int64_t group, int64_t subtree) {
  return forest->partials +
         (group * forest->width + subtree) * forest->reduction->tiling->partial_bytes;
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
  cursor_start(&cursor, reduction->tiling, reduction->bindings, &reduction->box, first);
  Target target = fold_tiles(&cursor, count, subtree_partials(forest, group, subtree));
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
        merge(reduction->tiling, target.count, subtree_partials(&forest, group, left),
              subtree_partials(&forest, group, left + gap));
    write_results(reduction->tiling, target, subtree_partials(&forest, group, 0));
  }
}

static int64_t subtrees_for(const Reduction *reduction, int threads) {
  int64_t limit = SUBTREE_BYTES / reduction->tiling->partial_bytes;
  limit = tasks_for(limit < MAX_SUBTREES ? limit : MAX_SUBTREES, threads) / reduction->groups;
  int64_t width = 1;
  while (2 * width <= limit && 2 * width <= reduction->group_tiles)
    width *= 2;
  return width;
}

void reduce_run(const Tiling *tiling, Bindings *bindings) {
  const int kept = tiling->ndim - tiling->kernel->reduced_ndim;
  Reduction reduction;
  reduction.tiling = tiling;
  reduction.bindings = bindings;
  box_of_all(&reduction.box, tiling);
  reduction.groups = box_tile_count(&reduction.box, tiling, 0, kept);
  reduction.group_tiles = box_tile_count(&reduction.box, tiling, kept, tiling->ndim);
  const int threads = threads_for(tiling->nanoseconds);
  const int64_t width = threads == 1 ? 1 : subtrees_for(&reduction, threads);
  if (width > 1) {
    reduce_subtrees(&reduction, width, threads);
  } else {
    reduction.tasks = tasks_for(reduction.groups, threads);
    parallel_for(reduction.tasks, threads, reduce_groups, &reduction);
  }
}
