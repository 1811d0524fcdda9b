/* Final changes to the merged steps. Each looks at a single step. */
#include "compiler/schedule/align.h"
#include "compiler/schedule/limits.h"

/* Fewer points than this do not fill the CPU's vectors either way. */
enum { MIN_POINTS_AFTER_UNROLLING = 32 };

/* Merging can leave nothing that reads a step's results. */
static bool is_unused(const Step *step) {
  for (int i = 0; i < step->store_count; i++)
    if (step->stores[i].value->readers > 0 || value_escapes(step->stores[i].value))
      return false;
  return !step->node && !step_can_fail(step);
}

static bool crosses_in_one_stride(const Step *step, const Access *access, int axis) {
  return access->strides[axis - 1] == access->strides[axis] * step->shape.lengths[axis];
}

/* Whether the kernel can merge this axis with the one before it. */
static bool joins_previous_axis(const Step *step, int axis) {
  for (const Term *term = step->terms; term < step->terms + step->term_count; term++)
    if ((term_reads(term) || is_counter(term->code)) &&
        !crosses_in_one_stride(step, &term->access, axis))
      return false;
  for (const Store *store = step->stores; store < step->stores + step->store_count; store++)
    if (!crosses_in_one_stride(step, &store->access, axis))
      return false;
  return !(step->reduced >> (axis - 1) & 1);
}

/* The CPU's vectors run along the last axis, so a short one there would leave them mostly empty. */
static void unroll_last_axes(Compiler *compiler, Step *step, Step *draft) {
  if (step->device != CPU || step_is_plain_gather(step))
    return;
  Axes candidates = short_axes(step, longest_unrolled(CPU)), axes = 0, run = 0;
  int64_t points = shape_size(&step->shape);
  for (int axis = step->shape.ndim - 1; axis > 0 && candidates >> axis & 1; axis--) {
    points /= step->shape.lengths[axis];
    run |= 1U << axis;
    if (points >= MIN_POINTS_AFTER_UNROLLING && !joins_previous_axis(step, axis))
      axes = run;
  }
  if (!axes || !unroll_step(compiler, step, axes, draft) || !step_fits(draft))
    return;
  step_count_readers(step, -1);
  step_copy(compiler, step, draft);
  step_count_readers(step, +1);
}

/* A matmul can round to a narrow float itself, with no epilogue and no wide result in memory. */
static void narrow_product(Step *step) {
  if (!step_is_matmul(step) || step->store_count != 1)
    return;
  const Store *store = &step->stores[0];
  const Term *cast = &step->terms[store->term];
  Value *product = step->node->results[0], *result = store->value;
  if (cast->code != OP_CAST || step->terms[cast->inputs[0]].value != product ||
      product->dtype != TNP_FLOAT32 || product->readers > 1 || value_escapes(product) ||
      !type_is(result->dtype, NARROW) || result->size != product->size || result->initial ||
      !access_is_contiguous(&store->access, &step->shape))
    return;
  step->node->results[0] = result;
  step->term_count = step->store_count = 0;
}

void polish(Compiler *compiler, Block *block) {
  Step draft = {0};
  for (int i = block->node_count - 1; i >= 0; i--) {
    Step *step = block->steps[i];
    if (step && is_unused(step)) {
      step_count_readers(step, -1);
      block->steps[i] = NULL;
    } else if (step) {
      unroll_last_axes(compiler, step, &draft);
      narrow_product(step);
    }
  }
}
