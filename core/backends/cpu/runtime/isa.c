/* Chooses the instruction set, and describes the processor. */
#include "backends/cpu/runtime/isa.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/cpu/cpu.h"
#include "device/device.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

static const char *const isa_names[] = {"baseline", "avx2", "avx512"};

enum { MODEL_CAPACITY = 49 };

#ifdef __x86_64__
static InstructionSet widest_supported(void) {
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2"))
    return ISA_BASELINE;
  if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512vl") ||
      !__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512dq"))
    return ISA_AVX2;
  return ISA_AVX512;
}

static void read_model(char model[MODEL_CAPACITY]) {
  unsigned words[3][4];
  for (unsigned i = 0; i < 3; i++)
    if (!__get_cpuid(0x80000002 + i, &words[i][0], &words[i][1], &words[i][2], &words[i][3]))
      return;
  memcpy(model, words, sizeof words);
  for (size_t end = strlen(model); end > 0 && model[end - 1] == ' '; end--)
    model[end - 1] = '\0';
}
#else
static InstructionSet widest_supported(void) { return ISA_BASELINE; }
static void read_model(char model[MODEL_CAPACITY]) { (void)model; }
#endif

static InstructionSet choose(void) {
  InstructionSet widest = widest_supported();
  const char *forced = getenv("TNP_CPU_ISA");
  for (InstructionSet isa = ISA_BASELINE; forced && isa < widest; isa++)
    if (strcmp(forced, isa_names[isa]) == 0)
      return isa;
  return widest;
}

InstructionSet cpu_instruction_set(void) {
  static atomic_int chosen = -1;
  int isa = atomic_load_explicit(&chosen, memory_order_relaxed);
  if (isa < 0) {
    isa = (int)choose();
    atomic_store_explicit(&chosen, isa, memory_order_relaxed);
  }
  return (InstructionSet)isa;
}

bool cpu_generates_code(void) { return cpu_instruction_set() != ISA_BASELINE; }

void cpu_describe(char *text, size_t capacity) {
  char model[MODEL_CAPACITY] = "CPU";
  read_model(model);
  (void)snprintf(text, capacity, "%s (%s)", model + strspn(model, " "),
                 isa_names[cpu_instruction_set()]);
}
