/* Calling a program: checking the caller's arrays and putting them in its slots. */
#include "array/array.h"
#include "base/error.h"
#include "binding/runtime.h"
#include "compiler/runtime/program.h"
#include "lower/copy.h"

static bool matches(const tnp_array *array, const tnp_array *layout) {
  if (array->device != layout->device || array->dtype != layout->dtype ||
      array->ndim != layout->ndim)
    return false;
  for (int axis = 0; axis < layout->ndim; axis++)
    if (array->shape[axis] != layout->shape[axis])
      return false;
  return true;
}

static tnp_status refuse_input(int index, const tnp_array *array, const tnp_array *layout) {
  TRY(array_check_stored(array));
  return FAIL(TNP_INVALID, "input %d is %s %s on %s, but was compiled as %s %s on %s", index + 1,
              type_info[array->dtype].name, shape_text(array->ndim, array->shape).text,
              tnp_device_name(array->device), type_info[layout->dtype].name,
              shape_text(layout->ndim, layout->shape).text, tnp_device_name(layout->device));
}

/* Copies an input that is not contiguous into memory that the program keeps for it. */
static tnp_status stage(Port *port, const tnp_array *array) {
  if (array_is_stored(&port->staging))
    return array_fill(&port->staging, array);
  return array_copy(array, array->device, &port->staging);
}

static tnp_status bind_inputs(tnp_program *program, tnp_array *const *inputs) {
  Location *slots = program->main->slots + 1;
  for (int i = 0; i < program->input_count; i++) {
    Port *port = &program->inputs[i];
    const tnp_array *array = inputs[i];
    if (!array_is_stored(array) || !matches(array, &port->layout))
      return refuse_input(i, array, &port->layout);
    if (!array->contiguous) {
      program->overlap_checked = false;
      TRY(stage(port, array));
      array = &port->staging;
    }
    if (slots[i].address != array->address || slots[i].buffer != array->buffer) {
      program->overlap_checked = false;
      slots[i] = (Location){array->buffer, array->address};
    }
  }
  return TNP_OK;
}

/* Comparing every pair takes a while, so that is skipped until an input moves. */
static tnp_status check_written(tnp_program *program, tnp_array *const *inputs) {
  for (int i = 0; i < program->input_count; i++) {
    if (!program->inputs[i].written)
      continue;
    if (inputs[i]->readonly)
      return FAIL(TNP_INVALID, "the function writes to an array that is read-only; pass a copy");
    for (int other = 0; other < program->input_count && !program->overlap_checked; other++)
      if (other != i && arrays_may_overlap(inputs[i], inputs[other]))
        return FAIL(TNP_INVALID, "the function writes to an array that overlaps another of its "
                                 "inputs; pass a copy of one of them");
  }
  program->overlap_checked = true;
  return TNP_OK;
}

static tnp_status bind_outputs(const tnp_program *program, tnp_array *const *outputs) {
  Location *slots = program->main->slots + 1 + program->input_count;
  for (int i = 0; i < program->output_count; i++) {
    const tnp_array *layout = &program->outputs[i].layout;
    tnp_array *output = outputs[i];
    array_set_placeholder(output, layout->device, layout->dtype);
    output->size = layout->size;
    output->ndim = layout->ndim;
    for (int axis = 0; axis < layout->ndim; axis++) {
      output->shape[axis] = layout->shape[axis];
      output->strides[axis] = layout->strides[axis];
    }
    TRY(tnp_allocate(output));
    slots[i] = (Location){output->buffer, output->address};
  }
  return TNP_OK;
}

static tnp_status finish_writes(const tnp_program *program, tnp_array *const *inputs) {
  for (int i = 0; i < program->input_count; i++) {
    const Port *port = &program->inputs[i];
    if (port->written && inputs[i]->contiguous)
      ++*inputs[i]->version;
    else if (port->written)
      TRY(tnp_assign(inputs[i], &port->staging));
  }
  return TNP_OK;
}

static tnp_status run_bound(const tnp_program *program, tnp_array *const *inputs) {
  TRY(run_procedure(program->main));
  if (program->writes)
    TRY(finish_writes(program, inputs));
  for (int i = 0; i < program->accelerator_count; i++)
    TRY(program->accelerators[i]->backend->flush(program->accelerators[i]));
  return TNP_OK;
}

static tnp_status run(tnp_program *program, tnp_array *const *inputs, tnp_array *const *outputs) {
  TRY(bind_inputs(program, inputs));
  if (program->writes)
    TRY(check_written(program, inputs));
  TRY(bind_outputs(program, outputs));
  tnp_status status = borrow_workspaces(program);
  if (status == TNP_OK)
    status = run_bound(program, inputs);
  return_workspaces(program);
  /* Callers try again after running out of memory, which would send messages twice. */
  return status == TNP_OUT_OF_MEMORY && program->communicates ? TNP_DEVICE_FAILED : status;
}

tnp_status tnp_program_run(tnp_program *program, tnp_array *const *inputs,
                           tnp_array *const *outputs) {
  tnp_status status = run(program, inputs, outputs);
  for (int i = 0; status != TNP_OK && i < program->output_count; i++)
    if (array_is_stored(outputs[i]))
      array_deallocate(outputs[i]);
  return status;
}
