/* The gradient of a slice is an array of zeros with a patch in it, and autodiff adds up many of
 * these. Adding only the patch, in place, costs the size of the slice and not of the whole array.
 *
 * The catch is that adding the zeros would also have turned -0 into 0. So each total tracks the one
 * part of it that may still hold a -0. */
#include <string.h>

#include "compiler/simplify/work.h"

/* The update that made the view by patching zeros, or NULL. */
static const Node *find_patch(const View *view) {
  static const uint64_t zero[2];
  const Value *value = view->base;
  if (!value->initial || value->producer->kind != NODE_UPDATE || !view_is_whole(view))
    return NULL;
  const Node *fill = value->initial->producer;
  if (!fill || fill->kind != NODE_MAP || fill->code != OP_CAST ||
      fill->operands[0].base->dtype != value->dtype)
    return NULL;
  const void *literal = view_literal(&fill->operands[0]);
  return literal && memcmp(literal, zero, type_info[value->dtype].size) == 0 ? value->producer
                                                                             : NULL;
}

static View add_into(Compiler *compiler, const Work *work, const View *total, const Node *where,
                     const View *addend) {
  View operands[] = {{total->base, where->shape, *where->target}, *addend};
  View sum =
      build_elementwise(compiler, OP_ADD, work->dtype, work->device, &where->shape, operands);
  return add_update(compiler, work, &operands[0], sum);
}

static bool accumulate(Compiler *compiler, const Work *work, View total, const Node *patch,
                       View *result) {
  const Node *unsure = find_patch(&total) ? total.base->producer : total.base->negative_zeros_in;
  if (!(INEXACT >> work->dtype & 1) || total.base->has_no_negative_zeros) {
    unsure = NULL;
  } else if (!unsure || !shapes_equal(&unsure->shape, &patch->shape)) {
    return false;
  } else if (accesses_are_disjoint(unsure->target, patch->target, &patch->shape)) {
    View zero = zeros(compiler, work->dtype, work->device, &unsure->shape);
    total = add_into(compiler, work, &total, unsure, &zero);
    unsure = NULL;
  } else if (!accesses_equal(unsure->target, patch->target)) {
    return false;
  }

  *result = add_into(compiler, work, &total, patch, &patch->operands[0]);
  result->base->negative_zeros_in = unsure;
  result->base->has_no_negative_zeros = !unsure;
  return true;
}

View build_addition(Compiler *compiler, const Work *work) {
  const Node *patch = NULL;
  View result;
  for (int i = 0; i < 2; i++) {
    const View *total = &work->operands[i], *addend = &work->operands[1 - i];
    if (addend->base->size != shape_size(&work->shape) || !find_patch(addend))
      continue;
    patch = addend->base->producer;
    if (total->base->size == addend->base->size && view_is_whole(total) &&
        accumulate(compiler, work, *total, patch, &result))
      return result;
  }

  result =
      build_elementwise(compiler, OP_ADD, work->dtype, work->device, &work->shape, work->operands);
  if (patch && view_is_whole(&result))
    result.base->negative_zeros_in = patch;
  return result;
}
