/* Kernels for the nodes that do not fuse, for copies and for undoing writes. All are lowered just
 * as eager operations are. */
#include "compiler/schedule/linker.h"
#include "compiler/schedule/step.h"
#include "compiler/simplify/builder.h"
#include "lower/lower.h"

/* Lowering knows nothing of slots, so each stand-in array's `buffer` points at a SlotOffset, which
 * `collect` resolves. */
typedef struct Collector {
  Emitter emitter;
  const Linker *linker;
  int device;
  bool undoes;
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
  if (collector->undoes)
    add_undo(collector->linker, kernel);
  else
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

  Collector collector = {{collect}, linker, node->device, false};
  if (node->described)
    require_ok(compiler, lower_described(keep_operation(linker, node->operation), operands, count,
                                         results, node->result_count, &collector.emitter));
  else
    require_ok(compiler,
               lower_operation(node->operation, operands, count, results[0], &collector.emitter));
}

static void copy_view(const Linker *linker, View target, View source, bool undoes) {
  Collector collector = {{collect}, linker, target.base->device, undoes};
  require_ok(linker->compiler,
             lower_copy(stand_in(linker, target), stand_in(linker, source), &collector.emitter));
}

void emit_copy(const Linker *linker, Value *target, Value *source) {
  /* The gaps of a strided input may belong to another input or thread, so they must not be
   * written. */
  linker->compiler->copies_gaps |= target->home->has_gaps;
  Shape flat = shape_of(1, &target->size);
  copy_view(linker, view_of(target, &flat), view_of(source, &flat), false);
}

static View reserve_view(const Linker *linker, tnp_dtype dtype, const Shape *shape) {
  return view_of(reserve_value(linker, dtype, shape_size(shape)), shape);
}

static void undo_store(const Linker *linker, const Store *store) {
  const Value *value = store->value;
  View stored = {value->initial, value->step->shape, store->access};
  stored = view_select(&stored, moving_axes(&store->access));
  View saved = reserve_view(linker, value->dtype, &stored.shape);
  copy_view(linker, saved, stored, false);
  stored.base = value->patches;
  copy_view(linker, stored, saved, true);
}

static void undo_scatter(const Linker *linker, const Value *value, const Node *scatter) {
  Shape shape = scattered_shape(scatter);
  if (shape_size(&shape) == 0)
    return;
  View positions = reserve_view(linker, TNP_INT64, &scatter->operands[0].shape);
  copy_view(linker, positions, scatter->operands[0], false);
  const tnp_array *arrays[] = {stand_in(linker, view_of(value->initial, &scatter->shape)),
                               stand_in(linker, positions),
                               stand_in(linker, reserve_view(linker, value->dtype, &shape))};

  Collector collector = {{collect}, linker, CPU, false};
  tnp_operation operation = *scatter->operation;
  operation.code = OP_GATHER;
  require_ok(linker->compiler,
             lower_operation(&operation, arrays, 2, arrays[2], &collector.emitter));
  collector.undoes = true;
  operation.code = OP_SCATTER;
  arrays[0] = stand_in(linker, view_of(value->patches, &scatter->shape));
  require_ok(linker->compiler,
             lower_operation(&operation, arrays, 3, arrays[0], &collector.emitter));
}

void emit_undo(const Linker *linker, Value *value) {
  const Step *step = value->step;
  if (step->store_count == 0)
    undo_scatter(linker, value, step->node);
  for (const Store *store = step->stores; store < step->stores + step->store_count; store++)
    if (store->value == value)
      undo_store(linker, store);
}
