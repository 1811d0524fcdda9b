/* A kernel's instructions as GLSL statements.
 *
 * Value i is the variable v<i>. One that differs between the lanes of a pack is an array of WIDTH.
 * Operand k's index at the present point is in a variable such as at<k>. */
#ifndef TNP_VULKAN_GENERATOR_BODY_H
#define TNP_VULKAN_GENERATOR_BODY_H

#include "backends/vulkan/generator/functions.h"
#include "backends/vulkan/generator/shader.h"

/* Instructions that only this back end uses. */
enum {
  OP_ATTAINS = OP_STORE + 1, /* (value, its row's maximum or minimum), of complex128 */
  OP_FORWARD /* (position, extent): counted from the start; a bad one fails, and is 0 */
};

static inline int inputs_of(int code) { return code > OP_STORE ? 2 : input_count(code); }

static inline bool can_fail(int code) {
  return code == OP_GATHER || code == OP_CHECK || code == OP_FORWARD;
}

/* Whether an instruction may loop a few hundred times. Some drivers stop an invocation's loops
 * after 65,535 iterations in all, so a kernel with such loops must give each only a few points. */
bool may_loop(const Instruction *instruction);

/* `width` neighbouring points along an axis, which one invocation takes together. */
typedef struct Pack {
  int axis, width;
} Pack;

/* The widest pack along this axis that every access can load or store whole. The axis itself may
 * have any length. */
Pack widest_pack(const Builder *builder, const Kernel *kernel, int axis);

/* A bit for each axis along which each value varies. */
typedef struct Variation {
  uint32_t axes[MAX_INSTRUCTIONS];
} Variation;

Variation variation_of(const Kernel *kernel);

static inline uint32_t row_axes(const Kernel *kernel) {
  return ((1U << kernel->reduced_ndim) - 1) << (kernel->ndim - kernel->reduced_ndim);
}

typedef struct Body {
  Shader *shader;
  Pack pack;
  Variation variation;
  uint32_t held_axes; /* a value that varies along one of these is kept for each chunk of its row */
  const char *place;  /* the prefix of the operands' indices */
} Body;

/* Defines WIDTH, and binds the operands that the instructions use, naming each by its number. Loads
 * of operands in `given` are the caller's to write. */
void body_begin(Body *body, Shader *shader, Pack pack, uint32_t given);

/* Declares <place><k> for each operand: <base><k>, if there is a base, plus the displacement that
 * the coordinates of the axes [first, end) give. */
void body_locate(Body *body, const char *place, const char *base, int first, int end);

bool is_packed(const Body *body, int value);

/* The value in the lane `lane`. */
Snippet value_name(const Body *body, int value);

void body_declare(Body *body, int value);

/* Declares the value, unless it is held, and sets each lane to the expression. */
void body_assign(Body *body, int value, const char *expression);

/* Writes an instruction other than a reduction. A store writes `count` lanes. */
void body_write(Body *body, int instruction);

#endif
