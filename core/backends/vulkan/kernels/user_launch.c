/* Launching a user's shader. Unlike tnp's own kernels, it cannot be cut to fit the device. */
#include "backends/vulkan/generator/user_shader.h"
#include "backends/vulkan/kernels/kernels.h"

static tnp_status set_groups(const Gpu *gpu, const tnp_operation *operation, GpuStep *step) {
  for (int axis = 0; axis < 3; axis++) {
    int64_t count = operation->values[axis];
    if (count < 0 || count > gpu->traits.group_count[axis])
      return FAIL(TNP_INVALID, "%s allows %u workgroups along axis %d, not %lld; use more axes",
                  gpu->device.name, gpu->traits.group_count[axis], axis + 1, (long long)count);
    step->groups[axis] = (uint32_t)count;
  }
  return TNP_OK;
}

tnp_status add_user_shader(Builder *builder, const Kernel *kernel) {
  Gpu *gpu = builder->gpu;
  const tnp_operation *operation = kernel->operation;
  int word_count = operation->count - FIRST_PUSH_VALUE;
  if (kernel->operand_count > gpu->traits.binding_count)
    return FAIL(TNP_INVALID, "%s allows a shader %d arrays, not %d", gpu->device.name,
                gpu->traits.binding_count, kernel->operand_count);
  if (word_count > PUSH_CONSTANT_BYTES / 4)
    return FAIL(TNP_INVALID, "push constants may have %d bytes, not %d", PUSH_CONSTANT_BYTES,
                4 * word_count);

  GpuStep step = {.user_shader = true,
                  .word_count = PUSH_CONSTANT_BYTES / 4,
                  .binding_count = kernel->operand_count};
  TRY(set_groups(gpu, operation, &step));
  uint32_t words[PUSH_CONSTANT_BYTES / 4] = {0};
  for (int i = 0; i < word_count; i++)
    words[i] = (uint32_t)operation->values[FIRST_PUSH_VALUE + i];

  for (int i = 0; i < kernel->operand_count; i++) {
    const Operand *operand = &kernel->operands[i];
    BufferBinding *binding = &step.bindings[i];
    *binding =
        (BufferBinding){operand->at, operand->slot, .written = kernel_writes(kernel) >> i & 1};
    kernel_operand_span(kernel, i, &binding->low, &binding->high);
    if (binding->high > gpu->traits.descriptor_bytes)
      return FAIL(TNP_INVALID, "binding %d has %lld bytes, but %s allows a shader's array %lld", i,
                  (long long)binding->high, gpu->device.name,
                  (long long)gpu->traits.descriptor_bytes);
    /* An empty array has no memory, but its binding must be valid. It is never accessed. */
    if (binding->high == 0)
      binding->slot = FAULT_SLOT;
    step.work += 4.0 * (double)binding->high;
  }
  TRY(pipeline_for_shader(gpu, kernel, &step.pipeline));
  return add_step(builder, &step, words);
}
