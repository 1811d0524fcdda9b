#include "backends/cpu/interpreter/idioms.h"

#include <string.h>

int instruction_input_count(const Instruction *instruction) {
  if (instruction->code < ELEMENTWISE_COUNT)
    return operation_info[instruction->code].operand_count;
  return instruction->code != OP_LOAD && instruction->code != OP_CONSTANT &&
         instruction->code != OP_IOTA;
}

static bool is_private(const Kernel *kernel, int index, Opcode code) {
  if (kernel->instructions[index].code != code)
    return false;
  int uses = 0;
  for (int i = index + 1; i < kernel->instruction_count; i++)
    for (int j = 0; j < instruction_input_count(&kernel->instructions[i]); j++)
      uses += kernel->instructions[i].inputs[j] == index;
  return uses == 1;
}

static bool is_one(const Instruction *instruction) {
  float narrow;
  double wide;
  if (instruction->code != OP_CONSTANT)
    return false;
  memcpy(&narrow, instruction->constant, sizeof narrow);
  memcpy(&wide, instruction->constant, sizeof wide);
  return instruction->dtype == TNP_FLOAT32 ? narrow == 1 : wide == 1;
}

bool find_logistic(const Kernel *kernel, int index, Logistic *found) {
  const Instruction *all = kernel->instructions, *division = &all[index];
  if (division->code != OP_DIVIDE || !(FLOATS >> division->dtype & 1))
    return false;
  const int numerator = division->inputs[0], sum = division->inputs[1];
  if (!is_private(kernel, sum, OP_ADD))
    return false;
  const bool one_is_first = is_one(&all[all[sum].inputs[0]]);
  const int one = all[sum].inputs[!one_is_first], exponential = all[sum].inputs[one_is_first];
  if (!is_one(&all[one]) || !is_private(kernel, exponential, OP_EXP))
    return false;
  const int negation = all[exponential].inputs[0];
  if (!is_private(kernel, negation, OP_NEGATIVE))
    return false;
  *found = (Logistic){all[negation].inputs[0], {negation, exponential, sum}};
  return all[numerator].code == OP_CONSTANT || numerator == found->argument;
}
