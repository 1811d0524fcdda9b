/* Checks an operation's operands, and works out the shape and type of its result. */
#include <inttypes.h>

#include "array/array.h"
#include "base/error.h"

#define SHAPE_OF(array) shape_text((array)->ndim, (array)->shape).text

typedef struct ResultShape {
  int ndim;
  int64_t lengths[TNP_MAX_DIMS];
} ResultShape;

static void copy_shape(ResultShape *shape, const tnp_array *array) {
  shape->ndim = array->ndim;
  for (int axis = 0; axis < TNP_MAX_DIMS; axis++)
    shape->lengths[axis] = array->shape[axis];
}

/* Broadcasts `*length` with `other`, if they allow it. */
static bool stretch(int64_t *length, int64_t other) {
  if (*length == 1)
    *length = other;
  return other == 1 || other == *length;
}

/* Broadcasts the operands' shapes, leaving the last `spared` axes of the result at length 1. */
static bool broadcast_shapes(const tnp_array *const *operands, int count, int spared,
                             ResultShape *shape) {
  shape->ndim = 0;
  for (int axis = 0; axis < TNP_MAX_DIMS; axis++)
    shape->lengths[axis] = 1;
  for (int i = 0; i < count; i++)
    if (operands[i]->ndim > shape->ndim)
      shape->ndim = operands[i]->ndim;
  for (int i = 0; i < count; i++) {
    int64_t *lengths = shape->lengths + shape->ndim - operands[i]->ndim;
    for (int axis = 0; axis < operands[i]->ndim - spared; axis++)
      if (!stretch(&lengths[axis], operands[i]->shape[axis]))
        return false;
  }
  return true;
}

static tnp_status fail_shapes(const tnp_array *const *operands, int count, const char *problem) {
  if (count == 2)
    return FAIL(TNP_INVALID, "shapes %s and %s %s", SHAPE_OF(operands[0]), SHAPE_OF(operands[1]),
                problem);
  return FAIL(TNP_INVALID, "shapes %s, %s and %s %s", SHAPE_OF(operands[0]), SHAPE_OF(operands[1]),
              SHAPE_OF(operands[2]), problem);
}

static tnp_status shape_of_concatenate(int axis, const tnp_array *const *operands, int count,
                                       ResultShape *shape) {
  const tnp_array *first = operands[0];
  TRY(array_check_axis(first, axis));
  copy_shape(shape, first);
  for (int i = 1; i < count; i++) {
    const tnp_array *next = operands[i];
    bool matches = next->ndim == first->ndim;
    for (int other = 0; matches && other < first->ndim; other++)
      matches = other == axis || next->shape[other] == first->shape[other];
    if (!matches)
      return FAIL(TNP_INVALID, "cannot join shapes %s and %s, of arrays 1 and %d, along axis %d",
                  SHAPE_OF(first), SHAPE_OF(next), i + 1, axis + 1);
    if (__builtin_add_overflow(shape->lengths[axis], next->shape[axis], &shape->lengths[axis]))
      return FAIL(TNP_INVALID, "the joined axis is too long");
  }
  return TNP_OK;
}

static tnp_status shape_of_update(const tnp_operation *operation, const tnp_array *const *operands,
                                  ResultShape *shape) {
  tnp_array slice;
  TRY(view_infer(operation, operands[0], &slice));
  copy_shape(shape, operands[0]);
  return array_check_fits(operands[1], &slice);
}

static tnp_status shape_of_reduction(const tnp_operation *operation, const tnp_array *operand,
                                     ResultShape *shape) {
  Opcode code = operation->code;
  uint64_t reduced = (uint64_t)operation->values[0];
  if (reduced != 0)
    TRY(array_check_axis(operand, 63 - __builtin_clzll(reduced)));
  if ((code == OP_ARGMAX || code == OP_ARGMIN) && __builtin_popcountll(reduced) != 1)
    return FAIL(TNP_INVALID, "%s runs along exactly one axis", operation_info[code].name);

  for (int axis = 0; axis < operand->ndim; axis++) {
    if (!(reduced >> axis & 1)) {
      shape->lengths[shape->ndim++] = operand->shape[axis];
      continue;
    }
    if (operand->shape[axis] == 0 && code != OP_SUM && code != OP_PROD)
      return FAIL(TNP_INVALID, "axis %d of shape %s is empty, so it has no %s", axis + 1,
                  SHAPE_OF(operand), code == OP_MAX || code == OP_ARGMAX ? "maximum" : "minimum");
    if (operation->values[1])
      shape->lengths[shape->ndim++] = 1;
  }
  return TNP_OK;
}

/* The shape that a gather or a scatter loops over. Its first operand is the one indexed. */
static tnp_status shape_of_indexing(int axis, const tnp_array *const *operands, int count,
                                    ResultShape *shape) {
  const tnp_array *indexed = operands[0];
  TRY(array_check_axis(indexed, axis));
  copy_shape(shape, indexed);
  shape->lengths[axis] = 1;
  for (int i = 1; i < count; i++) {
    if (operands[i]->ndim != indexed->ndim)
      return fail_shapes(operands, count, "must have the same number of axes");
    for (int other = 0; other < indexed->ndim; other++)
      if (!stretch(&shape->lengths[other], operands[i]->shape[other]))
        return fail_shapes(operands, count, "do not broadcast");
  }
  tnp_array loop;
  TRY(tnp_describe(&loop, indexed->device, indexed->dtype, shape->ndim, shape->lengths));
  if (indexed->shape[axis] == 0 && loop.size > 0)
    return FAIL(TNP_INVALID, "axis %d of shape %s is empty, so every position is out of range",
                axis + 1, SHAPE_OF(indexed));
  return TNP_OK;
}

static tnp_status shape_of_matmul(const tnp_array *const *operands, ResultShape *shape) {
  const tnp_array *a = operands[0], *b = operands[1];
  if (a->ndim < 2 || b->ndim < 2)
    return fail_shapes(operands, 2, "are not both matrices or stacks of matrices");
  int64_t a_inner = a->shape[a->ndim - 1], b_inner = b->shape[b->ndim - 2];
  if (a_inner != b_inner)
    return FAIL(TNP_INVALID, "shapes %s and %s do not align: %" PRId64 " ~= %" PRId64, SHAPE_OF(a),
                SHAPE_OF(b), a_inner, b_inner);
  if (!broadcast_shapes(operands, 2, 2, shape))
    return fail_shapes(operands, 2, "have stacks that do not broadcast");
  shape->lengths[shape->ndim - 2] = a->shape[a->ndim - 2];
  shape->lengths[shape->ndim - 1] = b->shape[b->ndim - 1];
  return TNP_OK;
}

static tnp_status infer_shape(const tnp_operation *operation, const tnp_array *const *operands,
                              int count, ResultShape *shape) {
  shape->ndim = 0;
  if (operation->code < ELEMENTWISE_COUNT)
    return broadcast_shapes(operands, count, 0, shape)
               ? TNP_OK
               : fail_shapes(
                     operands, count,
                     "do not broadcast: from the last axis back, lengths must be equal or 1");

  switch (operation->code) {
  case OP_IOTA: shape->lengths[shape->ndim++] = operation->values[0]; return TNP_OK;
  case OP_CHECK: break;
  case OP_CONCATENATE: return shape_of_concatenate(operation->axis, operands, count, shape);
  case OP_UPDATE: return shape_of_update(operation, operands, shape);
  case OP_MATMUL: return shape_of_matmul(operands, shape);
  case OP_GATHER: return shape_of_indexing(operation->axis, operands, count, shape);
  case OP_SCATTER:
  case OP_SCATTER_ADD: TRY(shape_of_indexing(operation->axis, operands, count, shape)); break;
  default:
    if (operation_info[operation->code].family == FAMILY_REDUCE)
      return shape_of_reduction(operation, operands[0], shape);
    TRY(array_check_axis(operands[0], operation->axis));
  }
  copy_shape(shape, operands[0]);
  return TNP_OK;
}

/* Checks the operands' types, and gives the one that they share. */
static tnp_status shared_dtype(Opcode code, const tnp_array *const *operands, int count,
                               tnp_dtype *dtype) {
  const OperationInfo *info = &operation_info[code];
  bool indexes = info->family == FAMILY_GATHER || info->family == FAMILY_SCATTER;
  *dtype = count > 0 ? operands[code == OP_WHERE]->dtype : TNP_INT64;
  if (!takes_type(code, *dtype))
    return FAIL(TNP_INVALID, "%s is not defined for %s", info->name, type_info[*dtype].name);

  const uint32_t widens_to_float32 = NARROW | 1 << TNP_FLOAT32;
  for (int i = 0; i < count; i++) {
    tnp_dtype own = operands[i]->dtype;
    if (code == OP_MATMUL && own != *dtype && type_is(own, widens_to_float32) &&
        type_is(*dtype, widens_to_float32)) {
      *dtype = TNP_FLOAT32;
    } else if (code == OP_WHERE && i == 0) {
      if (own != TNP_BOOL)
        return FAIL(TNP_INVALID, "the condition must be bool, not %s", type_info[own].name);
    } else if (indexes && i == 1) {
      if (own != TNP_INT64)
        return FAIL(TNP_INVALID, "positions must be int64, not %s", type_info[own].name);
    } else if (own != *dtype) {
      return FAIL(TNP_INVALID, "%s needs operands of one type, not %s and %s", info->name,
                  type_info[*dtype].name, type_info[own].name);
    }
  }
  return TNP_OK;
}

static tnp_status check_call(const tnp_operation *operation, const tnp_array *const *operands,
                             int count) {
  if (operation->code < 0 || operation->code >= OPERATION_COUNT)
    return FAIL(TNP_INVALID, "there is no operation with the code %d", operation->code);
  const OperationInfo *info = &operation_info[operation->code];
  if (info->family == FAMILY_ROUTINE || takes_whole_arrays(info->family) ||
      info->family == FAMILY_CONTROL)
    return FAIL(TNP_INVALID, "the results of a %s must be described by its caller", info->name);
  if (info->operand_count < 0 && count < 1)
    return FAIL(TNP_INVALID, "%s needs at least one array", info->name);
  if (info->operand_count >= 0 && count != info->operand_count)
    return FAIL(TNP_INVALID, "%s takes %d operands, not %d", info->name, info->operand_count,
                count);
  for (int i = 0; i < count; i++)
    if (!operands[i] || operands[i]->state >= TNP_FREED)
      return array_check_stored(operands[i]);
  return TNP_OK;
}

tnp_status infer_on_device(const tnp_operation *operation, int device,
                           const tnp_array *const *operands, int operand_count, tnp_array *result) {
  TRY(check_call(operation, operands, operand_count));
  const OperationInfo *info = &operation_info[operation->code];
  if (info->family == FAMILY_VIEW)
    return view_infer(operation, operands[0], result);

  tnp_dtype shared;
  ResultShape shape;
  TRY(shared_dtype(operation->code, operands, operand_count, &shared));
  TRY(infer_shape(operation, operands, operand_count, &shape));
  int dtype =
      info->result == RESULT_GIVEN ? operation->dtype : (int)result_dtype(info->result, shared);
  if (info->family == FAMILY_REDUCE && dtype >= 0 && dtype < DTYPE_COUNT && type_is(dtype, NARROW))
    return FAIL(TNP_INVALID, "%s cannot accumulate in %s", info->name, type_info[dtype].name);
  return tnp_describe(result, device, dtype, shape.ndim, shape.lengths);
}

tnp_status tnp_infer(const tnp_operation *operation, const tnp_array *const *operands,
                     int operand_count, tnp_array *result) {
  return infer_on_device(operation, operation->device, operands, operand_count, result);
}
