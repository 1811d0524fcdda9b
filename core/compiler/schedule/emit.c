/* Turning steps into kernels. */
#include <stdio.h>
#include <string.h>

#include "compiler/schedule/limits.h"
#include "compiler/schedule/linker.h"
#include "compiler/simplify/builder.h"

typedef struct Writer {
  const Linker *linker;
  const Step *step;
  Kernel *kernel;
  OperandList operands;
  int kernel_axis[TNP_MAX_DIMS]; /* for each axis of the step */
  int operand[MAX_OPERANDS];     /* for each of `operands`, counting from 1; 0 until it is added */
  int instruction[MAX_TERMS];    /* for each term, counting from 1; 0 until it is written */
} Writer;

static int add_operand(Writer *writer, const OperandUse *use, int64_t offset) {
  Operand *operand = &writer->kernel->operands[writer->kernel->operand_count];
  operand->dtype = use->value ? use->value->dtype : TNP_INT64;
  for (int axis = 0; axis < writer->step->shape.ndim; axis++)
    operand->strides[writer->kernel_axis[axis]] = use->access->strides[axis];
  operand->extent = use->extent;
  operand->step = use->step;
  if (use->value)
    place_operand(operand, place_of(writer->linker, use->value, offset));
  if (use->value && use->code == OP_LOAD_IF)
    operand->bounds = (Interval){0, use->value->size};
  return writer->kernel->operand_count++;
}

/* Sets the instruction's operand and offset. */
static void connect(Writer *writer, Instruction *instruction, const OperandUse *use) {
  const Node *matmul = writer->step->node;
  const Value *value = use->value;
  if (matmul && value && value->home == matmul->results[0]->home && value->step == writer->step)
    return;
  int index = find_operand(&writer->operands, use);
  /* A masked load's offset may lie outside its array. */
  bool from_start = !value || use->code == OP_LOAD_IF;
  int64_t base = from_start ? 0 : writer->operands.uses[index].access->offset;
  if (!writer->operand[index])
    writer->operand[index] = add_operand(writer, use, base) + 1;
  instruction->operand = writer->operand[index] - 1;
  instruction->offset = value ? use->access->offset - base : 0;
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

static int add_offset(Writer *writer, int position, int64_t offset) {
  if (offset == 0)
    return position;
  Instruction sum = {.code = OP_ADD, .dtype = TNP_INT64, .inputs = {position}};
  sum.inputs[1] = add_literal(writer, TNP_INT64, &offset);
  return add_instruction(writer, sum);
}

static int write_term(Writer *writer, int index);

static int write_new_term(Writer *writer, const Term *term) {
  const Value *value = term->value;
  const int64_t offset = term->access.offset;
  if (term->code == OP_CONSTANT)
    return add_literal(writer, value->dtype,
                       (const char *)value->data + offset * type_info[value->dtype].size);

  Instruction instruction = {.code = term->code, .dtype = value->dtype};
  for (int i = 0; i < input_count(term->code); i++)
    instruction.inputs[i] = write_term(writer, term->inputs[i]);
  OperandUse use;
  if (operand_use_of_term(writer->step, term, &use))
    connect(writer, &instruction, &use);

  switch (term->code) {
  case OP_IOTA: return add_offset(writer, add_instruction(writer, instruction), offset);
  case OP_CAST:
    if (writer->kernel->instructions[instruction.inputs[0]].dtype == instruction.dtype)
      return instruction.inputs[0];
    break;
  case OP_WITHIN:
    instruction.interval = value->producer->parameters.interval;
    instruction.interval.low -= offset;
    instruction.interval.high -= offset;
    break;
  case OP_CHECK: instruction.message = value->producer->parameters.message; break;
  case OP_GATHER:
    (void)snprintf(writer->kernel->label, sizeof writer->kernel->label, "%s",
                   value->producer->label);
    break;
  default: break;
  }
  return add_instruction(writer, instruction);
}

/* Recursion is bounded by the size of a kernel. */
static int write_term(Writer *writer, int index) {
  if (!writer->instruction[index])
    writer->instruction[index] = write_new_term(writer, &writer->step->terms[index]) + 1;
  return writer->instruction[index] - 1;
}

/* In the family REDUCE, a reduction is its own store. */
static bool is_final_reduction(const Writer *writer, const Store *store) {
  return writer->kernel->family == FAMILY_REDUCE &&
         is_reduction(writer->step->terms[store->term].code);
}

static int write_stored_term(Writer *writer, const Store *store) {
  const Term *term = &writer->step->terms[store->term];
  return write_term(writer, is_final_reduction(writer, store) ? term->inputs[0] : store->term);
}

static void write_store(Writer *writer, const Store *store, Opcode code) {
  Instruction instruction = {.code = code, .dtype = store->value->dtype};
  OperandUse use = operand_use_of_store(store);
  instruction.inputs[0] = write_stored_term(writer, store);
  connect(writer, &instruction, &use);
  add_instruction(writer, instruction);
}

static void begin_map(Writer *writer) {
  const Step *step = writer->step;
  Kernel *kernel = writer->kernel;
  kernel->family = !step->reduced              ? FAMILY_MAP
                   : step_is_row_program(step) ? FAMILY_ROWS
                                               : FAMILY_REDUCE;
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
    for (int axis = 0; axis < row; axis++)
      operand->strides[axis] = views[i].access.strides[axis];
    operand->strides[matrix_axes[i][0]] = views[i].access.strides[row];
    operand->strides[matrix_axes[i][1]] = views[i].access.strides[column];
  }
}

static void write_plain_gather(Writer *writer) {
  const Step *step = writer->step;
  const Term *gather = &step->terms[step->stores[0].term];
  OperandUse uses[3] = {operand_use_of_store(&step->stores[0])};
  operand_use_of_term(step, gather, &uses[1]);
  operand_use_of_term(step, &step->terms[gather->inputs[0]], &uses[2]);
  for (int i = 0; i < 3; i++)
    add_operand(writer, &uses[i], uses[i].access->offset);

  Kernel *kernel = writer->kernel;
  kernel->family = FAMILY_GATHER;
  kernel->code = OP_GATHER;
  kernel->extent = uses[1].extent;
  kernel->step = uses[1].step;
  (void)snprintf(kernel->label, sizeof kernel->label, "%s", gather->value->producer->label);
}

static void write_instructions(Writer *writer) {
  const Step *step = writer->step;
  step_list_operands(step, &writer->operands);
  const Store *reduction = NULL, *end = step->stores + step->store_count;
  for (const Store *store = step->stores; store < end; store++)
    write_stored_term(writer, store);
  for (const Store *store = step->stores; store < end; store++) {
    if (is_final_reduction(writer, store))
      reduction = store;
    else
      write_store(writer, store, OP_STORE);
  }
  if (reduction) {
    writer->kernel->code = step->terms[reduction->term].code;
    write_store(writer, reduction, writer->kernel->code);
  }
}

void write_kernel(const Linker *linker, const Step *step, Kernel *kernel) {
  *kernel = (Kernel){0};
  Writer writer = {.linker = linker, .step = step, .kernel = kernel};
  if (step->node)
    begin_matmul(&writer);
  else
    begin_map(&writer);
  if (step_is_plain_gather(step))
    write_plain_gather(&writer);
  else
    write_instructions(&writer);
}
