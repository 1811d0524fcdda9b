/* Reads a kernel's space, and once its steps are known, fits their values into scratch memory. */
#include "backends/cpu/interpreter/tile_compiler.h"

enum { LONG_RUN_BYTES = 1024 };

static double operand_bytes(const Kernel *kernel, const Operand *operand) {
  double bytes = type_info[operand->dtype].size;
  for (int axis = 0; axis < kernel->ndim; axis++)
    bytes *= operand->strides[axis] ? (double)kernel->shape[axis] : 1;
  return bytes;
}

/* Whether a store fills long runs of memory that nothing has just brought into the cache. */
static bool can_stream(const Tiling *tiling, const Instruction *store) {
  const Kernel *kernel = tiling->kernel;
  const Operand *target = &kernel->operands[store->operand];
  const uint32_t reads = kernel_reads(kernel);
  for (int i = 0; i < kernel->operand_count; i++)
    if (reads >> i & 1 && kernel->operands[i].slot == target->slot &&
        kernel->operands[i].at.address == target->at.address)
      return false;
  const int size = type_info[target->dtype].size, column = tiling->axes.column;
  return target->strides[column] == 1 && kernel->shape[column] * size >= LONG_RUN_BYTES;
}

/* While such a kernel computes, the memory has time to fetch its results' lines. */
static bool is_bound_by_arithmetic(const Kernel *kernel, const Loops *loops) {
  for (int i = 0; i < kernel->instruction_count; i++) {
    const int code = kernel->instructions[i].code, dtype = kernel->instructions[i].dtype;
    if (code < ELEMENTWISE_COUNT && type_is(dtype, FLOATS) &&
        loops->nanoseconds[code][dtype] >= loops->nanoseconds[OP_EXP][dtype])
      return true;
  }
  return false;
}

static void choose_streamed_stores(TileCompiler *compiler) {
  const Kernel *kernel = compiler->kernel;
  Tiling *tiling = compiler->tiling;
  tiling->streamed_count = 0;
  const double most_bytes = (double)compiler->counts[FORM_GRID] * WIDEST_ITEM;
  if (!streaming_pays(most_bytes, most_bytes * MAX_OPERANDS) ||
      (kernel->family != FAMILY_MAP && kernel->family != FAMILY_ROWS) ||
      is_bound_by_arithmetic(kernel, compiler->loops))
    return;
  double all_bytes = 0;
  const uint32_t counters = kernel_counters(kernel);
  for (int i = 0; i < kernel->operand_count; i++)
    all_bytes += counters >> i & 1 ? 0 : operand_bytes(kernel, &kernel->operands[i]);
  for (int i = 0; i < kernel->instruction_count && tiling->streamed_count < MAX_STREAMED; i++) {
    const Instruction *store = &kernel->instructions[i];
    if (store->code == OP_STORE && role_in(compiler->pass, i) == ROLE_COMPUTED &&
        streaming_pays(operand_bytes(kernel, &kernel->operands[store->operand]), all_bytes) &&
        can_stream(tiling, store))
      tiling->streamed[tiling->streamed_count++] = (uint8_t)i;
  }
}

void read_space(TileCompiler *compiler) {
  const Kernel *kernel = compiler->kernel;
  Tiling *tiling = compiler->tiling;
  tiling->ndim = kernel->ndim - (kernel->family == FAMILY_MATMUL || kernel->family == FAMILY_LOOP);
  tiling->axes = choose_tile_axes(kernel, tiling->ndim);

  uint8_t sizes[MAX_OPERANDS];
  for (int i = 0; i < kernel->operand_count; i++)
    sizes[i] = type_info[kernel->operands[i].dtype].size;
  for (int i = 0; i < kernel->instruction_count; i++)
    if (is_counter(kernel->instructions[i].code))
      sizes[kernel->instructions[i].operand] = 1;

  int64_t planes = 1;
  for (int axis = 0; axis < kernel->ndim; axis++) {
    tiling->shape[axis] = kernel->shape[axis];
    tiling->block[axis] = 1;
    for (int i = 0; i < kernel->operand_count; i++)
      tiling->bytes[axis][i] = kernel->operands[i].strides[axis] * sizes[i];
    if (axis < tiling->ndim && axis != tiling->axes.row && axis != tiling->axes.column)
      planes *= kernel->shape[axis];
  }
  const int64_t rows = tiling->axes.row < 0 ? 1 : kernel->shape[tiling->axes.row];
  const int64_t columns = kernel->shape[tiling->axes.column];
  compiler->has_short_rows = columns <= SHORT_ROW && rows > MANY_ROWS;
  compiler->counts[FORM_SCALAR] = planes;
  compiler->counts[FORM_ROW] = planes * columns;
  compiler->counts[FORM_COLUMN] = planes * rows;
  compiler->counts[FORM_GRID] = planes * rows * columns;
  choose_streamed_stores(compiler);
}

/* Numbers the tiles of scratch memory, in each value's offset, and returns how many there are. A
 * step works in place when its result is laid out like an operand that dies there. */
static int number_scratch_tiles(TileCompiler *compiler) {
  const TileValue *holders[compiler->tiling->step_count + 1];
  int count = 0;
  for (int step = 0; step < compiler->tiling->step_count; step++) {
    TileValue *result = &compiler->values[compiler->arguments[step][0]];
    if (result->place.base != BASE_SCRATCH || result->place.offset != NONE)
      continue;
    int tile = 0;
    for (; tile < count; tile++) {
      const TileValue *holder = holders[tile];
      bool is_alike = holder->form == result->form && holder->size == result->size;
      if (holder->last_step < step || (holder->last_step == step && is_alike))
        break;
    }
    count += tile == count;
    holders[tile] = result;
    result->place.offset = tile;
  }
  return count;
}

static TileLoad measure_load(TileCompiler *compiler) {
  const Tiling *tiling = compiler->tiling;
  TileLoad load = {tiling->step_count, number_scratch_tiles(compiler), 1, 0};
  for (int i = 0; i < compiler->value_count; i++) {
    const TileValue *value = &compiler->values[i];
    if ((value->form != FORM_SCALAR || value->place.base == BASE_SCRATCH) &&
        value->size > load.widest)
      load.widest = value->size;
  }
  for (int i = 0; i < tiling->fold_count; i++)
    load.partial_bytes += tiling->folds[i].partial_size;
  return load;
}

static int32_t in_whole_lines(int32_t bytes) { return (bytes + 63) / 64 * 64; }

static void lay_out_values(TileCompiler *compiler) {
  const TileSize tile = compiler->tiling->tile;
  const int tile_bytes = in_whole_lines(tile.rows * tile.columns * compiler->tiling->load.widest);
  for (int i = 0; i < compiler->value_count; i++) {
    TileValue *value = &compiler->values[i];
    if (!is_in_tile_memory(value))
      continue;
    if (value->place.base == BASE_SCRATCH)
      value->place.offset *= tile_bytes;
    value->column_bytes = value->form & FORM_ROW ? value->size : 0;
    if (value->form & FORM_COLUMN)
      value->row_bytes = value->size * (value->form == FORM_GRID ? tile.columns : 1);
  }
}

static void bind_step(const TileCompiler *compiler, TileStep *step, const int *arguments) {
  bool packed = step->form == FORM_GRID;
  for (int i = 0; i < LOOP_ARGUMENTS; i++) {
    const TileValue *value = &compiler->values[arguments[i] == NONE ? arguments[0] : arguments[i]];
    step->places[i] = value->place;
    step->layout.row_bytes[i] = value->row_bytes;
    /* A column runs as one row. */
    step->layout.column_bytes[i] =
        step->form == FORM_COLUMN ? value->row_bytes : value->column_bytes;
    packed = packed && is_packed(value, compiler->tiling->tile.columns);
  }
  if (packed)
    step->form = FORM_PACKED;
}

static void bind_folds(const TileCompiler *compiler) {
  Tiling *tiling = compiler->tiling;
  const bool folds_columns = is_reduced_axis(compiler->kernel, tiling->axes.column);
  const int32_t results = folds_columns ? tiling->tile.rows : tiling->tile.columns;
  tiling->partial_bytes = 0;
  for (int i = 0; i < tiling->fold_count; i++) {
    TileFold *fold = &tiling->folds[i];
    fold->items = compiler->values[compiler->folded[i]].place;
    fold->row_bytes = compiler->values[compiler->folded[i]].row_bytes;
    fold->partial_offset = tiling->partial_bytes;
    tiling->partial_bytes += in_whole_lines(results * fold->partial_size);
  }
}

static void set_tile(Tiling *tiling, TileSize tile) {
  tiling->tile = tile;
  tiling->block[tiling->axes.column] = tile.columns;
  if (tiling->axes.row >= 0)
    tiling->block[tiling->axes.row] = tile.rows;
}

/* Without scratch memory to fit, a tile need only be short enough to share out. */
void tiling_suit_machine_code(Tiling *tiling) {
  const Family family = tiling->kernel->family;
  tiling->nanoseconds /= 2;
  if ((family == FAMILY_MAP || family == FAMILY_MATMUL) && !tiling->is_one_tile &&
      tiling->streamed_count == 0)
    set_tile(tiling,
             choose_tile(tiling->kernel, tiling->axes, (TileLoad){.steps = 1, .widest = 1}));
}

void lay_out_tile(TileCompiler *compiler) {
  Tiling *tiling = compiler->tiling;
  tiling->load = measure_load(compiler);
  set_tile(tiling, compiler->pass ? compiler->pass->tile
                                  : choose_tile(compiler->kernel, tiling->axes, tiling->load));
  tiling->is_one_tile = compiler->counts[FORM_GRID] == tiling->tile.rows * tiling->tile.columns;

  lay_out_values(compiler);
  for (int i = 0; i < tiling->step_count; i++)
    bind_step(compiler, &tiling->steps[i], compiler->arguments[i]);
  if (tiling->fold_count > 0)
    bind_folds(compiler);
}
