/* A kernel's instructions as GLSL statements.
 *
 * Value i is the variable v<i>, or an array of WIDTH if it differs between the lanes of a pack.
 * Operand k's index at the current point is in a variable such as at<k>. */
#ifndef TNP_VULKAN_GENERATOR_BODY_H
#define TNP_VULKAN_GENERATOR_BODY_H

#include "backends/vulkan/generator/functions.h"
#include "backends/vulkan/generator/shader.h"

/* Instructions that only this back end uses. */
enum {
  OP_ATTAINS = OP_STORE + 1, /* (value, row's max or min): whether they match, for complex128 */
  OP_FORWARD /* (position, extent): resolves a negative position; a bad one fails, giving 0 */
};

static inline int inputs_of(int code) { return code > OP_STORE ? 2 : input_count(code); }

static inline bool can_fail(int code) {
  return code == OP_GATHER || code == OP_CHECK || code == OP_FORWARD;
}

/* Whether an instruction may loop a few hundred times. Some drivers stop an invocation's loops
 * after 65,535 iterations in all, so a kernel with such loops must give each only a few points. */
bool may_loop(const Instruction *instruction);

/* `width` consecutive points along an axis, which one invocation handles as a vector. */
typedef struct Pack {
  int axis, width;
} Pack;

/* The widest pack along this axis for which every access is one aligned vector load or store. The
 * axis's length need not be a multiple of it. */
Pack widest_pack(const Builder *builder, const Kernel *kernel, int axis);

/* For each value, a bit for each axis along which it varies. */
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
  uint32_t held_axes; /* values that vary along these stay in registers, one for each chunk */
  const char *place;  /* the prefix of the operands' index variables */
} Body;

/* Defines WIDTH, and binds the operands that the instructions use, naming each by its number. The
 * caller writes the loads of the operands in the mask `given`. */
void body_begin(Body *body, Shader *shader, Pack pack, uint32_t given);

/* Declares the index variable <place><k> for each operand k. Its value is <base><k>, or 0 if `base`
 * is NULL, plus coordinate times stride for the axes [first, end). */
void body_locate(Body *body, const char *place, const char *base, int first, int end);

bool is_packed(const Body *body, int value);

/* The GLSL for a value. That of a packed one is indexed by the GLSL variable `lane`. */
Snippet value_name(const Body *body, int value);

void body_declare(Body *body, int value);

/* Declares the value, unless it is held, and sets each lane to the expression. */
void body_assign(Body *body, int value, const char *expression);

/* Writes an instruction other than a reduction. A store writes `count` lanes. */
void body_write(Body *body, int instruction);

#endif
