/* Cuts a row program into passes: one for the reductions that need no others, one for those that
 * need only these, and so on; then one for the stores. A pass computes again what it needs, except
 * that costly values are saved when whole rows fit in a tile. */
#include "backends/cpu/interpreter/row_program.h"

#include <string.h>

#include "base/memory.h"
#include "base/threads.h"

enum { NO_PASS = -1, MAX_SAVED_TILE_BYTES = 65536 };

/* For each instruction. */
typedef struct Schedule {
  int pass[MAX_INSTRUCTIONS]; /* in which it reduces, stores or checks; else NO_PASS */
  bool varies[MAX_INSTRUCTIONS];
  int reducing_passes;
} Schedule;

static bool moves_along_row(const Kernel *kernel, int operand) {
  for (int axis = kernel->ndim - kernel->reduced_ndim; axis < kernel->ndim; axis++)
    if (kernel->operands[operand].strides[axis] != 0)
      return true;
  return false;
}

static void schedule_reductions(const Kernel *kernel, Schedule *schedule) {
  int ready[MAX_INSTRUCTIONS]; /* the first pass that can use each value */
  int folds[MAX_INSTRUCTIONS] = {0};
  schedule->reducing_passes = 0;
  for (int i = 0; i < kernel->instruction_count; i++) {
    const Instruction *instruction = &kernel->instructions[i];
    const int code = instruction->code;
    const bool has_operand = is_load(code) || is_counter(code) || code == OP_STORE;
    ready[i] = 0;
    schedule->pass[i] = NO_PASS;
    schedule->varies[i] = has_operand && moves_along_row(kernel, instruction->operand);
    for (int j = 0; j < input_count(code); j++) {
      const int input = instruction->inputs[j];
      ready[i] = ready[input] > ready[i] ? ready[input] : ready[i];
      schedule->varies[i] |= schedule->varies[input] && !is_reduction(code);
    }
    if (!is_reduction(code))
      continue;
    while (folds[ready[i]] == MAX_FOLDS)
      ready[i]++;
    folds[ready[i]]++;
    schedule->pass[i] = ready[i]++;
    if (ready[i] > schedule->reducing_passes)
      schedule->reducing_passes = ready[i];
  }
}

/* Stores of one value for each row come last, since earlier passes may load what they
 * overwrite. Returns the number of passes. */
static int schedule_effects(const Kernel *kernel, Schedule *schedule) {
  int count = schedule->reducing_passes;
  for (int varying = 1; varying >= 0; varying--) {
    const int pass = count;
    for (int i = 0; i < kernel->instruction_count; i++) {
      const int code = kernel->instructions[i].code;
      if ((code == OP_STORE || code == OP_CHECK) && schedule->varies[i] == varying) {
        schedule->pass[i] = pass;
        count = pass + 1;
      }
    }
  }
  return count;
}

static bool is_costly(const Kernel *kernel, int index) {
  const Instruction *instruction = &kernel->instructions[index];
  if (instruction->code >= ELEMENTWISE_COUNT || instruction->code == OP_CAST)
    return instruction->code == OP_GATHER;
  const int dtype = instruction->dtype;
  const Loops *loops = cpu_loops();
  return loops->nanoseconds[instruction->code][dtype] > 2.5F * loops->nanoseconds[OP_ADD][dtype] &&
         !type_is(dtype, NARROW);
}

/* Gives every pass its roles, and returns how many whole tiles are saved. */
static int assign_roles(RowProgram *program, const Kernel *kernel, const Schedule *schedule,
                        bool saves_tiles) {
  uint8_t *first_role[MAX_INSTRUCTIONS] = {0}; /* in the pass that first computes each value */
  int saved_tiles = 0;
  for (int p = 0; p < program->pass_count; p++) {
    uint8_t *roles = program->passes[p].selection.roles;
    memset(roles, ROLE_SKIPPED, MAX_INSTRUCTIONS);
    program->passes[p].runs_once = p >= schedule->reducing_passes;
    for (int i = kernel->instruction_count - 1; i >= 0; i--) {
      const Instruction *instruction = &kernel->instructions[i];
      if (schedule->pass[i] != p && roles[i] == ROLE_SKIPPED)
        continue;
      const bool reduces = is_reduction(instruction->code);
      if (first_role[i] &&
          (reduces || (saves_tiles && schedule->varies[i] && is_costly(kernel, i)))) {
        saved_tiles += *first_role[i] != ROLE_SAVED;
        *first_role[i] = ROLE_SAVED;
        roles[i] = ROLE_RECALLED;
        continue;
      }
      roles[i] = reduces ? ROLE_SAVED : ROLE_COMPUTED;
      first_role[i] = first_role[i] ? first_role[i] : &roles[i];
      program->passes[p].runs_once &= !schedule->varies[i];
      for (int j = 0; j < input_count(instruction->code); j++)
        roles[instruction->inputs[j]] = ROLE_COMPUTED;
    }
  }
  return saved_tiles;
}

/* The tile that suits every pass. `trial` is room for a tiling. */
static TileSize common_tile(RowProgram *program, const Kernel *kernel, Tiling *trial) {
  TileLoad all = {.widest = 1};
  for (int p = 0; p < program->pass_count; p++) {
    tiling_compile(trial, kernel, &program->passes[p].selection);
    const TileLoad load = trial->load;
    all.steps += load.steps;
    all.partial_bytes += load.partial_bytes;
    all.scratch_tiles =
        load.scratch_tiles > all.scratch_tiles ? load.scratch_tiles : all.scratch_tiles;
    all.widest = load.widest > all.widest ? load.widest : all.widest;
  }
  return choose_tile(kernel, trial->axes, all);
}

static int32_t result_count(const Kernel *kernel, TileAxes axes, TileSize tile) {
  return is_reduced_axis(kernel, axes.column) ? tile.rows : tile.columns;
}

static bool holds_whole_rows(const Kernel *kernel, TileAxes axes, TileSize tile) {
  return kernel->reduced_ndim == 1 && tile.rows * tile.columns / result_count(kernel, axes, tile) ==
                                          kernel->shape[kernel->ndim - 1];
}

/* Returns the bytes that are saved in all. */
static int32_t place_saved_values(RowProgram *program, const Kernel *kernel, TileAxes axes,
                                  TileSize tile) {
  int32_t bytes = 0, saved_at[MAX_INSTRUCTIONS] = {0};
  for (int p = 0; p < program->pass_count; p++) {
    Pass *pass = &program->passes[p].selection;
    pass->tile = tile;
    for (int i = 0; i < kernel->instruction_count; i++) {
      const Instruction *instruction = &kernel->instructions[i];
      if (pass->roles[i] == ROLE_SAVED) {
        const int32_t items = is_reduction(instruction->code) ? result_count(kernel, axes, tile)
                                                              : tile.rows * tile.columns;
        saved_at[i] = bytes;
        bytes += (items * type_info[instruction->dtype].size + 63) / 64 * 64;
      }
      if (pass->roles[i] >= ROLE_SAVED)
        pass->saved_at[i] = saved_at[i];
    }
  }
  return bytes;
}

static void plan_passes(RowProgram *program, const Kernel *kernel, const Schedule *schedule,
                        Tiling *trial) {
  for (int saves_tiles = 1; saves_tiles >= 0; saves_tiles--) {
    const int saved_tiles = assign_roles(program, kernel, schedule, saves_tiles);
    const TileSize tile = common_tile(program, kernel, trial);
    program->saved_bytes = place_saved_values(program, kernel, trial->axes, tile);
    if (saved_tiles == 0 || (holds_whole_rows(kernel, trial->axes, tile) &&
                             program->saved_bytes <= MAX_SAVED_TILE_BYTES))
      return;
  }
}

static bool compile_passes(RowProgram *program, const Kernel *kernel) {
  Tiling *slowest = NULL;
  for (RowPass *pass = program->passes; pass < program->passes + program->pass_count; pass++) {
    pass->tiling = tiling_new(kernel, &pass->selection);
    if (!pass->tiling)
      return false;
    program->nanoseconds += pass->tiling->nanoseconds;
    if (!slowest || pass->tiling->nanoseconds > slowest->nanoseconds)
      slowest = pass->tiling;
  }
  if (slowest && !slowest->is_one_tile)
    tiling_add_prefetches(slowest);
  return true;
}

RowProgram *row_program_new(const Kernel *kernel) {
  Schedule schedule;
  schedule_reductions(kernel, &schedule);
  const int count = schedule_effects(kernel, &schedule);
  RowProgram *program = heap_allocate(1, sizeof(RowProgram) + count * sizeof(RowPass));
  Tiling *trial = program ? heap_resize(NULL, 1, tiling_capacity(kernel)) : NULL;
  if (trial && count > 0) {
    program->pass_count = count;
    plan_passes(program, kernel, &schedule, trial);
  }
  const bool is_made = trial && compile_passes(program, kernel);
  heap_free(trial);
  if (is_made)
    return program;
  row_program_free(program);
  return NULL;
}

void row_program_free(RowProgram *program) {
  for (int p = 0; program && p < program->pass_count; p++)
    tiling_free(program->passes[p].tiling);
  heap_free(program);
}

/* A group is the tiles that cover the same rows. */
typedef struct SharedRows {
  const RowProgram *program;
  Bindings *bindings;
  Box box;
  int64_t groups, group_tiles, tasks;
} SharedRows;

/* Leaves the cursor at the next group. */
static void run_pass(const RowPass *pass, Cursor *cursor, int64_t tiles) {
  cursor->tiling = pass->tiling;
  if (pass->tiling->fold_count > 0) {
    cursor_reduce(cursor, tiles);
    return;
  }
  for (int64_t tile = 0; tile < tiles; tile++, cursor_advance(cursor))
    if (tile == 0 || !pass->runs_once)
      cursor_run_tile(cursor);
}

static void run_groups(void *context, int64_t task, int worker) {
  (void)worker;
  const SharedRows *rows = context;
  const RowProgram *program = rows->program;
  const Range groups = share_of(rows->groups, rows->tasks, task);
  _Alignas(64) char saved[program->saved_bytes + 1];
  Cursor cursor;
  cursor_start(&cursor, program->passes[0].tiling, rows->bindings, &rows->box,
               groups.first * rows->group_tiles);
  cursor.bases[BASE_SAVED] = (uintptr_t)saved;
  const size_t point_bytes = cursor.tiling->ndim * sizeof(int64_t);
  for (int64_t group = groups.first; group < groups.end; group++) {
    int64_t start[MAX_KERNEL_DIMS];
    memcpy(start, cursor.at, point_bytes);
    for (int p = 0; p < program->pass_count; p++) {
      memcpy(cursor.at, start, point_bytes);
      run_pass(&program->passes[p], &cursor, rows->group_tiles);
    }
  }
  finish_streaming();
}

void row_program_run(const RowProgram *program, Bindings *bindings) {
  if (program->pass_count == 0)
    return;
  const Tiling *tiling = program->passes[0].tiling;
  const int kept = tiling->ndim - tiling->kernel->reduced_ndim;
  SharedRows rows = {.program = program, .bindings = bindings};
  box_of_all(&rows.box, tiling);
  rows.groups = box_tile_count(&rows.box, tiling, 0, kept);
  rows.group_tiles = box_tile_count(&rows.box, tiling, kept, tiling->ndim);
  const int threads = threads_for(program->nanoseconds);
  rows.tasks = tasks_for(rows.groups, threads);
  parallel_for(rows.tasks, threads, run_groups, &rows);
}
