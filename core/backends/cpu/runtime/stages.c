/* Hands each kernel to its family, with its instructions compiled and its operands found. */
#include "backends/cpu/runtime/stages.h"

#include <string.h>

#include "backends/cpu/interpreter/run_reduction.h"
#include "backends/cpu/kernels/composites.h"
#include "backends/cpu/kernels/families.h"
#include "backends/cpu/runtime/stage.h"
#include "base/error.h"
#include "base/memory.h"

struct Epilogue {
  const Tiling *tiling;
  const uintptr_t *addresses;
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
    map_run_box(epilogue->tiling, epilogue->addresses, &box);
  }
}

static bool has_tiling(const Kernel *kernel) {
  return kernel->family == FAMILY_MAP || kernel->family == FAMILY_REDUCE ||
         (kernel->family == FAMILY_MATMUL && kernel->instruction_count > 0);
}

/* `tiling` is NULL unless the kernel has one. A kernel that has none, or is a matmul, must have its
 * operands at `addresses`. */
static tnp_status run_kernel(const Kernel *kernel, const Tiling *tiling,
                             const uintptr_t *addresses) {
  switch (kernel->family) {
  case FAMILY_MAP: map_run(tiling, addresses); return TNP_OK;
  case FAMILY_REDUCE: reduce_run(kernel, tiling, addresses); return TNP_OK;
  case FAMILY_MATMUL: return cpu_matmul(kernel, tiling ? &(Epilogue){tiling, addresses} : NULL);
  case FAMILY_PREFIX_SCAN: return cpu_prefix_scan(kernel);
  case FAMILY_SORT: return cpu_sort(kernel);
  case FAMILY_GATHER: return cpu_gather(kernel);
  case FAMILY_SCATTER: return cpu_scatter(kernel);
  case FAMILY_COMPOSITE: return cpu_composite(kernel);
  default: return FAIL(TNP_INVALID, "a shader runs only on a GPU");
  }
}

/* The operands of iotas count from 0, whatever address they were given. */
static uint32_t iota_operands(const Kernel *kernel) {
  uint32_t operands = 0;
  for (int i = 0; i < kernel->instruction_count; i++)
    if (kernel->instructions[i].code == OP_IOTA)
      operands |= 1U << kernel->instructions[i].operand;
  return operands;
}

tnp_status cpu_launch(Device *device, const Kernel *kernel) {
  (void)device;
  if (!has_tiling(kernel))
    return run_kernel(kernel, NULL, NULL);
  uintptr_t addresses[MAX_OPERANDS];
  const uint32_t iotas = iota_operands(kernel);
  for (int i = 0; i < kernel->operand_count; i++)
    addresses[i] = iotas >> i & 1 ? 0 : kernel->operands[i].at.address;
  Tiling tiling;
  tiling_compile(&tiling, kernel);
  return run_kernel(kernel, &tiling, addresses);
}

typedef struct StageList {
  int count;
  Stage stages[];
} StageList;

static tnp_status prepare_stage(Stage *stage, const Kernel *original) {
  Kernel *kernel = &stage->kernel;
  *kernel = *original;

  const uint32_t iotas = iota_operands(kernel);
  for (int i = 0; i < kernel->operand_count; i++) {
    const Operand *operand = &kernel->operands[i];
    if (iotas >> i & 1)
      continue;
    stage->addresses[i] = operand->at.address;
    if (operand->slot)
      stage->bindings[stage->binding_count++] =
          (SlotBinding){i, operand->slot, operand->at.address};
  }

  if (has_tiling(kernel)) {
    Tiling tiling;
    tiling_compile(&tiling, kernel);
    stage->tiling = heap_allocate(1, tiling_bytes(&tiling));
    if (!stage->tiling)
      return TNP_OUT_OF_MEMORY;
    memcpy(stage->tiling, &tiling, tiling_bytes(&tiling));
  }
  return TNP_OK;
}

tnp_status cpu_prepare(Device *device, const Kernel *kernels, int count, void **plan) {
  StageList *made = heap_allocate(1, sizeof(StageList) + count * sizeof(Stage));
  if (!made)
    return TNP_OUT_OF_MEMORY;
  made->count = count;
  for (int i = 0; i < count; i++) {
    if (prepare_stage(&made->stages[i], &kernels[i]) != TNP_OK) {
      cpu_discard(device, made);
      return TNP_OUT_OF_MEMORY;
    }
  }
  for (int i = 0; i < count; i += made->stages[i].chain.length)
    made->stages[i].chain = chain_find(&made->stages[i], count - i);
  *plan = made;
  return TNP_OK;
}

static void bind_stage(Stage *stage, const Location *slots) {
  for (int i = 0; i < stage->binding_count; i++) {
    const SlotBinding *binding = &stage->bindings[i];
    const uintptr_t address = slots[binding->slot].address + binding->offset;
    stage->addresses[binding->operand] = address;
    stage->kernel.operands[binding->operand].at.address = address;
  }
}

tnp_status cpu_run(Device *device, void *plan, const Location *slots) {
  (void)device;
  StageList *prepared = plan;
  const Stage *end = prepared->stages + prepared->count;
  for (Stage *stage = prepared->stages; stage < end; stage += stage->chain.length) {
    for (int i = 0; i < stage->chain.length; i++)
      bind_stage(&stage[i], slots);
    if (stage->chain.length > 1)
      chain_run(stage);
    else
      TRY(run_kernel(&stage->kernel, stage->tiling, stage->addresses));
  }
  return TNP_OK;
}

void cpu_discard(Device *device, void *plan) {
  (void)device;
  StageList *prepared = plan;
  for (int i = 0; prepared && i < prepared->count; i++)
    heap_free(prepared->stages[i].tiling);
  heap_free(prepared);
}
