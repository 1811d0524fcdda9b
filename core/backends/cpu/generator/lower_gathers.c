/* Loads at computed positions: of single items, of rows, and of a few neighbouring words. */
#include <stdlib.h>

#include "backends/cpu/generator/accesses.h"

static bool shares_positions(const Lowering *lowering, int a, int b) {
  const Instruction *first = &lowering->instructions[a], *second = &lowering->instructions[b];
  const Operand *operands = lowering->tiling->kernel->operands;
  return first->code == OP_GATHER && is_lowered(lowering, a) &&
         first->inputs[0] == second->inputs[0] &&
         operands[first->operand].extent == operands[second->operand].extent &&
         operands[first->operand].step == operands[second->operand].step;
}

/* Checks the positions, and makes byte offsets of them. A bad one gives 0, which is safe to read.
 */
static Vector checked_offsets(Lowering *lowering, int index) {
  Graph *graph = lowering->graph;
  const Builder builder = for_words(graph);
  const Instruction *instruction = &lowering->instructions[index];
  const Operand *table = &lowering->tiling->kernel->operands[instruction->operand];
  const int64_t step = table->step * type_info[table->dtype].size;
  if (table->extent < 1 || (double)table->extent * (double)(llabs(step) + 1) > INT32_MAX / 2)
    return give_up(graph);

  const Lanes positions = lowering->values[instruction->inputs[0]];
  Vector misfits;
  const Vector words = low_words(graph, positions, true, &misfits);
  const Vector from_the_end = APPLY(builder, V_AND, APPLY_WITH(builder, V_SHIFT_SIGNED, 31, words),
                                    constant_bits(builder, table->extent + 1));
  const Vector indices = APPLY(builder, V_ADD, APPLY(builder, V_ADD, words, from_the_end),
                               constant_bits(builder, UINT32_MAX));
  const Vector unsigned_order = APPLY(builder, V_XOR, indices, constant_bits(builder, INT32_MIN));
  Vector bad = APPLY(builder, V_GREATER, unsigned_order,
                     constant_bits(builder, INT32_MIN + table->extent - 1));
  bad = misfits ? APPLY(builder, V_OR, bad, misfits) : bad;

  int first = 0;
  while (!shares_positions(lowering, first, index))
    first++;
  if (first == index) {
    const Call report = {.instruction = instruction, .count = graph->words};
    const Vector shown = graph->varies[bad] ? where_live(lowering, bad, -1) : bad;
    add_effect(lowering, APPLY_WITH(builder, V_REPORT, add_call(graph, report), shown, 0,
                                    positions.longs[0], positions.longs[1]));
  }
  const Vector safe = APPLY(builder, V_AND_NOT, bad, indices);
  return step > 0 && !(step & (step - 1))
             ? APPLY_WITH(builder, V_SHIFT_LEFT, __builtin_ctzll(step), safe)
             : APPLY(builder, V_MULTIPLY, safe, constant_bits(builder, step));
}

/* Where four neighbouring words start that include this gather's and lie among those that its
 * positions fetch anyway. Returns false if there are none. */
static bool find_quad(const Lowering *lowering, int index, Access *quad) {
  const Access own = lowering->accesses[index];
  int64_t low = own.displacement, high = low;
  for (int i = 0; i < lowering->count; i++) {
    const Access other = lowering->accesses[i];
    if (shares_positions(lowering, i, index) &&
        lowering->instructions[i].operand == lowering->instructions[index].operand) {
      low = other.displacement < low ? other.displacement : low;
      high = other.displacement > high ? other.displacement : high;
    }
  }
  *quad = own;
  quad->displacement -= (own.displacement - low) % 16;
  if (quad->displacement > high - 12)
    quad->displacement = high - 12;
  return size_of(own) == 4 && high - low >= 12 && high - low < 16 * MAX_FIELDS;
}

Lanes lower_gather(Lowering *lowering, int index) {
  Graph *graph = lowering->graph;
  const Access access = lowering->accesses[index];
  const int64_t stride = stride_of(lowering, access);
  Vector offsets = checked_offsets(lowering, index);
  const bool is_one_row = !(lowering->forms[lowering->instructions[index].inputs[0]] & FORM_ROW);
  if (lowering->fill == FILL_ONE || (is_one_row && stride == 0))
    return load_repeated(lowering, access, offsets);
  if (is_one_row && stride == size_of(access))
    return load_contiguous(lowering, access, (Lanes){0}, offsets);

  Access quad;
  if (stride == 0 && find_quad(lowering, index, &quad)) {
    Vector quads[4];
    for (int i = 0; i < 4; i++)
      quads[i] = touch(lowering, V_QUADS, quad, i, 0, offsets, 0);
    const int field = (int)(access.displacement - quad.displacement) / 4;
    return (Lanes){.words = field_of_quads(graph, quads, field)};
  }
  if (stride != 0)
    offsets = APPLY(for_words(graph), V_ADD, offsets, evenly_spaced(graph, stride));
  return load_scattered(lowering, access, (Lanes){0}, offsets);
}
