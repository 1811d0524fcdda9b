#include "compiler/layout.h"

#include <stdlib.h>
#include <string.h>

Order natural_order(Axes axes) {
  Order order = {0};
  for (int axis = 0; axes >> axis; axis++)
    if (axes >> axis & 1)
      order.axes[order.count++] = axis;
  return order;
}

/* A stride of 0 counts as the largest, so that a broadcast axis goes outermost. */
static uint64_t stride_width(int64_t stride) { return (uint64_t)llabs(stride) - 1; }

void sort_by_stride(Order *order, Axes axes, const Access *access) {
  for (int i = 0; i < order->count; i++) {
    for (int k = i + 1; k < order->count; k++) {
      uint8_t outer = order->axes[i], inner = order->axes[k];
      if ((axes >> outer & axes >> inner & 1) &&
          stride_width(access->strides[outer]) < stride_width(access->strides[inner])) {
        order->axes[i] = inner;
        order->axes[k] = outer;
      }
    }
  }
}

Shape shape_of(int ndim, const int64_t *lengths) {
  Shape shape = {.ndim = ndim};
  for (int axis = 0; axis < ndim; axis++)
    shape.lengths[axis] = lengths[axis];
  return shape;
}

int64_t shape_size(const Shape *shape) {
  uint64_t size = 1; /* may wrap on the way to a length of 0 */
  for (int axis = 0; axis < shape->ndim; axis++)
    size *= (uint64_t)shape->lengths[axis];
  return (int64_t)size;
}

bool shapes_equal(const Shape *a, const Shape *b) {
  return a->ndim == b->ndim && memcmp(a->lengths, b->lengths, a->ndim * sizeof(int64_t)) == 0;
}

Axes long_axes(const Shape *shape) {
  Axes axes = 0;
  for (int axis = 0; axis < shape->ndim; axis++)
    axes |= (Axes)(shape->lengths[axis] > 1) << axis;
  return axes;
}

Shape shape_select(const Shape *shape, Axes axes) {
  return shape_arrange(shape, natural_order(axes & ((1U << shape->ndim) - 1)));
}

Shape shape_arrange(const Shape *shape, Order order) {
  Shape arranged = {.ndim = order.count};
  for (int i = 0; i < order.count; i++)
    arranged.lengths[i] = shape->lengths[order.axes[i]];
  return arranged;
}

Access contiguous_access(const Shape *shape) {
  Access access = {0};
  int64_t stride = shape_size(shape) > 0;
  for (int axis = shape->ndim - 1; axis >= 0; axis--) {
    access.strides[axis] = shape->lengths[axis] > 1 ? stride : 0;
    stride *= shape->lengths[axis];
  }
  return access;
}

bool accesses_equal(const Access *a, const Access *b) { return memcmp(a, b, sizeof(Access)) == 0; }

bool access_is_contiguous(const Access *access, const Shape *shape) {
  Access contiguous = contiguous_access(shape);
  contiguous.offset = access->offset;
  return accesses_equal(access, &contiguous);
}

/* Whether no distance from an element of `b` to one of `a` is a multiple of `period`. With a period
 * of 0, whether one lies wholly before the other. */
static bool differ_modulo(const Access *a, const Access *b, const Shape *shape, int64_t period) {
  int64_t least = a->offset - b->offset, greatest = least;
  for (int axis = 0; axis < shape->ndim; axis++) {
    int64_t moves[] = {a->strides[axis], -b->strides[axis]};
    for (int i = 0; i < 2; i++)
      if (period == 0 || moves[i] % period != 0)
        *(moves[i] < 0 ? &least : &greatest) += moves[i] * (shape->lengths[axis] - 1);
  }
  if (period == 0)
    return least > 0 || greatest < 0;
  int64_t phase = (least % period + period) % period;
  return phase > 0 && phase + (greatest - least) < period;
}

bool accesses_are_disjoint(const Access *a, const Access *b, const Shape *shape) {
  bool disjoint = differ_modulo(a, b, shape, 0);
  for (int axis = 0; axis < shape->ndim && !disjoint; axis++)
    disjoint = differ_modulo(a, b, shape, llabs(a->strides[axis]));
  return disjoint;
}

Axes moving_axes(const Access *access) {
  Axes axes = 0;
  for (int axis = 0; axis < TNP_MAX_DIMS; axis++)
    axes |= (Axes)(access->strides[axis] != 0) << axis;
  return axes;
}

Access access_arrange(const Access *access, Order order) {
  Access arranged = {.offset = access->offset};
  for (int i = 0; i < order.count; i++)
    arranged.strides[i] = access->strides[order.axes[i]];
  return arranged;
}

Access access_spread(const Access *access, Order order) {
  Access spread = {.offset = access->offset};
  for (int i = 0; i < order.count; i++)
    spread.strides[order.axes[i]] = access->strides[i];
  return spread;
}

/* One digit of a mixed-radix index: adjacent inner axes that can be merged into one stride. */
typedef struct Digit {
  int64_t radix, stride;
  int64_t lowest, highest; /* the range that the outer access gives this digit */
} Digit;

/* Least significant first. */
static int find_digits(const Shape *shape, const Access *access, Digit *digits) {
  int count = 0;
  for (int axis = shape->ndim - 1; axis >= 0; axis--) {
    int64_t length = shape->lengths[axis], stride = access->strides[axis];
    if (length == 1)
      continue;
    if (count > 0 && stride == digits[count - 1].stride * digits[count - 1].radix)
      digits[count - 1].radix *= length;
    else
      digits[count++] = (Digit){.radix = length, .stride = stride};
  }
  return count;
}

/* The composition is affine if no digit of the inner position ever carries. */
bool access_compose(const Shape *outer_shape, const Access *outer, const Shape *inner_shape,
                    const Access *inner, Access *composed) {
  Digit digits[TNP_MAX_DIMS];
  int count = find_digits(inner_shape, inner, digits);
  Access result = {.offset = inner->offset};

  int64_t rest = outer->offset;
  for (Digit *digit = digits; digit < digits + count; rest /= digit++->radix) {
    digit->lowest = digit->highest = rest % digit->radix;
    result.offset += digit->lowest * digit->stride;
  }

  for (int axis = 0; axis < outer_shape->ndim; axis++) {
    bool backwards = outer->strides[axis] < 0;
    rest = llabs(outer->strides[axis]);
    for (Digit *digit = digits; digit < digits + count && rest; rest /= digit++->radix) {
      int64_t move = backwards ? -(rest % digit->radix) : rest % digit->radix;
      *(backwards ? &digit->lowest : &digit->highest) += move * (outer_shape->lengths[axis] - 1);
      if (digit->lowest < 0 || digit->highest >= digit->radix)
        return false;
      result.strides[axis] += move * digit->stride;
    }
  }
  *composed = result;
  return true;
}
