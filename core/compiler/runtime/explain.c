/* A program as text, written from the commands and kernels that really run. */
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "binding/runtime.h"
#include "compiler/runtime/report.h"

typedef struct Printer {
  Text text;
  const tnp_program *program;
  int depth;
  int kernels;
} Printer;

/* The slots of a body are named after what its caller binds them to. */
typedef struct Scope {
  const Procedure *procedure;
  const Call *call;
  const struct Scope *caller;
} Scope;

#define print(printer, ...) text_append(&(printer)->text, __VA_ARGS__)

static void begin_line(Printer *printer, int extra_depth) {
  print(printer, "\n%*s", 2 * (printer->depth + extra_depth), "");
}

static void begin_paragraph(Printer *printer) {
  print(printer, "\n");
  begin_line(printer, 0);
}

static void print_offset(Printer *printer, uintptr_t bytes) {
  if (bytes)
    print(printer, "%+" PRIdPTR, (intptr_t)bytes);
}

static void print_held(Printer *printer, Location at) {
  const tnp_program *program = printer->program;
  int counts[2] = {0};
  for (int i = 0; i < program->holding_count; i++) {
    const Holding *holding = &program->holdings[i];
    int number = ++counts[holding->is_constant];
    if (holding->buffer == at.buffer) {
      print(printer, "%s%d", holding->is_constant ? "constant" : "arena", number);
      print_offset(printer, at.address - at.buffer->base);
      return;
    }
  }
  print(printer, "nothing");
}

/* Returns false if the slot is not one of a workspace. */
static bool print_borrowed(Printer *printer, const Location *slot, uintptr_t offset) {
  for (int i = 0; i < printer->program->workspace_count; i++) {
    const Workspace *workspace = &printer->program->workspaces[i];
    for (int k = 0; k < workspace->part_count; k++) {
      if (workspace->parts[k].slot == slot) {
        print(printer, "workspace%d", i + 1);
        print_offset(printer, (uintptr_t)workspace->parts[k].offset + offset);
        return true;
      }
    }
  }
  return false;
}

static void print_place(Printer *printer, const Scope *scope, SlotOffset place) {
  int inputs = printer->program->input_count;
  if (!place.slot) {
    print_held(printer, place.at);
    return;
  }
  if (print_borrowed(printer, &scope->procedure->slots[place.slot], place.at.address))
    return;
  for (int i = 0; i < scope->procedure->double_buffer_count; i++) {
    const DoubleBuffer *buffer = &scope->procedure->double_buffers[i];
    if (buffer->next_slot == place.slot) {
      print(printer, "next(");
      print_place(printer, scope, (SlotOffset){.slot = buffer->state_slot});
      print(printer, ")");
      print_offset(printer, place.at.address);
      return;
    }
  }
  if (scope->call) {
    const Binding *binding = scope->call->bindings;
    while (binding->slot != place.slot)
      binding++;
    print(printer, "%s", binding->advance ? "row(" : "");
    print_place(printer, scope->caller, binding->place);
    print(printer, "%s", binding->advance ? ")" : "");
  } else if (place.slot <= inputs) {
    print(printer, "input%d", place.slot);
  } else {
    print(printer, "output%d", place.slot - inputs);
  }
  print_offset(printer, place.at.address);
}

static void print_strides(Printer *printer, const Kernel *kernel, int index) {
  for (int axis = 0; axis < kernel->ndim; axis++)
    print(printer, "%s%" PRId64, axis ? " " : " [", kernel->operands[index].strides[axis]);
  print(printer, "]");
}

/* Where an operand is, `offset` elements further on, and its strides. */
static void print_operand(Printer *printer, const Scope *scope, const Kernel *kernel, int index,
                          int64_t offset) {
  const Operand *operand = &kernel->operands[index];
  SlotOffset place = {operand->at, operand->slot};
  place.at.address += (uintptr_t)(offset * type_info[operand->dtype].size);
  print_place(printer, scope, place);
  print_strides(printer, kernel, index);
}

static void print_literal(Printer *printer, const Instruction *instruction) {
  union {
    uint64_t words[2];
    float singles[2];
    double doubles[2];
    int8_t int8;
    int16_t int16;
    int32_t int32;
    int64_t int64;
  } bits;
  memcpy(bits.words, instruction->constant, sizeof bits.words);
  switch (instruction->dtype) {
  case TNP_INT8: print(printer, "%d", bits.int8); break;
  case TNP_INT16: print(printer, "%d", bits.int16); break;
  case TNP_INT32: print(printer, "%" PRId32, bits.int32); break;
  case TNP_INT64: print(printer, "%" PRId64, bits.int64); break;
  case TNP_BFLOAT16:
  case TNP_FLOAT16: print(printer, "0x%04" PRIx64, bits.words[0]); break;
  case TNP_FLOAT32: print(printer, "%.7g", bits.singles[0]); break;
  case TNP_FLOAT64: print(printer, "%.15g", bits.doubles[0]); break;
  case TNP_COMPLEX64: print(printer, "%.7g%+.7gi", bits.singles[0], bits.singles[1]); break;
  case TNP_COMPLEX128: print(printer, "%.15g%+.15gi", bits.doubles[0], bits.doubles[1]); break;
  default: print(printer, "%" PRIu64, bits.words[0]);
  }
}

static void print_load(Printer *printer, const Scope *scope, const Kernel *kernel,
                       const Instruction *load) {
  const Operand *operand = &kernel->operands[load->operand];
  print(printer, load->code == OP_GATHER ? "gather " : "load ");
  print_operand(printer, scope, kernel, load->operand, load->offset);
  if (load->code == OP_LOAD_IF)
    print(printer, " if v%d", load->inputs[0] + 1);
  if (load->code == OP_GATHER)
    print(printer, " at v%d of %" PRId64 ", %" PRId64 " apart", load->inputs[0] + 1,
          operand->extent, operand->step);
}

static void print_value(Printer *printer, const Kernel *kernel, const Instruction *instruction) {
  switch (instruction->code) {
  case OP_CONSTANT: print_literal(printer, instruction); break;
  case OP_IOTA:
  case OP_WITHIN:
    print(printer, "iota");
    print_strides(printer, kernel, instruction->operand);
    if (instruction->code == OP_WITHIN)
      print(printer, " within [%" PRId64 ", %" PRId64 ")", instruction->interval.low,
            instruction->interval.high);
    break;
  case OP_CARRY:
    print(printer, "carry v%d, then v%d", instruction->inputs[0] + 1, instruction->carried + 1);
    break;
  default:
    print(printer, "%s", operation_info[instruction->code].name);
    for (int i = 0; i < input_count(instruction->code); i++)
      print(printer, "%s v%d", i ? "," : "", instruction->inputs[i] + 1);
  }
}

static void print_instruction(Printer *printer, const Scope *scope, const Kernel *kernel,
                              int index) {
  const Instruction *instruction = &kernel->instructions[index];
  int code = instruction->code;
  begin_line(printer, 1);
  if (is_store(kernel, code)) {
    print_operand(printer, scope, kernel, instruction->operand, instruction->offset);
    print(printer, " = %s v%d", code == OP_STORE ? "store" : operation_info[code].name,
          instruction->inputs[0] + 1);
    return;
  }
  print(printer, "v%d: %s = ", index + 1, type_info[instruction->dtype].name);
  if (is_load(code))
    print_load(printer, scope, kernel, instruction);
  else
    print_value(printer, kernel, instruction);
}

static void print_kernel(Printer *printer, const Scope *scope, const Command *command,
                         const Kernel *kernel) {
  begin_paragraph(printer);
  print(printer, "kernel %d: %s over %s on %s", ++printer->kernels, kernel_name(kernel),
        shape_text(kernel->ndim, kernel->shape).text, command->device->name);
  if (command->kind == COMMAND_FALLBACK)
    print(printer, ", which lacks %s: runs on the CPU",
          command->device->backend->lacks(command->device, kernel));

  if (!is_program(kernel->family)) {
    int count = kernel->family == FAMILY_MATMUL ? 3 : kernel->operand_count;
    uint32_t written = kernel_writes(kernel);
    for (int i = 0; i < count; i++) {
      begin_line(printer, 1);
      print(printer, "%s %s ", written >> i & 1 ? "writes" : "reads",
            type_info[kernel->operands[i].dtype].name);
      print_operand(printer, scope, kernel, i, 0);
    }
  }
  for (int i = 0; i < kernel->instruction_count; i++)
    print_instruction(printer, scope, kernel, i);
}

static void print_routine(Printer *printer, const Scope *scope, const Command *command) {
  int operands = command->routine.operand_count;
  print(printer, "routine %s", command->routine.operation->routine->name);
  for (int i = 0; i < operands + command->routine.result_count; i++) {
    const tnp_array *array = command->routine.arrays[i];
    begin_line(printer, 1);
    print(printer, "%s %s %s ", i < operands ? "reads" : "writes", type_info[array->dtype].name,
          shape_text(array->ndim, array->shape).text);
    print_place(printer, scope, command->routine.places[i]);
  }
}

static void print_procedure(Printer *printer, const Scope *scope);

static void print_body(Printer *printer, const Scope *scope, const Call *call, const char *after) {
  printer->depth++;
  print_procedure(printer, &(Scope){call->body, call, scope});
  printer->depth--;
  begin_paragraph(printer);
  print(printer, "%s", after);
}

static void print_command(Printer *printer, const Scope *scope, const Command *command) {
  if (runs_kernels(command)) {
    const Kernel *kernels = &scope->procedure->kernels[command->kernels.first];
    for (int i = 0; i < command->kernels.count; i++)
      print_kernel(printer, scope, command, &kernels[i]);
    return;
  }

  const Call *calls = command->control.calls;
  begin_paragraph(printer);
  switch (command->kind) {
  case COMMAND_TRANSFER:
    print(printer, "transfer %zu bytes from ", command->transfer.bytes);
    print_place(printer, scope, command->transfer.source);
    print(printer, " on %s to ", command->transfer.from->name);
    print_place(printer, scope, command->transfer.target);
    print(printer, " on %s", command->device->name);
    break;
  case COMMAND_UNDO:
    print(printer, "on a later failure, restore ");
    print_operand(printer, scope, command->undo, 0, 0);
    break;
  case COMMAND_ROUTINE: print_routine(printer, scope, command); break;
  case COMMAND_SCAN:
    print(printer, "scan of %" PRId64 " steps", command->control.steps);
    print_body(printer, scope, &calls[0], "end");
    break;
  default:
    print(printer, "%s on ", command->kind == COMMAND_COND ? "cond" : "while_loop");
    print_place(printer, scope, command->control.predicate);
    print_body(printer, scope, &calls[0], command->kind == COMMAND_COND ? "else" : "do");
    print_body(printer, scope, &calls[1], "end");
  }
}

static void print_procedure(Printer *printer, const Scope *scope) {
  for (int i = 0; i < scope->procedure->command_count; i++)
    print_command(printer, scope, &scope->procedure->commands[i]);
}

static void print_ports(Printer *printer, const char *name, const Port *ports, int count) {
  for (int i = 0; i < count; i++) {
    const tnp_array *layout = &ports[i].layout;
    print(printer, "\n%s%d: %s %s on %s", name, i + 1, type_info[layout->dtype].name,
          shape_text(layout->ndim, layout->shape).text, tnp_device_name(layout->device));
    if (!layout->contiguous) {
      print(printer, ", with strides %s at input%d", shape_text(layout->ndim, layout->strides).text,
            (int)(ports[i].first - ports) + 1);
      print_offset(printer, (uintptr_t)(ports[i].offset * layout->itemsize));
    }
    print(printer, "%s", ports[i].written ? ", written" : "");
  }
}

size_t tnp_program_explain(const tnp_program *program, char *text, size_t capacity) {
  Printer printer = {.text = {text, capacity, 0}, .program = program};
  int kernels = 0;
  for (const Procedure *procedure = program->procedures; procedure; procedure = procedure->next)
    kernels += procedure->kernel_count;
  size_t bytes[2] = {0};
  for (int i = 0; i < program->holding_count; i++)
    bytes[program->holdings[i].is_constant] += program->holdings[i].buffer->bytes;
  for (int i = 0; i < program->workspace_count; i++)
    bytes[false] += (size_t)program->workspaces[i].bytes;

  print(&printer, "%d kernel%s, %zu bytes of temporaries, %zu of constants", kernels,
        kernels == 1 ? "" : "s", bytes[false], bytes[true]);
  print_ports(&printer, "input", program->inputs, program->input_count);
  print_ports(&printer, "output", program->outputs, program->output_count);
  print_procedure(&printer, &(Scope){program->main, NULL, NULL});
  print(&printer, "\n");
  return printer.text.length;
}
