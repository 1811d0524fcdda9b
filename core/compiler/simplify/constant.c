/* Constants, and folding the operations on them. Whatever its device, a constant's elements stay on
 * the host until a kernel needs them in memory. */
#include <string.h>

#include "array/array.h"
#include "compiler/hash_table.h"
#include "compiler/simplify/builder.h"

enum {
  MAX_COMPARED_BYTES = 4096, /* larger constants are compared by address only */
  MAX_FOLDED_RESULT = 1024,  /* elements */
  MAX_FOLDED_OPERAND = 1 << 14,
  MAX_FOLDED_BYTES = 16 << 20 /* in one program */
};

static bool same_constant(const void *item, const void *key) {
  const Value *a = item, *b = key;
  if (a->dtype != b->dtype || a->device != b->device || a->size != b->size)
    return false;
  return a->data == b->data ||
         (value_bytes(a) <= MAX_COMPARED_BYTES && memcmp(a->data, b->data, value_bytes(a)) == 0);
}

View add_constant(Compiler *compiler, tnp_dtype dtype, int device, const Shape *shape,
                  const void *data, tnp_buffer *buffer) {
  Value draft = {.kind = VALUE_CONSTANT,
                 .dtype = dtype,
                 .device = device,
                 .size = shape_size(shape),
                 .data = data,
                 .buffer = buffer};
  uint64_t hash = value_bytes(&draft) <= MAX_COMPARED_BYTES
                      ? hash_bytes(dtype, data, value_bytes(&draft))
                      : hash_word(dtype, (uintptr_t)data);
  Value *constant = table_find(&compiler->constants, hash, &draft, same_constant);
  if (!constant) {
    constant = NEW(compiler, Value, 1);
    *constant = draft;
    table_add(compiler, &compiler->constants, hash, constant);
  }
  return view_of(constant, shape);
}

View move_constant(Compiler *compiler, const View *view, int device) {
  const Value *base = view->base;
  Shape flat = shape_of(1, &base->size);
  View moved = *view;
  moved.base = add_constant(compiler, base->dtype, device, &flat, base->data, base->buffer).base;
  return moved;
}

View zeros(Compiler *compiler, tnp_dtype dtype, int device, const Shape *shape) {
  static const uint64_t zero[2];
  View element = add_constant(compiler, dtype, device, &(Shape){0}, zero, NULL);
  return view_broadcast(&element, shape);
}

const void *view_literal(const View *view) {
  if (view->base->kind != VALUE_CONSTANT || moving_axes(&view->access))
    return NULL;
  return (const char *)view->base->data + view->access.offset * type_info[view->base->dtype].size;
}

bool fold(Compiler *compiler, const tnp_operation *operation, const View *operands, int count,
          const Shape *shape, View *result) {
  if (shape_size(shape) > MAX_FOLDED_RESULT || compiler->folded_bytes > MAX_FOLDED_BYTES)
    return false;
  for (const View *operand = operands; operand < operands + count; operand++)
    if (operand->base->kind != VALUE_CONSTANT || shape_size(&operand->shape) > MAX_FOLDED_OPERAND)
      return false;

  tnp_array *arrays = NEW(compiler, tnp_array, count);
  const tnp_array **pointers = NEW(compiler, const tnp_array *, count);
  for (int i = 0; i < count; i++) {
    view_describe(compiler, &operands[i], &arrays[i]);
    arrays[i].device = CPU;
    arrays[i].state = TNP_BORROWED;
    arrays[i].address += (uintptr_t)operands[i].base->data;
    pointers[i] = &arrays[i];
  }

  tnp_operation on_host = *operation;
  on_host.device = CPU;
  tnp_array folded = {0};
  tnp_status status = tnp_apply(&on_host, pointers, count, &folded);
  if (status == TNP_INVALID)
    return false; /* a bad position is an error only if the program gets that far */
  require_ok(compiler, status);

  tnp_dtype dtype = folded.dtype;
  size_t bytes = array_bytes(&folded);
  void *data = region_copy(&compiler->region, (const void *)folded.address, bytes, 1);
  tnp_release(&folded);
  require_memory(compiler, data);
  if (shape_size(shape) > 1)
    compiler->folded_bytes += bytes;
  *result = add_constant(compiler, dtype, operation->device, shape, data, NULL);
  return true;
}
