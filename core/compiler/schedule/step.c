#include "compiler/schedule/step.h"

#include <string.h>

Term load_term(Value *value, const Access *access) {
  bool is_literal = value->kind == VALUE_CONSTANT && !moving_axes(access);
  return (Term){value, *access, is_literal ? OP_CONSTANT : OP_LOAD, {0}};
}

static void *make_room(Compiler *compiler, void *items, int count, int *capacity, size_t size) {
  if (count < *capacity)
    return items;
  *capacity = 2 * count + 1;
  void *larger = require_memory(compiler, region_allocate(&compiler->region, *capacity, size));
  return count ? memcpy(larger, items, count * size) : larger;
}

int step_add_term(Compiler *compiler, Step *step, const Term *term) {
  step->terms =
      make_room(compiler, step->terms, step->term_count, &step->term_capacity, sizeof(Term));
  step->terms[step->term_count] = *term;
  return step->term_count++;
}

void step_add_store(Compiler *compiler, Step *step, Store store) {
  store.further = step_find_store(step, store.value, NULL) != NULL;
  step->stores =
      make_room(compiler, step->stores, step->store_count, &step->store_capacity, sizeof(Store));
  step->stores[step->store_count++] = store;
}

void step_restart(Step *step, const Step *model) {
  step->node = model->node;
  step->device = model->device;
  step->position = model->position;
  step->shape = model->shape;
  step->reduced = model->reduced;
  step->term_count = step->store_count = 0;
}

void step_copy(Compiler *compiler, Step *step, const Step *model) {
  step_restart(step, model);
  for (int i = 0; i < model->term_count; i++)
    step_add_term(compiler, step, &model->terms[i]);
  for (int i = 0; i < model->store_count; i++)
    step_add_store(compiler, step, model->stores[i]);
}

int step_find_term(const Step *step, const Term *wanted) {
  for (const Term *term = step->terms; term < step->terms + step->term_count; term++)
    if (term->value == wanted->value &&
        (term->code == TERM_SOURCE) == (wanted->code == TERM_SOURCE) &&
        accesses_equal(&term->access, &wanted->access))
      return (int)(term - step->terms);
  return -1;
}

const Store *step_find_store(const Step *step, const Value *value, const Access *access) {
  for (const Store *store = step->stores; store < step->stores + step->store_count; store++)
    if (store->value == value && (!access || accesses_equal(&store->access, access)))
      return store;
  return NULL;
}

bool step_is_plain_gather(const Step *step) {
  if (!step_is_map(step) || step->store_count != 1)
    return false;
  const Term *stored = &step->terms[step->stores[0].term];
  return stored->code == OP_GATHER && step->terms[stored->inputs[0]].code == OP_LOAD;
}

bool step_is_row_program(const Step *step) {
  if (!step->reduced)
    return false;
  int reductions = 0, stores_of_rows = 0;
  for (const Term *term = step->terms; term < step->terms + step->term_count; term++) {
    reductions += is_reduction(term->code);
    for (int i = 0; i < term_input_count(term); i++)
      if (is_reduction(step->terms[term->inputs[i]].code))
        return true;
  }
  for (const Store *store = step->stores; store < step->stores + step->store_count; store++) {
    bool for_row = !(moving_axes(&store->access) & step->reduced);
    if (for_row != is_reduction(step->terms[store->term].code))
      return true;
    stores_of_rows += for_row;
  }
  return reductions != 1 || stores_of_rows != 1;
}

bool step_can_fail(const Step *step) {
  for (const Term *term = step->terms; term < step->terms + step->term_count; term++)
    if (term_can_fail(term))
      return true;
  return step->node && step->node->fallible;
}

static bool misses_stores(const Step *step, const Value *result, const Access *access) {
  for (const Store *store = step->stores; store < step->stores + step->store_count; store++)
    if (store->value == result && !accesses_are_disjoint(access, &store->access, &step->shape))
      return false;
  return true;
}

/* Whether every back end is sure to finish reading an element before it stores over it. */
static bool loads_before_storing(const Step *step, const Access *access) {
  if (!step->reduced)
    return !step_is_plain_gather(step);
  return (moving_axes(access) & step->reduced) && step_is_row_program(step);
}

bool step_can_store_over(const Step *step, const Value *result, const Value *value) {
  for (const Term *term = step->terms; term < step->terms + step->term_count; term++) {
    if (!term_reads(term) || term->value != value)
      continue;
    if (term->code == TERM_SOURCE)
      return false;
    if (step_find_store(step, result, &term->access) ? !loads_before_storing(step, &term->access)
                                                     : !misses_stores(step, result, &term->access))
      return false;
  }
  return true;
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
    return term_reads(&step->terms[index]) ? step->terms[index].value : NULL;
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

void step_count_readers(const Step *step, int change) {
  for (const Term *term = step->terms; term < step->terms + step->term_count; term++)
    if (term_reads(term))
      term->value->readers += change;
  for (const Store *store = step->stores; store < step->stores + step->store_count; store++)
    if (!store->further && store->value->initial)
      store->value->initial->readers += change;
}

Shape scattered_shape(const Node *scatter) {
  Shape shape = scatter->operands[0].shape;
  for (int axis = 0; axis < shape.ndim; axis++)
    if (shape.lengths[axis] == 1 && axis != scatter->operation->axis)
      shape.lengths[axis] = scatter->shape.lengths[axis];
  return shape;
}

void find_last_fallible(Block *block) {
  block->last_fallible = 0;
  for (int i = 0; i < block->node_count; i++)
    if (block->steps[i] && step_can_fail(block->steps[i]))
      block->last_fallible = i + 1;
}
