/* Walks the tiles of a kernel, running its steps on each. */
#include <string.h>

#include "backends/cpu/interpreter/run.h"
#include "base/threads.h"

void box_of_all(Box *box, const Tiling *tiling) {
  for (int axis = 0; axis < tiling->ndim; axis++) {
    box->low[axis] = 0;
    box->high[axis] = tiling->shape[axis];
  }
}

static int64_t tiles_along(const Box *box, const Tiling *tiling, int axis) {
  const int64_t length = box->high[axis] - box->low[axis], block = tiling->block[axis];
  return length <= block ? 1 : (length + block - 1) / block;
}

int64_t box_tile_count(const Box *box, const Tiling *tiling, int first, int end) {
  int64_t count = 1;
  for (int axis = first; axis < end; axis++)
    count *= tiles_along(box, tiling, axis);
  return count;
}

void cursor_start(Cursor *cursor, const Tiling *tiling, Bindings *bindings, const Box *box,
                  int64_t tile) {
  cursor->tiling = tiling;
  cursor->box = box;
  cursor->addresses = bindings->addresses;
  memset(cursor->bases, 0, sizeof cursor->bases);
  cursor->bases[BASE_SCRATCH] = (uintptr_t)cursor->scratch;
  cursor->bases[BASE_KERNEL] = (uintptr_t)tiling->kernel;
  cursor->bases[BASE_FAULT] = (uintptr_t)&bindings->fault;
  for (int axis = tiling->ndim - 1; axis >= 0; axis--) {
    cursor->at[axis] = box->low[axis];
    if (tile > 0) {
      const int64_t tiles = tiles_along(box, tiling, axis);
      cursor->at[axis] += tile % tiles * tiling->block[axis];
      tile /= tiles;
    }
  }
}

bool cursor_advance(Cursor *cursor) {
  for (int axis = cursor->tiling->ndim - 1; axis >= 0; axis--) {
    cursor->at[axis] += cursor->tiling->block[axis];
    if (cursor->at[axis] < cursor->box->high[axis])
      return true;
    cursor->at[axis] = cursor->box->low[axis];
  }
  return false;
}

static void run_steps(const Tiling *tiling, int first, const uintptr_t *bases, TileSize tile) {
  const TileSize packed = {1, tile.rows * tile.columns};
  const TileSize extents[FORM_COUNT] = {[FORM_SCALAR] = {1, 1},
                                        [FORM_ROW] = {1, tile.columns},
                                        [FORM_COLUMN] = {1, tile.rows},
                                        [FORM_GRID] = tile,
                                        [FORM_PACKED] =
                                            tile.columns == tiling->tile.columns ? packed : tile};
  for (const TileStep *step = tiling->steps + first; step < tiling->steps + tiling->step_count;
       step++)
    step->loop(&step->layout, extents[step->form], place_in(bases, step->places[0]),
               place_in(bases, step->places[1]), place_in(bases, step->places[2]),
               place_in(bases, step->places[3]));
}

static void run_tile(const Tiling *tiling, uintptr_t *bases, TileSize tile) {
  if (tiling->code.run) {
    _Alignas(64) char frame[tiling->code.frame_bytes];
    tiling->code.run(bases, frame, tile.rows, tile.columns);
    if (tiling->streamed_count > 0)
      run_steps(tiling, tiling->step_count - tiling->streamed_count, bases, tile);
    return;
  }
  run_steps(tiling, 0, bases, tile);
  if (tiling->kernel->family != FAMILY_LOOP)
    return;
  for (int64_t iteration = 1; iteration < tiling->shape[tiling->ndim]; iteration++) {
    for (int i = 0; i < tiling->kernel->operand_count; i++)
      bases[i] += (uintptr_t)tiling->bytes[tiling->ndim][i];
    run_steps(tiling, tiling->setup_steps, bases, tile);
  }
}

static int32_t length_along(const Cursor *cursor, int axis) {
  if (axis < 0)
    return 1;
  const int64_t left = cursor->box->high[axis] - cursor->at[axis];
  return left < cursor->tiling->block[axis] ? (int32_t)left : cursor->tiling->block[axis];
}

void cursor_run_tile(Cursor *cursor) {
  const Tiling *tiling = cursor->tiling;
  for (int i = 0; i < tiling->kernel->operand_count; i++) {
    uintptr_t base = cursor->addresses[i];
    for (int axis = 0; axis < tiling->ndim; axis++)
      base += (uintptr_t)(cursor->at[axis] * tiling->bytes[axis][i]);
    cursor->bases[i] = base;
  }
  cursor->extent =
      (TileSize){length_along(cursor, tiling->axes.row), length_along(cursor, tiling->axes.column)};
  run_tile(tiling, cursor->bases, cursor->extent);
}

void map_run_box(const Tiling *tiling, Bindings *bindings, const Box *box) {
  Cursor cursor;
  cursor_start(&cursor, tiling, bindings, box, 0);
  do
    cursor_run_tile(&cursor);
  while (cursor_advance(&cursor));
  if (tiling->streamed_count > 0)
    finish_streaming();
}

typedef struct SharedMap {
  const Tiling *tiling;
  Bindings *bindings;
  Box box;
  int64_t tiles, tasks;
} SharedMap;

static void run_share(void *context, int64_t task, int worker) {
  (void)worker;
  const SharedMap *map = context;
  const Range tiles = share_of(map->tiles, map->tasks, task);
  Cursor cursor;
  cursor_start(&cursor, map->tiling, map->bindings, &map->box, tiles.first);
  for (int64_t tile = tiles.first; tile < tiles.end; tile++, cursor_advance(&cursor))
    cursor_run_tile(&cursor);
  if (map->tiling->streamed_count > 0)
    finish_streaming();
}

static void run_only_tile(const Tiling *tiling, Bindings *bindings) {
  _Alignas(64) char scratch[SCRATCH_BYTES];
  uintptr_t bases[BASE_COUNT] = {0};
  for (int i = 0; i < tiling->kernel->operand_count; i++)
    bases[i] = bindings->addresses[i];
  bases[BASE_SCRATCH] = (uintptr_t)scratch;
  bases[BASE_KERNEL] = (uintptr_t)tiling->kernel;
  bases[BASE_FAULT] = (uintptr_t)&bindings->fault;
  run_tile(tiling, bases, tiling->tile);
}

void map_run(const Tiling *tiling, Bindings *bindings) {
  if (tiling->is_one_tile) {
    run_only_tile(tiling, bindings);
    return;
  }
  SharedMap map = {.tiling = tiling, .bindings = bindings};
  box_of_all(&map.box, tiling);
  const int threads = threads_for(tiling->nanoseconds);
  if (threads == 1) {
    map_run_box(tiling, bindings, &map.box);
    return;
  }
  map.tiles = box_tile_count(&map.box, tiling, 0, tiling->ndim);
  map.tasks = tasks_for(map.tiles, threads);
  parallel_for(map.tasks, threads, run_share, &map);
}
