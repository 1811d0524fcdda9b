/* Gathers the loops for this processor into one table. */
#include "backends/cpu/loops/loops.h"

#include <stdatomic.h>

#include "backends/cpu/cpu.h"
#include "base/platform.h"

static Loops table;
static atomic_bool table_is_filled;

void set_loop(Loops *loops, Opcode code, uint32_t types, Loop loop, float effort) {
  static const float nanoseconds_to_add_a_byte[] = {
      [ISA_BASELINE] = 0.025F, [ISA_AVX2] = 0.012F, [ISA_AVX512] = 0.01F};
  for (int dtype = 0; dtype < DTYPE_COUNT; dtype++) {
    if (!(types >> dtype & 1))
      continue;
    loops->elementwise[code][dtype] = loop;
    loops->nanoseconds[code][dtype] =
        effort * type_info[dtype].size * nanoseconds_to_add_a_byte[cpu_instruction_set()];
  }
}

void set_folds(Loops *loops, Opcode code, uint32_t types, Loop columns, Loop rows) {
  for (int dtype = 0; dtype < DTYPE_COUNT; dtype++) {
    if (!(types >> dtype & 1))
      continue;
    loops->folds[code - OP_SUM][dtype].columns = columns;
    loops->folds[code - OP_SUM][dtype].rows = rows;
  }
}

static void merge_with(Opcode reduction, Opcode elementwise) {
  for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
    table.folds[reduction - OP_SUM][dtype].merge = table.elementwise[elementwise][dtype];
}

static void fill_table(void) {
  install_scalar_loops(&table);
  install_complex_loops(&table);
  (*FOR_BEST_ISA(install_float32_loops))(&table);
  (*FOR_BEST_ISA(install_float64_loops))(&table);
  (*FOR_BEST_ISA(install_integer_loops))(&table);
  (*FOR_BEST_ISA(install_quotient_loops))(&table);
  (*FOR_BEST_ISA(install_cast_loops))(&table);
  (*FOR_BEST_ISA(install_copy_loops))(&table);
  (*FOR_BEST_ISA(install_guided_loops))(&table);
  (*FOR_BEST_ISA(install_random_loops))(&table);
  merge_with(OP_SUM, OP_ADD);
  merge_with(OP_PROD, OP_MULTIPLY);
  merge_with(OP_MAX, OP_MAXIMUM);
  merge_with(OP_MIN, OP_MINIMUM);
  atomic_store(&table_is_filled, true);
}

const Loops *cpu_loops(void) {
  static Once once = ONCE_INITIAL;
  if (!atomic_load_explicit(&table_is_filled, memory_order_acquire))
    run_once(&once, fill_table);
  return &table;
}

tnp_dtype cast_waypoint(tnp_dtype from, tnp_dtype to) {
  if (cpu_loops()->casts[from][to] || cast_is_copy(from, to))
    return to;
  if (type_is(from, NARROW))
    return type_info[from].computes_in;
  if (type_is(from, COMPLEXES))
    return type_info[from].part;
  return type_is(to, NARROW) ? TNP_FLOAT64 : type_info[to].part;
}

bool cast_is_copy(tnp_dtype from, tnp_dtype to) {
  return from == to || (type_is(from, BITS) && type_is(to, INTEGERS) &&
                        type_info[from].size == type_info[to].size);
}

void cpu_elementwise(Opcode code, tnp_dtype dtype, void *result, const void *x, const void *y,
                     unsigned scalars, int64_t count) {
  int64_t size = type_info[dtype].size;
  LoopStrides layout = {.column_bytes = {0, scalars & 1 ? 0 : size, scalars & 2 ? 0 : size}};
  cpu_loops()->elementwise[code][dtype](&layout, (TileSize){1, (int32_t)count}, result, x, y,
                                        result);
}
