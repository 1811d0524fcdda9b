/* Unrolling a step's short axes. A step over n 3-vectors becomes a step over n points. Each term
 * that differs between the components becomes three terms, and the others stay single. */
#include "compiler/schedule/align.h"

typedef struct Unroller {
  Compiler *compiler;
  const Step *step;
  Step *unrolled;
  Order kept;
  int64_t place[TNP_MAX_DIMS]; /* the current index along each unrolled axis; 0 for the others */
  int copies[MAX_TERMS];       /* each term's copy for the current index, plus 1 */
} Unroller;

Axes short_axes(const Step *step, int64_t longest) {
  Axes axes = 0;
  for (int axis = 0; axis < step->shape.ndim && !step->node; axis++)
    axes |= (Axes)(step->shape.lengths[axis] <= longest) << axis;
  return axes & ~step->reduced;
}

static Access access_at_place(const Unroller *unroller, const Access *access) {
  Access fixed = access_arrange(access, unroller->kept);
  for (int axis = 0; axis < unroller->step->shape.ndim; axis++)
    fixed.offset += unroller->place[axis] * access->strides[axis];
  return fixed;
}

/* Recursion is bounded by the size of a kernel. */
static int copy_term(Unroller *unroller, int index) {
  if (unroller->copies[index])
    return unroller->copies[index] - 1;
  Term term = unroller->step->terms[index];
  term.access = access_at_place(unroller, &term.access);
  if (term.code == OP_LOAD)
    term = load_term(term.value, &term.access);
  int copy = step_find_term(unroller->unrolled, &term);
  if (copy < 0) {
    for (int i = 0; i < term_input_count(&term); i++)
      term.inputs[i] = copy_term(unroller, term.inputs[i]);
    copy = step_add_term(unroller->compiler, unroller->unrolled, &term);
  }
  unroller->copies[index] = copy + 1;
  return copy;
}

static bool copy_place(Unroller *unroller) {
  const Step *step = unroller->step;
  for (int i = 0; i < step->term_count; i++)
    unroller->copies[i] = 0;
  for (int i = 0; i < step->store_count; i++) {
    Store store = step->stores[i];
    store.access = access_at_place(unroller, &store.access);
    store.term = copy_term(unroller, store.term);
    step_add_store(unroller->compiler, unroller->unrolled, store);
  }
  return unroller->unrolled->term_count + unroller->unrolled->store_count <= MAX_TERMS;
}

/* Returns false after the last place. */
static bool next_place(Unroller *unroller, Axes axes) {
  const Shape *shape = &unroller->step->shape;
  for (int axis = shape->ndim - 1; axis >= 0; axis--) {
    if (axes >> axis & 1 && ++unroller->place[axis] < shape->lengths[axis])
      return true;
    unroller->place[axis] = 0;
  }
  return false;
}

bool unroll_step(Compiler *compiler, const Step *step, Axes axes, Step *unrolled) {
  if (!axes) {
    step_copy(compiler, unrolled, step);
    return true;
  }
  Unroller unroller = {.compiler = compiler,
                       .step = step,
                       .unrolled = unrolled,
                       .kept = natural_order(long_axes(&step->shape) & ~axes)};
  step_restart(unrolled, step);
  unrolled->shape = shape_arrange(&step->shape, unroller.kept);
  unrolled->reduced = 0;
  for (int i = 0; i < unroller.kept.count; i++)
    unrolled->reduced |= (step->reduced >> unroller.kept.axes[i] & 1) << i;
  do {
    if (!copy_place(&unroller))
      return false;
  } while (next_place(&unroller, axes));
  return true;
}
