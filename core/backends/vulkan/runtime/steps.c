#include "backends/vulkan/kernels/kernels.h"
#include "base/memory.h"

tnp_status add_step(Builder *builder, const GpuStep *step) {
  StepList *list = builder->list;
  if (list->count == list->capacity) {
    int capacity = list->capacity ? 2 * list->capacity : 2;
    GpuStep *steps = heap_resize(list->steps, (size_t)capacity, sizeof *steps);
    if (!steps)
      return TNP_OUT_OF_MEMORY;
    list->steps = steps;
    list->capacity = capacity;
  }
  list->steps[list->count++] = *step;
  return TNP_OK;
}

tnp_status steps_add_kernel(Gpu *gpu, StepList *list, const Kernel *kernel) {
  const char *missing = gpu_lacks(gpu, kernel);
  if (missing)
    return FAIL(TNP_INVALID, "%s lacks %s", gpu->device.name, missing);

  /* From here on, the address of an operand that only counts holds where its count starts. */
  Kernel own = *kernel;
  for (int i = 0; i < own.instruction_count; i++) {
    if (own.instructions[i].code != OP_IOTA)
      continue;
    Operand *counter = &own.operands[own.instructions[i].operand];
    counter->at.address = 0;
    counter->dtype = TNP_INT64;
  }

  Builder builder = {.gpu = gpu, .list = list};
  switch (kernel->family) {
  case FAMILY_REDUCE: return add_reduce(&builder, &own);
  case FAMILY_PREFIX_SCAN: return add_cumulate(&builder, &own);
  case FAMILY_SORT: return add_sort(&builder, &own);
  case FAMILY_GATHER: return add_gather(&builder, &own);
  case FAMILY_SCATTER: return add_scatter(&builder, &own);
  case FAMILY_MATMUL: return add_matmul(&builder, &own);
  case FAMILY_SHADER: return add_user_shader(&builder, kernel);
  default: return add_map(&builder, &own);
  }
}
