/* A scan whose body is a single map, with its state updated in place, runs as one kernel. The
 * scan's iterations become the kernel's last axis, and the state is carried between them without
 * going to memory. */
#include "compiler/schedule/limits.h"
#include "compiler/schedule/linker.h"

static const Step *find_only_step(const Block *body) {
  const Step *only = NULL;
  for (int i = 0; i < body->node_count; i++) {
    if (body->steps[i] && only)
      return NULL;
    only = body->steps[i] ? body->steps[i] : only;
  }
  return only;
}

static bool is_one_map(const Block *body, const Step *step) {
  if (!step || !step_is_map(step) || step_is_plain_gather(step) || body->arena_count > 0 ||
      body->late_copy_count > 0)
    return false;
  for (const Store *store = step->stores; store < step->stores + step->store_count; store++)
    if (store->value->initial && store->value->initial->home != store->value->home)
      return false;
  return step_instruction_count(step) + step->store_count <= MAX_INSTRUCTIONS;
}

static uintptr_t address_of(const Kernel *kernel, const Instruction *instruction) {
  const Operand *operand = &kernel->operands[instruction->operand];
  return operand->at.address + (uintptr_t)(instruction->offset * type_info[operand->dtype].size);
}

/* The store that overwrites what an instruction loads, or NULL. */
static const Instruction *find_overwrite(const Kernel *kernel, const Instruction *load) {
  const Operand *loaded = &kernel->operands[load->operand];
  for (int i = 0; load->code == OP_LOAD && i < kernel->instruction_count; i++) {
    const Instruction *store = &kernel->instructions[i];
    const Operand *stored = &kernel->operands[store->operand];
    if (store->code == OP_STORE && stored->slot == loaded->slot &&
        address_of(kernel, store) == address_of(kernel, load))
      return store;
  }
  return NULL;
}

/* Inserts an OP_CARRY after each load of the state, and has later instructions use it instead of
 * the load. */
static void add_carries(Kernel *loop, const Kernel *body) {
  uint8_t renumbered[MAX_INSTRUCTIONS];
  loop->instruction_count = 0;
  for (int i = 0; i < body->instruction_count; i++) {
    Instruction instruction = body->instructions[i];
    for (int k = 0; k < input_count(instruction.code); k++)
      instruction.inputs[k] = renumbered[instruction.inputs[k]];
    renumbered[i] = loop->instruction_count++;
    loop->instructions[renumbered[i]] = instruction;

    const Instruction *store = find_overwrite(body, &instruction);
    if (!store)
      continue;
    loop->instructions[loop->instruction_count] = (Instruction){.code = OP_CARRY,
                                                                .dtype = instruction.dtype,
                                                                .inputs = {renumbered[i]},
                                                                .carried = store->inputs[0]};
    renumbered[i] = loop->instruction_count++;
  }
  for (int i = 0; i < loop->instruction_count; i++)
    if (loop->instructions[i].code == OP_CARRY)
      loop->instructions[i].carried = renumbered[loop->instructions[i].carried];
}

/* Redirects an operand from a slot of the body to the memory that the slot is bound to outside. */
static void bind_outside(const Linker *linker, const Block *body, Kernel *loop, Operand *operand) {
  const Value *port = body->ports[operand->slot - 1];
  const int steps = loop->ndim - 1;
  SlotOffset place = place_of(linker, port->outer, port->outer_offset);
  place.at.address += operand->at.address;
  place_operand(operand, place);
  operand->strides[steps] = port->advance;
  if (operand->bounds.high > 0)
    *(port->advance < 0 ? &operand->bounds.low : &operand->bounds.high) +=
        port->advance * (loop->shape[steps] - 1);
}

bool emit_loop(const Linker *linker, const Node *scan) {
  const Block *body = scan->bodies[0];
  const Step *step = find_only_step(body);
  if (!is_one_map(body, step) || step->device != CPU)
    return false;

  Kernel once, loop;
  write_kernel(&(Linker){linker->compiler, body, NULL}, step, &once);
  loop = once;
  loop.family = FAMILY_LOOP;
  loop.shape[loop.ndim++] = scan->operation->values[2];
  add_carries(&loop, &once);
  for (int i = 0; i < loop.operand_count; i++)
    if (loop.operands[i].slot)
      bind_outside(linker, body, &loop, &loop.operands[i]);
  add_kernel(linker, step->device, &loop);
  return true;
}
