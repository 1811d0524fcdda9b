/* Compiling a program, providing its workspaces, and freeing it. */
#include "compiler/runtime/program.h"

#include "array/array.h"
#include "base/error.h"
#include "base/memory.h"
#include "compiler/compiler.h"
#include "device/buffer.h"
#include "device/workspace.h"

void require_ok(Compiler *compiler, tnp_status status) {
  if (status == TNP_OK)
    return;
  compiler->status = status;
  longjmp(compiler->on_failure, 1);
}

void *require_memory(Compiler *compiler, void *memory) {
  require_ok(compiler, memory ? TNP_OK : TNP_OUT_OF_MEMORY);
  return memory;
}

static Port *describe_ports(Compiler *compiler, const tnp_graph *graph, const int32_t *values,
                            int count) {
  Port *ports = NEW_IN(compiler, &compiler->program->region, Port, count);
  for (int i = 0; i < count; i++) {
    const GraphValue *value = &graph->values[values[i]];
    require_ok(compiler, tnp_describe(&ports[i].layout, value->device, value->dtype, value->ndim,
                                      value->shape));
    ports[i].first = &ports[i];
    ports[i].span = (int64_t)ports[i].layout.size;
    ports[i].written = value->write_back != NO_VALUE;
    compiler->program->writes |= ports[i].written;
  }
  return ports;
}

tnp_status borrow_workspaces(const tnp_program *program) {
  for (int i = 0; i < program->workspace_count; i++) {
    Workspace *workspace = &program->workspaces[i];
    TRY(workspace_borrow(workspace->device, (size_t)workspace->bytes, &workspace->borrowed));
    for (int k = 0; k < workspace->part_count; k++)
      *workspace->parts[k].slot = (Location){
          workspace->borrowed, workspace->borrowed->base + (uintptr_t)workspace->parts[k].offset};
  }
  return TNP_OK;
}

void return_workspaces(const tnp_program *program) {
  for (int i = 0; i < program->workspace_count; i++) {
    if (program->workspaces[i].borrowed)
      workspace_return(program->workspaces[i].borrowed);
    program->workspaces[i].borrowed = NULL;
  }
}

static void run_passes(Compiler *compiler, const tnp_graph *graph, tnp_array *const *examples) {
  if (setjmp(compiler->on_failure))
    return;
  tnp_program *program = require_memory(compiler, heap_allocate(1, sizeof *program));
  compiler->program = program;
  program->inputs = describe_ports(compiler, graph, graph->inputs, graph->input_count);
  program->input_count = graph->input_count;
  program->outputs = describe_ports(compiler, graph, graph->outputs, graph->output_count);
  program->output_count = graph->output_count;
  if (examples)
    adopt_layouts(program, examples);

  Block *root = simplify(compiler, graph);
  hoist_checks(compiler, root);
  prune(compiler, root);
  schedule(compiler, root);
  program->main = link_block(compiler, root);

  /* Fail now, not at the first run, if the workspaces cannot be allocated. */
  compiler->status = borrow_workspaces(program);
  return_workspaces(program);
}

tnp_status tnp_compile(const tnp_graph *graph, tnp_array *const *examples, tnp_program **program) {
  Compiler compiler = {.status = TNP_OK};
  run_passes(&compiler, graph, examples);
  region_free(&compiler.region);
  *program = compiler.program;
  if (compiler.status == TNP_OK && !compiler.copies_gaps)
    return TNP_OK;
  tnp_program_free(compiler.program);
  *program = NULL;
  return compiler.status == TNP_OK ? tnp_compile(graph, NULL, program) : compiler.status;
}

double tnp_program_bytes(const tnp_program *program) {
  double bytes = (double)program->region.bytes;
  for (int i = 0; i < program->holding_count; i++)
    bytes += (double)program->holdings[i].buffer->bytes;
  for (int i = 0; i < program->input_count; i++)
    if (program->inputs[i].staging.buffer)
      bytes += (double)program->inputs[i].staging.buffer->bytes;
  for (const Procedure *procedure = program->procedures; procedure; procedure = procedure->next)
    bytes += (double)procedure->kernel_count * sizeof(Kernel);
  return bytes;
}

static void discard_procedure(const Procedure *procedure) {
  for (int i = 0; i < procedure->command_count; i++) {
    const Command *command = &procedure->commands[i];
    if (command->kind == COMMAND_KERNELS && command->kernels.prepared)
      command->device->backend->discard(command->device, command->kernels.plan);
  }
  heap_free(procedure->kernels);
}

void tnp_program_free(tnp_program *program) {
  if (!program)
    return;
  tnp_program_stop_profile(program);
  for (const Procedure *procedure = program->procedures; procedure; procedure = procedure->next)
    discard_procedure(procedure);
  for (int i = 0; i < program->holding_count; i++)
    if (program->holdings[i].buffer)
      buffer_release(program->holdings[i].buffer);
  for (int i = 0; i < program->workspace_count; i++)
    workspace_forget(program->workspaces[i].device, (size_t)program->workspaces[i].bytes);
  for (int i = 0; i < program->input_count; i++)
    tnp_release(&program->inputs[i].staging);
  region_free(&program->region);
  heap_free(program);
}
