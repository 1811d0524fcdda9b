/* Timing a program's kernels one by one, and the table of those times. */
#include <inttypes.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/platform.h"
#include "compiler/runtime/report.h"

/* A new plan's first run is cold. So a kernel that is safe to repeat runs this many times, and its
 * best time counts. */
enum { TRIES = 4 };

typedef struct Timing {
  int64_t runs, nanoseconds;
  Device *device;
  void *plan; /* of the kernel alone, if `device` is set */
} Timing;

static bool operands_overlap(const Kernel *kernel, int a, int b, const Location *slots) {
  Location at[2];
  int64_t low[2], high[2];
  for (int i = 0; i < 2; i++) {
    const Operand *operand = &kernel->operands[i ? b : a];
    at[i] = locate(slots, (SlotOffset){operand->at, operand->slot});
    kernel_operand_span(kernel, i ? b : a, &low[i], &high[i]);
  }
  int64_t distance = (int64_t)(at[1].address - at[0].address);
  return at[0].buffer == at[1].buffer && low[0] < distance + high[1] && distance + low[1] < high[0];
}

/* A kernel is safe to repeat unless it reads what it writes, as a user's shader may. */
static bool can_run_again(const Kernel *kernel, const Location *slots) {
  uint32_t read = kernel_reads(kernel), written = kernel_writes(kernel);
  for (int a = 0; a < kernel->operand_count; a++)
    for (int b = 0; b < kernel->operand_count; b++)
      if ((written >> a & read >> b & 1) && operands_overlap(kernel, a, b, slots))
        return false;
  return kernel->family != FAMILY_SHADER;
}

static tnp_status time_plan(Device *device, void *plan, const Location *slots,
                            int64_t *nanoseconds) {
  const Backend *backend = device->backend;
  if (backend->time)
    return backend->time(device, plan, slots, nanoseconds);
  TRY(backend->synchronize(device));
  int64_t start = monotonic_nanoseconds();
  TRY(backend->run(device, plan, slots));
  TRY(backend->synchronize(device));
  *nanoseconds = monotonic_nanoseconds() - start;
  return TNP_OK;
}

static tnp_status time_kernel(Device *device, const Kernel *kernel, const Location *slots,
                              Timing *timing) {
  if (!timing->device)
    TRY(device->backend->prepare(device, kernel, 1, &timing->plan));
  timing->device = device;
  int64_t best = INT64_MAX, nanoseconds;
  for (int tries = timing->runs == 0 && can_run_again(kernel, slots) ? TRIES : 1; tries > 0;
       tries--) {
    TRY(time_plan(device, timing->plan, slots, &nanoseconds));
    best = nanoseconds < best ? nanoseconds : best;
  }
  timing->runs++;
  timing->nanoseconds += best;
  return TNP_OK;
}

tnp_status time_kernels(const Procedure *procedure, const Command *command) {
  const int first = command->kernels.first;
  if (command->kind == COMMAND_FALLBACK) {
    int64_t start = monotonic_nanoseconds();
    TRY(run_fallback(procedure, command));
    procedure->timings[first].runs++;
    procedure->timings[first].nanoseconds += monotonic_nanoseconds() - start;
    return TNP_OK;
  }
  for (int i = first; i < first + command->kernels.count; i++)
    TRY(time_kernel(command->device, &procedure->kernels[i], procedure->slots,
                    &procedure->timings[i]));
  return TNP_OK;
}

tnp_status tnp_program_start_profile(tnp_program *program) {
  tnp_program_stop_profile(program);
  for (Procedure *procedure = program->procedures; procedure; procedure = procedure->next) {
    procedure->timings = heap_allocate(procedure->kernel_count + 1, sizeof(Timing));
    if (!procedure->timings) {
      tnp_program_stop_profile(program);
      return TNP_OUT_OF_MEMORY;
    }
  }
  return TNP_OK;
}

void tnp_program_stop_profile(tnp_program *program) {
  for (Procedure *procedure = program->procedures; procedure; procedure = procedure->next) {
    for (int i = 0; procedure->timings && i < procedure->kernel_count; i++) {
      const Timing *timing = &procedure->timings[i];
      if (timing->device)
        timing->device->backend->discard(timing->device, timing->plan);
    }
    heap_free(procedure->timings);
    procedure->timings = NULL;
  }
}

static double point_count(const Kernel *kernel) {
  double points = 1;
  for (int axis = 0; axis < kernel->ndim; axis++)
    points *= (double)kernel->shape[axis];
  return points;
}

/* An operand's minimum memory traffic: one element for each access, but no more than its span. */
static double operand_bytes(const Kernel *kernel, int index) {
  const Operand *operand = &kernel->operands[index];
  int64_t low, high;
  kernel_operand_span(kernel, index, &low, &high);
  if (takes_whole_arrays(kernel->family))
    return (double)(high - low);
  int accesses = 0;
  bool is_indexed = index == (kernel->family == FAMILY_GATHER) &&
                    (kernel->family == FAMILY_GATHER || kernel->family == FAMILY_SCATTER);
  for (int i = 0; i < kernel->instruction_count; i++) {
    const Instruction *use = &kernel->instructions[i];
    if (use->operand == index && (is_load(use->code) || is_store(kernel, use->code))) {
      accesses++;
      is_indexed |= use->code == OP_GATHER;
    }
  }
  double bytes = (accesses ? accesses : 1) * type_info[operand->dtype].size;
  for (int axis = 0; axis < kernel->ndim; axis++)
    bytes *= is_indexed || operand->strides[axis] ? (double)kernel->shape[axis] : 1;
  return bytes < (double)(high - low) ? bytes : (double)(high - low);
}

static double kernel_bytes(const Kernel *kernel) {
  uint32_t used = kernel_reads(kernel) | kernel_writes(kernel);
  double bytes = 0;
  for (int i = 0; i < kernel->operand_count; i++)
    bytes += used >> i & 1 ? operand_bytes(kernel, i) : 0;
  return bytes;
}

/* A product with one row or column is bound by memory, like the other families. */
static void print_rate(Text *text, const Kernel *kernel, const Timing *timing) {
  double each = (double)timing->nanoseconds / (double)timing->runs;
  const int64_t *matrix = kernel->shape + kernel->ndim;
  if (kernel->family == FAMILY_MATMUL && matrix[-3] > 1 && matrix[-2] > 1)
    text_append(text, " %9.1f GFLOP/s", 2 * point_count(kernel) / each);
  else
    text_append(text, " %9.1f GB/s", kernel_bytes(kernel) / each);
}

typedef struct Table {
  Text text;
  int kernels;
  int64_t nanoseconds; /* of all of them */
} Table;

static void print_row(Table *table, const Device *device, const Kernel *kernel,
                      const Timing *timing) {
  double share = table->nanoseconds ? (double)timing->nanoseconds / (double)table->nanoseconds : 0;
  text_append(&table->text, "%6d  %-12s %-24s %-8s %6" PRId64 " %12.1f %5.0f%%", ++table->kernels,
              kernel_name(kernel), shape_text(kernel->ndim, kernel->shape).text, device->name,
              timing->runs, (double)timing->nanoseconds / 1e3, 100 * share);
  if (timing->nanoseconds > 0)
    print_rate(&table->text, kernel, timing);
  text_append(&table->text, "\n");
}

/* In the order that explain.c numbers them. */
static void print_rows(Table *table, const Procedure *procedure) {
  for (int i = 0; i < procedure->command_count; i++) {
    const Command *command = &procedure->commands[i];
    for (int k = 0; runs_kernels(command) && k < command->kernels.count; k++)
      print_row(table, command->device, &procedure->kernels[command->kernels.first + k],
                &procedure->timings[command->kernels.first + k]);
    for (int k = 0; runs_bodies(command) && k < 2 && command->control.calls[k].body; k++)
      print_rows(table, command->control.calls[k].body);
  }
}

size_t tnp_program_profile(const tnp_program *program, char *text, size_t capacity) {
  Table table = {.text = {text, capacity, 0}};
  if (!program->main->timings)
    return 0;
  for (const Procedure *procedure = program->procedures; procedure; procedure = procedure->next)
    for (int i = 0; i < procedure->kernel_count; i++)
      table.nanoseconds += procedure->timings[i].nanoseconds;
  text_append(&table.text, "%6s  %-12s %-24s %-8s %6s %12s %6s %9s\n", "kernel", "kind", "shape",
              "device", "runs", "microseconds", "share", "rate");
  print_rows(&table, program->main);
  text_append(&table.text, "%6s  %-53s %12.1f\n", "total", "", (double)table.nanoseconds / 1e3);
  return table.text.length;
}
