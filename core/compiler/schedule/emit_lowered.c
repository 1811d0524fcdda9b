/* Kernels for the nodes that do not fuse, which are lowered just as eager operations are. */
#include "compiler/schedule/linker.h"
#include "compiler/simplify/builder.h"
#include "lower/lower.h"

/* Lowering knows nothing of slots, so each stand-in's `buffer` points at its place instead. */
typedef struct Collector {
  Emitter emitter;
  const Linker *linker;
  int device;
} Collector;

static tnp_status collect(Emitter *emitter, Kernel *kernel) {
  const Collector *collector = (const Collector *)emitter;
  for (Operand *operand = kernel->operands; operand < kernel->operands + kernel->operand_count;
       operand++) {
    if (!operand->at.buffer)
      continue;
    SlotOffset place = *(const SlotOffset *)operand->at.buffer;
    place.at.address += operand->at.address;
    place_operand(operand, place);
  }
  add_kernel(collector->linker, collector->device, kernel);
  return TNP_OK;
}

static const tnp_array *stand_in(const Linker *linker, View view) {
  tnp_array *array = NEW(linker->compiler, tnp_array, 1);
  SlotOffset *place = NEW(linker->compiler, SlotOffset, 1);
  view_describe(linker->compiler, &view, array);
  *place = place_of(linker, view.base, 0);
  array->buffer = (tnp_buffer *)place;
  return array;
}

void emit_lowered(const Linker *linker, const Node *node) {
  Compiler *compiler = linker->compiler;
  const tnp_array **results = NEW(compiler, const tnp_array *, node->result_count);
  for (int i = 0; i < node->result_count; i++) {
    Shape shape = node->described ? graph_shape(&node->described[i]) : node->shape;
    results[i] = stand_in(linker, view_of(node->results[i], &shape));
  }

  const tnp_array **operands = NEW(compiler, const tnp_array *, node->operand_count + 1);
  int count = 0;
  if (operation_info[node->code].family == FAMILY_SCATTER)
    operands[count++] = results[0];
  for (int i = 0; i < node->operand_count; i++)
    operands[count++] = stand_in(linker, node->operands[i]);

  Collector collector = {{collect}, linker, node->device};
  if (node->described)
    require_ok(compiler, lower_described(keep_operation(linker, node->operation), operands, count,
                                         results, node->result_count, &collector.emitter));
  else
    require_ok(compiler,
               lower_operation(node->operation, operands, count, results[0], &collector.emitter));
}

void emit_copy(const Linker *linker, Value *target, Value *source) {
  Shape flat = shape_of(1, &target->size);
  Collector collector = {{collect}, linker, target->device};
  require_ok(linker->compiler,
             lower_copy(stand_in(linker, view_of(target, &flat)),
                        stand_in(linker, view_of(source, &flat)), &collector.emitter));
}
