#include "compiler/schedule/step.h"

enum {
  FUSED_INSTRUCTIONS = 64,
  MATMUL_OPERANDS = 3,
  IOTA_INSTRUCTIONS = 3 /* with the constant and the addition for an offset */
};

bool step_fits(const Step *step, int more_instructions, int more_operands) {
  int instructions = more_instructions + step->term_count + step->store_count;
  int operands = more_operands + step->store_count + (step->node ? MATMUL_OPERANDS : 0);
  for (const Term *term = step->terms; term < step->terms + step->term_count; term++) {
    operands += term->code == OP_LOAD || term->code == OP_IOTA;
    instructions += term->code == OP_IOTA ? IOTA_INSTRUCTIONS - 1 : 0;
  }
  return instructions <= FUSED_INSTRUCTIONS && operands <= MAX_OPERANDS;
}

int step_find_term(const Step *step, const Value *value, const Access *access) {
  for (int i = 0; i < step->term_count; i++)
    if (step->terms[i].value == value && accesses_equal(&step->terms[i].access, access))
      return i;
  return -1;
}

const Store *step_find_store(const Step *step, const Value *value) {
  for (int i = 0; i < step->store_count; i++)
    if (step->stores[i].value == value)
      return &step->stores[i];
  return NULL;
}

int step_write_count(const Step *step) {
  return step->store_count + (step->node ? step->node->result_count : 0);
}

Value *step_write(const Step *step, int index) {
  if (index >= step->store_count)
    return step->node->results[index - step->store_count];
  return step->stores[index].further ? NULL : step->stores[index].value;
}

static int operand_count(const Step *step) { return step->node ? step->node->operand_count : 0; }

int step_read_count(const Step *step) {
  return step->term_count + operand_count(step) + step_write_count(step);
}

static Value *any_read(const Step *step, int index) {
  if (index < step->term_count)
    return step->terms[index].code == OP_LOAD ? step->terms[index].value : NULL;
  index -= step->term_count;
  if (index < operand_count(step))
    return step->node->operands[index].base;
  const Value *written = step_write(step, index - operand_count(step));
  return written ? written->initial : NULL;
}

Value *step_read(const Step *step, int index) {
  Value *value = any_read(step, index);
  return value && value->kind != VALUE_CONSTANT && value->step != step ? value : NULL;
}

void step_note_reads(const Step *step) {
  for (int i = 0, count = step_read_count(step); i < count; i++) {
    Value *value = step_read(step, i);
    if (value && value->last_read < step->position)
      value->last_read = step->position;
  }
}
