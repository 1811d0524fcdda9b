/* Planning memory. A backward pass lets each value share memory with an operand whose last use is
 * to compute it. Whole chains of values are then computed in place: in an output, in the input that
 * they are written back to, or in one piece of the arena. A forward pass then assigns those pieces
 * their offsets. */
#include <limits.h>

#include "base/error.h"
#include "compiler/schedule/arena.h"
#include "compiler/schedule/step.h"

/* Whether the step can write `result` in place over `value`. */
static bool can_overwrite(const Step *step, const Value *result, const Value *value) {
  if (value->size != result->size || value->device != result->device ||
      type_info[value->dtype].size != type_info[result->dtype].size)
    return false;
  const Store *store = step_find_store(step, result, NULL);
  if (result->initial ? result->initial != value : !store)
    return false;
  if (step_is_matmul(step) && value->step == step && value->dtype != result->dtype)
    return false;
  if (value->readers == 1 && result->initial)
    return true;

  for (int i = 0; step->node && i < step->node->operand_count; i++)
    if (step->node->operands[i].base == value)
      return false;
  for (int i = 0, count = step_write_count(step); i < count; i++) {
    const Value *other = step_write(step, i);
    if (other && other != result && other->initial == value)
      return false;
  }
  return !store || step_can_store_over(step, result, value);
}

/* Whether the run can fail once the value's step has begun to write. A scatter checks its positions
 * first. */
static bool can_fail_after(const Block *block, const Value *value, const Value *input) {
  const Step *step = value->step;
  bool checks_first = step->node && step->node->kind == NODE_LOWERED && value->initial == input;
  return step->position < block->last_fallible + !checks_first;
}

/* Whether the value can be written over the input: the program must be done reading the input, and
 * the caller must still find it intact if the run fails. */
static bool can_live_in(const Block *block, const Value *value, const Value *input) {
  const Step *step = value->step;
  bool must_survive_failure = !block->parent && input->device == CPU;
  if (must_survive_failure && can_fail_after(block, value, input) && value->patches != input)
    return false;
  return step->position > input->last_read ||
         (step->position == input->last_read && can_overwrite(step, value, input));
}

static bool offer_memory(const Block *block, const Value *result, Value *value) {
  const Step *step = result->step;
  if (!value || value->kind != VALUE_COMPUTED || value_escapes(value) || value->handed_on ||
      value->last_read > step->position || !can_overwrite(step, result, value) ||
      (result->home->kind == VALUE_INPUT && !can_live_in(block, value, result->home)))
    return false;
  value->home = result->home;
  value->handed_on = true;
  return true;
}

static void share_memory(Compiler *compiler, Block *block, Value *result) {
  const Step *step = result->step;
  if (!result->home)
    result->home = result;
  if (result->replaces && can_live_in(block, result, result->replaces)) {
    result->home = result->replaces;
  } else if (result->replaces) {
    APPEND(compiler, block->late_copies, block->late_copy_count,
           ((WriteBack){result->replaces, result}));
    result->last_read = INT_MAX;
  }

  if (result->initial) {
    offer_memory(block, result, result->initial);
  } else if (step_find_store(step, result, NULL)) {
    if (step->node && offer_memory(block, result, step->node->results[0]))
      return;
    for (int i = 0; i < step->term_count; i++)
      if (offer_memory(block, result, step_read(step, i)))
        return;
  }
}

static Arena *arena_for(Compiler *compiler, Block *block, int device) {
  for (int i = 0; i < block->arena_count; i++)
    if (block->arenas[i].device == device)
      return &block->arenas[i];
  APPEND(compiler, block->arenas, block->arena_count, (Arena){.device = device});
  return &block->arenas[block->arena_count - 1];
}

static void take_memory(Compiler *compiler, Block *block, const Value *value) {
  Value *home = value ? value->home : NULL;
  if (!home || home->slot || home->placed || home->size == 0)
    return;
  home->placed = true;
  home->offset = arena_take(arena_for(compiler, block, home->device), value_bytes(home));
  if (home->offset < 0)
    require_ok(compiler, FAIL(TNP_OUT_OF_MEMORY, "out of memory: the arrays are too large"));
}

static void give_memory_if_dead(Compiler *compiler, Block *block, Value *value, int position) {
  if (!value || !value->placed || value->last_read > position)
    return;
  arena_give(arena_for(compiler, block, value->device), value->offset, value_bytes(value));
  value->last_read = INT_MAX;
}

static void lay_out(Compiler *compiler, Block *block, const Step *step) {
  int writes = step_write_count(step), reads = step_read_count(step);
  for (int i = 0; i < writes; i++)
    take_memory(compiler, block, step_write(step, i));
  for (int i = 0; i < reads; i++)
    give_memory_if_dead(compiler, block, step_read(step, i), step->position);
  for (int i = 0; i < writes; i++)
    give_memory_if_dead(compiler, block, step_write(step, i), step->position);
}

/* Merging has moved some reads to earlier steps. */
static void find_last_reads(const Block *block) {
  for (int i = 0; i < block->port_count; i++)
    if (block->ports[i])
      block->ports[i]->last_read = 0;
  for (int i = 0; i < block->node_count; i++) {
    const Step *step = block->steps[i];
    if (!step)
      continue;
    step_note_reads(step);
    for (int k = 0; k < step_write_count(step); k++)
      if (step_write(step, k))
        step_write(step, k)->last_read = 0;
  }
}

/* Sets `patches` if saving the elements that the write changes is much cheaper than copying the
 * whole array. */
static void find_patched_input(Value *value) {
  enum { KERNEL_COST = 512, SAVING_RATIO = 8 };
  Value *initial = value->initial;
  if (!value->reaches_caller || !initial || (initial->kind != VALUE_INPUT && !initial->patches))
    return;
  const Step *step = value->step;
  double cost = (double)step->store_count * (double)(shape_size(&step->shape) + KERNEL_COST);
  if (step->node && step->node->kind == NODE_LOWERED) {
    Shape scattered = scattered_shape(step->node);
    cost = (double)shape_size(&scattered) + 2 * KERNEL_COST;
  } else if (step->node && !step_is_matmul(step)) {
    return;
  }
  if (SAVING_RATIO * (cost + (double)initial->undo_cost) > (double)value->size)
    return;
  value->undo_cost = initial->undo_cost + (int64_t)cost;
  value->patches = initial->kind == VALUE_INPUT ? initial : initial->patches;
}

/* If the value is written in place while the run can still fail, marks it for rollback, along with
 * the earlier updates that it builds on. */
static void mark_undone(const Block *block, Value *value) {
  if (!value->patches || value->home != value->patches ||
      !can_fail_after(block, value, value->patches))
    return;
  for (; value->patches && !value->is_undone; value = value->initial)
    value->is_undone = true;
}

void plan_memory(Compiler *compiler, Block *block) {
  find_last_reads(block);
  find_last_fallible(block);
  for (int i = 0; i < block->port_count; i++)
    if (block->ports[i])
      block->ports[i]->home = block->ports[i];
  for (int i = 0; i < block->node_count; i++) {
    const Step *step = block->steps[i];
    for (int k = 0; step && k < step_write_count(step); k++)
      if (step_write(step, k))
        find_patched_input(step_write(step, k));
  }

  for (int i = block->node_count - 1; i >= 0; i--) {
    const Step *step = block->steps[i];
    for (int k = 0; step && k < step_write_count(step); k++) {
      if (!step_write(step, k))
        continue;
      share_memory(compiler, block, step_write(step, k));
      mark_undone(block, step_write(step, k));
    }
  }
  /* The second buffer holds the state during every other iteration, so nothing may share it. */
  for (int i = 0; i < block->late_copy_count; i++)
    if (is_double_buffered(block, block->late_copies[i]))
      take_memory(compiler, block, block->late_copies[i].value);
  for (int i = 0; i < block->node_count; i++)
    if (block->steps[i])
      lay_out(compiler, block, block->steps[i]);
}
