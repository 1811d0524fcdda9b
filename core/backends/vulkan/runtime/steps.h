/* Turning kernels into dispatches that respect a device's limits. Nothing here records or runs. */
#ifndef TNP_VULKAN_RUNTIME_STEPS_H
#define TNP_VULKAN_RUNTIME_STEPS_H

#include "backends/vulkan/runtime/pipelines.h"

#define uint uint32_t
#include "settings.h"
#undef uint

_Static_assert(CHANNEL_COUNT == MAX_OPERANDS && AXIS_COUNT == MAX_KERNEL_DIMS,
               "shaders/settings.h must agree with kernel.h");

/* Operands that live in a launch's temporary memory, or in the record of bad positions. */
enum { SCRATCH_SLOT = -1, FAULT_SLOT = -2 };

/* The uniform block of shaders/operands.glsl. */
typedef struct Parameters {
  struct Settings settings;
  int32_t origins[CHANNEL_COUNT]; /* set as a step is recorded */
  struct {
    int32_t strides[CHANNEL_COUNT];
    uint32_t size, padding[3];
  } axes[AXIS_COUNT];
  uint64_t constants[CONSTANT_COUNT][2];
} Parameters;

/* The bytes [low, high) around an operand's first element. */
typedef struct BufferBinding {
  Location at;
  int32_t slot;
  uint8_t item_size;
  bool written;
  int64_t low, high;
} BufferBinding;

typedef struct GpuStep {
  VkPipeline pipeline;
  uint32_t groups[3];
  double work;
  bool user_shader; /* then its push constants are the parameters' constants */
  int binding_count;
  BufferBinding bindings[MAX_OPERANDS];
  Parameters parameters;
} GpuStep;

typedef struct StepList {
  GpuStep *steps;
  int count, capacity;
  int64_t scratch_bytes;
} StepList;

/* As Backend.lacks. It needs no lock. */
const char *gpu_lacks(const Gpu *gpu, const Kernel *kernel);

tnp_status steps_add_kernel(Gpu *gpu, StepList *list, const Kernel *kernel);

static inline int64_t divide_up(int64_t x, int64_t y) { return (x + y - 1) / y; }
static inline int64_t round_up(int64_t x, int64_t y) { return divide_up(x, y) * y; }

#endif
