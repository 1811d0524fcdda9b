/* Calling a program: checking the caller's arrays and putting them in its slots. */
#include "array/array.h"
#include "base/error.h"
#include "binding/runtime.h"
#include "compiler/runtime/program.h"
#include "lower/copy.h"

static tnp_status refuse_input(int index, const tnp_array *array, const tnp_array *layout) {
  TRY(array_check_stored(array));
  return FAIL(TNP_INVALID, "input %d is %s %s on %s, but was compiled as %s %s on %s", index + 1,
              type_info[array->dtype].name, shape_text(array->ndim, array->shape).text,
              tnp_device_name(array->device), type_info[layout->dtype].name,
              shape_text(layout->ndim, layout->shape).text, tnp_device_name(layout->device));
}

/* Where the port's slot must point for the array to be used in place. */
static Location slot_for(const Port *port, const tnp_array *array) {
  return (Location){array->buffer, array->address - (uintptr_t)(port->offset * array->itemsize)};
}

static bool same_location(Location a, Location b) {
  return a.buffer == b.buffer && a.address == b.address;
}

/* Whether the inputs that share a slot are laid out as the kernels expect. */
static bool lie_as_compiled(const Port *first, tnp_array *const *inputs) {
  if (first->layout.contiguous)
    return inputs[0]->contiguous;
  for (const Port *port = first; port; port = port->next) {
    const tnp_array *array = inputs[port - first];
    for (int axis = 0; axis < array->ndim; axis++)
      if (array->shape[axis] > 1 && array->strides[axis] != port->layout.strides[axis])
        return false;
    if (!same_location(slot_for(port, array), slot_for(first, inputs[0])))
      return false;
  }
  return true;
}

static void view_staged(const Port *port, tnp_array *view) {
  *view = port->layout;
  view_attach(view, &port->first->staging, port->offset * view->itemsize);
}

/* Copies the inputs that share a slot into its staging array, in the layout that the kernels
 * expect. */
static tnp_status stage(Port *first, tnp_array *const *inputs) {
  tnp_array *staging = &first->staging, view;
  if (!array_is_stored(staging)) {
    TRY(tnp_describe(staging, first->layout.device, first->layout.dtype, 1, &first->span));
    TRY(tnp_allocate(staging));
  }
  for (const Port *port = first; port; port = port->next) {
    view_staged(port, &view);
    TRY(array_fill(&view, inputs[port - first]));
  }
  return TNP_OK;
}

static tnp_status bind_inputs(tnp_program *program, tnp_array *const *inputs) {
  for (int i = 0; i < program->input_count; i++)
    if (!array_is_stored(inputs[i]) || !port_matches(&program->inputs[i], inputs[i]))
      return refuse_input(i, inputs[i], &program->inputs[i].layout);

  Location *slots = program->main->slots + 1;
  for (int i = 0; i < program->input_count; i++) {
    Port *port = &program->inputs[i];
    if (port->first != port)
      continue;
    Location at = slot_for(port, inputs[i]);
    port->is_staged = !lie_as_compiled(port, inputs + i);
    if (port->is_staged) {
      TRY(stage(port, inputs + i));
      at = (Location){port->staging.buffer, port->staging.address};
    }
    if (port->is_staged || !same_location(slots[i], at))
      program->overlap_checked = false;
    slots[i] = at;
  }
  return TNP_OK;
}

/* Comparing every pair of inputs is slow, so it is repeated only when an input has moved. */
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
    tnp_array staged;
    if (port->written && port->first->is_staged) {
      view_staged(port, &staged);
      TRY(tnp_assign(inputs[i], &staged));
    } else if (port->written) {
      ++*inputs[i]->version;
    }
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
