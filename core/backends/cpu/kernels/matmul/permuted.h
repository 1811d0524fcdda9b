/* Multiplies tiny matrices by permuting AVX-512 registers, as permutations.c has planned. */
#ifndef TNP_CPU_KERNELS_MATMUL_PERMUTED_H
#define TNP_CPU_KERNELS_MATMUL_PERMUTED_H

#include "backends/cpu/kernels/matmul/arithmetic.h"

/* Up to two vectors of elements. */
typedef struct Pair {
  Vector low, high;
} Pair;

INLINE Pair load_pair(const Lane *source, int count) {
  if (count <= LANES)
    return (Pair){load_first(source, count), {0}};
  return (Pair){load(source), load_first(source + LANES, count - LANES)};
}

INLINE Vector permute(Pair pair, __m512i lanes) {
  return sizeof(Lane) == 4
             ? (Vector)_mm512_permutex2var_ps((__m512)pair.low, lanes, (__m512)pair.high)
             : (Vector)_mm512_permutex2var_pd((__m512d)pair.low, lanes, (__m512d)pair.high);
}

INLINE __m512i widen_lanes(const uint8_t *lanes) {
  return sizeof(Lane) == 4 ? _mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)lanes))
                           : _mm512_cvtepu8_epi64(_mm_loadl_epi64((const void *)lanes));
}

/* Multiplies `count` groups of `group` matrices, one vector of each group's result at a time. */
INLINE void permute_groups(const Lane *a, const Lane *b, Lane *c, int64_t count, int group,
                           const Permutations *plan, int inner) {
  int a_span = (group - 1) * plan->a_step + plan->a_span, a_step = group * plan->a_step;
  int b_span = (group - 1) * plan->b_step + plan->b_span, b_step = group * plan->b_step;
  int c_span = group * plan->c_span;
  for (int lane = 0; lane < c_span; lane += LANES) {
    __m512i a_lanes[MAX_PERMUTED_INNER], b_lanes[MAX_PERMUTED_INNER];
    UNROLLED for (int term = 0; term < inner; term++) {
      a_lanes[term] = widen_lanes(plan->a_lanes[term] + lane);
      b_lanes[term] = widen_lanes(plan->b_lanes[term] + lane);
    }
    for (int64_t i = 0; i < count; i++) {
      Pair x = load_pair(a + i * a_step, a_span), y = load_pair(b + i * b_step, b_span);
      Vector sum = {0};
      UNROLLED for (int term = 0; term < inner; term++) {
        sum = multiply_add(permute(x, a_lanes[term]), permute(y, b_lanes[term]), sum);
      }
      store_first(c + i * c_span + lane, sum, (int)smaller(LANES, c_span - lane));
    }
  }
}

static void permute_run(const Lane *a, const Lane *b, Lane *c, int64_t count, int group,
                        const Permutations *plan, int64_t inner) {
  switch (inner) {
  case 1: permute_groups(a, b, c, count, group, plan, 1); break;
  case 2: permute_groups(a, b, c, count, group, plan, 2); break;
  case 3: permute_groups(a, b, c, count, group, plan, 3); break;
  default: permute_groups(a, b, c, count, group, plan, MAX_PERMUTED_INNER);
  }
}

static void multiply_permuted(const Product *product, const Permutations *plan) {
  int64_t runs = plan->by_rows ? product->stacks : 1;
  int64_t length = plan->by_rows ? product->rows : product->stacks;
  int64_t groups = length / plan->group, done = groups * plan->group;
  for (int64_t run = 0; run < runs; run++) {
    const Lane *a = (const Lane *)matrix_from(product->a, run, 0, 0).data;
    const Lane *b = (const Lane *)matrix_from(product->b, run, 0, 0).data;
    Lane *c = (Lane *)matrix_from(product->c, run, 0, 0).data;
    permute_run(a, b, c, groups, plan->group, plan, product->inner);
    if (done < length)
      permute_run(a + done * plan->a_step, b + done * plan->b_step, c + done * plan->c_span, 1,
                  (int)(length - done), plan, product->inner);
  }
}

#endif
