#include "compiler/schedule/limits.h"

#include <stdlib.h>
#include <string.h>

enum {
  MATMUL_OPERANDS = 3,
  IOTA_INSTRUCTIONS = 3, /* with the constant and the addition for an offset */

  /* One worker takes a whole row of a row program, so there must be enough rows to occupy every
   * worker, or the rows must be short. */
  MANY_ROWS_ON_CPU = 16,
  MANY_ROWS_ON_GPU = 64,
  SHORT_ROW = 16384,
  MAX_REDUCTIONS = 16,         /* a back end may recompute the row for each reduction */
  SMALL_STRIDED_PROGRAM = 1024 /* the most points allowed when rows are strided */
};

bool operand_use_of_term(const Step *step, const Term *term, OperandUse *use) {
  const Term *read = has_source(term->code) ? &step->terms[term->inputs[1]] : term;
  *use = (OperandUse){.code = term->code, .value = read->value, .access = &read->access};
  if (term->code == OP_GATHER) {
    use->extent = term->value->producer->parameters.extent;
    use->step = term->value->producer->parameters.step;
  } else if (is_counter(term->code)) {
    *use = (OperandUse){.code = OP_IOTA, .access = &term->access};
  }
  return is_load(term->code) || is_counter(term->code);
}

OperandUse operand_use_of_store(const Store *store) {
  return (OperandUse){.code = OP_STORE, .value = store->value, .access = &store->access};
}

int find_operand(const OperandList *list, const OperandUse *use) {
  for (const OperandUse *known = list->uses; known < list->uses + list->count; known++)
    if (known->value == use->value && known->code == use->code && known->extent == use->extent &&
        known->step == use->step &&
        memcmp(known->access->strides, use->access->strides, sizeof use->access->strides) == 0)
      return (int)(known - list->uses);
  return -1;
}

static bool add_use(OperandList *list, const OperandUse *use, const Step *step) {
  int index = find_operand(list, use);
  if (index < 0 && list->count == MAX_OPERANDS - (step->node ? MATMUL_OPERANDS : 0))
    return false;
  if (index < 0)
    list->uses[list->count++] = *use;
  else if (use->access->offset < list->uses[index].access->offset)
    list->uses[index] = *use;
  return true;
}

bool step_list_operands(const Step *step, OperandList *list) {
  list->count = 0;
  OperandUse use;
  for (const Term *term = step->terms; term < step->terms + step->term_count; term++)
    if (operand_use_of_term(step, term, &use) && !add_use(list, &use, step))
      return false;
  for (const Store *store = step->stores; store < step->stores + step->store_count; store++) {
    use = operand_use_of_store(store);
    if (!add_use(list, &use, step))
      return false;
  }
  return true;
}

int step_instruction_count(const Step *step) {
  int count = step->store_count;
  for (const Term *term = step->terms; term < step->terms + step->term_count; term++)
    count += term->code == OP_IOTA ? IOTA_INSTRUCTIONS : term->code != TERM_SOURCE;
  return count;
}

/* A kernel has a single label for its position errors, so its gathers must share one. A matmul's
 * epilogue cannot have gathers, masked loads or checks. */
static bool has_suitable_terms(const Step *step) {
  const char *label = NULL;
  for (const Term *term = step->terms; term < step->terms + step->term_count; term++) {
    if (step->node && (has_source(term->code) || term->code == OP_CHECK))
      return false;
    if (term->code != OP_GATHER)
      continue;
    if (label && strcmp(label, term->value->producer->label) != 0)
      return false;
    label = term->value->producer->label;
  }
  return true;
}

/* The smallest stride other than 0 along these axes, or 0 if there is none. */
static int64_t shortest_stride(const Access *access, Axes axes) {
  int64_t shortest = 0;
  for (int axis = 0; axis < TNP_MAX_DIMS; axis++) {
    int64_t stride = axes >> axis & 1 ? llabs(access->strides[axis]) : 0;
    if (stride && (!shortest || stride < shortest))
      shortest = stride;
  }
  return shortest;
}

/* Whether neighbouring rows are closer in memory than the elements of one, as in a column sum. */
static bool runs_across_memory(const Step *step, const Access *access) {
  int64_t between_rows = shortest_stride(access, ~step->reduced);
  return between_rows && between_rows < shortest_stride(access, step->reduced);
}

static bool row_program_pays(const Step *step) {
  int reductions = 0;
  for (int i = 0; i < step->term_count; i++)
    reductions += is_reduction(step->terms[i].code);
  if (reductions > MAX_REDUCTIONS)
    return false;

  Shape row = shape_select(&step->shape, step->reduced);
  int64_t points = shape_size(&step->shape), length = shape_size(&row);
  if (points <= SMALL_STRIDED_PROGRAM)
    return true;
  for (const Term *term = step->terms; term < step->terms + step->term_count; term++)
    if (term_reads(term) && runs_across_memory(step, &term->access))
      return false;
  for (const Store *store = step->stores; store < step->stores + step->store_count; store++)
    if (runs_across_memory(step, &store->access))
      return false;
  return length <= SHORT_ROW ||
         points / length >= (step->device == CPU ? MANY_ROWS_ON_CPU : MANY_ROWS_ON_GPU);
}

bool step_fits(const Step *step) {
  OperandList operands;
  return step_instruction_count(step) <= MAX_INSTRUCTIONS && step_list_operands(step, &operands) &&
         has_suitable_terms(step) && (!step_is_row_program(step) || row_program_pays(step));
}
