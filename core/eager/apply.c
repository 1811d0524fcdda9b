/* Runs one operation now: check, allocate, bring the operands over, lower and launch. */
#include "array/array.h"
#include "base/error.h"
#include "base/memory.h"
#include "device/device.h"
#include "lower/copy.h"
#include "lower/lower.h"

/* A list of arrays in which some have been replaced by temporaries. Most calls replace none, and
 * then this allocates nothing. */
typedef struct Staging {
  const tnp_array *const *arrays;
  int count;
  const tnp_array **replaced;
  tnp_array *temporaries;
} Staging;

/* Puts a blank temporary in place of an array, and returns it; or NULL when out of memory. */
static tnp_array *replace(Staging *staging, int index) {
  if (!staging->temporaries) {
    staging->temporaries =
        heap_allocate((size_t)staging->count, sizeof(tnp_array) + sizeof(tnp_array *));
    if (!staging->temporaries)
      return NULL;
    staging->replaced = (const tnp_array **)(staging->temporaries + staging->count);
    for (int i = 0; i < staging->count; i++)
      staging->replaced[i] = staging->arrays[i];
    staging->arrays = staging->replaced;
  }
  staging->replaced[index] = &staging->temporaries[index];
  return &staging->temporaries[index];
}

typedef tnp_status (*Copier)(const tnp_array *array, int device, tnp_array *copy);

static tnp_status replace_by_copy(Staging *staging, int index, Copier copier, int device) {
  const tnp_array *original = staging->arrays[index];
  tnp_array *copy = replace(staging, index);
  return copy ? copier(original, device, copy) : TNP_OUT_OF_MEMORY;
}

static void release_staging(Staging *staging) {
  if (!staging->temporaries)
    return;
  for (int i = 0; i < staging->count; i++)
    tnp_release(&staging->temporaries[i]);
  heap_free(staging->temporaries);
}

static tnp_status check_all_stored(const tnp_array *const *arrays, int count) {
  for (int i = 0; i < count; i++)
    if (!arrays[i] || !array_is_stored(arrays[i]))
      return array_check_stored(arrays[i]);
  return TNP_OK;
}

/* Whether writing the result could change an element of the operand before it has been read. */
static bool endangered(const tnp_operation *operation, const tnp_array *operand,
                       const tnp_array *result) {
  bool in_step = operation->code < ELEMENTWISE_COUNT && arrays_coincide(operand, result);
  return !in_step && arrays_may_overlap(operand, result);
}

static tnp_status stage_and_launch(const tnp_operation *operation, Staging *operands,
                                   const tnp_array *result, bool in_place) {
  bool takes_constants = operation_info[operation->code].family == FAMILY_MAP;
  for (int i = in_place; i < operands->count; i++) {
    const tnp_array *operand = operands->arrays[i];
    bool needs_copy = operand->device == result->device
                          ? in_place && endangered(operation, operand, result)
                          : !(takes_constants && array_is_host_scalar(operand));
    if (needs_copy)
      TRY(replace_by_copy(operands, i, array_copy_compactly, result->device));
  }
  Launcher launcher = launcher_for(result->device);
  return lower_operation(operation, operands->arrays, operands->count, result, &launcher.emitter);
}

static tnp_status compute(const tnp_operation *operation, const tnp_array *const *operands,
                          int count, const tnp_array *result, bool in_place) {
  Staging staging = {.arrays = operands, .count = count};
  tnp_status status = stage_and_launch(operation, &staging, result, in_place);
  release_staging(&staging);
  return status;
}

tnp_status tnp_apply(const tnp_operation *operation, const tnp_array *const *operands,
                     int operand_count, tnp_array *result) {
  TRY(check_all_stored(operands, operand_count));
  TRY(tnp_infer(operation, operands, operand_count, result));
  if (result->is_view) {
    view_attach(result, operands[0], view_offset(operation, operands[0]));
    if (result->state == TNP_COUNTED)
      buffer_retain(result->buffer);
    return TNP_OK;
  }
  TRY(tnp_allocate(result));
  tnp_status status = operation->code == OP_CAST
                          ? array_fill(result, operands[0])
                          : compute(operation, operands, operand_count, result, false);
  if (status != TNP_OK)
    array_deallocate(result);
  return status;
}

static tnp_status check_result_fits(const tnp_array *result, const tnp_array *target) {
  if (result->dtype != target->dtype)
    return FAIL(TNP_INVALID, "cannot write a result of type %s into an array of type %s",
                type_info[result->dtype].name, type_info[target->dtype].name);
  return array_check_fits(result, target);
}

tnp_status tnp_apply_in_place(const tnp_operation *operation, tnp_array *const *operands,
                              int operand_count) {
  const tnp_array *const *inputs = (const tnp_array *const *)operands;
  int code = operation->code;
  if (operand_count < 1 || !(code < ELEMENTWISE_COUNT || code == OP_UPDATE || code == OP_SCATTER ||
                             code == OP_SCATTER_ADD))
    return FAIL(TNP_INVALID, "this operation cannot write into its first operand");
  tnp_array *target = operands[0], result;
  TRY(check_all_stored(inputs, operand_count));
  TRY(array_check_writable(target));
  TRY(infer_on_device(operation, target->device, inputs, operand_count, &result));
  TRY(check_result_fits(&result, target));

  if (code == OP_UPDATE) {
    tnp_array slice;
    TRY(alias_updated(operation, target, &slice));
    return tnp_assign(&slice, operands[1]);
  }
  TRY(compute(operation, inputs, operand_count, target, true));
  ++*target->version;
  return TNP_OK;
}

static tnp_status make_contiguous(Staging *staging, int device) {
  for (int i = 0; i < staging->count; i++)
    if (staging->arrays[i]->device != device || !staging->arrays[i]->contiguous)
      TRY(replace_by_copy(staging, i, array_copy, device));
  return TNP_OK;
}

/* Allocates the results, and a stand-in on `device` for each that lives elsewhere. */
static tnp_status allocate_results(tnp_array *const *results, Staging *staging, int device) {
  for (int i = 0; i < staging->count; i++) {
    TRY(tnp_allocate(results[i]));
    if (results[i]->device == device)
      continue;
    tnp_array *stand_in = replace(staging, i);
    if (!stand_in)
      return TNP_OUT_OF_MEMORY;
    TRY(tnp_describe(stand_in, device, results[i]->dtype, results[i]->ndim, results[i]->shape));
    TRY(tnp_allocate(stand_in));
  }
  return TNP_OK;
}

static tnp_status run_described(const tnp_operation *operation, Staging *inputs, Staging *outputs,
                                tnp_array *const *results) {
  bool is_kernel = operation->code != OP_ROUTINE;
  int device = is_kernel ? operation->device : CPU;
  TRY(make_contiguous(inputs, device));
  TRY(allocate_results(results, outputs, device));
  if (is_kernel) {
    Launcher launcher = launcher_for(device);
    TRY(lower_described(operation, inputs->arrays, inputs->count, outputs->arrays, outputs->count,
                        &launcher.emitter));
  } else {
    TRY(operation->routine->call(operation, inputs->arrays, inputs->count,
                                 (tnp_array *const *)outputs->arrays, outputs->count));
  }
  for (int i = 0; i < outputs->count; i++)
    if (outputs->arrays[i] != results[i])
      TRY(array_fill(results[i], outputs->arrays[i]));
  return TNP_OK;
}

static tnp_status check_described(const tnp_operation *operation, tnp_array *const *results,
                                  int result_count) {
  const Device *device = device_at(operation->device);
  if (!device)
    return FAIL(TNP_INVALID, "there is no device with the index %d", operation->device);
  for (int i = 0; i < result_count; i++)
    if (!results[i] || results[i]->state != TNP_PLACEHOLDER || results[i]->itemsize == 0)
      return FAIL(TNP_INVALID, "result %d has not been described", i + 1);
  if (operation->code == OP_SHADER || operation->code == OP_COMPOSITE)
    return TNP_OK;
  if (operation->code != OP_ROUTINE || !operation->routine)
    return FAIL(TNP_INVALID, "only a routine, a shader or a composite has described results");
  /* Sending a message is the host's work anyway, and not something that a GPU failed to do. */
  if (device->index == CPU || operation->routine->communicates)
    return TNP_OK;
  return device_fall_back(device, operation->routine->name);
}

tnp_status tnp_apply_described(const tnp_operation *operation, const tnp_array *const *operands,
                               int operand_count, tnp_array *const *results, int result_count) {
  TRY(check_all_stored(operands, operand_count));
  TRY(check_described(operation, results, result_count));
  Staging inputs = {.arrays = operands, .count = operand_count};
  Staging outputs = {.arrays = (const tnp_array *const *)results, .count = result_count};
  tnp_status status = run_described(operation, &inputs, &outputs, results);
  release_staging(&inputs);
  release_staging(&outputs);
  for (int i = 0; status != TNP_OK && i < result_count; i++)
    array_deallocate(results[i]);
  return status;
}
