/* A compiled program: lists of commands over slots, arenas and constants. */
#ifndef TNP_COMPILER_RUNTIME_PROGRAM_H
#define TNP_COMPILER_RUNTIME_PROGRAM_H

#include "binding/program.h"
#include "compiler/graph/region.h"
#include "device/device.h"

/* An address as in an Operand: if `slot` is not 0, it is `at.address` bytes past that slot's
 * location. */
typedef struct SlotOffset {
  Location at;
  int slot;
} SlotOffset;

/* Points a body's slot at an address in its caller, which moves by `advance` bytes at each
 * iteration. */
typedef struct Binding {
  int slot;
  SlotOffset place;
  int64_t advance;
} Binding;

typedef struct Call {
  struct Procedure *body;
  Binding *bindings; /* those that advance come first */
  int binding_count, advancing_count;
} Call;

typedef enum CommandKind {
  COMMAND_KERNELS,
  COMMAND_FALLBACK, /* one kernel that its device cannot run */
  COMMAND_UNDO,     /* a kernel that runs only if a later command fails */
  COMMAND_TRANSFER,
  COMMAND_ROUTINE,
  COMMAND_COND,
  COMMAND_WHILE,
  COMMAND_SCAN
} CommandKind;

typedef struct Command {
  CommandKind kind;
  Device *device;
  union {
    struct {
      void *plan;
      bool prepared;
      int first, count; /* among its procedure's kernels */
    } kernels;
    const Kernel *undo;
    struct {
      Device *from;
      SlotOffset target, source;
      size_t bytes;
    } transfer;
    struct {
      const tnp_operation *operation;
      tnp_array **arrays; /* the operands, then the results */
      SlotOffset *places;
      int operand_count, result_count;
    } routine;
    struct {
      Call calls[2];
      SlotOffset predicate; /* a bool on the CPU */
      int64_t steps;
    } control;
  };
} Command;

static inline bool runs_kernels(const Command *command) {
  return command->kind == COMMAND_KERNELS || command->kind == COMMAND_FALLBACK;
}

static inline bool runs_bodies(const Command *command) {
  return command->kind == COMMAND_COND || command->kind == COMMAND_WHILE ||
         command->kind == COMMAND_SCAN;
}

/* A scan's state on the CPU, whose next value cannot be computed in place. The body reads it
 * through one slot and writes it through the other, and the two are swapped after each iteration.
 */
typedef struct DoubleBuffer {
  int state_slot, next_slot;
  SlotOffset spare; /* where `next_slot` points at first */
  size_t bytes;
} DoubleBuffer;

/* The whole program, or a body of control flow. */
typedef struct Procedure {
  Location *slots;
  Command *commands;
  int command_count;
  Kernel *kernels; /* on the heap */
  int kernel_count, kernel_capacity;
  DoubleBuffer *double_buffers;
  int double_buffer_count;
  struct Timing *timings; /* one for each kernel, while it is being profiled */
  struct Procedure *next; /* in its program */
} Procedure;

/* An input or an output. Input i has slot i + 1, and the outputs follow. But inputs that are
 * interleaved in memory, such as the fields of vertices, all use the slot of the first. */
typedef struct Port {
  tnp_array layout; /* a placeholder, with the strides that the kernels expect */
  bool written;
  bool is_staged;            /* copied to `staging` for this run */
  struct Port *first, *next; /* of those that share the slot */
  int64_t offset;            /* in elements from the slot's address */
  int64_t span;              /* first port only: the elements spanned by all that share the slot */
  tnp_array staging;         /* first port only: a copy of inputs that come in another layout */
} Port;

static inline bool port_matches(const Port *port, const tnp_array *array) {
  const tnp_array *layout = &port->layout;
  if (array->device != layout->device || array->dtype != layout->dtype ||
      array->ndim != layout->ndim)
    return false;
  for (int axis = 0; axis < layout->ndim; axis++)
    if (array->shape[axis] != layout->shape[axis])
      return false;
  return true;
}

typedef struct Holding {
  tnp_buffer *buffer;
  bool is_constant;
} Holding;

/* An arena in a workspace, and the slot through which its procedure finds it. */
typedef struct WorkspacePart {
  Location *slot;
  int64_t offset;
} WorkspacePart;

/* The memory that each run borrows from one device, for the large arenas. */
typedef struct Workspace {
  int device;
  int64_t bytes;
  WorkspacePart *parts;
  int part_count;
  tnp_buffer *borrowed; /* during a run */
} Workspace;

struct tnp_program {
  Procedure *main;
  Port *inputs, *outputs;
  int input_count, output_count;
  bool writes;
  bool communicates;
  bool overlap_checked; /* the inputs in the slots are known not to overlap */
  Device **accelerators;
  int accelerator_count;
  Procedure *procedures;
  Holding *holdings;
  int holding_count;
  Workspace *workspaces;
  int workspace_count;
  Region region;
};

static inline Location locate(const Location *slots, SlotOffset place) {
  if (!place.slot)
    return place.at;
  return (Location){slots[place.slot].buffer, slots[place.slot].address + place.at.address};
}

/* Specialises the program's inputs to the strides of these arrays, unless they are too sparse. */
void adopt_layouts(tnp_program *program, tnp_array *const *examples);

/* Points the slots of the large arenas at borrowed memory. The caller must call return_workspaces
 * even if this fails. */
tnp_status borrow_workspaces(const tnp_program *program);
void return_workspaces(const tnp_program *program);

tnp_status run_procedure(const Procedure *procedure);

/* Runs a command's kernels one by one, and adds to their timings. */
tnp_status time_kernels(const Procedure *procedure, const Command *command);
tnp_status run_fallback(const Procedure *procedure, const Command *command);

#endif
