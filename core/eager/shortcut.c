/* The eager hot path: small operations that need no promotion and no kernel. */
#include "array/array.h"
#include "backends/cpu/cpu.h"
#include "device/device.h"

/* Inlining lets each kind of call shed the branches that it cannot take. */
#define INLINE static inline __attribute__((always_inline))

INLINE bool stored_on_cpu(const tnp_array *array) {
  return array && array_is_stored(array) && array->device == CPU;
}

INLINE bool accepts(int code, int operand_count, const tnp_array *array) {
  return code > OP_CAST && code < OP_WHERE && operation_info[code].operand_count == operand_count &&
         stored_on_cpu(array) && takes_type(code, array->dtype);
}

INLINE bool is_direct(const tnp_array *array) {
  return array->contiguous && array->size <= CPU_DIRECT_LIMIT && array->size > 0 &&
         !type_is(array->dtype, NARROW);
}

/* Leaves the result as it was handed over, for the long way to report the failure. */
static int decline(tnp_array *result) {
  *result = (tnp_array){.capacity = result->capacity, .birth = result->birth};
  return 0;
}

/* Runs the operation into a result shaped as `like`, which is direct. */
INLINE int run_directly(int code, const tnp_array *like, const void *x, const void *y,
                        unsigned scalars, tnp_array *result) {
  int64_t count = 1;
  for (int axis = like->ndim - 1; axis >= 0; axis--) {
    result->shape[axis] = like->shape[axis];
    result->strides[axis] = count;
    count *= like->shape[axis];
  }
  result->size = like->size;
  result->ndim = like->ndim;
  array_set_placeholder(result, CPU, result_dtype(operation_info[code].result, like->dtype));
  if (count * result->itemsize <= result->capacity) {
    result->address = (uintptr_t)(result + 1);
    result->state = TNP_BORROWED;
  } else if (tnp_allocate(result) != TNP_OK) {
    return decline(result);
  }
  cpu_elementwise(code, like->dtype, (void *)result->address, x, y, scalars, count);
  return 1;
}

static int run_as_kernel(int code, const tnp_array *x, const tnp_array *y, tnp_array *result) {
  /* An elementwise operation reads no other field. */
  tnp_operation operation;
  operation.code = code;
  operation.device = CPU;
  const tnp_array *operands[] = {x, y};
  return tnp_apply(&operation, operands, y ? 2 : 1, result) == TNP_OK ? 1 : decline(result);
}

INLINE int run_unary(int code, const tnp_array *x, tnp_array *result) {
  if (is_direct(x))
    return run_directly(code, x, (const void *)x->address, NULL, 0, result);
  return run_as_kernel(code, x, NULL, result);
}

INLINE bool same_shape(const tnp_array *x, const tnp_array *y) {
  if (x->ndim != y->ndim)
    return false;
  for (int axis = 0; axis < x->ndim; axis++)
    if (x->shape[axis] != y->shape[axis])
      return false;
  return true;
}

INLINE int try_binary(int code, const tnp_array *x, const tnp_array *y, tnp_array *result) {
  if (!accepts(code, 2, x) || !stored_on_cpu(y) || x->dtype != y->dtype)
    return 0;
  if (!is_direct(x) || !is_direct(y))
    return run_as_kernel(code, x, y, result);

  unsigned scalars = 0;
  if (!same_shape(x, y)) {
    if (y->size == 1 && y->ndim <= x->ndim)
      scalars = 2;
    else if (x->size == 1 && x->ndim <= y->ndim)
      scalars = 1;
    else
      return run_as_kernel(code, x, y, result);
  }
  return run_directly(code, scalars == 1 ? y : x, (const void *)x->address,
                      (const void *)y->address, scalars, result);
}

static bool integer_type_holds(tnp_dtype dtype, double number) {
  double half_range = (double)(UINT64_C(1) << (8 * type_info[dtype].size - 1));
  double lowest = SIGNED >> dtype & 1 ? -half_range : 0;
  if (!(number >= lowest && number < lowest + 2 * half_range))
    return false;
  /* Every double this large is whole. */
  return number >= 0x1p63 || number == (double)(int64_t)number;
}

typedef union Scalar {
  float float32;
  double float64;
  uint64_t widest[2];
} Scalar;

INLINE bool convert(tnp_dtype dtype, double number, Scalar *scalar) {
  if (dtype == TNP_FLOAT32)
    scalar->float32 = (float)number;
  else if (dtype == TNP_FLOAT64)
    scalar->float64 = number;
  else if (COMPLEXES >> dtype & 1 || (INTEGERS >> dtype & 1 && integer_type_holds(dtype, number)))
    store_number(dtype, number, scalar);
  else
    return false;
  return true;
}

static int run_scalar_as_kernel(int code, const tnp_array *array, const Scalar *scalar,
                                bool scalar_first, tnp_array *result) {
  tnp_array number = {.size = 1};
  array_set_placeholder(&number, CPU, array->dtype);
  number.address = (uintptr_t)scalar;
  number.state = TNP_BORROWED;
  return scalar_first ? run_as_kernel(code, &number, array, result)
                      : run_as_kernel(code, array, &number, result);
}

INLINE int try_number(int code, const tnp_array *array, double number, bool number_first,
                      tnp_array *result) {
  Scalar scalar;
  if (!accepts(code, 2, array) || !convert(array->dtype, number, &scalar))
    return 0;
  if (!is_direct(array))
    return run_scalar_as_kernel(code, array, &scalar, number_first, result);
  const void *values = (const void *)array->address;
  return number_first ? run_directly(code, array, &scalar, values, 1, result)
                      : run_directly(code, array, values, &scalar, 2, result);
}

int tnp_try_elementwise(int code, const tnp_array *x, const tnp_array *y, double number,
                        tnp_array *result) {
  if (!x)
    return try_number(code, y, number, true, result);
  if (y)
    return try_binary(code, x, y, result);
  return accepts(code, 1, x) ? run_unary(code, x, result)
                             : try_number(code, x, number, false, result);
}

void tnp_view_row(const tnp_array *x, double offset, tnp_array *row) {
  array_set_placeholder(row, x->device, x->dtype);
  row->ndim = x->ndim - 1;
  for (int axis = 0; axis < row->ndim; axis++) {
    row->shape[axis] = x->shape[axis + 1];
    row->strides[axis] = x->strides[axis + 1];
  }
  array_refresh(row);
  row->is_view = true;
  row->readonly = x->readonly;
  view_attach(row, x, x->size > 0 ? (int64_t)offset * x->strides[0] * x->itemsize : 0);
  if (row->state == TNP_COUNTED)
    buffer_retain(row->buffer);
}

int64_t tnp_threefry(int64_t key, int64_t counter) {
  int64_t bits;
  cpu_elementwise(OP_THREEFRY, TNP_INT64, &bits, &key, &counter, 0, 1);
  return bits;
}
