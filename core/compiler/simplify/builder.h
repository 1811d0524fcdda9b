/* The functions with which the simplifier builds blocks. A view may refer to a value of any
 * enclosing block; the value is captured when a node uses it. */
#ifndef TNP_COMPILER_SIMPLIFY_BUILDER_H
#define TNP_COMPILER_SIMPLIFY_BUILDER_H

#include "compiler/compiler.h"

/* value_views.c */

View view_of(Value *base, const Shape *shape);

/* Whether the view covers all of its base, in order. */
bool view_is_whole(const View *view);
bool views_equal(const View *a, const View *b);
View view_broadcast(const View *view, const Shape *shape);
View view_select(const View *view, Axes axes);
View view_arrange(const View *view, Order order);

/* The inverse of view_arrange, repeating along the axes of `shape` that the order lacks. */
View view_spread(const View *view, const Shape *shape, Order order);

/* Applies any view operation but a reshape. For an update, gives the slice that it writes. */
View view_apply(Compiler *compiler, const tnp_operation *operation, const View *view);

/* Describes the blank `array` as the view, at an address relative to its base. */
void view_describe(Compiler *compiler, const View *view, tnp_array *array);

/* constant.c */

View add_constant(Compiler *compiler, tnp_dtype dtype, int device, const Shape *shape,
                  const void *data, tnp_buffer *buffer);
View move_constant(Compiler *compiler, const View *view, int device);

/* Zeros, which also stand for every empty array. */
View zeros(Compiler *compiler, tnp_dtype dtype, int device, const Shape *shape);

/* The one element that a constant view repeats, or NULL. */
const void *view_literal(const View *view);

/* Runs the operation now, if its operands are constants and the work is small. */
bool fold(Compiler *compiler, const tnp_operation *operation, const View *operands, int count,
          const Shape *shape, View *result);

/* builder.c */

Block *open_block(Compiler *compiler, bool repeats);
Value *add_input(Compiler *compiler, Block *block, tnp_dtype dtype, int device, int64_t size);

/* The value as `block` sees it: a value of an enclosing block is captured as an input. */
Value *localise(Compiler *compiler, Block *block, Value *value);

/* Makes a node from `draft`, for `block`. The caller adds its results, and appends it to the
 * block. */
Node *new_node(Compiler *compiler, Block *block, const Node *draft);
void append_node(Compiler *compiler, Node *node);

/* new_node and append_node, in the current block. */
Node *add_node(Compiler *compiler, const Node *draft);
Value *add_result(Compiler *compiler, Node *node, tnp_dtype dtype, int device, int64_t size);

/* Adds a node without side effects, and returns its result. An identical earlier node is reused,
 * and the node is hoisted out of every loop that it does not depend on. `initial` may be NULL. */
View add_pure(Compiler *compiler, const Node *draft, tnp_dtype dtype, const Shape *shape,
              Value *initial);

/* A contiguous copy, which later passes avoid where they can. */
View add_copy(Compiler *compiler, const View *view);
View add_reshape(Compiler *compiler, const View *view, const Shape *shape);
View make_contiguous(Compiler *compiler, const View *view);
View move_to(Compiler *compiler, const View *view, int device);

/* The view as a whole value, copied if need be, for use as the `initial` of an update. */
Value *make_initial(Compiler *compiler, const View *view);

/* Makes the view the current block's next output. Returns NULL if the view is empty. */
Value *add_output(Compiler *compiler, const View *view);

/* Writes the view back to `input` at the end of the current block. Returns NULL if it is there
 * already. */
Value *add_write_back(Compiler *compiler, Value *input, const View *view);

/* rewrite.c. The operands are on `device`, and the result is not empty. */

View build_elementwise(Compiler *compiler, Opcode code, tnp_dtype dtype, int device,
                       const Shape *shape, const View *operands);

/* If an elementwise node with this code computed the view, gives its operand, seen through the same
 * view. */
bool look_through(const View *view, Opcode code, View *operand);

/* The same elements in a form that can fuse into a consumer, if there is one; otherwise the view
 * itself. */
View prefer_fusible(Compiler *compiler, const View *view);

/* indirect.c */

/* A gather or a masked load, whose `draft` has the two operands in its shape. */
View add_indirect(Compiler *compiler, const Node *draft);

/* `source` must have a stride of 0 along the axis that the positions index. */
View gather_along(Compiler *compiler, const View *positions, const View *source, int64_t extent,
                  int64_t step, const char *label);

/* pieces.c */

/* Builds the joined or padded array as masked loads from its pieces. */
View build_from_pieces(Compiler *compiler, const struct Pieces *pieces);

/* simplify.c and control.c */

static inline Shape graph_shape(const GraphValue *value) {
  return shape_of(value->ndim, value->shape);
}

/* Builds the graph's nodes in the current block, and returns a view for each of its values. */
View *translate_graph(Compiler *compiler, const tnp_graph *graph, const View *inputs);

void translate_control(Compiler *compiler, const GraphNode *source, const GraphValue *described,
                       const View *operands, View *results);

#endif
