/* Turns an operation on arrays into kernels. A Kernel is a large struct, so only the fields in use
 * are initialised. */
#include <stdlib.h>
#include <string.h>

#include "array/array.h"
#include "base/error.h"
#include "lower/lower.h"

static void begin_kernel(Kernel *kernel, Family family, Opcode code, int ndim,
                         const int64_t shape[TNP_MAX_DIMS]) {
  kernel->family = family;
  kernel->code = code;
  kernel->ndim = ndim;
  memcpy(kernel->shape, shape, TNP_MAX_DIMS * sizeof *shape);
  kernel->reduced_ndim = 0;
  kernel->extent = 0;
  kernel->step = 0;
  kernel->result_count = 0;
  kernel->operation = NULL;
  memset(kernel->label, 0, sizeof kernel->label);
  kernel->operand_count = 0;
  kernel->instruction_count = 0;
}

static void set_label(Kernel *kernel, const tnp_operation *operation) {
  const char *label = operation_label(operation);
  for (size_t i = 0; i < sizeof kernel->label - 1 && label[i]; i++)
    kernel->label[i] = label[i];
}

static int64_t stride_of(const tnp_array *array, int axis) {
  return axis < 0 || array->shape[axis] == 1 ? 0 : array->strides[axis];
}

/* Adds an operand with all strides 0, and returns its strides. */
static int64_t *add_still_operand(Kernel *kernel, const tnp_array *array) {
  Operand *operand = &kernel->operands[kernel->operand_count++];
  operand->at = (Location){array->buffer, array->address};
  operand->slot = 0;
  operand->dtype = array->dtype;
  memcpy(operand->strides, (const int64_t[MAX_KERNEL_DIMS]){0}, sizeof operand->strides);
  return operand->strides;
}

/* Adds an operand that is broadcast to the kernel's shape, and returns its strides. */
static int64_t *add_operand(Kernel *kernel, const tnp_array *array) {
  int64_t *strides = add_still_operand(kernel, array);
  for (int axis = 0; axis < kernel->ndim; axis++)
    strides[axis] = stride_of(array, axis + array->ndim - kernel->ndim);
  return strides;
}

/* Returns the number of the value that the instruction makes. */
static uint8_t add_instruction(Kernel *kernel, Instruction instruction) {
  kernel->instructions[kernel->instruction_count] = instruction;
  return (uint8_t)kernel->instruction_count++;
}

static uint8_t add_load(Kernel *kernel, const tnp_array *array, const tnp_array *result) {
  Instruction load = {.code = OP_LOAD, .dtype = array->dtype};
  if (array->device == result->device) {
    load.operand = (uint8_t)kernel->operand_count;
    add_operand(kernel, array);
  } else {
    load.code = OP_CONSTANT;
    memcpy(load.constant, (const void *)array->address, array->itemsize);
  }
  return add_instruction(kernel, load);
}

static uint8_t add_cast(Kernel *kernel, uint8_t value, uint8_t dtype) {
  if (kernel->instructions[value].dtype == dtype)
    return value;
  return add_instruction(kernel, (Instruction){.code = OP_CAST, .dtype = dtype, .inputs = {value}});
}

static void swap_with_previous_axis(Kernel *kernel, int axis) {
  for (int i = -1; i < kernel->operand_count; i++) {
    int64_t *row = i < 0 ? kernel->shape : kernel->operands[i].strides;
    int64_t held = row[axis];
    row[axis] = row[axis - 1];
    row[axis - 1] = held;
  }
}

static void move_axis_last(Kernel *kernel, int axis) {
  while (++axis < kernel->ndim)
    swap_with_previous_axis(kernel, axis);
}

/* Sorts the axes from `begin` on by decreasing stride, so that the operand is traversed in memory
 * order. */
static void follow_memory(Kernel *kernel, int operand, int begin) {
  const int64_t *strides = kernel->operands[operand].strides;
  for (int next = begin + 1; next < kernel->ndim; next++)
    for (int axis = next; axis > begin && llabs(strides[axis - 1]) < llabs(strides[axis]); axis--)
      swap_with_previous_axis(kernel, axis);
}

static void begin_map(Kernel *kernel, Opcode code, const tnp_array *result) {
  begin_kernel(kernel, FAMILY_MAP, code, result->ndim, result->shape);
  add_operand(kernel, result);
}

static tnp_status finish_map(Kernel *kernel, uint8_t value, const tnp_array *result,
                             Emitter *emitter) {
  value = add_cast(kernel, value, result->dtype);
  add_instruction(kernel,
                  (Instruction){.code = OP_STORE, .dtype = result->dtype, .inputs = {value}});
  if (!result->contiguous)
    follow_memory(kernel, 0, 0);
  return emitter->emit(emitter, kernel);
}

tnp_status lower_copy(const tnp_array *target, const tnp_array *source, Emitter *emitter) {
  if (target->size == 0)
    return TNP_OK;
  Kernel kernel;
  begin_map(&kernel, OP_CAST, target);
  return finish_map(&kernel, add_load(&kernel, source, target), target, emitter);
}

static tnp_status lower_fill(const tnp_array *result, double number, Emitter *emitter) {
  Kernel kernel;
  Instruction constant = {.code = OP_CONSTANT, .dtype = result->dtype};
  if (number != 0)
    store_number(result->dtype, number, constant.constant);
  begin_map(&kernel, OP_CAST, result);
  return finish_map(&kernel, add_instruction(&kernel, constant), result, emitter);
}

static tnp_status lower_elementwise(Opcode code, const tnp_array *const *operands, int count,
                                    const tnp_array *result, Emitter *emitter) {
  Kernel kernel;
  const bool widens = !type_is(operands[count - 1]->dtype, operation_info[code].types);
  Instruction combine = {.code = code,
                         .dtype = widens ? type_info[result->dtype].computes_in : result->dtype};
  begin_map(&kernel, code, result);
  for (int i = 0; i < count; i++) {
    bool repeated = i > 0 && operands[i] == operands[i - 1];
    combine.inputs[i] = repeated ? combine.inputs[i - 1] : add_load(&kernel, operands[i], result);
    if (widens)
      combine.inputs[i] = add_cast(&kernel, combine.inputs[i], TNP_FLOAT32);
  }
  return finish_map(&kernel, add_instruction(&kernel, combine), result, emitter);
}

static tnp_status lower_iota(const tnp_array *result, Emitter *emitter) {
  static const tnp_array no_memory = {.dtype = TNP_INT64};
  Kernel kernel;
  Instruction iota = {.code = OP_IOTA, .dtype = TNP_INT64, .operand = 1};
  begin_map(&kernel, OP_IOTA, result);
  add_still_operand(&kernel, &no_memory)[0] = result->shape[0] > 1;
  return finish_map(&kernel, add_instruction(&kernel, iota), result, emitter);
}

static tnp_status lower_check(const tnp_operation *operation, const tnp_array *holds,
                              const tnp_array *result, Emitter *emitter) {
  Kernel kernel;
  Instruction check = {.code = OP_CHECK, .dtype = TNP_BOOL};
  check.message = label_message(operation->label, (uint32_t)operation->values[0]);
  begin_map(&kernel, OP_CHECK, result);
  check.inputs[0] = add_load(&kernel, holds, result);
  return finish_map(&kernel, add_instruction(&kernel, check), result, emitter);
}

static tnp_status lower_reshape(const tnp_array *operand, const tnp_array *result,
                                Emitter *emitter) {
  tnp_array alias;
  if (alias_reshaped(operand, result->ndim, result->shape, &alias))
    return lower_copy(result, &alias, emitter);
  if (alias_reshaped(result, operand->ndim, operand->shape, &alias))
    return lower_copy(&alias, operand, emitter);
  return FAIL(TNP_INVALID, "a reshape needs a contiguous operand or a contiguous result");
}

static tnp_status lower_concatenate(int axis, const tnp_array *const *operands, int count,
                                    const tnp_array *result, Emitter *emitter) {
  tnp_array part = *result;
  for (int i = 0; i < count; i++) {
    part.shape[axis] = operands[i]->shape[axis];
    array_refresh(&part);
    TRY(lower_copy(&part, operands[i], emitter));
    part.address += (uintptr_t)(part.shape[axis] * part.strides[axis] * part.itemsize);
  }
  return TNP_OK;
}

static tnp_status copy_base(const tnp_array *base, const tnp_array *result, Emitter *emitter) {
  return arrays_coincide(base, result) ? TNP_OK : lower_copy(result, base, emitter);
}

static tnp_status lower_update(const tnp_operation *operation, const tnp_array *const *operands,
                               const tnp_array *result, Emitter *emitter) {
  tnp_array slice;
  TRY(alias_updated(operation, result, &slice));
  if (slice.size < result->size)
    TRY(copy_base(operands[0], result, emitter));
  return lower_copy(&slice, operands[1], emitter);
}

static tnp_status lower_reduction(const tnp_operation *operation, const tnp_array *operand,
                                  const tnp_array *result, Emitter *emitter) {
  Opcode code = operation->code;
  int64_t reduced = operation->values[0];
  if (operand->size == 0)
    return lower_fill(result, code == OP_PROD, emitter);
  if (reduced == 0)
    return lower_copy(result, operand, emitter);

  Kernel kernel;
  begin_kernel(&kernel, FAMILY_REDUCE, code, operand->ndim, operand->shape);
  int64_t *result_strides = add_still_operand(&kernel, result);
  for (int axis = 0, own = 0; axis < operand->ndim; axis++) {
    if (!(reduced >> axis & 1))
      result_strides[axis] = stride_of(result, own++);
    else if (operation->values[1])
      own++;
  }
  uint8_t value = add_load(&kernel, operand, result);
  if (code == OP_SUM || code == OP_PROD)
    value = add_cast(&kernel, value, result->dtype);
  add_instruction(&kernel, (Instruction){.code = code, .dtype = result->dtype, .inputs = {value}});

  for (int axis = 0; axis < operand->ndim; axis++)
    if (reduced >> axis & 1)
      move_axis_last(&kernel, axis - kernel.reduced_ndim++);
  if (!operand->contiguous)
    follow_memory(&kernel, 1, kernel.ndim - kernel.reduced_ndim);
  return emitter->emit(emitter, &kernel);
}

static tnp_status lower_along_axis(const tnp_operation *operation, const tnp_array *operand,
                                   const tnp_array *result, Emitter *emitter) {
  Kernel kernel;
  begin_kernel(&kernel, operation_info[operation->code].family, operation->code, result->ndim,
               result->shape);
  add_operand(&kernel, result);
  add_operand(&kernel, operand);
  move_axis_last(&kernel, operation->axis);
  return emitter->emit(emitter, &kernel);
}

/* Adds the operand of a gather or a scatter that the positions index. */
static void add_indexed(Kernel *kernel, const tnp_operation *operation, const tnp_array *array) {
  add_operand(kernel, array)[operation->axis] = 0;
  kernel->extent = array->shape[operation->axis];
  kernel->step = stride_of(array, operation->axis);
  set_label(kernel, operation);
}

static tnp_status lower_gather(const tnp_operation *operation, const tnp_array *const *operands,
                               const tnp_array *result, Emitter *emitter) {
  Kernel kernel;
  begin_kernel(&kernel, FAMILY_GATHER, OP_GATHER, result->ndim, result->shape);
  add_operand(&kernel, result);
  add_indexed(&kernel, operation, operands[0]);
  add_operand(&kernel, operands[1]);
  return emitter->emit(emitter, &kernel);
}

static tnp_status lower_scatter(const tnp_operation *operation, const tnp_array *const *operands,
                                const tnp_array *result, Emitter *emitter) {
  const tnp_array *positions = operands[1], *patch = operands[2];
  TRY(copy_base(operands[0], result, emitter));
  if (positions->size == 0 || patch->size == 0)
    return TNP_OK;

  Kernel kernel;
  begin_kernel(&kernel, FAMILY_SCATTER, operation->code, result->ndim, result->shape);
  for (int axis = 0; axis < kernel.ndim; axis++)
    if (axis == operation->axis || kernel.shape[axis] == 1)
      kernel.shape[axis] = patch->shape[axis] == 1 ? positions->shape[axis] : patch->shape[axis];
  add_indexed(&kernel, operation, result);
  add_operand(&kernel, patch);
  add_operand(&kernel, positions);
  return emitter->emit(emitter, &kernel);
}

/* Adds a stack of matrices, whose rows and columns lie along these two of the kernel's axes. */
static void add_matrices(Kernel *kernel, const tnp_array *array, int rows, int columns) {
  int64_t *strides = add_still_operand(kernel, array);
  int stack_ndim = kernel->ndim - 3;
  for (int axis = 0; axis < stack_ndim; axis++)
    strides[axis] = stride_of(array, axis + array->ndim - 2 - stack_ndim);
  strides[rows] = stride_of(array, array->ndim - 2);
  strides[columns] = stride_of(array, array->ndim - 1);
}

static tnp_status lower_matmul(const tnp_array *a, const tnp_array *b, const tnp_array *result,
                               Emitter *emitter) {
  if (a->size == 0)
    return lower_fill(result, 0, emitter);
  Kernel kernel;
  int inner = result->ndim, columns = inner - 1, rows = inner - 2;
  begin_kernel(&kernel, FAMILY_MATMUL, OP_MATMUL, result->ndim + 1, result->shape);
  kernel.shape[inner] = a->shape[a->ndim - 1];
  add_matrices(&kernel, result, rows, columns);
  add_matrices(&kernel, a, rows, inner);
  add_matrices(&kernel, b, inner, columns);
  return emitter->emit(emitter, &kernel);
}

tnp_status lower_operation(const tnp_operation *operation, const tnp_array *const *operands,
                           int operand_count, const tnp_array *result, Emitter *emitter) {
  Opcode code = operation->code;
  if (result->size == 0)
    return TNP_OK;
  if (code == OP_CAST)
    return lower_copy(result, operands[0], emitter);
  if ((int)code < ELEMENTWISE_COUNT)
    return lower_elementwise(code, operands, operand_count, result, emitter);

  switch (code) {
  case OP_RESHAPE: return lower_reshape(operands[0], result, emitter);
  case OP_IOTA: return lower_iota(result, emitter);
  case OP_CHECK: return lower_check(operation, operands[0], result, emitter);
  case OP_UPDATE: return lower_update(operation, operands, result, emitter);
  case OP_CONCATENATE:
    return lower_concatenate(operation->axis, operands, operand_count, result, emitter);
  default: break;
  }
  switch (operation_info[code].family) {
  case FAMILY_REDUCE: return lower_reduction(operation, operands[0], result, emitter);
  case FAMILY_PREFIX_SCAN:
  case FAMILY_SORT: return lower_along_axis(operation, operands[0], result, emitter);
  case FAMILY_GATHER: return lower_gather(operation, operands, result, emitter);
  case FAMILY_SCATTER: return lower_scatter(operation, operands, result, emitter);
  case FAMILY_MATMUL: return lower_matmul(operands[0], operands[1], result, emitter);
  default: return FAIL(TNP_INVALID, "%s does not become a kernel", operation_info[code].name);
  }
}

tnp_status lower_described(const tnp_operation *operation, const tnp_array *const *operands,
                           int operand_count, const tnp_array *const *results, int result_count,
                           Emitter *emitter) {
  Opcode code = operation->code;
  if (code == OP_SHADER &&
      (!operation->shader || operation->count < 3 || operation->count > 3 * TNP_MAX_DIMS))
    return FAIL(TNP_INVALID, "a shader needs code, three group counts and at most %d constants",
                3 * TNP_MAX_DIMS - 3);
  int binding_count = operand_count + result_count;
  if (binding_count > MAX_OPERANDS)
    return FAIL(TNP_INVALID, "a shader takes at most %d arrays, results included, not %d",
                MAX_OPERANDS, binding_count);
  bool writes = false;
  for (int i = 0; i < result_count; i++)
    writes |= results[i]->size > 0;
  if (!writes)
    return TNP_OK;

  Kernel kernel;
  begin_kernel(&kernel, operation_info[code].family, code, 1, (const int64_t[TNP_MAX_DIMS]){1});
  _Static_assert(sizeof kernel.composite <= sizeof operation->values, "a composite must fit");
  if (code == OP_SHADER)
    kernel.operation = operation;
  else
    memcpy(&kernel.composite, operation->values, sizeof kernel.composite);
  kernel.result_count = result_count;
  set_label(&kernel, operation);
  for (int i = 0; i < binding_count; i++) {
    const tnp_array *array = i < operand_count ? operands[i] : results[i - operand_count];
    if (array->size == 0)
      return FAIL(TNP_INVALID, "binding %d of the shader is an empty array", i);
    add_still_operand(&kernel, array)[0] = (int64_t)array->size;
  }
  return emitter->emit(emitter, &kernel);
}
