/* Chooses which axes a tile spans, and how far. Nothing here depends on the number of threads, and
 * so neither does the order in which a reduction adds. */
#include <stdlib.h>

#include "backends/cpu/interpreter/tiling.h"

enum {
  CACHE_BUDGET_BYTES = 49152, /* for all that a tile touches, though no one step touches it all */
  MIN_TILE = 256,
  STREAMING_TILE = 4096,  /* for one step, which reuses nothing */
  TRANSPOSED_TILE = 8192, /* so that both ways through memory go in long runs */
  TRANSPOSED_SIDE = 64,
  SMALL_TILE = 64 /* below this, the calls cost more than the work */
};

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t most(int64_t a, int64_t b) { return a > b ? a : b; }

/* How much it matters that each operand is crossed well: the bytes that it spans, if any. */
static void weigh_operands(const Kernel *kernel, int ndim, double *weights) {
  for (int i = 0; i < kernel->operand_count; i++)
    weights[i] = 0;
  for (int i = 0; i < kernel->instruction_count; i++) {
    const Instruction *instruction = &kernel->instructions[i];
    if (!is_load(instruction->code) && instruction->code != OP_STORE)
      continue;
    const Operand *operand = &kernel->operands[instruction->operand];
    double weight = type_info[operand->dtype].size * (instruction->code == OP_STORE ? 2.5 : 1);
    for (int axis = 0; axis < ndim; axis++)
      weight *= operand->strides[axis] || instruction->code == OP_GATHER
                    ? (double)kernel->shape[axis]
                    : 1;
    weights[instruction->operand] += weight;
  }
}

/* The axis along which operands lie closest together. The later one wins a tie. */
static int nearest_axis(const Kernel *kernel, const double *weights, int first, int end,
                        int taken) {
  int nearest = -1;
  double lowest_cost = 0;
  for (int axis = first; axis < end; axis++) {
    double cost = 0;
    for (int i = 0; i < kernel->operand_count; i++) {
      int64_t stride = llabs(kernel->operands[i].strides[axis]);
      cost += weights[i] * (stride == 1 ? 0 : stride == 0 ? 0.5 : 2 - 1.0 / (double)stride);
    }
    if (axis != taken && (nearest < 0 || cost <= lowest_cost)) {
      nearest = axis;
      lowest_cost = cost;
    }
  }
  return nearest;
}

/* For an operand that is strided along `column`, the axis along which it is contiguous. */
static int transposed_axis(const Kernel *kernel, const double *weights, int first, int end,
                           int column) {
  for (int i = 0; i < kernel->operand_count; i++) {
    const int64_t *strides = kernel->operands[i].strides;
    for (int axis = first; axis < end; axis++)
      if (weights[i] > 0 && llabs(strides[axis]) == 1 && llabs(strides[column]) > 1)
        return axis;
  }
  return -1;
}

static bool reduces(const Kernel *kernel) {
  return kernel->family == FAMILY_REDUCE || kernel->family == FAMILY_ROWS;
}

TileAxes choose_tile_axes(const Kernel *kernel, int ndim) {
  if (ndim == 1)
    return (TileAxes){.row = -1, .column = 0};
  double weights[MAX_OPERANDS];
  weigh_operands(kernel, ndim, weights);

  /* An epilogue is handed parts of one matrix at a time, unless the matrices are small. */
  int first = 0;
  if (kernel->family == FAMILY_MATMUL && kernel->shape[ndim - 2] > 1 &&
      kernel->shape[ndim - 2] * kernel->shape[ndim - 1] >= MIN_TILE)
    first = ndim - 2;
  TileAxes axes = {.column = nearest_axis(kernel, weights, first, ndim, -1)};

  /* Every tile of a reduction has something to fold. A row program's has only one such axis. */
  if (reduces(kernel) && !is_reduced_axis(kernel, axes.column))
    first = ndim - kernel->reduced_ndim;
  else if (kernel->family == FAMILY_ROWS)
    ndim -= kernel->reduced_ndim;

  axes.row = transposed_axis(kernel, weights, first, ndim, axes.column);
  axes.transposes = axes.row >= 0;
  if (!axes.transposes)
    axes.row = nearest_axis(kernel, weights, first, ndim, axes.column);

  const int64_t *shape = kernel->shape;
  for (int axis = first; axis < ndim; axis++) {
    bool is_small = shape[axes.row] < SMALL_TILE / shape[axes.column];
    if (is_small && axis != axes.column && shape[axis] > 2 * shape[axes.row]) {
      axes.row = axis;
      axes.transposes = false;
    }
  }
  return axes;
}

/* The length of nearly equal pieces of at most `limit`, as a multiple of `unit` if it can be. */
static int64_t piece_length(int64_t length, int64_t limit, int64_t unit) {
  if (length <= limit)
    return length;
  if (limit < unit)
    return limit;
  limit -= limit % unit;
  int64_t pieces = (length + limit - 1) / limit;
  return ((length + pieces - 1) / pieces + unit - 1) / unit * unit;
}

static int64_t tile_elements(const Kernel *kernel, TileAxes axes, TileLoad load) {
  if (load.steps == 0)
    return MAX_FOLDED_COLUMNS;
  int64_t elements = axes.transposes ? TRANSPOSED_TILE : STREAMING_TILE;
  if (!axes.transposes && (load.steps > 1 || reduces(kernel))) {
    int tiles = load.scratch_tiles + kernel->operand_count;
    elements = most(MIN_TILE, CACHE_BUDGET_BYTES / (tiles * load.widest));
  }
  /* A whole row in one tile lets a row program save values for its later passes. */
  if (kernel->family == FAMILY_ROWS && is_reduced_axis(kernel, axes.column))
    elements = most(elements, least(kernel->shape[axes.column], MAX_FOLDED_COLUMNS));
  if (load.scratch_tiles > 0)
    elements = least(elements, SCRATCH_BYTES / load.scratch_tiles / 64 * 64 / load.widest);
  return elements;
}

TileSize choose_tile(const Kernel *kernel, TileAxes axes, TileLoad load) {
  const int64_t all_rows = axes.row < 0 ? 1 : kernel->shape[axes.row];
  int64_t elements = tile_elements(kernel, axes, load);
  int64_t max_columns = elements, max_rows = elements;
  if (axes.transposes)
    max_columns = most(least(TRANSPOSED_SIDE, elements), elements / all_rows);

  if (reduces(kernel)) {
    const int64_t max_partials = MAX_PARTIAL_BYTES / most(load.partial_bytes, 1);
    if (is_reduced_axis(kernel, axes.column)) {
      max_columns = least(max_columns, MAX_FOLDED_COLUMNS);
      max_rows = max_partials;
    } else {
      max_rows = MAX_FOLDED_ROWS;
      max_columns = least(max_columns, max_partials);
      /* A plain reduction needs no scratch memory, so tall tiles can amortise the partial results.
       */
      if (load.steps == 0)
        elements = max_columns * (gives_positions(kernel->code) ? max_rows : 16);
      else
        max_columns = least(max_columns, elements / least(all_rows, 4));
    }
  }
  int64_t columns = piece_length(kernel->shape[axes.column], max_columns, 64);
  int64_t rows = piece_length(all_rows, least(max_rows, elements / columns), 16);
  return (TileSize){(int32_t)rows, (int32_t)columns};
}
