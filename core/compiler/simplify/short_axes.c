/* Reductions and products over a short axis become elementwise work on its slices, which fuses with
 * whatever is around it. The sum of a 3-vector is two additions. */
#include "compiler/simplify/work.h"

enum {
  TINY_AXIS = 4,
  TINY_MATRIX = TINY_AXIS * TINY_AXIS,
  UNROLLED_INSTRUCTIONS = 2 * MAX_INSTRUCTIONS / 3 /* leaves room for the consumers */
};

static View combine(Compiler *compiler, Opcode code, const View *a, const View *b) {
  return build_elementwise(compiler, code, a->base->dtype, a->base->device, &a->shape,
                           (View[]){*a, *b});
}

/* The slice at a C-order `index` over these axes, broadcast along them. */
static View slice_of(const View *view, Axes axes, int64_t index) {
  View slice = *view;
  for (int axis = view->shape.ndim - 1; axis >= 0; axis--) {
    if (!(axes >> axis & 1))
      continue;
    slice.access.offset += index % view->shape.lengths[axis] * view->access.strides[axis];
    slice.access.strides[axis] = 0;
    index /= view->shape.lengths[axis];
  }
  return slice;
}

static bool find_pairwise(Opcode reduction, Opcode *pairwise) {
  switch (reduction) {
  case OP_SUM: *pairwise = OP_ADD; return true;
  case OP_PROD: *pairwise = OP_MULTIPLY; return true;
  case OP_MAX: *pairwise = OP_MAXIMUM; return true;
  case OP_MIN: *pairwise = OP_MINIMUM; return true;
  default: return false;
  }
}

/* Whether a kernel could hold the expression behind a value this many times. */
static bool can_repeat(const Value *value, int64_t count) {
  const Node *producer = value->producer;
  return count <= TINY_AXIS || !producer || producer->kind != NODE_MAP ||
         count * (producer->expression_size + 1) <= UNROLLED_INSTRUCTIONS;
}

/* A square is never -0. */
static bool is_square(const Value *value) {
  const Node *node = value->producer;
  return node && node->code == OP_MULTIPLY && views_equal(&node->operands[0], &node->operands[1]);
}

bool unroll_reduction(Compiler *compiler, Opcode code, const View *source, Axes reduced,
                      View *result) {
  const Value *value = source->base;
  Shape row = shape_select(&source->shape, reduced);
  int64_t length = shape_size(&row);
  Opcode pairwise;
  if (length > longest_unrolled(value->device) || type_is(value->dtype, COMPLEXES) ||
      !find_pairwise(code, &pairwise) || !can_repeat(value, length))
    return false;

  *result = slice_of(source, reduced, 0);
  for (int64_t i = 1; i < length; i++) {
    View next = slice_of(source, reduced, i);
    *result = combine(compiler, pairwise, result, &next);
  }
  if (code == OP_SUM && !is_square(value))
    *result = start_from_zero(compiler, result);
  return true;
}

/* Whether a factor could be fused, where a matmul would need it stored. */
static bool is_fusible(const View *factor) {
  const Node *producer = factor->base->producer;
  return producer && (producer->kind == NODE_MAP || producer->kind == NODE_UPDATE);
}

/* Whether a factor is gathered, and then at most cast or rearranged. */
static bool is_gathered(const View *factor) {
  const Node *node = factor->base->producer;
  for (int depth = 0; depth < 2 && node && node->kind == NODE_MAP && node->code == OP_CAST; depth++)
    node = node->operands[0].base->producer;
  return node && node->code == OP_GATHER;
}

/* The CPU has fast kernels for stacks of tiny matrices that are in memory already. */
static bool is_worth_unrolling(const Node *matmul, int64_t inner) {
  const Shape *shape = &matmul->shape;
  const View *left = &matmul->operands[0], *right = &matmul->operands[1];
  int64_t rows = shape->lengths[shape->ndim - 2], columns = shape->lengths[shape->ndim - 1];
  bool is_tiny = rows * columns <= TINY_MATRIX && inner <= TINY_MATRIX &&
                 rows * columns * inner <= TINY_MATRIX * TINY_AXIS;
  if (!uses_registers(matmul->device))
    return false;
  if (matmul->device != CPU)
    return is_tiny || (inner <= TINY_AXIS && (rows <= TINY_AXIS || columns <= TINY_AXIS));
  if (!is_tiny || shape_size(shape) == rows * columns)
    return false;
  return inner <= TINY_AXIS ? is_fusible(left) || is_fusible(right)
                            : is_gathered(left) || is_gathered(right);
}

/* One column of the left factor or one row of the right, broadcast to the product's shape. */
static View factor_slice(Compiler *compiler, const Node *matmul, int side, int64_t index,
                         tnp_dtype dtype) {
  const Shape *shape = &matmul->shape;
  View slice = slice_of(&matmul->operands[side], 1U << (shape->ndim - 1 - side), index);
  slice.shape = *shape;
  return build_elementwise(compiler, OP_CAST, dtype, matmul->device, shape, &slice);
}

bool unroll_product(Compiler *compiler, const Node *matmul, tnp_dtype dtype, View *result) {
  int64_t inner = matmul->operands[0].shape.lengths[matmul->shape.ndim - 1];
  if (type_is(dtype, COMPLEXES) || (inner > 1 && !is_worth_unrolling(matmul, inner)))
    return false;
  for (int64_t i = 0; i < inner; i++) {
    View left = factor_slice(compiler, matmul, 0, i, dtype);
    View right = factor_slice(compiler, matmul, 1, i, dtype);
    View term = combine(compiler, OP_MULTIPLY, &left, &right);
    *result = i == 0 ? term : combine(compiler, OP_ADD, result, &term);
  }
  *result = start_from_zero(compiler, result);
  return true;
}
