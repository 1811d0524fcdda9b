/* Compiles a kernel's instructions into the steps that run on each tile. */
#include <float.h>
#include <limits.h>
#include <string.h>

#include "backends/cpu/interpreter/tile_compiler.h"
#include "base/memory.h"
#include "base/platform.h"

#define NANOSECONDS_TO_MOVE_A_BYTE 0.01
#define NANOSECONDS_TO_GATHER 0.7

static bool is_computed(const TileCompiler *compiler, int index) {
  const Role role = role_in(compiler->pass, index);
  return role == ROLE_COMPUTED || role == ROLE_SAVED;
}

static bool is_streamed(const TileCompiler *compiler, int store) {
  return compiler->tiling->streamed_count > 0 &&
         memchr(compiler->tiling->streamed, store, compiler->tiling->streamed_count);
}

static void trace_uses(TileCompiler *compiler) {
  const Instruction *instructions = compiler->kernel->instructions;
  Uses *uses = compiler->uses;
  for (int i = 0; i < compiler->kernel->instruction_count; i++) {
    const Instruction *instruction = &instructions[i];
    const int code = instruction->code, first = instruction->inputs[0];
    uses[i] = (Uses){.origin = i, .last_use = i, .store = NONE};
    if (!is_computed(compiler, i))
      continue;
    if (code == OP_CHECK ||
        (code == OP_CAST && cast_is_copy(instructions[first].dtype, instruction->dtype)))
      uses[i].origin = uses[first].origin;
    for (int j = code == OP_CARRY ? -1 : input_count(code) - 1; j >= 0; j--)
      uses[uses[instruction->inputs[j]].origin].last_use = i;
    if (code == OP_STORE && !is_streamed(compiler, i))
      uses[uses[first].origin].store = i;
  }
  for (int i = 0; i < compiler->tiling->streamed_count; i++)
    uses[uses[instructions[compiler->tiling->streamed[i]].inputs[0]].origin].last_use =
        compiler->kernel->instruction_count;
  for (int i = 0; i < compiler->kernel->instruction_count; i++)
    if (instructions[i].code == OP_CARRY)
      uses[uses[instructions[i].carried].origin].last_use = compiler->kernel->instruction_count;
}

static uintptr_t first_address(const Kernel *kernel, const Instruction *access) {
  const Operand *operand = &kernel->operands[access->operand];
  return operand->at.address + (uintptr_t)(access->offset * type_info[operand->dtype].size);
}

static bool share_memory(const Kernel *kernel, const Instruction *a, const Instruction *b) {
  return kernel->operands[a->operand].slot == kernel->operands[b->operand].slot &&
         first_address(kernel, a) == first_address(kernel, b);
}

/* Whether making `store` as instruction `when` would overwrite a load that is wanted later. */
static bool would_clobber(const TileCompiler *compiler, int store, int when) {
  const Instruction *instructions = compiler->kernel->instructions;
  for (int i = 0; i < store; i++)
    if (instructions[i].code == OP_LOAD && compiler->uses[i].last_use > when &&
        share_memory(compiler->kernel, &instructions[i], &instructions[store]))
      return true;
  return false;
}

static bool is_overwritten_in_use(const TileCompiler *compiler, int load) {
  const Instruction *instructions = compiler->kernel->instructions;
  for (int i = load + 1; i < compiler->uses[load].last_use; i++)
    if (instructions[i].code == OP_STORE && is_computed(compiler, i) &&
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
  return add_value(compiler,
                   (TileValue){.place = {BASE_SCRATCH, NONE}, .form = form, .size = size});
}

/* What a load, a store or a counter walks over. */
static TileValue operand_value(const TileCompiler *compiler, int index) {
  const Tiling *tiling = compiler->tiling;
  const Instruction *access = &compiler->kernel->instructions[index];
  const int operand = access->operand;
  const int size = type_info[compiler->kernel->operands[operand].dtype].size;
  TileValue value = {.place = {operand, is_counter(access->code) ? 0 : access->offset * size},
                     .size = size,
                     .row_bytes =
                         tiling->axes.row < 0 ? 0 : tiling->bytes[tiling->axes.row][operand],
                     .column_bytes = tiling->bytes[tiling->axes.column][operand]};
  value.form = (value.column_bytes ? FORM_ROW : 0) | (value.row_bytes ? FORM_COLUMN : 0);
  return value;
}

static TileValue saved_value(const TileCompiler *compiler, int index) {
  const Instruction *instruction = &compiler->kernel->instructions[index];
  return (TileValue){.place = {BASE_SAVED, compiler->pass->saved_at[index]},
                     .form = saved_form(compiler->tiling, instruction),
                     .size = type_info[instruction->dtype].size};
}

/* Whether loops other than copies can take the value as it is. */
static bool is_contiguous(const TileValue *value) {
  return value->form == FORM_SCALAR ||
         (value->form == FORM_COLUMN ? value->row_bytes : value->column_bytes) == value->size;
}

static bool wants_packing(const TileCompiler *compiler, const TileValue *value) {
  const Tiling *tiling = compiler->tiling;
  return compiler->has_short_rows && !is_packed(value, tiling->shape[tiling->axes.column]);
}

static void charge_for_moving(TileCompiler *compiler, int bytes, Form form) {
  compiler->tiling->nanoseconds +=
      bytes * NANOSECONDS_TO_MOVE_A_BYTE * (double)compiler->counts[form];
}

static TileStep *last_step(const TileCompiler *compiler) {
  return &compiler->tiling->steps[compiler->tiling->step_count - 1];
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
    if (arguments[i] != NONE && compiler->values[arguments[i]].last_step < index)
      compiler->values[arguments[i]].last_step = index;
  }
  return arguments[0];
}

/* Casts, counters and most copies do not prefetch, so these count as the quickest of steps. */
static int add_quick_step(TileCompiler *compiler, Loop loop, int result, int x, int y) {
  add_step(compiler, loop, compiler->values[result].size * NANOSECONDS_TO_MOVE_A_BYTE,
           (int[]){result, x, y, NONE});
  last_step(compiler)->spare_time = FLT_MIN;
  return result;
}

static int add_copy(TileCompiler *compiler, int result, int x) {
  return add_quick_step(compiler, compiler->loops->copies[compiler->values[x].size], result, x,
                        NONE);
}

/* Copies a value to a place, unless it was made there. */
static void put_value(TileCompiler *compiler, TileValue target, int value) {
  const TileAddress place = compiler->values[value].place;
  if (place.base != target.place.base || place.offset != target.place.offset)
    add_copy(compiler, add_value(compiler, target), value);
}

/* The value spread over a whole tile in scratch memory. */
static int packed_copy(TileCompiler *compiler, int index) {
  TileValue *value = &compiler->values[index];
  if (value->packed == NONE)
    value->packed = add_copy(compiler, add_scratch(compiler, FORM_GRID, value->size), index);
  return value->packed;
}

/* Where an instruction should put its value: straight where it is stored or saved, if it can. */
static int add_result(TileCompiler *compiler, int index, Form form) {
  const int store = compiler->uses[index].store;
  if (store != NONE && !would_clobber(compiler, store, index)) {
    TileValue target = operand_value(compiler, store);
    if (target.form == form && is_contiguous(&target) &&
        !(form == FORM_GRID && wants_packing(compiler, &target)))
      return add_value(compiler, target);
  }
  if (role_in(compiler->pass, index) == ROLE_SAVED && saved_value(compiler, index).form == form)
    return add_value(compiler, saved_value(compiler, index));
  return add_scratch(compiler, form, type_info[compiler->kernel->instructions[index].dtype].size);
}

static int input_value(const TileCompiler *compiler, int index, int input) {
  const Uses *uses = compiler->uses;
  return uses[uses[compiler->kernel->instructions[index].inputs[input]].origin].value;
}

static int compile_load(TileCompiler *compiler, int index) {
  TileValue source = operand_value(compiler, index);
  charge_for_moving(compiler, source.size, source.form);
  int value = add_value(compiler, source);
  if (is_contiguous(&source) && !is_overwritten_in_use(compiler, index))
    return value;
  return add_copy(compiler, add_result(compiler, index, source.form), value);
}

static int add_fault(TileCompiler *compiler) {
  return add_value(compiler, (TileValue){.place.base = BASE_FAULT});
}

/* A masked load or a gather. */
static int compile_guided_load(TileCompiler *compiler, int index) {
  const Instruction *instruction = &compiler->kernel->instructions[index];
  const TileValue source = operand_value(compiler, index);
  const int guide = input_value(compiler, index, 0), from = add_value(compiler, source);
  const int result = add_result(compiler, index, source.form | compiler->values[guide].form);
  if (instruction->code == OP_LOAD_IF)
    return add_quick_step(compiler, compiler->loops->masked_loads[source.size], result, guide,
                          from);
  const bool copies_rows = source.form & ~compiler->values[guide].form & FORM_ROW;
  add_step(compiler, compiler->loops->gathers[source.size],
           copies_rows ? 4 * source.size * NANOSECONDS_TO_MOVE_A_BYTE : NANOSECONDS_TO_GATHER,
           (int[]){result, guide, from, add_fault(compiler)});
  last_step(compiler)->layout.instruction = instruction;
  return result;
}

static int compile_check(TileCompiler *compiler, int index) {
  const int truths = input_value(compiler, index, 0);
  add_step(compiler, compiler->loops->check, NANOSECONDS_TO_MOVE_A_BYTE,
           (int[]){truths, truths, NONE, add_fault(compiler)});
  last_step(compiler)->layout.instruction = &compiler->kernel->instructions[index];
  return truths;
}

/* An instruction's constant or interval. */
static int add_immediate(TileCompiler *compiler, int index) {
  const Instruction *instruction = &compiler->kernel->instructions[index];
  const int64_t offset = (const char *)instruction->constant - (const char *)compiler->kernel;
  return add_value(compiler, (TileValue){.place = {BASE_KERNEL, offset},
                                         .size = type_info[instruction->dtype].size});
}

static int compile_counter(TileCompiler *compiler, int index) {
  const TileValue counts = operand_value(compiler, index);
  const int result = add_result(compiler, index, counts.form), x = add_value(compiler, counts);
  if (compiler->kernel->instructions[index].code == OP_IOTA)
    return add_quick_step(compiler, compiler->loops->iota, result, x, NONE);
  return add_quick_step(compiler, compiler->loops->within, result, x,
                        add_immediate(compiler, index));
}

static int compile_cast(TileCompiler *compiler, int index) {
  const Instruction *instruction = &compiler->kernel->instructions[index];
  int value = input_value(compiler, index, 0);
  const Form form = compiler->values[value].form;
  tnp_dtype from = compiler->kernel->instructions[instruction->inputs[0]].dtype;
  while (!cast_is_copy(from, instruction->dtype)) {
    tnp_dtype to = cast_waypoint(from, instruction->dtype);
    int result = to == instruction->dtype ? add_result(compiler, index, form)
                                          : add_scratch(compiler, form, type_info[to].size);
    value = add_quick_step(compiler, compiler->loops->casts[from][to], result, value, NONE);
    from = to;
  }
  return value;
}

static int compile_elementwise(TileCompiler *compiler, int index) {
  const Instruction *instruction = &compiler->kernel->instructions[index];
  const int count = input_count(instruction->code);
  int arguments[LOOP_ARGUMENTS] = {NONE, NONE, NONE, NONE};
  Form form = FORM_SCALAR;
  for (int i = 0; i < count; i++) {
    arguments[i + 1] = input_value(compiler, index, i);
    form |= compiler->values[arguments[i + 1]].form;
  }
  for (int i = 1; i <= count && form == FORM_GRID; i++)
    if (wants_packing(compiler, &compiler->values[arguments[i]]))
      arguments[i] = packed_copy(compiler, arguments[i]);
  arguments[0] = add_result(compiler, index, form);
  const int dtype = compiler->kernel->instructions[instruction->inputs[count - 1]].dtype;
  return add_step(compiler, compiler->loops->elementwise[instruction->code][dtype],
                  compiler->loops->nanoseconds[instruction->code][dtype], arguments);
}

static int compile_store(TileCompiler *compiler, int index) {
  const int value = input_value(compiler, index, 0);
  const TileValue target = operand_value(compiler, index);
  /* A result's memory is seldom in cache, and must be read before it is written. */
  charge_for_moving(compiler, 2 * target.size, target.form);
  if (is_streamed(compiler, index))
    return compiler->values[value].form & FORM_ROW ? value : packed_copy(compiler, value);
  put_value(compiler, target, value);
  return value;
}

static void stream_stores(TileCompiler *compiler) {
  for (int i = 0; i < compiler->tiling->streamed_count; i++) {
    const int store = compiler->tiling->streamed[i];
    const int target = add_value(compiler, operand_value(compiler, store));
    add_step(compiler, compiler->loops->stream, 0,
             (int[]){target, compiler->uses[store].value, NONE, NONE});
  }
}

/* A fold takes rows that are contiguous, though they may all be the same one. */
static int compile_reduction(TileCompiler *compiler, int index) {
  const Kernel *kernel = compiler->kernel;
  const Instruction *instruction = &kernel->instructions[index];
  Tiling *tiling = compiler->tiling;
  int value = input_value(compiler, index, 0);
  if (!(compiler->values[value].form & FORM_ROW))
    value = packed_copy(compiler, value);
  compiler->values[value].last_step = INT_MAX;
  const int size = compiler->values[value].size;
  charge_for_moving(compiler, size, FORM_GRID);

  const TileValue target =
      compiler->pass ? saved_value(compiler, index) : operand_value(compiler, index);
  const bool folds_columns = is_reduced_axis(kernel, tiling->axes.column);
  compiler->folded[tiling->fold_count] = value;
  tiling->folds[tiling->fold_count++] =
      (TileFold){.code = instruction->code,
                 .dtype = kernel->instructions[instruction->inputs[0]].dtype,
                 .input = instruction->inputs[0],
                 .partial_size = gives_positions(instruction->code) ? (int)sizeof(Leader) : size,
                 .results = target.place,
                 .result_bytes = compiler->pass  ? target.size
                                 : folds_columns ? target.row_bytes
                                                 : target.column_bytes};
  return NONE;
}

static int compile_instruction(TileCompiler *compiler, int index) {
  const int code = compiler->kernel->instructions[index].code;
  switch (code) {
  case OP_LOAD: return compile_load(compiler, index);
  case OP_LOAD_IF:
  case OP_GATHER: return compile_guided_load(compiler, index);
  case OP_CONSTANT: return add_immediate(compiler, index);
  case OP_IOTA:
  case OP_WITHIN: return compile_counter(compiler, index);
  case OP_CARRY: return compiler->uses[index].value;
  case OP_CAST: return compile_cast(compiler, index);
  case OP_CHECK: return compile_check(compiler, index);
  case OP_STORE: return compile_store(compiler, index);
  default:
    return is_reduction(code) ? compile_reduction(compiler, index)
                              : compile_elementwise(compiler, index);
  }
}

static int compile_role(TileCompiler *compiler, int index) {
  const Role role = role_in(compiler->pass, index);
  if (role == ROLE_SKIPPED)
    return NONE;
  if (role == ROLE_RECALLED)
    return add_value(compiler, saved_value(compiler, index));
  const int value = compile_instruction(compiler, index);
  if (role == ROLE_SAVED && value != NONE)
    put_value(compiler, saved_value(compiler, index), value);
  return value;
}

/* Each carry has a tile of scratch memory to itself. */
static void start_carries(TileCompiler *compiler) {
  for (int i = 0; i < compiler->kernel->instruction_count; i++) {
    const Instruction *carry = &compiler->kernel->instructions[i];
    if (carry->code != OP_CARRY)
      continue;
    const TileValue first = operand_value(compiler, carry->inputs[0]);
    const int state = add_scratch(compiler, saved_form(compiler->tiling, carry), first.size);
    compiler->values[state].last_step = INT_MAX;
    compiler->uses[i].value = add_copy(compiler, state, add_value(compiler, first));
  }
  compiler->tiling->setup_steps = compiler->tiling->step_count;
}

/* Carries are updated simultaneously, so one that feeds another is set aside first. */
static void advance_carries(TileCompiler *compiler) {
  const Instruction *instructions = compiler->kernel->instructions;
  const int count = compiler->kernel->instruction_count;
  int next[count];
  for (int i = 0; i < count; i++) {
    if (instructions[i].code != OP_CARRY)
      continue;
    const int origin = compiler->uses[instructions[i].carried].origin;
    next[i] = compiler->uses[origin].value;
    if (instructions[origin].code == OP_CARRY)
      next[i] = add_copy(compiler,
                         add_scratch(compiler, saved_form(compiler->tiling, &instructions[i]),
                                     compiler->values[next[i]].size),
                         next[i]);
  }
  for (int i = 0; i < count; i++)
    if (instructions[i].code == OP_CARRY)
      add_copy(compiler, compiler->uses[i].value, next[i]);
  compiler->tiling->nanoseconds *= (double)compiler->kernel->shape[compiler->tiling->ndim];
}

void tiling_compile(Tiling *tiling, const Kernel *kernel, const Pass *pass) {
  /* Sized to the kernel and not zeroed, since every eager operation pays for this. */
  const int count = kernel->instruction_count;
  Uses uses[count];
  TileValue values[(STEPS_PER_INSTRUCTION + 1) * count];
  int arguments[STEPS_PER_INSTRUCTION * count][LOOP_ARGUMENTS];
  TileCompiler compiler;
  compiler.kernel = tiling->kernel = kernel;
  compiler.pass = pass;
  compiler.loops = cpu_loops();
  compiler.tiling = tiling;
  compiler.uses = uses;
  compiler.values = values;
  compiler.arguments = arguments;
  compiler.value_count = tiling->step_count = tiling->fold_count = 0;
  tiling->nanoseconds = 0;
  tiling->code.run = NULL;

  read_space(&compiler);
  if (pass || tiling->streamed_count > 0)
    memset(tiling->lookahead, 0, sizeof tiling->lookahead);
  trace_uses(&compiler);
  if (kernel->family == FAMILY_LOOP)
    start_carries(&compiler);
  for (int i = 0; i < count; i++)
    uses[i].value = compile_role(&compiler, i);
  if (kernel->family == FAMILY_LOOP)
    advance_carries(&compiler);
  stream_stores(&compiler);
  lay_out_tile(&compiler);
  if (!tiling->is_one_tile && !pass)
    tiling_add_prefetches(tiling);
}

Tiling *tiling_new(const Kernel *kernel, const Pass *pass) {
  Tiling *roomy = heap_resize(NULL, 1, tiling_capacity(kernel));
  if (!roomy)
    return NULL;
  tiling_compile(roomy, kernel, pass);
  Tiling *fitted = heap_resize(roomy, 1, tiling_bytes(roomy));
  if (!fitted)
    heap_free(roomy);
  return fitted;
}

void tiling_free(Tiling *tiling) {
  if (tiling && tiling->code.run) {
    pages_unmap((void *)tiling->code.run, tiling->code.bytes);
    counter_add(TNP_MACHINE_CODE_BYTES, -(int64_t)tiling->code.bytes);
  }
  heap_free(tiling);
}
