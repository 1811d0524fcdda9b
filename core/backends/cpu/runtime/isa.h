/* One binary serves every processor of its architecture. A source named *_simd.c is compiled once
 * for each instruction set, with ISA as the set's name and VECTOR_BYTES as its register width:
 *
 *   in a header     DECLARE_FOR_EACH_ISA(const Loops, loops);
 *   in a *_simd.c   const Loops FOR_THIS_ISA(loops) = {...};
 *   anywhere        const Loops *best = FOR_BEST_ISA(loops); */
#ifndef TNP_CPU_RUNTIME_ISA_H
#define TNP_CPU_RUNTIME_ISA_H

typedef enum InstructionSet { ISA_BASELINE, ISA_AVX2, ISA_AVX512 } InstructionSet;

/* The widest that the processor has, or a narrower one that TNP_CPU_ISA names. Never changes. */
InstructionSet cpu_instruction_set(void);

#define JOIN_TOKENS(a, b) a##_##b
#define JOIN(a, b) JOIN_TOKENS(a, b)
#define FOR_THIS_ISA(name) JOIN(name, ISA)

#ifdef __x86_64__
#define DECLARE_FOR_EACH_ISA(type, name) extern type name##_baseline, name##_avx2, name##_avx512
#define FOR_BEST_ISA(name)                                                                         \
  (cpu_instruction_set() == ISA_AVX512 ? &name##_avx512                                            \
   : cpu_instruction_set() == ISA_AVX2 ? &name##_avx2                                              \
                                       : &name##_baseline)
#else
#define DECLARE_FOR_EACH_ISA(type, name) extern type name##_baseline
#define FOR_BEST_ISA(name) (&name##_baseline)
#endif

#endif
