/* A tile's first step would wait for all its loads, and its last for all its stores, while the
 * memory stood idle during the steps between. So each large operand is fetched ahead of time by one
 * of the steps, one cache line for each vector that it processes. The slowest steps get the
 * prefetches. */
#include "backends/cpu/interpreter/tiling.h"

/* A smaller operand is likely to be in cache. Nothing fetches an operand's start, so the distance
 * is kept to a small part of it. */
enum { MIN_OPERAND_BYTES = 65536, MAX_DISTANCE_SHARE = 8 };

/* Streamed stores compete with prefetches for the same few buffers. */
enum { STREAMING_DISTANCE = 4096 };

static TileStep *slowest_free_step(Tiling *tiling) {
  TileStep *slowest = NULL;
  for (TileStep *step = tiling->steps; step < tiling->steps + tiling->step_count; step++) {
    const bool covers_tile =
        step->form >= FORM_GRID || (step->form == FORM_ROW && tiling->axes.row < 0);
    if (covers_tile && step->spare_time > (slowest ? slowest->spare_time : 0))
      slowest = step;
  }
  return slowest;
}

/* The axis along which one tile follows another. */
static int walked_axis(const Tiling *tiling) {
  int axis = tiling->ndim - 1;
  while (axis > 0 && tiling->shape[axis] == tiling->block[axis])
    axis--;
  return axis;
}

/* How many bytes ahead to fetch an operand, or 0 not to. */
static int64_t distance_for(const Tiling *tiling, int operand, int64_t size) {
  if (tiling->bytes[tiling->axes.column][operand] != size ||
      (tiling->axes.row >= 0 && tiling->bytes[tiling->axes.row][operand] == 0))
    return 0;
  int64_t bytes = size;
  for (int axis = 0; axis < tiling->ndim && bytes < MAX_DISTANCE_SHARE * PREFETCH_BYTES; axis++)
    bytes *= tiling->bytes[axis][operand] ? tiling->shape[axis] : 1;
  if (bytes < MIN_OPERAND_BYTES)
    return 0;
  if (tiling->streamed_count > 0)
    return STREAMING_DISTANCE;
  return bytes / MAX_DISTANCE_SHARE < PREFETCH_BYTES ? bytes / MAX_DISTANCE_SHARE : PREFETCH_BYTES;
}

void tiling_add_prefetches(Tiling *tiling) {
  const Kernel *kernel = tiling->kernel;
  const int axis = walked_axis(tiling);
  uint32_t seen = 0;
  for (int i = 0; i < tiling->streamed_count; i++)
    seen |= 1U << kernel->instructions[tiling->streamed[i]].operand;
  /* Stores come last, and are served first: a result is the likeliest to have left the cache. */
  for (int i = kernel->instruction_count - 1; i >= 0; i--) {
    const Instruction *instruction = &kernel->instructions[i];
    const int operand = instruction->operand;
    const int64_t size = type_info[instruction->dtype].size;
    if ((instruction->code != OP_LOAD && instruction->code != OP_STORE) || seen >> operand & 1)
      continue;
    seen |= 1U << operand;
    const int64_t tile_bytes = size * tiling->tile.rows * tiling->tile.columns;
    const int64_t tiles_ahead = (distance_for(tiling, operand, size) + tile_bytes - 1) / tile_bytes;
    const int64_t offset = tiles_ahead * tiling->block[axis] * tiling->bytes[axis][operand];
    tiling->lookahead[operand] = offset;
    TileStep *step = offset != 0 ? slowest_free_step(tiling) : NULL;
    if (!step)
      continue;
    step->spare_time = 0;
    step->places[3] = (TileAddress){operand, offset + instruction->offset * size};
    step->layout.row_bytes[3] = tiling->axes.row < 0 ? 0 : tiling->bytes[tiling->axes.row][operand];
  }
}
