/* Hands each kernel to its family, with its instructions compiled and its operands found. */
#include "backends/cpu/runtime/stages.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "backends/cpu/generator/generator.h"
#include "backends/cpu/interpreter/row_program.h"
#include "backends/cpu/kernels/composites/composites.h"
#include "backends/cpu/kernels/families.h"
#include "base/error.h"
#include "base/memory.h"

struct Epilogue {
  const Tiling *tiling;
  Bindings *bindings;
};

void epilogue_run(const Epilogue *epilogue, const Kernel *kernel, const ResultBlock *block) {
  const int rows = kernel->ndim - 3, columns = kernel->ndim - 2;
  Box box;
  box.low[rows] = block->row;
  box.high[rows] = block->row + block->row_count;
  box.low[columns] = block->column;
  box.high[columns] = block->column + block->column_count;

  /* Stacks form a box only as far as the end of the last stack axis. */
  const int64_t end = block->stack + block->stack_count;
  for (int64_t stack = block->stack, count = 1; stack < end; stack += count) {
    int64_t rest = stack;
    for (int axis = rows - 1; axis >= 0; axis--) {
      box.low[axis] = rest % kernel->shape[axis];
      box.high[axis] = box.low[axis] + 1;
      rest /= kernel->shape[axis];
    }
    if (rows > 0) {
      count = kernel->shape[rows - 1] - box.low[rows - 1];
      count = count < end - stack ? count : end - stack;
      box.high[rows - 1] = box.low[rows - 1] + count;
    }
    map_run_box(epilogue->tiling, epilogue->bindings, &box);
  }
}

/* An operand that is found anew at each run. */
typedef struct SlotBinding {
  int32_t operand, slot;
  uintptr_t offset;
} SlotBinding;

/* A kernel that is ready to run. */
typedef struct Stage {
  const Kernel *kernel;
  Tiling *tiling;
  RowProgram *rows;
  Bindings bindings;
  /* The rest is only for plans. */
  Kernel *copy;     /* to write addresses into, for a family that reads them from its kernel */
  double until_hot; /* nanoseconds of interpreting, before machine code is worth making */
  int slot_count;
  SlotBinding slots[MAX_OPERANDS];
} Stage;

static bool has_tiling(const Kernel *kernel) {
  return (is_program(kernel->family) && kernel->family != FAMILY_ROWS) ||
         (kernel->family == FAMILY_MATMUL && kernel->instruction_count > 0);
}

static tnp_status run_family(Stage *stage) {
  const Kernel *kernel = stage->kernel;
  switch (kernel->family) {
  case FAMILY_MAP:
  case FAMILY_LOOP: map_run(stage->tiling, &stage->bindings); return TNP_OK;
  case FAMILY_REDUCE: reduce_run(stage->tiling, &stage->bindings); return TNP_OK;
  case FAMILY_ROWS: row_program_run(stage->rows, &stage->bindings); return TNP_OK;
  case FAMILY_MATMUL:
    return cpu_matmul(kernel, stage->tiling ? &(Epilogue){stage->tiling, &stage->bindings} : NULL);
  case FAMILY_PREFIX_SCAN: return cpu_prefix_scan(kernel);
  case FAMILY_SORT: return cpu_sort(kernel);
  case FAMILY_GATHER: return cpu_gather(kernel);
  case FAMILY_SCATTER: return cpu_scatter(kernel);
  case FAMILY_COMPOSITE: return cpu_composite(kernel);
  default: return FAIL(TNP_INVALID, "a shader runs only on a GPU");
  }
}

static tnp_status run_stage(Stage *stage) {
  Fault *fault = &stage->bindings.fault;
  *fault = (Fault){.kernel = stage->kernel};
  TRY(run_family(stage));
  return fault->cause ? fault_raise(fault) : TNP_OK;
}

/* Counters count from 0, whatever address they were given. */
static void start_stage(Stage *stage, const Kernel *kernel) {
  stage->kernel = kernel;
  stage->tiling = NULL;
  for (int i = 0; i < kernel->operand_count; i++)
    stage->bindings.addresses[i] = kernel->operands[i].at.address;
  for (int i = 0; i < kernel->instruction_count; i++)
    if (is_counter(kernel->instructions[i].code))
      stage->bindings.addresses[kernel->instructions[i].operand] = 0;
}

tnp_status cpu_launch(Device *device, const Kernel *kernel) {
  (void)device;
  Stage stage;
  start_stage(&stage, kernel);
  if (has_tiling(kernel)) {
    stage.tiling = __builtin_alloca(tiling_capacity(kernel));
    tiling_compile(stage.tiling, kernel, NULL);
  }
  if (kernel->family != FAMILY_ROWS)
    return run_stage(&stage);
  stage.rows = row_program_new(kernel);
  const tnp_status status = stage.rows ? run_stage(&stage) : TNP_OUT_OF_MEMORY;
  row_program_free(stage.rows);
  return status;
}

#define NANOSECONDS_TO_GENERATE 200e3
#define NANOSECONDS_TO_START_A_STEP 4

typedef struct StageList {
  int count;
  bool always_generates;
  Stage stages[];
} StageList;

static bool prepare_stage(Stage *stage, const Kernel *kernel) {
  start_stage(stage, kernel);
  const uint32_t counters = kernel_counters(kernel);
  for (int i = 0; i < kernel->operand_count; i++) {
    const Operand *operand = &kernel->operands[i];
    if (operand->slot && !(counters >> i & 1))
      stage->slots[stage->slot_count++] = (SlotBinding){i, operand->slot, operand->at.address};
  }

  if (kernel->family == FAMILY_ROWS) {
    stage->rows = row_program_new(kernel);
    return stage->rows;
  }
  if (!is_program(kernel->family)) {
    stage->kernel = stage->copy = heap_resize(NULL, 1, sizeof *kernel);
    if (!stage->copy)
      return false;
    *stage->copy = *kernel;
  }
  if (has_tiling(kernel))
    stage->tiling = tiling_new(kernel, NULL);
  return stage->tiling || !has_tiling(kernel);
}

tnp_status cpu_prepare(Device *device, const Kernel *kernels, int count, void **plan) {
  StageList *made = heap_allocate(1, sizeof(StageList) + count * sizeof(Stage));
  if (!made)
    return TNP_OUT_OF_MEMORY;
  made->count = count;
  const char *setting = getenv("TNP_MACHINE_CODE");
  const bool never_generates = setting && strcmp(setting, "never") == 0;
  made->always_generates = setting && strcmp(setting, "always") == 0;
  for (int i = 0; i < count; i++) {
    made->stages[i].until_hot = never_generates          ? INFINITY
                                : made->always_generates ? 0
                                                         : NANOSECONDS_TO_GENERATE;
    if (!prepare_stage(&made->stages[i], &kernels[i])) {
      cpu_discard(device, made);
      return TNP_OUT_OF_MEMORY;
    }
  }
  *plan = made;
  return TNP_OK;
}

static void bind_stage(Stage *stage, const Location *slots) {
  for (int i = 0; i < stage->slot_count; i++) {
    const SlotBinding *binding = &stage->slots[i];
    const uintptr_t address = slots[binding->slot].address + binding->offset;
    stage->bindings.addresses[binding->operand] = address;
    if (stage->copy)
      stage->copy->operands[binding->operand].at.address = address;
  }
}

/* Counts the run that is about to start, so that one long enough gets machine code at once. */
static void warm_up(Stage *stage, bool always_generates) {
  RowProgram *rows = stage->rows;
  if (!rows && !stage->tiling)
    return;
  stage->until_hot -= (rows ? rows->nanoseconds : stage->tiling->nanoseconds) +
                      NANOSECONDS_TO_START_A_STEP * stage->kernel->instruction_count;
  if (stage->until_hot > 0)
    return;
  stage->until_hot = INFINITY;
  if (!rows)
    generate_machine_code(stage->tiling, NULL, always_generates);
  for (int i = 0; rows && i < rows->pass_count; i++)
    if (!rows->passes[i].runs_once)
      generate_machine_code(rows->passes[i].tiling, &rows->passes[i].selection, always_generates);
}

tnp_status cpu_run(Device *device, void *plan, const Location *slots) {
  (void)device;
  StageList *prepared = plan;
  for (Stage *stage = prepared->stages; stage < prepared->stages + prepared->count; stage++) {
    bind_stage(stage, slots);
    warm_up(stage, prepared->always_generates);
    TRY(run_stage(stage));
  }
  return TNP_OK;
}

void cpu_discard(Device *device, void *plan) {
  (void)device;
  StageList *prepared = plan;
  for (int i = 0; prepared && i < prepared->count; i++) {
    tiling_free(prepared->stages[i].tiling);
    heap_free(prepared->stages[i].copy);
    row_program_free(prepared->stages[i].rows);
  }
  heap_free(prepared);
}
