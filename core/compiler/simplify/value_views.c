/* Views of values. They cost nothing at run time: each becomes the strides of an operand. */
#include "array/array.h"
#include "compiler/simplify/builder.h"

View view_of(Value *base, const Shape *shape) {
  return (View){base, *shape, contiguous_access(shape)};
}

bool view_is_whole(const View *view) {
  return shape_size(&view->shape) == view->base->size &&
         access_is_contiguous(&view->access, &view->shape);
}

bool views_equal(const View *a, const View *b) {
  return a->base == b->base && shapes_equal(&a->shape, &b->shape) &&
         accesses_equal(&a->access, &b->access);
}

View view_broadcast(const View *view, const Shape *shape) {
  View result = {view->base, *shape, {.offset = view->access.offset}};
  for (int from = view->shape.ndim - 1, to = shape->ndim - 1; from >= 0 && to >= 0; from--, to--)
    result.access.strides[to] = view->access.strides[from];
  return result;
}

View view_select(const View *view, Axes axes) {
  return view_arrange(view, natural_order(axes & ((1U << view->shape.ndim) - 1)));
}

View view_arrange(const View *view, Order order) {
  return (View){view->base, shape_arrange(&view->shape, order),
                access_arrange(&view->access, order)};
}

View view_spread(const View *view, const Shape *shape, Order order) {
  return (View){view->base, *shape, access_spread(&view->access, order)};
}

void view_describe(Compiler *compiler, const View *view, tnp_array *array) {
  const Shape *shape = &view->shape;
  require_ok(compiler, tnp_describe(array, view->base->device, view->base->dtype, shape->ndim,
                                    shape->lengths));
  array->address = (uintptr_t)(view->access.offset * array->itemsize);
  if (array->size == 0 || access_is_contiguous(&view->access, shape))
    return;
  array->contiguous = false;
  for (int axis = 0; axis < shape->ndim; axis++)
    array->strides[axis] = view->access.strides[axis];
}

View view_apply(Compiler *compiler, const tnp_operation *operation, const View *view) {
  tnp_array operand = {0}, array = {0};
  view_describe(compiler, view, &operand);
  require_ok(compiler, view_infer(operation, &operand, &array));

  View result = {view->base, shape_of(array.ndim, array.shape), {0}};
  result.access.offset = view->access.offset + view_offset(operation, &operand) / operand.itemsize;
  for (int axis = 0; axis < array.ndim; axis++)
    result.access.strides[axis] = array.shape[axis] > 1 ? array.strides[axis] : 0;
  return result;
}
