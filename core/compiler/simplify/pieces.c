/* A concatenated or padded array need not be stored: a kernel that reads it can select among masked
 * loads from the pieces. That makes a stencil of rolls one pass over memory. */
#include <string.h>

#include "compiler/simplify/work.h"

enum {
  MAX_PIECES = 4,    /* every element pays for a load from each. A roll along two axes has four */
  SHORTEST_JOIN = 5, /* a shorter axis is unrolled instead */
};

/* The view has the shape of the whole, and is valid only within the box. */
typedef struct Piece {
  Interval box[TNP_MAX_DIMS];
  View view;
} Piece;

/* Boxes do not overlap, except that one filled with a literal may lie under later ones. */
typedef struct Pieces {
  Shape shape;
  tnp_dtype dtype;
  int device;
  int count;
  Piece list[MAX_PIECES];
} Pieces;

/* Finds where a view starts along each axis of its base. Returns false unless it is a slice with
 * steps of 1. */
static bool find_corner(const View *view, const Shape *whole, int64_t *corner) {
  if (view->shape.ndim != whole->ndim)
    return false;
  Access dense = contiguous_access(whole);
  int64_t rest = view->access.offset;
  for (int axis = whole->ndim - 1; axis >= 0; rest /= whole->lengths[axis--]) {
    int64_t length = view->shape.lengths[axis];
    corner[axis] = rest % whole->lengths[axis];
    if (length > 1 && view->access.strides[axis] != dense.strides[axis])
      return false;
    if (corner[axis] + length > whole->lengths[axis])
      return false;
  }
  return true;
}

/* Shifts a piece, clips it to the box, and adds what is left. Returns false if there are too many
 * pieces. */
static bool add_piece(Pieces *pieces, Piece piece, const int64_t *shift, const Interval *box) {
  piece.view.shape = pieces->shape;
  for (int axis = 0; axis < pieces->shape.ndim; axis++) {
    Interval *range = &piece.box[axis];
    int64_t low = range->low + shift[axis], high = range->high + shift[axis];
    *range = (Interval){low > box[axis].low ? low : box[axis].low,
                        high < box[axis].high ? high : box[axis].high};
    if (range->low >= range->high)
      return true;
    int64_t *stride = &piece.view.access.strides[axis];
    piece.view.access.offset -= shift[axis] * *stride;
    if (pieces->shape.lengths[axis] == 1)
      *stride = 0;
  }
  if (pieces->count == MAX_PIECES)
    return false;
  pieces->list[pieces->count++] = piece;
  return true;
}

/* Adds a part at `start`. If the part is itself made of pieces, adds those instead. */
static bool add_part(Pieces *pieces, const View *part, const int64_t *start) {
  Piece whole = {.view = *part};
  Interval box[TNP_MAX_DIMS] = {0};
  for (int axis = 0; axis < part->shape.ndim; axis++) {
    whole.box[axis] = (Interval){0, part->shape.lengths[axis]};
    box[axis] = (Interval){start[axis], start[axis] + part->shape.lengths[axis]};
  }
  const Pieces *inner = part->base->pieces;
  int64_t shift[TNP_MAX_DIMS] = {0};
  if (!inner || !find_corner(part, &inner->shape, shift))
    return add_piece(pieces, whole, start, box);
  for (int axis = 0; axis < part->shape.ndim; axis++)
    shift[axis] = start[axis] - shift[axis];
  for (int i = 0; i < inner->count; i++)
    if (!add_piece(pieces, inner->list[i], shift, box))
      return false;
  return true;
}

/* Builds the mask that is true inside the box. Returns false if the box is the whole shape. */
static bool build_mask(Compiler *compiler, const Shape *shape, const Interval *box, int device,
                       View *mask) {
  bool found = false;
  for (int axis = 0; axis < shape->ndim; axis++) {
    if (box[axis].high - box[axis].low == shape->lengths[axis])
      continue;
    Node draft = {.kind = NODE_MAP,
                  .code = OP_WITHIN,
                  .device = device,
                  .shape = shape_select(shape, 1U << axis),
                  .parameters.interval = box[axis]};
    View line = add_pure(compiler, &draft, TNP_BOOL, &draft.shape, NULL);
    View within = view_spread(&line, shape, natural_order(1U << axis));
    *mask = found ? build_elementwise(compiler, OP_BITWISE_AND, TNP_BOOL, device, shape,
                                      (View[]){*mask, within})
                  : within;
    found = true;
  }
  return found;
}

static bool is_all_zero_bits(const View *view) {
  static const uint64_t zero[2];
  const void *literal = view_literal(view);
  return literal && memcmp(literal, zero, type_info[view->base->dtype].size) == 0;
}

View build_from_pieces(Compiler *compiler, const Pieces *pieces) {
  const Shape *shape = &pieces->shape;
  View result = zeros(compiler, pieces->dtype, pieces->device, shape);
  for (const Piece *piece = pieces->list; piece < pieces->list + pieces->count; piece++) {
    View choice[] = {{0}, piece->view, result};
    if (!build_mask(compiler, shape, piece->box, pieces->device, &choice[0])) {
      result = piece->view;
      continue;
    }
    bool is_literal = view_literal(&piece->view) != NULL;
    if (!is_literal)
      choice[1] = add_indirect(compiler, &(Node){.code = OP_LOAD_IF, .operands = choice});
    if (piece == pieces->list || (!is_literal && is_all_zero_bits(&result)))
      result = choice[1];
    else
      result = build_elementwise(compiler, OP_WHERE, pieces->dtype, pieces->device, shape, choice);
  }
  return result;
}

/* On a GPU one kernel of masked loads beats a kernel for each piece, even just to store them. */
static View offer(Compiler *compiler, const Pieces *pieces, const View *stored) {
  View result = *stored;
  if (result.base->device != CPU) {
    View masked = build_from_pieces(compiler, pieces);
    if (!view_is_whole(&masked) || masked.base->kind != VALUE_COMPUTED)
      return masked;
    result = masked;
  }
  if (!result.base->pieces)
    result.base->pieces =
        require_memory(compiler, region_copy(&compiler->region, pieces, 1, sizeof *pieces));
  return result;
}

/* Such a part can be computed straight into its place, which saves as much as a masked load. */
static bool is_freshly_computed(const View *part) {
  const Node *producer = part->base->producer;
  return producer && producer->kind == NODE_MAP && !part->base->pieces && view_is_whole(part);
}

View offer_joined_pieces(Compiler *compiler, const Work *work, const View *joined) {
  const int axis = work->operation->axis;
  if (!uses_registers(work->device) || work->shape.lengths[axis] < SHORTEST_JOIN)
    return *joined;
  Pieces pieces = {.shape = work->shape, .dtype = work->dtype, .device = work->device};
  int64_t start[TNP_MAX_DIMS] = {0};
  bool saves_a_copy = false;
  for (const View *part = work->operands; part < work->operands + work->operand_count; part++) {
    if (part->shape.lengths[axis] == 0)
      continue;
    if (!add_part(&pieces, part, start))
      return *joined;
    start[axis] += part->shape.lengths[axis];
    saves_a_copy |= !is_freshly_computed(part);
  }
  return saves_a_copy ? offer(compiler, &pieces, joined) : *joined;
}

/* Recognises padding: an update that covers at least half of an array filled with one constant. */
View offer_padded_pieces(Compiler *compiler, const Work *work, const View *padded) {
  const View *border = &work->operands[0];
  View whole = view_of(border->base, &work->shape);
  View target = view_apply(compiler, work->operation, &whole);
  int64_t start[TNP_MAX_DIMS] = {0};
  Pieces pieces = {.shape = work->shape, .dtype = work->dtype, .device = work->device};
  if (!uses_registers(work->device) || !view_literal(border) ||
      2 * shape_size(&target.shape) < shape_size(&work->shape) ||
      !add_part(&pieces, border, start) || !find_corner(&target, &work->shape, start))
    return *padded;
  for (int axis = 0; axis < work->shape.ndim; axis++)
    if (target.shape.lengths[axis] < work->shape.lengths[axis] &&
        work->shape.lengths[axis] < SHORTEST_JOIN)
      return *padded;
  View patch = view_broadcast(&work->operands[1], &target.shape);
  return add_part(&pieces, &patch, start) ? offer(compiler, &pieces, padded) : *padded;
}
