/* Turning steps into kernels. */
#include <string.h>

#include "compiler/schedule/linker.h"
#include "compiler/schedule/step.h"
#include "compiler/simplify/builder.h"
#include "lower/lower.h"

typedef struct Writer {
  const Linker *linker;
  const Step *step;
  Kernel *kernel;
  int kernel_axis[TNP_MAX_DIMS];     /* for each axis of the step */
  int instruction[MAX_INSTRUCTIONS]; /* for each term, counting from 1; 0 until it is written */
} Writer;

static void place_operand(Operand *operand, SlotOffset place) {
  operand->at = place.at;
  operand->slot = place.slot;
}

static int add_strides(Writer *writer, tnp_dtype dtype, const Access *access) {
  Operand *operand = &writer->kernel->operands[writer->kernel->operand_count];
  operand->dtype = dtype;
  for (int axis = 0; axis < writer->step->shape.ndim; axis++)
    operand->strides[writer->kernel_axis[axis]] = access->strides[axis];
  return writer->kernel->operand_count++;
}

static int add_operand(Writer *writer, Value *value, const Access *access) {
  const Node *matmul = writer->step->node;
  if (matmul && value->home == matmul->results[0]->home && value->step == writer->step)
    return 0;
  int index = add_strides(writer, value->dtype, access);
  place_operand(&writer->kernel->operands[index], place_of(writer->linker, value, access->offset));
  return index;
}

static int add_instruction(Writer *writer, Instruction instruction) {
  writer->kernel->instructions[writer->kernel->instruction_count] = instruction;
  return writer->kernel->instruction_count++;
}

static int add_literal(Writer *writer, tnp_dtype dtype, const void *element) {
  Instruction literal = {.code = OP_CONSTANT, .dtype = dtype};
  memcpy(literal.constant, element, type_info[dtype].size);
  return add_instruction(writer, literal);
}

static int add_iota(Writer *writer, const Access *access) {
  Instruction iota = {.code = OP_IOTA, .dtype = TNP_INT64};
  iota.operand = add_strides(writer, TNP_INT64, access);
  int index = add_instruction(writer, iota);
  if (access->offset == 0)
    return index;
  int offset = add_literal(writer, TNP_INT64, &access->offset);
  return add_instruction(
      writer, (Instruction){.code = OP_ADD, .dtype = TNP_INT64, .inputs = {index, offset}});
}

static int write_term(Writer *writer, int index);

static int write_new_term(Writer *writer, const Term *term) {
  Instruction instruction = {.code = term->code, .dtype = term->value->dtype};
  if (term->code == OP_IOTA)
    return add_iota(writer, &term->access);
  if (term->code == OP_CONSTANT)
    return add_literal(writer, instruction.dtype,
                       (const char *)term->value->data +
                           term->access.offset * type_info[instruction.dtype].size);
  if (term->code == OP_LOAD) {
    instruction.operand = add_operand(writer, term->value, &term->access);
    return add_instruction(writer, instruction);
  }

  for (int i = 0; i < operation_info[term->code].operand_count; i++)
    instruction.inputs[i] = write_term(writer, term->inputs[i]);
  bool only_copies = term->code == OP_CAST &&
                     writer->kernel->instructions[instruction.inputs[0]].dtype == instruction.dtype;
  return only_copies ? instruction.inputs[0] : add_instruction(writer, instruction);
}

/* Recursion is bounded by the size of a kernel. */
static int write_term(Writer *writer, int index) {
  if (!writer->instruction[index])
    writer->instruction[index] = write_new_term(writer, &writer->step->terms[index]) + 1;
  return writer->instruction[index] - 1;
}

static void write_store(Writer *writer, const Store *store) {
  Instruction instruction = {.code = store->code, .dtype = store->value->dtype};
  instruction.inputs[0] = write_term(writer, store->term);
  instruction.operand = add_operand(writer, store->value, &store->access);
  add_instruction(writer, instruction);
}

static void begin_map(Writer *writer) {
  const Step *step = writer->step;
  Kernel *kernel = writer->kernel;
  kernel->family = step->reduced ? FAMILY_REDUCE : FAMILY_MAP;
  for (Axes reduced = 0; reduced <= 1; reduced++) {
    for (int axis = 0; axis < step->shape.ndim; axis++) {
      if ((step->reduced >> axis & 1) != reduced)
        continue;
      writer->kernel_axis[axis] = kernel->ndim;
      kernel->shape[kernel->ndim++] = step->shape.lengths[axis];
      kernel->reduced_ndim += (int)reduced;
    }
  }
  if (kernel->ndim == 0)
    kernel->shape[kernel->ndim++] = 1;
}

static void begin_matmul(Writer *writer) {
  const Node *node = writer->step->node;
  const View views[] = {view_of(node->results[0], &node->shape), node->operands[0],
                        node->operands[1]};
  const int inner = node->shape.ndim, column = inner - 1, row = inner - 2;
  const int matrix_axes[3][2] = {{row, column}, {row, inner}, {inner, column}};
  Kernel *kernel = writer->kernel;
  kernel->family = FAMILY_MATMUL;
  kernel->code = OP_MATMUL;
  kernel->ndim = inner + 1;
  kernel->shape[inner] = views[1].shape.lengths[column];
  for (int axis = 0, count = 0; axis < inner; axis++) {
    kernel->shape[axis] = node->shape.lengths[axis];
    if (kernel->shape[axis] > 1)
      writer->kernel_axis[count++] = axis;
  }

  for (int i = 0; i < 3; i++) {
    Operand *operand = &kernel->operands[kernel->operand_count++];
    operand->dtype = views[i].base->dtype;
    place_operand(operand, place_of(writer->linker, views[i].base, views[i].access.offset));
    for (int axis = 0; axis < inner; axis++)
      operand->strides[axis < row ? axis : matrix_axes[i][axis - row]] =
          views[i].access.strides[axis];
  }
}

void emit_fused(const Linker *linker, const Step *step) {
  Kernel kernel = {0};
  Writer writer = {.linker = linker, .step = step, .kernel = &kernel};
  if (step->node)
    begin_matmul(&writer);
  else
    begin_map(&writer);

  const Store *reduction = NULL, *end = step->stores + step->store_count;
  for (const Store *store = step->stores; store < end; store++)
    write_term(&writer, store->term);
  for (const Store *store = step->stores; store < end; store++) {
    if (store->code == OP_STORE)
      write_store(&writer, store);
    else
      reduction = store;
  }
  if (reduction) {
    kernel.code = reduction->code;
    write_store(&writer, reduction);
  }
  add_kernel(linker, step->device, &kernel);
}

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
