/* Reductions and matrix products. Along an axis where the operands are only broadcast, the result
 * is computed once and broadcast too. */
#include "compiler/simplify/work.h"

/* A stack of matrix products, remembered in case it is summed. The factors have its stack axes. */
typedef struct SummedProduct {
  View result, left, right;
} SummedProduct;

View start_from_zero(Compiler *compiler, const View *sum) {
  tnp_dtype dtype = sum->base->dtype;
  int device = sum->base->device;
  if (!type_is(dtype, INEXACT))
    return *sum;
  View operands[] = {*sum, zeros(compiler, dtype, device, &sum->shape)};
  return build_elementwise(compiler, OP_ADD, dtype, device, &sum->shape, operands);
}

/* On the CPU, a large outer product is faster as a matmul if it is only stored, but elementwise if
 * it can fuse. So both forms are built, and consumers choose. */
static View build_product(Compiler *compiler, const Node *matmul, tnp_dtype dtype) {
  enum { SMALL_PRODUCT = 512 };
  const Shape *shape = &matmul->shape;
  View unrolled;
  if (!unroll_product(compiler, matmul, dtype, &unrolled))
    return add_pure(compiler, matmul, dtype, shape, NULL);
  bool is_outer = matmul->operands[0].shape.lengths[shape->ndim - 1] == 1;
  if (!is_outer || matmul->device != CPU || shape_size(shape) <= SMALL_PRODUCT ||
      long_axes(shape) >> (shape->ndim - 2) != 3)
    return unrolled;

  View stored = add_pure(compiler, matmul, dtype, shape, NULL);
  if (!stored.base->fusible)
    stored.base->fusible =
        require_memory(compiler, region_copy(&compiler->region, &unrolled, 1, sizeof unrolled));
  return stored;
}

static tnp_dtype computing_type(tnp_dtype dtype) {
  return type_is(dtype, NARROW) ? TNP_FLOAT32 : dtype;
}

static View multiply_matrices(Compiler *compiler, View left, View right, const Shape *shape) {
  const int column = shape->ndim - 1, row = column - 1;
  const tnp_dtype dtype = computing_type(left.base->dtype);
  View factors[] = {left, right};
  Node draft = {.kind = NODE_MATMUL,
                .code = OP_MATMUL,
                .device = left.base->device,
                .shape = *shape,
                .operands = factors,
                .operand_count = 2};

  for (int axis = 0; axis <= column; axis++) {
    bool in_left = axis != column, in_right = axis != row;
    if ((in_left && left.access.strides[axis]) || (in_right && right.access.strides[axis]))
      continue;
    draft.shape.lengths[axis] = 1;
    if (in_left)
      factors[0].shape.lengths[axis] = 1;
    if (in_right)
      factors[1].shape.lengths[axis] = 1;
  }
  View result = build_product(compiler, &draft, dtype);
  return view_broadcast(&result, shape);
}

/* A product widens narrow floats as it loads them, so a cast in front of it is not needed. */
static View before_widening(const View *factor) {
  View narrow;
  bool was_narrow = factor->base->dtype == TNP_FLOAT32 && look_through(factor, OP_CAST, &narrow) &&
                    type_is(narrow.base->dtype, NARROW);
  return was_narrow ? narrow : *factor;
}

View build_matmul(Compiler *compiler, const Work *work) {
  const View a = before_widening(&work->operands[0]), b = before_widening(&work->operands[1]);
  const int column = work->shape.ndim - 1, row = column - 1;
  Shape left = work->shape, right = work->shape;
  left.lengths[column] = right.lengths[row] = a.shape.lengths[a.shape.ndim - 1];
  if (left.lengths[column] == 0)
    return zeros(compiler, work->dtype, work->device, &work->shape);

  SummedProduct product = {.left = view_broadcast(&a, &left), .right = view_broadcast(&b, &right)};
  product.result = multiply_matrices(compiler, product.left, product.right, &work->shape);
  Value *value = product.result.base;
  if (row > 0 && value->block == compiler->block && work->dtype != TNP_BOOL)
    value->product =
        require_memory(compiler, region_copy(&compiler->region, &product, 1, sizeof product));
  return build_elementwise(compiler, OP_CAST, work->dtype, work->device, &work->shape,
                           &product.result);
}

/* A factor with the `summed` stack axes made part of its `inner` axis. */
static View fold_into_inner(Compiler *compiler, const View *factor, Axes summed, int inner) {
  Order order = {0};
  Shape shape = {0};
  for (int axis = 0; axis < factor->shape.ndim; axis++) {
    if (summed >> axis & 1)
      continue;
    int64_t length = factor->shape.lengths[axis];
    for (int other = 0; axis == inner && other < axis; other++) {
      if (summed >> other & 1) {
        order.axes[order.count++] = other;
        length *= factor->shape.lengths[other];
      }
    }
    order.axes[order.count++] = axis;
    shape.lengths[shape.ndim++] = length;
  }
  View arranged = view_arrange(factor, order);
  return add_reshape(compiler, &arranged, &shape);
}

/* The gradient of a matrix shared by a whole stack is a sum of products over the stack. That equals
 * one product with a longer inner axis, which avoids storing the stack. */
static bool sum_products(Compiler *compiler, const View *source, Axes summed, View *result) {
  const SummedProduct *product = source->base->product;
  if (!product || !views_equal(&product->result, source))
    return false;
  const int column = source->shape.ndim - 1, row = column - 1;
  if (summed >> row || shape_size(&product->left.shape) + shape_size(&product->right.shape) >
                           2 * shape_size(&source->shape))
    return false;
  Shape shape = shape_select(&source->shape, ~summed);
  View left = fold_into_inner(compiler, &product->left, summed, column);
  View right = fold_into_inner(compiler, &product->right, summed, row);
  *result = multiply_matrices(compiler, left, right, &shape);
  return true;
}

/* The result has the source's shape, repeating along the reduced axes. */
static View reduce(Compiler *compiler, const Work *work, const View *source, Axes reduced) {
  Axes kept = moving_axes(&source->access) & ~reduced;
  Order order = natural_order(kept | reduced);
  sort_by_stride(&order, reduced, &source->access);
  View operand = view_arrange(source, order);

  Node draft = draft_node(work, NODE_REDUCE);
  draft.shape = operand.shape;
  draft.operands = &operand;
  for (int i = 0; i < order.count; i++)
    draft.reduced |= (reduced >> order.axes[i] & 1) << i;

  Shape distinct = shape_select(&source->shape, kept);
  View result = add_pure(compiler, &draft, work->dtype, &distinct, NULL);
  return view_spread(&result, &source->shape, natural_order(kept));
}

View build_reduction(Compiler *compiler, const Work *work) {
  Opcode code = work->operation->code;
  View source = work->operands[0], result;
  Axes requested = (Axes)work->operation->values[0];
  Axes reduced = requested & long_axes(&source.shape);
  bool keeps_one = code == OP_SUM || code == OP_MAX || code == OP_MIN ||
                   (code == OP_PROD && !type_is(work->dtype, COMPLEXES));
  if (shape_size(&source.shape) == 0 || type_is(work->dtype, NARROW) || (!reduced && !keeps_one))
    return build_lowered(compiler, work);

  if (code == OP_SUM || code == OP_PROD)
    source =
        build_elementwise(compiler, OP_CAST, work->dtype, work->device, &source.shape, &source);
  if (!reduced) {
    result = code == OP_SUM && requested ? start_from_zero(compiler, &source) : source;
  } else if (code != OP_SUM || !sum_products(compiler, &source, reduced, &result)) {
    source = prefer_fusible(compiler, &source);
    if (!unroll_reduction(compiler, code, &source, reduced, &result))
      result = reduce(compiler, work, &source, reduced);
    result = view_select(&result, ~requested);
  }
  return add_reshape(compiler, &result, &work->shape);
}
