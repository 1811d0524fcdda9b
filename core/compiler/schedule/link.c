/* Turning scheduled blocks into procedures: allocating their memory, and having the devices prepare
 * their plans. Each resource is recorded in the program as soon as it is acquired, so freeing the
 * program cleans up after a failure. */
#include "base/memory.h"
#include "compiler/schedule/arena.h"
#include "compiler/schedule/linker.h"
#include "compiler/schedule/step.h"
#include "compiler/simplify/builder.h"
#include "device/buffer.h"

#define KEEP(linker, Type, count)                                                                  \
  NEW_IN((linker)->compiler, &(linker)->compiler->program->region, Type, count)

/* Retains `shared`, or else allocates. */
static tnp_buffer *hold_buffer(const Linker *linker, int device, int64_t bytes, tnp_buffer *shared,
                               bool is_constant) {
  tnp_program *program = linker->compiler->program;
  APPEND_IN(linker->compiler, &program->region, program->holdings, program->holding_count,
            (Holding){.is_constant = is_constant});
  tnp_buffer *buffer = shared;
  if (shared)
    buffer_retain(shared);
  else
    require_ok(linker->compiler, buffer_new(device, bytes, &buffer));
  return program->holdings[program->holding_count - 1].buffer = buffer;
}

static Device *use_device(const Linker *linker, int index) {
  tnp_program *program = linker->compiler->program;
  Device *device = device_at(index);
  bool known = index == CPU;
  for (int i = 0; i < program->accelerator_count; i++)
    known |= program->accelerators[i] == device;
  if (!known)
    APPEND_IN(linker->compiler, &program->region, program->accelerators, program->accelerator_count,
              device);
  return device;
}

static void store_constant(const Linker *linker, Value *constant) {
  tnp_buffer *shared = constant->device == CPU ? constant->buffer : NULL;
  tnp_buffer *buffer = hold_buffer(linker, constant->device, value_bytes(constant), shared, true);
  constant->location = (Location){buffer, buffer->base};
  if (!shared)
    require_ok(linker->compiler,
               device_copy(use_device(linker, constant->device), constant->location, device_at(CPU),
                           (Location){NULL, (uintptr_t)constant->data}, value_bytes(constant)));
}

SlotOffset place_of(const Linker *linker, Value *value, int64_t offset) {
  SlotOffset place = {0};
  if (value->kind == VALUE_CONSTANT) {
    if (!value->location.buffer)
      store_constant(linker, value);
    place.at = value->location;
  } else if (value->home->slot) {
    place.slot = value->home->slot;
  } else if (value->size) {
    const Arena *arena = linker->block->arenas;
    while (arena->device != value->device)
      arena++;
    place.slot = arena->slot;
    place.at =
        (Location){arena->buffer, (arena->buffer ? arena->buffer->base : 0) + value->home->offset};
  }
  place.at.address += (uintptr_t)(offset * type_info[value->dtype].size);
  return place;
}

static Command *add_command(const Linker *linker, CommandKind kind, int device) {
  Procedure *procedure = linker->procedure;
  Command command = {.kind = kind, .device = use_device(linker, device)};
  APPEND_IN(linker->compiler, &linker->compiler->program->region, procedure->commands,
            procedure->command_count, command);
  return &procedure->commands[procedure->command_count - 1];
}

static void reserve_kernels(const Linker *linker, int capacity) {
  Procedure *procedure = linker->procedure;
  procedure->kernels =
      require_memory(linker->compiler, heap_resize(procedure->kernels, capacity, sizeof(Kernel)));
  procedure->kernel_capacity = capacity;
}

void add_kernel(const Linker *linker, int device_index, Kernel *kernel) {
  Procedure *procedure = linker->procedure;
  Device *device = device_at(device_index);
  kernel_merge_axes(kernel);
  CommandKind kind = device->backend->lacks(device, kernel) ? COMMAND_FALLBACK : COMMAND_KERNELS;

  Command *command =
      procedure->command_count ? &procedure->commands[procedure->command_count - 1] : NULL;
  if (!command || kind == COMMAND_FALLBACK || command->kind != kind || command->device != device) {
    command = add_command(linker, kind, device_index);
    command->kernels.first = procedure->kernel_count;
  }
  if (procedure->kernel_count == procedure->kernel_capacity)
    reserve_kernels(linker, 2 * procedure->kernel_count + 1);
  procedure->kernels[procedure->kernel_count++] = *kernel;
  command->kernels.count++;
}

void add_undo(const Linker *linker, Kernel *kernel) {
  kernel_merge_axes(kernel);
  Kernel *kept = KEEP(linker, Kernel, 1);
  *kept = *kernel;
  add_command(linker, COMMAND_UNDO, CPU)->undo = kept;
}

Value *reserve_value(const Linker *linker, tnp_dtype dtype, int64_t size) {
  Value *value = NEW(linker->compiler, Value, 1);
  *value = (Value){.kind = VALUE_CONSTANT, .dtype = dtype, .device = CPU, .size = size};
  tnp_buffer *buffer = hold_buffer(linker, CPU, value_bytes(value), NULL, false);
  value->location = (Location){buffer, buffer->base};
  return value;
}

const tnp_operation *keep_operation(const Linker *linker, const tnp_operation *operation) {
  tnp_operation *copy = KEEP(linker, tnp_operation, 1);
  require_ok(linker->compiler, copy_operation(&linker->compiler->program->region, operation, copy));
  return copy;
}

static SlotOffset place_of_view(const Linker *linker, const View *view) {
  return place_of(linker, view->base, view->access.offset);
}

static void link_transfer(const Linker *linker, const Node *node) {
  Command *command = add_command(linker, COMMAND_TRANSFER, node->device);
  command->transfer.from = use_device(linker, node->operands[0].base->device);
  command->transfer.target = place_of(linker, node->results[0], 0);
  command->transfer.source = place_of_view(linker, &node->operands[0]);
  command->transfer.bytes = value_bytes(node->results[0]);
}

static void link_routine(const Linker *linker, const Node *node) {
  int count = node->operand_count + node->result_count;
  Command *command = add_command(linker, COMMAND_ROUTINE, node->operation->device);
  command->routine.operation = keep_operation(linker, node->operation);
  command->routine.arrays = KEEP(linker, tnp_array *, count);
  command->routine.places = KEEP(linker, SlotOffset, count);
  command->routine.operand_count = node->operand_count;
  command->routine.result_count = node->result_count;

  for (int i = 0, result = -node->operand_count; i < count; i++, result++) {
    Shape shape = result < 0 ? node->operands[i].shape : graph_shape(&node->described[result]);
    View view = result < 0 ? node->operands[i] : view_of(node->results[result], &shape);
    tnp_array *array = command->routine.arrays[i] = KEEP(linker, tnp_array, 1);
    view_describe(linker->compiler, &view, array);
    array->state = TNP_BORROWED;
    array->version = &array->own_version;
    command->routine.places[i] = place_of_view(linker, &view);
  }
}

static Call link_call(const Linker *linker, Block *body) {
  Call call = {link_block(linker->compiler, body), KEEP(linker, Binding, body->port_count), 0, 0};
  for (int advances = 1; advances >= 0; advances--) {
    call.advancing_count = call.binding_count;
    for (int i = 0; i < body->port_count; i++) {
      const Value *port = body->ports[i];
      if (port && (port->advance != 0) == advances)
        call.bindings[call.binding_count++] =
            (Binding){port->slot, place_of(linker, port->outer, port->outer_offset),
                      port->advance * type_info[port->dtype].size};
    }
  }
  return call;
}

static void link_control(const Linker *linker, const Node *node) {
  for (int i = 0; i < 2 && node->bodies[i]; i++)
    schedule(linker->compiler, node->bodies[i]);
  if (node->code == OP_SCAN && emit_loop(linker, node))
    return;
  Command *command = add_command(linker, COMMAND_SCAN, CPU);
  if (node->code == OP_COND) {
    command->kind = COMMAND_COND;
    command->control.predicate = place_of_view(linker, &node->operands[0]);
  } else if (node->code == OP_WHILE_LOOP) {
    command->kind = COMMAND_WHILE;
    command->control.predicate = place_of(linker, node->results[node->result_count - 1], 0);
  } else {
    command->control.steps = node->operation->values[2];
  }
  for (int i = 0; i < 2 && node->bodies[i]; i++)
    command->control.calls[i] = link_call(linker, node->bodies[i]);
}

static void link_fused(const Linker *linker, const Step *step) {
  Kernel kernel;
  write_kernel(linker, step, &kernel);
  add_kernel(linker, step->device, &kernel);
}

static void link_step(const Linker *linker, const Step *step) {
  for (int i = 0; i < step_write_count(step); i++) {
    Value *result = step_write(step, i);
    if (result && result->is_undone)
      emit_undo(linker, result);
    if (result && result->initial && result->initial->home != result->home)
      emit_copy(linker, result, result->initial);
  }
  switch (step->node ? step->node->kind : NODE_MAP) {
  case NODE_LOWERED: emit_lowered(linker, step->node); break;
  case NODE_TRANSFER: link_transfer(linker, step->node); break;
  case NODE_ROUTINE: link_routine(linker, step->node); break;
  case NODE_CONTROL: link_control(linker, step->node); break;
  default: link_fused(linker, step);
  }
}

static void prepare_plans(const Linker *linker) {
  const Procedure *procedure = linker->procedure;
  for (int i = 0; i < procedure->command_count; i++) {
    Command *command = &procedure->commands[i];
    if (command->kind != COMMAND_KERNELS)
      continue;
    require_ok(linker->compiler, command->device->backend->prepare(
                                     command->device, &procedure->kernels[command->kernels.first],
                                     command->kernels.count, &command->kernels.plan));
    command->kernels.prepared = true;
  }
}

static Workspace *workspace_on(const Linker *linker, int device) {
  tnp_program *program = linker->compiler->program;
  for (int i = 0; i < program->workspace_count; i++)
    if (program->workspaces[i].device == device)
      return &program->workspaces[i];
  APPEND_IN(linker->compiler, &program->region, program->workspaces, program->workspace_count,
            (Workspace){.device = device});
  return &program->workspaces[program->workspace_count - 1];
}

/* Sibling bodies never run at the same time, so an arena need only avoid those of the enclosing
 * blocks. */
static int64_t end_of_outer_arenas(const Block *block, int device) {
  for (const Block *outer = block->parent; outer; outer = outer->parent)
    for (int i = 0; i < outer->arena_count; i++)
      if (outer->arenas[i].device == device && !outer->arenas[i].buffer)
        return outer->arenas[i].end;
  return 0;
}

/* A program keeps a small arena for itself, since borrowing would add to a short call's time. */
static void provide_arena(const Linker *linker, Arena *arena, int slot) {
  enum { LARGEST_KEPT_ARENA = 64 << 10 };
  if (arena->bytes <= LARGEST_KEPT_ARENA) {
    arena->buffer = hold_buffer(linker, arena->device, arena->bytes, NULL, false);
    return;
  }
  Workspace *workspace = workspace_on(linker, arena->device);
  int64_t start = end_of_outer_arenas(linker->block, arena->device);
  APPEND_IN(linker->compiler, &linker->compiler->program->region, workspace->parts,
            workspace->part_count, ((WorkspacePart){&linker->procedure->slots[slot], start}));
  if (__builtin_add_overflow(start, arena->bytes, &arena->end))
    require_ok(linker->compiler, fail_allocation((double)arena->bytes));
  if (workspace->bytes < arena->end)
    workspace->bytes = arena->end;
  arena->slot = slot;
}

void schedule(Compiler *compiler, Block *block) {
  fuse(compiler, block);
  merge(compiler, block);
  polish(compiler, block);
  plan_memory(compiler, block);
}

/* Gives the next state a slot of its own, so that the run can move it. */
static void add_double_buffer(const Linker *linker, WriteBack late_copy, int slot) {
  Procedure *procedure = linker->procedure;
  DoubleBuffer buffer = {late_copy.input->slot, slot, place_of(linker, late_copy.value, 0),
                         (size_t)value_bytes(late_copy.value)};
  APPEND_IN(linker->compiler, &linker->compiler->program->region, procedure->double_buffers,
            procedure->double_buffer_count, buffer);
  late_copy.value->slot = slot;
}

Procedure *link_block(Compiler *compiler, Block *block) {
  Linker linker = {compiler, block, NULL};
  Procedure *procedure = linker.procedure = KEEP(&linker, Procedure, 1);
  procedure->next = compiler->program->procedures;
  compiler->program->procedures = procedure;
  const int fixed_slots = 1 + block->port_count + block->arena_count;
  procedure->slots = KEEP(&linker, Location, fixed_slots + block->late_copy_count);
  for (int i = 0; i < block->arena_count; i++)
    provide_arena(&linker, &block->arenas[i], 1 + block->port_count + i);
  for (int i = 0; i < block->late_copy_count; i++)
    if (is_double_buffered(block, block->late_copies[i]))
      add_double_buffer(&linker, block->late_copies[i], fixed_slots + i);

  for (int i = 0; i < block->node_count; i++)
    if (block->steps[i])
      link_step(&linker, block->steps[i]);
  for (int i = 0; i < block->late_copy_count; i++)
    if (!is_double_buffered(block, block->late_copies[i]))
      emit_copy(&linker, block->late_copies[i].input, block->late_copies[i].value);

  if (procedure->kernel_count < procedure->kernel_capacity)
    reserve_kernels(&linker, procedure->kernel_count);
  prepare_plans(&linker);
  return procedure;
}
