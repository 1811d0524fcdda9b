/* Turning kernels into dispatches that respect a device's limits. Nothing here records or runs. */
#ifndef TNP_VULKAN_RUNTIME_STEPS_H
#define TNP_VULKAN_RUNTIME_STEPS_H

#include <volk.h>

#include "ir/kernel.h"

typedef struct Gpu Gpu;

/* Operands that live in a launch's temporary memory, or in the record of faults. */
enum { SCRATCH_SLOT = -1, FAULT_SLOT = -2 };

/* No instruction has more than 4 words of its own, and an operand has about 16. */
enum { MAX_BINDINGS = MAX_OPERANDS + 1, MAX_PARAMETER_WORDS = 1536 };

/* The bytes [low, high) around an operand's first element. */
typedef struct BufferBinding {
  Location at;
  int32_t slot;
  uint8_t item_size;
  bool written;
  int64_t low, high;
  /* The indices of the parameters that receive its device address, and the offset of its first
   * element from that address. 0 means none. */
  int address_word, origin_word;
} BufferBinding;

/* One dispatch. */
typedef struct GpuStep {
  VkPipeline pipeline;
  uint32_t groups[3];
  double work;
  bool user_shader;           /* then its parameters are push constants */
  int first_word, word_count; /* its parameters, among those of its list */
  int binding_count;
  BufferBinding bindings[MAX_BINDINGS];
} GpuStep;

typedef struct StepList {
  GpuStep *steps;
  uint32_t *words;
  int count, capacity;
  int word_count, word_capacity;
  int64_t scratch_bytes;
} StepList;

/* The state of turning one kernel into steps. */
typedef struct Builder {
  Gpu *gpu;
  StepList *list;
  const Kernel *whole;         /* as it was given, to name in an error */
  const bool *unaligned_slots; /* slots whose address may not be 16-byte aligned */
  int64_t scratch_top;         /* restore it to free the temporaries made since */
} Builder;

/* As Backend.lacks. It needs no lock. */
const char *gpu_lacks(const Gpu *gpu, const Kernel *kernel);

tnp_status steps_add_kernel(Gpu *gpu, StepList *list, const Kernel *kernel,
                            const bool *unaligned_slots);
tnp_status add_step(Builder *builder, const GpuStep *step, const uint32_t *parameters);
void steps_free(StepList *list);

static inline int64_t smaller(int64_t x, int64_t y) { return x < y ? x : y; }
static inline int64_t larger(int64_t x, int64_t y) { return x > y ? x : y; }
static inline int64_t divide_up(int64_t x, int64_t y) { return (x + y - 1) / y; }
static inline int64_t round_up(int64_t x, int64_t y) { return divide_up(x, y) * y; }

static inline int64_t power_of_two_from(int64_t x) {
  return x > 1 ? INT64_C(2) << (63 - __builtin_clzll((uint64_t)x - 1)) : 1;
}

#endif
