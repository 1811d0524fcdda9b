/* Bringing two steps to walk one shape in one order. A step does the same work afterwards, whether
 * or not they then merge. */
#include "compiler/schedule/align.h"

/* Those of the terms, then those of the stores. */
static Access *access_at(Step *step, int index) {
  return index < step->term_count ? &step->terms[index].access
                                  : &step->stores[index - step->term_count].access;
}

/* Has the terms and stores walk another shape of the same size. */
static bool change_shape(Step *step, const Shape *shape) {
  Access order = contiguous_access(shape), changed[MAX_INSTRUCTIONS];
  int count = step->term_count + step->store_count;
  for (int i = 0; i < count; i++)
    if (!access_compose(shape, &order, &step->shape, access_at(step, i), &changed[i]))
      return false;
  for (int i = 0; i < count; i++)
    *access_at(step, i) = changed[i];
  step->shape = *shape;
  return true;
}

/* How the host walks a value that it makes. */
static Access written_access(const Step *host, const Value *value) {
  const Store *store = step_find_store(host, value);
  return store ? store->access : contiguous_access(&host->shape);
}

static bool loads_from(const Term *term, const Step *host) {
  return term->code == OP_LOAD && term->value->step == host;
}

/* The guest's first load of something that the host makes, or NULL. */
static const Term *find_link(const Step *guest, const Step *host) {
  for (const Term *term = guest->terms; term < guest->terms + guest->term_count; term++)
    if (loads_from(term, host))
      return term;
  return NULL;
}

static void reorder(Step *step, Order order) {
  Axes reduced = 0;
  for (int i = 0; i < order.count; i++)
    reduced |= (step->reduced >> order.axes[i] & 1) << i;
  for (int i = 0; i < step->term_count + step->store_count; i++)
    *access_at(step, i) = access_arrange(access_at(step, i), order);
  step->shape = shape_arrange(&step->shape, order);
  step->reduced = reduced;
}

/* Reorders the guest's axes so that it reads the link just as the host writes it. */
static bool follow_host(Step *guest, const Step *host, const Term *link) {
  Access written = written_access(host, link->value);
  if (guest->shape.ndim != host->shape.ndim || accesses_equal(&link->access, &written))
    return false;
  Order order = {0};
  for (int axis = 0; axis < host->shape.ndim; axis++)
    for (int own = 0; own < guest->shape.ndim && order.count == axis; own++)
      if (written.strides[axis] && link->access.strides[own] == written.strides[axis] &&
          guest->shape.lengths[own] == host->shape.lengths[axis])
        order.axes[order.count++] = own;
  if (order.count < host->shape.ndim)
    return false;
  reorder(guest, order);
  return true;
}

static bool agree_on_shape(Step *host, Step *guest) {
  if (shape_size(&host->shape) != shape_size(&guest->shape))
    return false;
  const Term *link = guest->shape.ndim > 1 ? find_link(guest, host) : NULL;
  return (link && follow_host(guest, host, link)) || shapes_equal(&host->shape, &guest->shape) ||
         (step_is_map(guest) && change_shape(guest, &host->shape)) ||
         (step_is_map(host) && change_shape(host, &guest->shape));
}

/* Whether the guest needs, at each point, only what the host makes at that point. */
static bool reads_pointwise(const Step *guest, const Step *host) {
  for (const Term *term = guest->terms; term < guest->terms + guest->term_count; term++) {
    if (!loads_from(term, host))
      continue;
    const Store *store = step_find_store(host, term->value);
    Access written = written_access(host, term->value);
    if ((store && (store->code != OP_STORE || store->value->initial)) ||
        !accesses_equal(&term->access, &written))
      return false;
  }
  return true;
}

bool steps_are_linked(const Step *host, const Step *guest) {
  return find_link(guest, host) != NULL;
}

bool align_steps(Step *host, Step *guest) {
  return agree_on_shape(host, guest) && reads_pointwise(guest, host);
}
