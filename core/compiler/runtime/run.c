/* Running a procedure whose slots are set. Nothing here allocates. */
#include <string.h>

#include "base/error.h"
#include "compiler/runtime/program.h"

static tnp_status launch_with_slots(Device *device, Kernel kernel, const Location *slots) {
  for (Operand *operand = kernel.operands; operand < kernel.operands + kernel.operand_count;
       operand++) {
    operand->at = locate(slots, (SlotOffset){operand->at, operand->slot});
    operand->slot = 0;
  }
  return device_launch(device, &kernel);
}

tnp_status run_fallback(const Procedure *procedure, const Command *command) {
  return launch_with_slots(command->device, procedure->kernels[command->kernels.first],
                           procedure->slots);
}

static tnp_status run_routine(const Location *slots, const Command *command) {
  const tnp_operation *operation = command->routine.operation;
  tnp_array *const *arrays = command->routine.arrays;
  int operands = command->routine.operand_count, results = command->routine.result_count;
  if (command->device->index != CPU && !operation->routine->communicates)
    TRY(device_fall_back(command->device, operation->routine->name));
  for (int i = 0; i < operands + results; i++)
    arrays[i]->address = locate(slots, command->routine.places[i]).address;
  return operation->routine->call(operation, (const tnp_array *const *)arrays, operands,
                                  arrays + operands, results);
}

static const Procedure *bind(const Location *slots, const Call *call) {
  for (const Binding *binding = call->bindings; binding < call->bindings + call->binding_count;
       binding++)
    call->body->slots[binding->slot] = locate(slots, binding->place);
  return call->body;
}

static bool holds(const Location *slots, const Command *command) {
  return *(const uint8_t *)locate(slots, command->control.predicate).address != 0;
}

static tnp_status run_while(const Location *slots, const Command *command) {
  const Procedure *test = bind(slots, &command->control.calls[0]);
  const Procedure *body = bind(slots, &command->control.calls[1]);
  for (;;) {
    TRY(run_procedure(test));
    if (!holds(slots, command))
      return TNP_OK;
    TRY(run_procedure(body));
  }
}

static void swap_buffers(const Procedure *body) {
  for (int i = 0; i < body->double_buffer_count; i++) {
    const DoubleBuffer *buffer = &body->double_buffers[i];
    const Location state = body->slots[buffer->state_slot];
    body->slots[buffer->state_slot] = body->slots[buffer->next_slot];
    body->slots[buffer->next_slot] = state;
  }
}

static tnp_status run_scan(const Location *slots, const Command *command) {
  const Call *call = &command->control.calls[0];
  const Procedure *body = bind(slots, call);
  const DoubleBuffer *buffers = body->double_buffers;
  for (int i = 0; i < body->double_buffer_count; i++)
    body->slots[buffers[i].next_slot] = locate(body->slots, buffers[i].spare);
  for (int64_t step = 0; step < command->control.steps; step++) {
    TRY(run_procedure(body));
    swap_buffers(body);
    for (int i = 0; i < call->advancing_count; i++)
      body->slots[call->bindings[i].slot].address += (uintptr_t)call->bindings[i].advance;
  }
  /* After an odd number of swaps, the state is in the spare buffer. */
  for (int i = 0; command->control.steps % 2 == 1 && i < body->double_buffer_count; i++)
    memcpy((void *)body->slots[buffers[i].next_slot].address,
           (const void *)body->slots[buffers[i].state_slot].address, buffers[i].bytes);
  return TNP_OK;
}

static tnp_status run_command(const Procedure *procedure, const Command *command) {
  const Location *slots = procedure->slots;
  switch (command->kind) {
  case COMMAND_TRANSFER:
    return device_copy(command->device, locate(slots, command->transfer.target),
                       command->transfer.from, locate(slots, command->transfer.source),
                       command->transfer.bytes);
  case COMMAND_ROUTINE: return run_routine(slots, command);
  case COMMAND_COND:
    return run_procedure(bind(slots, &command->control.calls[holds(slots, command) ? 0 : 1]));
  case COMMAND_WHILE: return run_while(slots, command);
  case COMMAND_SCAN: return run_scan(slots, command);
  case COMMAND_UNDO: return TNP_OK;
  default: return run_fallback(procedure, command);
  }
}

/* Rolls back, in reverse order, the writes made before the command that failed. */
static void undo_writes(const Procedure *procedure, int failed) {
  for (int i = failed - 1; i >= 0; i--) {
    const Command *command = &procedure->commands[i];
    if (command->kind == COMMAND_UNDO)
      (void)launch_with_slots(command->device, *command->undo, procedure->slots);
  }
}

tnp_status run_procedure(const Procedure *procedure) {
  for (int i = 0; i < procedure->command_count; i++) {
    const Command *command = &procedure->commands[i];
    tnp_status status;
    if (procedure->timings && runs_kernels(command))
      status = time_kernels(procedure, command);
    else if (command->kind == COMMAND_KERNELS)
      status =
          command->device->backend->run(command->device, command->kernels.plan, procedure->slots);
    else
      status = run_command(procedure, command);
    if (status != TNP_OK) {
      undo_writes(procedure, i);
      return status;
    }
  }
  return TNP_OK;
}
