/* Shapes, and accesses: the offset and strides to which every view reduces. */
#ifndef TNP_COMPILER_LAYOUT_H
#define TNP_COMPILER_LAYOUT_H

#include <stdbool.h>

#include "binding/array.h"

typedef struct Shape {
  int ndim;
  int64_t lengths[TNP_MAX_DIMS];
} Shape;

/* Maps a point p of some shape to the element offset + dot(p, strides). Strides are 0 along axes of
 * length 1 and past the last axis, so that accesses can be compared with memcmp. */
typedef struct Access {
  int64_t offset;
  int64_t strides[TNP_MAX_DIMS];
} Access;

/* A bit for each axis. */
typedef uint32_t Axes;

/* Some axes, in some order. */
typedef struct Order {
  int count;
  uint8_t axes[TNP_MAX_DIMS];
} Order;

Order natural_order(Axes axes);

/* Permutes `axes` within the order so that their strides decrease. Other axes keep their places. */
void sort_by_stride(Order *order, Axes axes, const Access *access);

Shape shape_of(int ndim, const int64_t *lengths);
int64_t shape_size(const Shape *shape);
bool shapes_equal(const Shape *a, const Shape *b);

/* The axes longer than 1. */
Axes long_axes(const Shape *shape);
Shape shape_select(const Shape *shape, Axes axes);
Shape shape_arrange(const Shape *shape, Order order);

Access contiguous_access(const Shape *shape);
bool accesses_equal(const Access *a, const Access *b);
bool access_is_contiguous(const Access *access, const Shape *shape);

/* False unless the two are sure to reach no element in common. */
bool accesses_are_disjoint(const Access *a, const Access *b, const Shape *shape);

/* The axes whose stride is not 0. */
Axes moving_axes(const Access *access);
Access access_arrange(const Access *access, Order order);

/* The inverse of access_arrange, leaving 0 along the axes that the order lacks. */
Access access_spread(const Access *access, Order order);

/* Composes two accesses. `outer` maps points of `outer_shape` to C-order indices into
 * `inner_shape`, and `inner` maps those points to storage. If no single access does both, returns
 * false and leaves `composed` unchanged. */
bool access_compose(const Shape *outer_shape, const Access *outer, const Shape *inner_shape,
                    const Access *inner, Access *composed);

#endif
