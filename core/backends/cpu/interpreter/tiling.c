/* Compiles a kernel's instructions into the steps that run on each tile. */
#include "backends/cpu/interpreter/tiling.h"

#include <float.h>
#include <string.h>

#include "backends/cpu/interpreter/idioms.h"

/* Rows this short waste much of a vector, so they are packed end to end first. */
enum { SHORT_ROW = 12, MANY_ROWS = 8, NONE = -1 };
enum { MAX_VALUES = MAX_STEPS + MAX_INSTRUCTIONS };

#define NANOSECONDS_TO_MOVE_A_BYTE 0.01

/* One tile's worth of items, somewhere. */
typedef struct TileValue {
  TileAddress place;
  Form form;
  int size;
  int64_t row_bytes, column_bytes; /* in scratch, known only once the tile is chosen */
  int last_step;                   /* that uses it */
  int packed;                      /* a copy that is a packed grid, or NONE */
} TileValue;

typedef struct TileCompiler {
  const Kernel *kernel;
  const Loops *loops;
  Tiling *tiling;
  bool has_short_rows;
  int64_t counts[FORM_PACKED]; /* how many items of each form the whole kernel has */

  /* For each instruction. One that changes no bits is left out, in favour of its origin. */
  int origins[MAX_INSTRUCTIONS];
  int last_uses[MAX_INSTRUCTIONS];
  int stores[MAX_INSTRUCTIONS]; /* an instruction that stores it, or NONE */
  int results[MAX_INSTRUCTIONS];
  bool is_absorbed[MAX_INSTRUCTIONS];       /* into a later instruction's loop */
  int logistic_arguments[MAX_INSTRUCTIONS]; /* for a division that absorbed them, or NONE */

  int value_count, constant_count;
  int reduced; /* the value that a reduction folds, or NONE */
  TileValue values[MAX_VALUES];
  int arguments[MAX_STEPS][LOOP_ARGUMENTS];
} TileCompiler;

static void absorb_idioms(TileCompiler *compiler, int index) {
  Logistic logistic;
  compiler->is_absorbed[index] = false;
  compiler->logistic_arguments[index] = NONE;
  if (!find_logistic(compiler->kernel, index, &logistic))
    return;
  for (size_t i = 0; i < sizeof logistic.parts / sizeof *logistic.parts; i++)
    compiler->is_absorbed[logistic.parts[i]] = true;
  compiler->logistic_arguments[index] = compiler->origins[logistic.argument];
  compiler->last_uses[compiler->origins[logistic.argument]] = index;
}

static void trace_uses(TileCompiler *compiler) {
  const Instruction *instructions = compiler->kernel->instructions;
  for (int i = 0; i < compiler->kernel->instruction_count; i++) {
    const Instruction *instruction = &instructions[i];
    const int first = instruction->inputs[0];
    bool is_copy =
        instruction->code == OP_CAST && cast_is_copy(instructions[first].dtype, instruction->dtype);
    compiler->origins[i] = is_copy ? compiler->origins[first] : i;
    compiler->last_uses[i] = i;
    compiler->stores[i] = NONE;
    for (int j = 0; j < instruction_input_count(instruction); j++)
      compiler->last_uses[compiler->origins[instruction->inputs[j]]] = i;
    if (instruction->code == OP_STORE)
      compiler->stores[compiler->origins[first]] = i;
    absorb_idioms(compiler, i);
  }
}

static bool share_memory(const Kernel *kernel, const Instruction *a, const Instruction *b) {
  const Operand *first = &kernel->operands[a->operand], *second = &kernel->operands[b->operand];
  return first->slot == second->slot && first->at.address == second->at.address;
}

/* Whether making `store` as instruction `when` would overwrite a load that is wanted later. */
static bool would_clobber(const TileCompiler *compiler, int store, int when) {
  const Instruction *instructions = compiler->kernel->instructions;
  for (int i = 0; i < store; i++)
    if (instructions[i].code == OP_LOAD && compiler->last_uses[i] > when &&
        share_memory(compiler->kernel, &instructions[i], &instructions[store]))
      return true;
  return false;
}

static bool is_overwritten_in_use(const TileCompiler *compiler, int load) {
  const Instruction *instructions = compiler->kernel->instructions;
  for (int i = load + 1; i < compiler->last_uses[load]; i++)
    if (instructions[i].code == OP_STORE &&
        share_memory(compiler->kernel, &instructions[load], &instructions[i]))
      return true;
  return false;
}

static int add_value(TileCompiler *compiler, TileValue value) {
  value.last_step = value.packed = NONE;
  compiler->values[compiler->value_count] = value;
  return compiler->value_count++;
}

static int add_scratch(TileCompiler *compiler, Form form, int size) {
  return add_value(compiler, (TileValue){.place.base = BASE_SCRATCH, .form = form, .size = size});
}

static TileValue operand_value(const TileCompiler *compiler, int operand) {
  const Tiling *tiling = compiler->tiling;
  TileValue value = {.place.base = operand,
                     .size = type_info[compiler->kernel->operands[operand].dtype].size,
                     .row_bytes =
                         tiling->axes.row < 0 ? 0 : tiling->bytes[tiling->axes.row][operand],
                     .column_bytes = tiling->bytes[tiling->axes.column][operand]};
  value.form = (value.column_bytes ? FORM_ROW : 0) | (value.row_bytes ? FORM_COLUMN : 0);
  return value;
}

/* Whether loops other than copies can take the value as it is. */
static bool is_contiguous(const TileValue *value) {
  return value->form == FORM_SCALAR ||
         (value->form == FORM_COLUMN ? value->row_bytes : value->column_bytes) == value->size;
}

static bool is_packed(const TileValue *value, int64_t columns) {
  if (value->form != FORM_GRID)
    return value->form == FORM_SCALAR;
  return value->place.base == BASE_SCRATCH || value->row_bytes == columns * value->column_bytes;
}

static bool wants_packing(const TileCompiler *compiler, const TileValue *value) {
  const Tiling *tiling = compiler->tiling;
  return compiler->has_short_rows && !is_packed(value, tiling->shape[tiling->axes.column]);
}

static void charge_for_moving(TileCompiler *compiler, int bytes, Form form) {
  compiler->tiling->nanoseconds +=
      bytes * NANOSECONDS_TO_MOVE_A_BYTE * (double)compiler->counts[form];
}

/* Returns the step's result, `arguments[0]`. */
static int add_step(TileCompiler *compiler, Loop loop, double nanoseconds, const int *arguments) {
  Tiling *tiling = compiler->tiling;
  const int index = tiling->step_count++;
  TileStep *step = &tiling->steps[index];
  step->loop = loop;
  step->spare_time = arguments[3] == NONE ? (float)nanoseconds : 0;
  step->form = compiler->values[arguments[0]].form;
  tiling->nanoseconds += nanoseconds * (double)compiler->counts[step->form];
  for (int i = 0; i < LOOP_ARGUMENTS; i++) {
    compiler->arguments[index][i] = arguments[i];
    if (arguments[i] != NONE)
      compiler->values[arguments[i]].last_step = index;
  }
  return arguments[0];
}

/* Casts, iotas and most copies do not prefetch, so these count as the quickest of steps. */
static int add_unary_step(TileCompiler *compiler, Loop loop, int result, int x) {
  add_step(compiler, loop, compiler->values[result].size * NANOSECONDS_TO_MOVE_A_BYTE,
           (int[]){result, x, NONE, NONE});
  compiler->tiling->steps[compiler->tiling->step_count - 1].spare_time = FLT_MIN;
  return result;
}

static int add_copy(TileCompiler *compiler, int result, int x) {
  return add_unary_step(compiler, compiler->loops->copies[compiler->values[x].size], result, x);
}

/* The value spread over a whole tile in scratch memory. */
static int packed_copy(TileCompiler *compiler, int index) {
  TileValue *value = &compiler->values[index];
  if (value->packed == NONE)
    value->packed = add_copy(compiler, add_scratch(compiler, FORM_GRID, value->size), index);
  return value->packed;
}

/* Where an instruction should put its value: straight into the operand that stores it, if it can.
 */
static int add_result(TileCompiler *compiler, int instruction, Form form) {
  const Instruction *instructions = compiler->kernel->instructions;
  const int store = compiler->stores[instruction];
  if (store != NONE && !would_clobber(compiler, store, instruction)) {
    TileValue target = operand_value(compiler, instructions[store].operand);
    if (target.form == form && is_contiguous(&target) &&
        !(form == FORM_GRID && wants_packing(compiler, &target)))
      return add_value(compiler, target);
  }
  return add_scratch(compiler, form, type_info[instructions[instruction].dtype].size);
}

static int input_value(const TileCompiler *compiler, const Instruction *instruction, int input) {
  return compiler->results[compiler->origins[instruction->inputs[input]]];
}

static int compile_load(TileCompiler *compiler, int index) {
  TileValue source = operand_value(compiler, compiler->kernel->instructions[index].operand);
  charge_for_moving(compiler, source.size, source.form);
  int value = add_value(compiler, source);
  if (is_contiguous(&source) && !is_overwritten_in_use(compiler, index))
    return value;
  return add_copy(compiler, add_result(compiler, index, source.form), value);
}

static int compile_constant(TileCompiler *compiler, const Instruction *instruction) {
  const int index = compiler->constant_count++;
  memcpy(compiler->tiling->constants[index], instruction->constant, sizeof instruction->constant);
  return add_value(compiler,
                   (TileValue){.place = {BASE_CONSTANTS, index * sizeof instruction->constant},
                               .size = type_info[instruction->dtype].size});
}

static int compile_iota(TileCompiler *compiler, int index) {
  TileValue offsets = operand_value(compiler, compiler->kernel->instructions[index].operand);
  return add_unary_step(compiler, compiler->loops->iota, add_result(compiler, index, offsets.form),
                        add_value(compiler, offsets));
}

static int compile_cast(TileCompiler *compiler, int index) {
  const Instruction *instruction = &compiler->kernel->instructions[index];
  int value = input_value(compiler, instruction, 0);
  const Form form = compiler->values[value].form;
  tnp_dtype from = compiler->kernel->instructions[instruction->inputs[0]].dtype;
  while (!cast_is_copy(from, instruction->dtype)) {
    tnp_dtype to = cast_waypoint(from, instruction->dtype);
    int result = to == instruction->dtype ? add_result(compiler, index, form)
                                          : add_scratch(compiler, form, type_info[to].size);
    value = add_unary_step(compiler, compiler->loops->casts[from][to], result, value);
    from = to;
  }
  return value;
}

static int compile_elementwise(TileCompiler *compiler, int index) {
  const Instruction *instruction = &compiler->kernel->instructions[index];
  const int count = instruction_input_count(instruction);
  int arguments[LOOP_ARGUMENTS] = {NONE, NONE, NONE, NONE};
  const int logistic = compiler->logistic_arguments[index];
  Form form = FORM_SCALAR;
  for (int i = 0; i < count; i++) {
    arguments[i + 1] = i == 1 && logistic != NONE ? compiler->results[logistic]
                                                  : input_value(compiler, instruction, i);
    form |= compiler->values[arguments[i + 1]].form;
  }
  for (int i = 1; i <= count && form == FORM_GRID; i++)
    if (wants_packing(compiler, &compiler->values[arguments[i]]))
      arguments[i] = packed_copy(compiler, arguments[i]);
  arguments[0] = add_result(compiler, index, form);
  const int dtype = compiler->kernel->instructions[instruction->inputs[count - 1]].dtype;
  if (logistic != NONE)
    return add_step(compiler, compiler->loops->logistic[dtype],
                    compiler->loops->nanoseconds[OP_EXP][dtype] +
                        compiler->loops->nanoseconds[OP_DIVIDE][dtype],
                    arguments);
  return add_step(compiler, compiler->loops->elementwise[instruction->code][dtype],
                  compiler->loops->nanoseconds[instruction->code][dtype], arguments);
}

static int compile_store(TileCompiler *compiler, const Instruction *instruction) {
  const int value = input_value(compiler, instruction, 0);
  /* A result's memory is seldom in cache, and must be read before it is written. */
  charge_for_moving(compiler, 2 * compiler->values[value].size, FORM_GRID);
  if (compiler->values[value].place.base == instruction->operand)
    return value;
  return add_copy(compiler, add_value(compiler, operand_value(compiler, instruction->operand)),
                  value);
}

/* A fold takes rows that are contiguous, though they may all be the same one. */
static int compile_reduction(TileCompiler *compiler, const Instruction *instruction) {
  int value = input_value(compiler, instruction, 0);
  if (!(compiler->values[value].form & FORM_ROW))
    value = packed_copy(compiler, value);
  compiler->values[value].last_step = MAX_STEPS;
  charge_for_moving(compiler, compiler->values[value].size, FORM_GRID);
  return compiler->reduced = value;
}

static int compile_instruction(TileCompiler *compiler, int index) {
  const Instruction *instruction = &compiler->kernel->instructions[index];
  switch (instruction->code) {
  case OP_LOAD: return compile_load(compiler, index);
  case OP_CONSTANT: return compile_constant(compiler, instruction);
  case OP_IOTA: return compile_iota(compiler, index);
  case OP_CAST: return compile_cast(compiler, index);
  case OP_STORE: return compile_store(compiler, instruction);
  default:
    return instruction->code < ELEMENTWISE_COUNT ? compile_elementwise(compiler, index)
                                                 : compile_reduction(compiler, instruction);
  }
}

/* Numbers the tiles of scratch memory, in each value's offset, and returns how many there are. A
 * step works in place when its result is laid out like an operand that dies there. */
static int number_scratch_tiles(TileCompiler *compiler) {
  const TileValue *holders[MAX_STEPS];
  int count = 0;
  for (int step = 0; step < compiler->tiling->step_count; step++) {
    TileValue *result = &compiler->values[compiler->arguments[step][0]];
    if (result->place.base != BASE_SCRATCH)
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

static void lay_out_scratch(TileCompiler *compiler, int widest) {
  const TileSize tile = compiler->tiling->tile;
  const int tile_bytes = (tile.rows * tile.columns * widest + 63) / 64 * 64;
  for (int i = 0; i < compiler->value_count; i++) {
    TileValue *value = &compiler->values[i];
    if (value->place.base != BASE_SCRATCH)
      continue;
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

static void read_space(TileCompiler *compiler) {
  const Kernel *kernel = compiler->kernel;
  Tiling *tiling = compiler->tiling;
  tiling->ndim = kernel->ndim - (kernel->family == FAMILY_MATMUL);
  tiling->operand_count = kernel->operand_count;
  tiling->axes = choose_tile_axes(kernel, tiling->ndim);

  uint8_t sizes[MAX_OPERANDS];
  for (int i = 0; i < kernel->operand_count; i++)
    sizes[i] = type_info[kernel->operands[i].dtype].size;
  for (int i = 0; i < kernel->instruction_count; i++)
    if (kernel->instructions[i].code == OP_IOTA)
      sizes[kernel->instructions[i].operand] = 1;

  int64_t planes = 1;
  for (int axis = 0; axis < tiling->ndim; axis++) {
    tiling->shape[axis] = kernel->shape[axis];
    tiling->block[axis] = 1;
    for (int i = 0; i < kernel->operand_count; i++)
      tiling->bytes[axis][i] = kernel->operands[i].strides[axis] * sizes[i];
    if (axis != tiling->axes.row && axis != tiling->axes.column)
      planes *= kernel->shape[axis];
  }
  const int64_t rows = tiling->axes.row < 0 ? 1 : kernel->shape[tiling->axes.row];
  const int64_t columns = kernel->shape[tiling->axes.column];
  compiler->has_short_rows = columns <= SHORT_ROW && rows > MANY_ROWS;
  compiler->counts[FORM_SCALAR] = planes;
  compiler->counts[FORM_ROW] = planes * columns;
  compiler->counts[FORM_COLUMN] = planes * rows;
  compiler->counts[FORM_GRID] = planes * rows * columns;
}

static void set_tile(TileCompiler *compiler, TileLoad load) {
  Tiling *tiling = compiler->tiling;
  tiling->tile = choose_tile(compiler->kernel, tiling->axes, load);
  tiling->block[tiling->axes.column] = tiling->tile.columns;
  if (tiling->axes.row >= 0)
    tiling->block[tiling->axes.row] = tiling->tile.rows;
  tiling->is_one_tile = compiler->counts[FORM_GRID] == tiling->tile.rows * tiling->tile.columns;
}

void tiling_compile(Tiling *tiling, const Kernel *kernel) {
  TileCompiler compiler; /* too large to zero on the eager path */
  compiler.kernel = kernel;
  compiler.loops = cpu_loops();
  compiler.tiling = tiling;
  compiler.value_count = compiler.constant_count = 0;
  compiler.reduced = NONE;
  tiling->step_count = 0;
  tiling->nanoseconds = 0;

  read_space(&compiler);
  trace_uses(&compiler);
  for (int i = 0; i < kernel->instruction_count; i++)
    compiler.results[i] = compiler.is_absorbed[i] ? NONE : compile_instruction(&compiler, i);

  TileLoad load = {tiling->step_count, number_scratch_tiles(&compiler), 1};
  for (int i = 0; i < compiler.value_count; i++)
    if (compiler.values[i].form != FORM_SCALAR || compiler.values[i].place.base == BASE_SCRATCH)
      load.widest = compiler.values[i].size > load.widest ? compiler.values[i].size : load.widest;
  set_tile(&compiler, load);
  lay_out_scratch(&compiler, load.widest);
  for (int i = 0; i < tiling->step_count; i++)
    bind_step(&compiler, &tiling->steps[i], compiler.arguments[i]);
  if (!tiling->is_one_tile)
    tiling_add_prefetches(tiling, kernel);
  if (compiler.reduced != NONE) {
    tiling->reduced = compiler.values[compiler.reduced].place;
    tiling->reduced_row_bytes = compiler.values[compiler.reduced].row_bytes;
  }
}

size_t tiling_bytes(const Tiling *tiling) {
  return offsetof(Tiling, steps) + tiling->step_count * sizeof(TileStep);
}
