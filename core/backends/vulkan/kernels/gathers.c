/* A gather runs as a map. When one position selects a whole row, the row is loaded in packs as in
 * any other map. */
#include "backends/vulkan/kernels/kernels.h"

enum { RESULT, SOURCE, POSITIONS };

static int push_where(Kernel *map, int condition, int x, int y) {
  return push_instruction(
      map, (Instruction){OP_WHERE, map->instructions[x].dtype, .inputs = {condition, x, y}});
}

static int push_gather(Kernel *map, const Kernel *kernel, int position, int64_t first,
                       int64_t count) {
  Operand source = shifted(kernel->operands[SOURCE], first * kernel->step);
  source.extent = count;
  source.step = kernel->step;
  return push_access(map, OP_GATHER, source, position);
}

/* For a source larger than a binding: gathers only from the `count` source positions after `first`,
 * and leaves the rest of the result as it is. */
static tnp_status add_window(Builder *builder, const Kernel *kernel, int64_t first, int64_t count) {
  Kernel map = blank_kernel(FAMILY_MAP, kernel, kernel->ndim);
  int earlier = push_load(&map, kernel->operands[RESULT]),
      given = push_load(&map, kernel->operands[POSITIONS]);
  int position =
      push_operation(&map, OP_FORWARD, TNP_INT64, given, push_constant(&map, kernel->extent));
  int own = push_operation(&map, OP_SUBTRACT, TNP_INT64, position, push_constant(&map, first));
  int one = push_constant(&map, 1), last = push_constant(&map, count);
  int from_first = push_operation(&map, OP_LESS_EQUAL, TNP_BOOL, one, own);
  int inside = push_operation(&map, OP_BITWISE_AND, TNP_BOOL, from_first,
                              push_operation(&map, OP_LESS_EQUAL, TNP_BOOL, own, last));
  int value = push_where(
      &map, inside, push_gather(&map, kernel, push_where(&map, inside, own, one), first, count),
      earlier);
  push_instruction(&map, (Instruction){OP_STORE, kernel->operands[RESULT].dtype, .operand = RESULT,
                                       .inputs = {value}});
  return add_map(builder, &map);
}

tnp_status add_gather(Builder *builder, const Kernel *kernel) {
  int64_t window = length_that_fits(builder->gpu, &kernel->operands[SOURCE], kernel->step);
  if (window < kernel->extent && !operand_fits(builder->gpu, kernel, SOURCE)) {
    for (int64_t first = 0; first < kernel->extent; first += window)
      TRY(add_window(builder, kernel, first, smaller(window, kernel->extent - first)));
    return TNP_OK;
  }
  Kernel map = blank_kernel(FAMILY_MAP, kernel, kernel->ndim);
  int value =
      push_gather(&map, kernel, push_load(&map, kernel->operands[POSITIONS]), 0, kernel->extent);
  push_store(&map, kernel->operands[RESULT], value);
  return add_map(builder, &map);
}
