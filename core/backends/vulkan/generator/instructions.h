/* Translating a kernel's instructions into calls of the shader library. */
#ifndef TNP_VULKAN_GENERATOR_INSTRUCTIONS_H
#define TNP_VULKAN_GENERATOR_INSTRUCTIONS_H

#include "backends/vulkan/kernels/dispatch.h"

/* The library's NAME_TYPE, where narrow integers borrow from those of 32 bits. 0 if there is none.
 */
Function function_for(const char *name, tnp_dtype dtype);

/* What combines two values in a reduction, a cumulation or a scatter. */
Function combiner_for(Opcode code, tnp_dtype dtype);

/* The type that holds an entry (shaders/math/order.glsl) for an element of this type. */
tnp_dtype entry_dtype(tnp_dtype dtype);

int term_inputs(const Instruction *instruction);

/* Makes `evaluate` run the first `count` instructions, and return value `result` unless that is -1.
 * In a matmul, it is given the product, and sees that the result is stored. */
void dispatch_evaluate(Dispatch *dispatch, int count, int result);

bool needs_too_many_bindings(const Gpu *gpu, const Kernel *kernel);

/* Whether an instruction may loop a few hundred times. Some drivers stop an invocation's loops
 * after 65,535 iterations in all, so such a kernel must give each only a point or two. */
bool has_long_loops(const Kernel *kernel);

/* Estimates, in float32 multiply-adds, that only need to keep watchdogs quiet. */
double arithmetic_work(tnp_dtype dtype);
double work_per_point(const Kernel *kernel);

/* The most points that one dispatch of these instructions may have. */
int64_t fused_point_limit(const Gpu *gpu, const Kernel *kernel);

#endif
