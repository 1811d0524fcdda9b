// All of tnp's shader code, built into one SPIR-V module that no driver sees whole. For each
// pipeline, core/backends/vulkan/generator/linker.c fills in the hooks below and keeps only what `main` then reaches.
//
// The core finds functions by name: the operation `add` on float32 is `add_float32`. Their
// parameters are `const`, which makes them pass by value. The linker forbids contraction and
// reassociation of all float arithmetic, so nothing here needs to say `precise`.
#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require

// The bits of an element of any type, from word x up. Integers narrower than a word are extended
// to it. Drivers inline every call, and drop the words that a type does not use.
#define Value uvec4

// In the order of Constant in core/backends/vulkan/generator/recipe.h.
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint WORDS = 1u; // of a value in shared memory
layout(constant_id = 2) const uint SLOTS = 1u; // values in shared memory
layout(constant_id = 3) const uint TILE = 1u;
layout(constant_id = 4) const uint DEPTH = 1u;
layout(constant_id = 5) const uint BLOCK_ROWS = 1u;
layout(constant_id = 6) const uint BLOCK_COLUMNS = 1u;

// The hooks. `evaluate` becomes a kernel's instructions, and the others become functions of this
// library that have the same signature.
void run() {}
void restart() {}
void advance(const uint axis, const uint steps) {}
Value evaluate(const Value given) { return given; }
Value enter(const Value x, const Value index) { return x; }
Value combine(const Value x, const Value y) { return y; }
Value finish(const Value x, const Value zero) { return x; }
Value accumulate(const Value sum, const Value x, const Value y) { return sum; }
Value load_first(const uint index) { return Value(0u); }
Value load_second(const uint index) { return Value(0u); }
Value load_result(const uint index) { return Value(0u); }
void store_result(const uint index, const Value x) {}
void store_first(const uint index, const Value x) {}

#include "operands.glsl"
#include "workgroup.glsl"

#include "math/types.glsl"

#include "kernels/cumulate.glsl"
#include "kernels/indexed.glsl"
#include "kernels/map.glsl"
#include "kernels/matmul.glsl"
#include "kernels/reduce.glsl"
#include "kernels/sort.glsl"

void main() {
  settings = given_settings;
  run();
}
