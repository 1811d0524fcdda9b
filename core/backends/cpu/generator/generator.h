/* Machine code for AVX2 and AVX-512, which does all the steps of a tiling in one loop with its
 * values in registers. The interpreter still handles tiles, threads and reductions. Each operation
 * uses the same arithmetic as its loop, so the two agree to the bit.
 *
 *   lower*.c      turn the kernel's instructions into a graph of vector operations (vectors.h)
 *   schedule.c    puts those in order, as the blocks of a loop nest (routine.h)
 *   registers.c   gives each value a register, or a slot in the frame
 *   assemble.cpp  encodes the result, with Xbyak
 *   generator.c   decides whether all this pays, and makes the code executable */
#ifndef TNP_CPU_GENERATOR_GENERATOR_H
#define TNP_CPU_GENERATOR_GENERATOR_H

#include "backends/cpu/interpreter/tiling.h"

/* Gives the tiling machine code, and `pass` is the one that it was compiled with. Does nothing if
 * the processor, the types or the system rule that out, or if the interpreter would be as quick. */
void generate_machine_code(Tiling *tiling, const Pass *pass, bool even_if_slower);

#endif
