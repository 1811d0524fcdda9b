/* Building elementwise nodes, with only those algebraic identities that hold for every NaN,
 * infinity and signed zero. */
#include <math.h>
#include <string.h>

#include "compiler/simplify/builder.h"

typedef struct Elementwise {
  Opcode code;
  tnp_dtype dtype;
  int device;
  const Shape *shape;
  View operands[3]; /* unused entries repeat the first */
} Elementwise;

/* The value of a view of one real constant, or NaN for any other view. */
static double number_in(const View *view) {
  const void *literal = view_literal(view);
  if (!literal)
    return NAN;
  switch (view->base->dtype) {
  case TNP_FLOAT32: return *(const float *)literal;
  case TNP_FLOAT64: return *(const double *)literal;
  case TNP_INT32: return *(const int32_t *)literal;
  case TNP_INT64: return (double)*(const int64_t *)literal;
  default: return NAN;
  }
}

/* x + -0 is x, but -0 + 0 is 0. */
static bool is_zero(const View *view, bool negative) {
  double number = number_in(view);
  return number == 0 && (!(FLOATS >> view->base->dtype & 1) || !signbit(number) == !negative);
}

bool look_through(const View *view, Opcode code, View *operand) {
  const Node *node = view->base->producer;
  if (!node || node->kind != NODE_MAP || node->code != code)
    return false;
  *operand = (View){node->operands[0].base, view->shape, {0}};
  return access_compose(&view->shape, &view->access, &node->shape, &node->operands[0].access,
                        &operand->access);
}

/* The operand that the operation reduces to, as x * 1 reduces to x, or NULL. */
static const View *find_identity(Elementwise *work) {
  View *x = &work->operands[0], *y = &work->operands[1], *z = &work->operands[2];
  switch (work->code) {
  case OP_CAST: return x->base->dtype == work->dtype ? x : NULL;
  case OP_NEGATIVE: return look_through(x, OP_NEGATIVE, y) ? y : NULL;
  case OP_ADD: return is_zero(y, true) ? x : is_zero(x, true) ? y : NULL;
  case OP_SUBTRACT: return is_zero(y, false) ? x : NULL;
  case OP_MULTIPLY: return number_in(y) == 1 ? x : number_in(x) == 1 ? y : NULL;
  case OP_DIVIDE:
  case OP_POWER: return number_in(y) == 1 ? x : NULL;
  case OP_WHERE:
    if (view_literal(x))
      return *(const uint8_t *)view_literal(x) ? y : z;
    return views_equal(y, z) ? y : NULL;
  default: return NULL;
  }
}

static View number_like(Compiler *compiler, const Elementwise *work, double number) {
  union {
    float single;
    double wide;
  } *data = require_memory(compiler, region_allocate(&compiler->region, 1, sizeof *data));
  if (work->dtype == TNP_FLOAT32)
    data->single = (float)number;
  else
    data->wide = number;
  View element = add_constant(compiler, work->dtype, work->device, &(Shape){0}, data, NULL);
  return view_broadcast(&element, work->shape);
}

static bool has_exact_reciprocal(double number) {
  enum { SAFE_EXPONENT = 100 };
  int exponent;
  return fabs(frexp(number, &exponent)) == 0.5 && exponent > -SAFE_EXPONENT &&
         exponent < SAFE_EXPONENT;
}

static void choose_cheaper_operation(Compiler *compiler, Elementwise *work) {
  View *x = &work->operands[0], *y = &work->operands[1];
  if (work->code == OP_POWER && number_in(y) == 2) {
    work->code = OP_MULTIPLY;
    *y = *x;
  } else if (work->code == OP_DIVIDE && has_exact_reciprocal(number_in(y))) {
    work->code = OP_MULTIPLY;
    *y = number_like(compiler, work, 1 / number_in(y));
  }
}

/* Chooses the loop axes and their order. Axes along which every operand is broadcast are left out.
 * The rest follow the memory order of the full-sized operands, if those agree, which defers any
 * transposition. */
static Order choose_order(const View *operands, int count) {
  Axes axes = 0;
  for (int i = 0; i < count; i++)
    axes |= moving_axes(&operands[i].access);

  Order natural = natural_order(axes), chosen = natural;
  for (int i = 0, voters = 0; i < count && natural.count > 1; i++) {
    if (moving_axes(&operands[i].access) != axes)
      continue;
    Order own = natural;
    sort_by_stride(&own, axes, &operands[i].access);
    if (voters++ > 0 && memcmp(&own, &chosen, sizeof own) != 0)
      return natural;
    chosen = own;
  }
  return chosen;
}

View prefer_fusible(Compiler *compiler, const View *view) {
  const Value *value = view->base;
  if (!value->fusible && !value->pieces)
    return *view;
  View fusible = value->pieces ? build_from_pieces(compiler, value->pieces) : *value->fusible;
  View result = *view;
  if (access_compose(&view->shape, &view->access, &fusible.shape, &fusible.access, &result.access))
    result.base = fusible.base;
  return result;
}

View build_elementwise(Compiler *compiler, Opcode code, tnp_dtype dtype, int device,
                       const Shape *shape, const View *operands) {
  int count = operation_info[code].operand_count;
  Elementwise work = {.code = code, .dtype = dtype, .device = device, .shape = shape};
  for (int i = 0; i < 3; i++)
    work.operands[i] = view_broadcast(&operands[i < count ? i : 0], shape);

  const View *identity = find_identity(&work);
  if (identity)
    return *identity;
  choose_cheaper_operation(compiler, &work);
  for (int i = 0; i < count; i++)
    work.operands[i] = prefer_fusible(compiler, &work.operands[i]);

  Order order = choose_order(work.operands, count);
  bool constant = true;
  for (int i = 0; i < count; i++) {
    work.operands[i] = view_arrange(&work.operands[i], order);
    constant &= work.operands[i].base->kind == VALUE_CONSTANT;
  }

  Node draft = {.kind = NODE_MAP,
                .code = work.code,
                .device = device,
                .shape = shape_arrange(shape, order),
                .operands = work.operands,
                .operand_count = count};
  View result;
  if (!constant ||
      !fold(compiler, &(tnp_operation){.code = work.code, .device = device, .dtype = dtype},
            work.operands, count, &draft.shape, &result))
    result = add_pure(compiler, &draft, dtype, &draft.shape, NULL);
  return view_spread(&result, shape, order);
}
