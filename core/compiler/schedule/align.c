/* Giving two steps the same loop shape and axis order. */
#include "compiler/schedule/align.h"

/* Indexes the accesses of the terms, followed by those of the stores. */
static Access *access_at(Step *step, int index) {
  return index < step->term_count ? &step->terms[index].access
                                  : &step->stores[index - step->term_count].access;
}

/* Reshapes the step's loop to another shape of the same size, if all its accesses allow that. */
static bool change_shape(Step *step, const Shape *shape) {
  Access order = contiguous_access(shape), changed;
  int count = step->term_count + step->store_count;
  for (int i = 0; i < count; i++)
    if (!access_compose(shape, &order, &step->shape, access_at(step, i), &changed))
      return false;
  for (int i = 0; i < count; i++)
    access_compose(shape, &order, &step->shape, access_at(step, i), access_at(step, i));
  step->shape = *shape;
  return true;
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

/* Permutes the guest's axes so that its access `own` has the strides of the host's access. Returns
 * false if the accesses are equal already, or no permutation works. */
static bool follow(Step *guest, const Access *own, const Step *host, const Access *hosts) {
  if (guest->shape.ndim != host->shape.ndim || accesses_equal(own, hosts))
    return false;
  Order order = {0};
  Axes taken = 0;
  for (int axis = 0; axis < host->shape.ndim; axis++) {
    for (int mine = 0; mine < guest->shape.ndim && order.count == axis; mine++) {
      if (!(taken >> mine & 1) && own->strides[mine] == hosts->strides[axis] &&
          guest->shape.lengths[mine] == host->shape.lengths[axis]) {
        order.axes[order.count++] = mine;
        taken |= 1U << mine;
      }
    }
  }
  if (order.count < host->shape.ndim)
    return false;
  reorder(guest, order);
  return true;
}

/* Permutes the guest's axes to match the host's, going by its first load of a value that the host
 * produces. */
static bool follow_host(Step *guest, const Step *host, const Step *maker) {
  for (const Term *term = guest->terms; term < guest->terms + guest->term_count; term++) {
    if (term->code != OP_LOAD || term->value->step != maker)
      continue;
    const Store *store = step_find_store(host, term->value, NULL);
    Access own = term->access, written = store ? store->access : contiguous_access(&host->shape);
    return follow(guest, &own, host, &written);
  }
  return false;
}

/* Broadcasts a map that has one point for each of the host's rows to the host's full shape. */
static bool spread_along_rows(Step *map, const Step *host) {
  Order kept = natural_order(long_axes(&host->shape) & ~host->reduced);
  Shape rows = shape_arrange(&host->shape, kept);
  if (!change_shape(map, &rows))
    return false;
  for (int i = 0; i < map->term_count + map->store_count; i++)
    *access_at(map, i) = access_spread(access_at(map, i), kept);
  map->shape = host->shape;
  return true;
}

static int64_t size_without(const Step *step, Axes axes) {
  Shape rest = shape_select(&step->shape, ~axes);
  return shape_size(&rest);
}

bool sizes_can_align(const Step *host, Axes host_unrolled, const Step *guest, Axes guest_unrolled) {
  int64_t size = size_without(guest, guest_unrolled);
  return size == size_without(host, host_unrolled) ||
         (step_is_map(guest) && size == size_without(host, host_unrolled | host->reduced));
}

bool align_steps(Step *host, Step *guest, const Step *maker) {
  if (shape_size(&host->shape) != shape_size(&guest->shape))
    return spread_along_rows(guest, host);
  if (follow_host(guest, host, maker) || shapes_equal(&host->shape, &guest->shape))
    return !host->reduced || !guest->reduced || host->reduced == guest->reduced;
  return (step_is_map(guest) && change_shape(guest, &host->shape)) ||
         (step_is_map(host) && change_shape(host, &guest->shape));
}
