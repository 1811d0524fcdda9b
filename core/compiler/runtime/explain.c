/* A program as text, written from the commands and kernels that really run. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "binding/runtime.h"
#include "compiler/runtime/program.h"

typedef struct Printer {
  const tnp_program *program;
  char *text;
  size_t capacity, length;
  int depth;
  int kernels;
} Printer;

/* The slots of a body are named after what its caller binds them to. */
typedef struct Scope {
  const Procedure *procedure;
  const Call *call;
  const struct Scope *caller;
} Scope;

#ifdef __GNUC__
__attribute__((format(printf, 2, 3)))
#endif
static void
print(Printer *printer, const char *format, ...) {
  bool room = printer->length < printer->capacity;
  va_list arguments;
  va_start(arguments, format);
  printer->length += vsnprintf(room ? printer->text + printer->length : NULL,
                               room ? printer->capacity - printer->length : 0, format, arguments);
  va_end(arguments);
}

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

static void print_place(Printer *printer, const Scope *scope, SlotOffset place) {
  int inputs = printer->program->input_count;
  if (!place.slot) {
    print_held(printer, place.at);
    return;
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

static void print_operand(Printer *printer, const Scope *scope, const Kernel *kernel, int index) {
  print_place(printer, scope,
              (SlotOffset){kernel->operands[index].at, kernel->operands[index].slot});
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

static void print_instruction(Printer *printer, const Scope *scope, const Kernel *kernel,
                              int index) {
  const Instruction *instruction = &kernel->instructions[index];
  int code = instruction->code;
  begin_line(printer, 1);
  if (code == OP_STORE ||
      (code < OPERATION_COUNT && operation_info[code].family == FAMILY_REDUCE)) {
    print_operand(printer, scope, kernel, instruction->operand);
    print(printer, " = %s v%d", code == OP_STORE ? "store" : operation_info[code].name,
          instruction->inputs[0] + 1);
    return;
  }

  print(printer, "v%d: %s = ", index + 1, type_info[instruction->dtype].name);
  if (code == OP_CONSTANT) {
    print_literal(printer, instruction);
  } else if (code == OP_LOAD) {
    print(printer, "load ");
    print_operand(printer, scope, kernel, instruction->operand);
  } else if (code == OP_IOTA) {
    print(printer, "iota");
    print_strides(printer, kernel, instruction->operand);
  } else {
    print(printer, "%s", operation_info[code].name);
    for (int i = 0; i < operation_info[code].operand_count; i++)
      print(printer, "%s v%d", i ? "," : "", instruction->inputs[i] + 1);
  }
}

static void print_kernel(Printer *printer, const Scope *scope, const Command *command,
                         const Kernel *kernel) {
  const char *name = kernel->family == FAMILY_MAP ? "map" : operation_info[kernel->code].name;
  if (kernel->family == FAMILY_COMPOSITE)
    name = composite_names[kernel->composite.kind];
  begin_paragraph(printer);
  print(printer, "kernel %d: %s over %s on %s", ++printer->kernels, name,
        shape_text(kernel->ndim, kernel->shape).text, command->device->name);
  if (command->kind == COMMAND_FALLBACK)
    print(printer, ", which lacks %s: runs on the CPU",
          command->device->backend->lacks(command->device, kernel));

  if (kernel->family != FAMILY_MAP && kernel->family != FAMILY_REDUCE) {
    int count = kernel->family == FAMILY_MATMUL ? 3 : kernel->operand_count;
    uint32_t written = kernel_writes(kernel);
    for (int i = 0; i < count; i++) {
      begin_line(printer, 1);
      print(printer, "%s %s ", written >> i & 1 ? "writes" : "reads",
            type_info[kernel->operands[i].dtype].name);
      print_operand(printer, scope, kernel, i);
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
  if (command->kind == COMMAND_KERNELS || command->kind == COMMAND_FALLBACK) {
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
    print(printer, "\n%s%d: %s %s on %s%s", name, i + 1, type_info[layout->dtype].name,
          shape_text(layout->ndim, layout->shape).text, tnp_device_name(layout->device),
          ports[i].written ? ", written" : "");
  }
}

size_t tnp_program_explain(const tnp_program *program, char *text, size_t capacity) {
  Printer printer = {.program = program, .text = text, .capacity = capacity};
  int kernels = 0;
  for (const Procedure *procedure = program->procedures; procedure; procedure = procedure->next)
    kernels += procedure->kernel_count;
  size_t bytes[2] = {0};
  for (int i = 0; i < program->holding_count; i++)
    bytes[program->holdings[i].is_constant] += program->holdings[i].buffer->bytes;

  print(&printer, "%d kernel%s, %zu bytes of temporaries, %zu of constants", kernels,
        kernels == 1 ? "" : "s", bytes[false], bytes[true]);
  print_ports(&printer, "input", program->inputs, program->input_count);
  print_ports(&printer, "output", program->outputs, program->output_count);
  print_procedure(&printer, &(Scope){program->main, NULL, NULL});
  print(&printer, "\n");
  return printer.length;
}
