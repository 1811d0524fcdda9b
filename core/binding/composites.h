/* Composites: operations that Lua defines in primitives, and for which a device may have a kernel
 * of its own. Lua fills these structs by name. Each comment lists the kernel's operands, then its
 * results. All are contiguous, and none is empty. docs/kernels.md has the rules. */
#ifndef TNP_BINDING_COMPOSITES_H
#define TNP_BINDING_COMPOSITES_H

#include "binding/operation.h"

/* How windows lie along the height or the width. Counting from 0, tap t of window i is at
 * i * stride + t * dilation - before. The image is 0 outside its length. */
typedef struct tnp_sweep {
  int64_t length; /* of the image */
  int64_t size;   /* taps in a window */
  int64_t count;  /* of windows */
  int64_t stride, dilation, before;
} tnp_sweep;

typedef enum tnp_convolution_role { TNP_IMAGES, TNP_FILTERS, TNP_FEATURES } tnp_convolution_role;

/* Given two of these arrays, in this order and of one real type, computes the third. To get the
 * gradient with respect to the images or the filters, pass the features' gradient as `features`.
 *
 *   images    (sets, images, down.length, across.length, groups, inputs)
 *   filters   (sets, down.size, across.size, inputs, groups, outputs)
 *   features  (sets, images, down.count, across.count, groups, outputs) */
typedef struct tnp_convolution {
  int64_t wanted; /* a tnp_convolution_role */
  int64_t sets;   /* more than 1 only when vmap batches the filters */
  int64_t images, groups, inputs, outputs;
  tnp_sweep down, across;
} tnp_convolution;

/* A discrete Fourier transform: signal (outer, given, inner) -> spectrum (outer, kept, inner).
 *
 * The signal is zero-padded to `length`, and the spectrum is truncated to `kept`. Both have the
 * same precision. Either may be real; a real spectrum holds the real part of the transform. */
typedef struct tnp_fourier {
  int64_t outer, inner, given, kept, length;
  int64_t sign;       /* of the exponent */
  int64_t root_power; /* the result is divided by the square root of the length this many times */
} tnp_fourier;

/* With scores = scale * q k' + mask, and weights = exp(scores - log_sums):
 *
 *   attention           q, k, v, [lengths], [mask] -> output = weights v, log_sums
 *   attention_gradient  q, k, v, [lengths], [mask], g, log_sums, offsets -> dq, dk, dv
 *
 * g is the output's gradient, and the scores' gradient is weights * (g v' - offsets).
 *
 *   q  (batches, heads, queries, depth)         output, g  (batches, heads, queries, value_depth)
 *   k  (batches, key_heads, keys, depth)        log_sums, offsets  (batches, heads, queries)
 *   v  (batches, key_heads, keys, value_depth)  lengths    (batches), of int64
 *
 * Head h uses key head h / (heads / key_heads). Only the first `lengths` keys count, clamped to 0
 * to `keys`, and the rest are never read. If `causal`, query i sees key j only where
 * j - length <= i - queries. A mask is of q's type, or is bool, where false hides a key. A query
 * that sees no key has an output of 0 and a log_sum of 0. */
typedef struct tnp_attention {
  int64_t batches, heads, key_heads, queries, keys, depth, value_depth;
  int64_t causal, has_lengths, has_mask;
  int64_t mask_batch_step, mask_head_step, mask_query_step; /* 0 broadcasts; keys are adjacent */
  double scale;
} tnp_attention;

/* x (rows, inputs), weights, [scales] -> x weights' (rows, outputs); or if `transposed`,
 * x (rows, outputs), weights, [scales] -> x weights (rows, inputs). The result has x's type.
 *
 * If `bits` is 0, the weights are (outputs, inputs) of any real float type. Otherwise each is a
 * whole number times one of the float32 scales (outputs, inputs / group). With 8 bits the numbers
 * are int8. With 4 they are uint8 (outputs, inputs / 2), and byte i of a group holds its number i
 * in the low half and its number i + group / 2 in the high half, each plus 8. */
typedef struct tnp_linear {
  int64_t rows, inputs, outputs, bits, group, transposed;
} tnp_linear;

typedef enum tnp_composite_kind {
  TNP_CONVOLUTION,
  TNP_FOURIER,
  TNP_ATTENTION,
  TNP_ATTENTION_GRADIENT,
  TNP_LINEAR,
  TNP_COMPOSITE_COUNT
} tnp_composite_kind;

/* What the `values` of a composite operation hold. */
typedef struct tnp_composite {
  int64_t kind;
  union {
    tnp_convolution convolution;
    tnp_fourier fourier;
    tnp_attention attention; /* and its gradient */
    tnp_linear linear;
  };
} tnp_composite;

/* Whether the operation's device has a kernel for it. The arrays may be placeholders. */
TNP_API int tnp_has_kernel(const tnp_operation *operation, const tnp_array *const *operands,
                           int operand_count, const tnp_array *const *results, int result_count);

#endif
