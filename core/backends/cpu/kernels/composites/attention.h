/* Attention and its gradient, for the precision that the includer gives as REAL_BITS.
 *
 * A row is one query of one head. Scores exist only for a block of rows by a block of keys at a
 * time, which stays in cache. The softmax is taken online: each row keeps its greatest score so
 * far, and rescales its sums when a later block has a greater one. The gradient makes each block's
 * weights again, from the logarithms of the rows' sums. */
#ifndef TNP_CPU_KERNELS_COMPOSITES_ATTENTION_H
#define TNP_CPU_KERNELS_COMPOSITES_ATTENTION_H

#include "backends/cpu/kernels/composites/composites.h"
#include "backends/cpu/kernels/composites/sums.h"
#include "backends/cpu/kernels/matmul/matmul.h"
#include "backends/cpu/loops/exponentials.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/threads.h"

enum {
  BLOCK_ROWS = 192,
  BLOCK_KEYS = 192,
  PITCH = BLOCK_KEYS + 16, /* between rows of scores; the padding spreads them over the cache */
  REAL_TYPE = BY_PRECISION(TNP_FLOAT32, TNP_FLOAT64)
};

typedef struct AttentionJob {
  tnp_attention shape;
  const Real *q, *g, *offsets;
  Factor k, v;
  const int64_t *lengths;
  const void *mask;
  bool mask_is_bool;
  Real *output, *log_sums, *by_q, *by_k, *by_v;
  int64_t shared_rows; /* that use one head of keys */
  int64_t run_rows;    /* a run of rows is cut into blocks. It is one head, if that fills a block */
  int64_t run_blocks, block_rows;
  Real *scratch;
  int64_t scratch_size; /* for each thread */
  atomic_bool lacks_memory;
} AttentionJob;

typedef struct RowBlock {
  AttentionJob *job;
  int64_t first, count;
  int64_t key_head;         /* counted over all batches */
  int64_t seen[BLOCK_ROWS]; /* how many keys each row sees */
  int64_t reach;            /* the most of those */
  Real *scores, *changes;   /* (count, PITCH) each; only the gradient has the second */
  Real *scaled_q, *widened, *product;
} RowBlock;

static Factor dense(const Real *data, int64_t width) { return (Factor){data, REAL_TYPE, width, 1}; }

static void multiply(const RowBlock *block, Factor c, Factor a, Factor b, int64_t rows,
                     int64_t columns, int64_t inner) {
  if (!multiply_factors(c, a, b, rows, columns, inner))
    atomic_store(&block->job->lacks_memory, true);
}

/* A block of keys or values, from `first` on. Narrow ones last until the next call. */
static Factor keys_from(const RowBlock *block, Factor all, int64_t first) {
  const int64_t row = block->key_head * block->job->shape.keys + first, width = all.row_step;
  const void *data = (const char *)all.data + row * width * type_info[all.dtype].size;
  if (all.dtype == REAL_TYPE)
    return dense(data, width);
  cast_items(block->widened, REAL_TYPE, data, all.dtype,
             smaller(BLOCK_KEYS, block->reach - first) * width);
  return dense(block->widened, width);
}

static void begin_block(RowBlock *block, AttentionJob *job, int64_t index, int worker) {
  const tnp_attention *shape = &job->shape;
  int64_t skipped = index % job->run_blocks * job->block_rows;
  block->job = job;
  block->first = index / job->run_blocks * job->run_rows + skipped;
  block->count = smaller(job->block_rows, job->run_rows - skipped);
  block->key_head = block->first / job->shared_rows;
  block->scores = job->scratch + worker * job->scratch_size;
  block->changes = block->scores + job->block_rows * PITCH;
  block->scaled_q = block->changes + (job->g ? job->block_rows * PITCH : 0);
  block->widened = block->scaled_q + job->block_rows * shape->depth;
  block->product = block->widened + BLOCK_KEYS * larger(shape->depth, shape->value_depth);

  int64_t length = job->lengths ? job->lengths[block->key_head / shape->key_heads] : shape->keys;
  length = smaller(larger(length, 0), shape->keys);
  block->reach = 0;
  for (int64_t row = 0; row < block->count; row++) {
    int64_t later_queries = shape->queries - 1 - (block->first + row) % shape->queries;
    block->seen[row] = shape->causal ? length - later_queries : length;
    block->reach = larger(block->reach, block->seen[row]);
  }
  const Real *q = job->q + block->first * shape->depth, scale = (Real)shape->scale;
  for (int64_t i = 0, size = block->count * shape->depth; i < size; i++)
    block->scaled_q[i] = q[i] * scale;
}

static void apply_mask(const AttentionJob *job, int64_t row, int64_t first_key, int64_t count,
                       Real *restrict scores) {
  const tnp_attention *shape = &job->shape;
  int64_t head = row / shape->queries;
  int64_t start = head / shape->heads * shape->mask_batch_step +
                  head % shape->heads * shape->mask_head_step +
                  row % shape->queries * shape->mask_query_step + first_key;
  const uint8_t *shown = job->mask;
  const Real *bias = job->mask;
  if (job->mask_is_bool)
    for (int64_t i = 0; i < count; i++)
      scores[i] = shown[start + i] ? scores[i] : -(Real)INFINITY;
  else
    for (int64_t i = 0; i < count; i++)
      scores[i] += bias[start + i];
}

/* Fills the block's scores for some keys. Hidden keys, and the rest of the last vector, get -inf.
 */
static void find_scores(const RowBlock *block, int64_t first_key, int64_t keys) {
  const AttentionJob *job = block->job;
  multiply(block, dense(block->scores, PITCH), dense(block->scaled_q, job->shape.depth),
           factor_transposed(keys_from(block, job->k, first_key)), block->count, keys,
           job->shape.depth);
  int64_t padded = pieces(keys, LANES) * LANES;
  for (int64_t row = 0; row < block->count; row++) {
    Real *scores = block->scores + row * PITCH;
    int64_t seen = smaller(larger(block->seen[row] - first_key, 0), keys);
    if (job->mask)
      apply_mask(job, block->first + row, first_key, seen, scores);
    for (int64_t i = seen; i < padded; i++)
      scores[i] = -(Real)INFINITY;
  }
}

/* Weights that are nearly subnormal count for nothing, and would slow the products many times. */
INLINE Reals weights_of(Reals shifted_scores) {
  const Reals least = reals(BY_PRECISION(-80, -700));
  return SELECT(shifted_scores < least, reals(0), exponential(higher(least, shifted_scores)));
}

/* What a row has gathered so far. Each lane of `sums` holds a part of the sum. */
typedef struct Softmax {
  Reals sums;
  Real peak;
} Softmax;

/* Turns a row's scores into weights, and returns the factor for what the row had before. */
static Real fold_scores(Softmax *softmax, Reals *scores, int64_t vectors) {
  Reals peak = reals(softmax->peak);
  for (int64_t i = 0; i < vectors; i++)
    peak = higher(scores[i], peak);
  peak = highest_of_lanes(peak);
  const Reals shift = SELECT(peak == -(Real)INFINITY, reals(0), peak);
  const Reals decay = weights_of(softmax->peak - shift);
  Reals sums = softmax->sums * decay;
  for (int64_t i = 0; i < vectors; i++)
    sums += scores[i] = weights_of(scores[i] - shift);
  *softmax = (Softmax){sums, peak[0]};
  return decay[0];
}

static void blend_into(Real *restrict target, Real own_factor, const Real *restrict source,
                       int64_t count) {
  for (int64_t i = 0; i < count; i++)
    target[i] = target[i] * own_factor + source[i];
}

static void scale_all(Real *values, Real factor, int64_t count) {
  for (int64_t i = 0; i < count; i++)
    values[i] *= factor;
}

static void attend(void *context, int64_t index, int worker) {
  AttentionJob *job = context;
  RowBlock block;
  begin_block(&block, job, index, worker);
  const int64_t width = job->shape.value_depth;
  Real *output = memset(job->output + block.first * width, 0, block.count * width * sizeof(Real));
  Softmax softmaxes[BLOCK_ROWS];
  Real decays[BLOCK_ROWS];
  for (int64_t row = 0; row < block.count; row++)
    softmaxes[row] = (Softmax){.peak = -(Real)INFINITY};

  for (int64_t first = 0; first < block.reach; first += BLOCK_KEYS) {
    int64_t keys = smaller(BLOCK_KEYS, block.reach - first);
    find_scores(&block, first, keys);
    for (int64_t row = 0; row < block.count; row++)
      decays[row] =
          fold_scores(&softmaxes[row], (Reals *)(block.scores + row * PITCH), pieces(keys, LANES));
    multiply(&block, dense(block.product, width), dense(block.scores, PITCH),
             keys_from(&block, job->v, first), block.count, width, keys);
    for (int64_t row = 0; row < block.count; row++)
      blend_into(output + row * width, decays[row], block.product + row * width, width);
  }

  for (int64_t row = 0; row < block.count; row++) {
    const Real sum = sum_of_lanes(softmaxes[row].sums);
    scale_all(output + row * width, sum == 0 ? 0 : 1 / sum, width);
    job->log_sums[block.first + row] = sum == 0 ? 0 : softmaxes[row].peak + LIBM(log)(sum);
  }
}

/* target += a b, where the target is contiguous. */
static void add_product(const RowBlock *block, Real *target, Factor a, Factor b, int64_t rows,
                        int64_t columns, int64_t inner) {
  multiply(block, dense(block->product, columns), a, b, rows, columns, inner);
  blend_into(target, 1, block->product, rows * columns);
}

static void add_gradients(const RowBlock *block, int64_t first_key, int64_t keys) {
  const AttentionJob *job = block->job;
  const int64_t rows = block->count, depth = job->shape.depth, width = job->shape.value_depth;
  const Factor g = dense(job->g + block->first * width, width);
  const Factor weights = dense(block->scores, PITCH), by_scores = dense(block->changes, PITCH);
  find_scores(block, first_key, keys);
  multiply(block, by_scores, g, factor_transposed(keys_from(block, job->v, first_key)), rows, keys,
           width);
  for (int64_t row = 0; row < rows; row++) {
    Reals *scores = (Reals *)(block->scores + row * PITCH);
    Reals *changes = (Reals *)(block->changes + row * PITCH);
    const Real log_sum = job->log_sums[block->first + row],
               offset = job->offsets[block->first + row];
    for (int64_t i = 0; i * LANES < keys; i++) {
      scores[i] = weights_of(scores[i] - log_sum);
      changes[i] = scores[i] * (changes[i] - offset);
    }
  }
  const int64_t key = block->key_head * job->shape.keys + first_key;
  add_product(block, job->by_v + key * width, factor_transposed(weights), g, keys, width, rows);
  add_product(block, job->by_k + key * depth, factor_transposed(by_scores),
              dense(block->scaled_q, depth), keys, depth, rows);
  add_product(block, job->by_q + block->first * depth, by_scores,
              keys_from(block, job->k, first_key), rows, depth, keys);
}

/* One thread takes all the rows that share a head of keys, since they add to the same gradients. */
static void differentiate(void *context, int64_t key_head, int worker) {
  AttentionJob *job = context;
  const int64_t depth = job->shape.depth, width = job->shape.value_depth, keys = job->shape.keys;
  const int64_t q_size = job->shared_rows * depth;
  const int64_t blocks = job->shared_rows / job->run_rows * job->run_blocks;
  memset(job->by_q + key_head * q_size, 0, q_size * sizeof(Real));
  memset(job->by_k + key_head * keys * depth, 0, keys * depth * sizeof(Real));
  memset(job->by_v + key_head * keys * width, 0, keys * width * sizeof(Real));
  for (int64_t index = key_head * blocks; index < (key_head + 1) * blocks; index++) {
    RowBlock block;
    begin_block(&block, job, index, worker);
    for (int64_t first = 0; first < block.reach; first += BLOCK_KEYS)
      add_gradients(&block, first, smaller(BLOCK_KEYS, block.reach - first));
  }
  scale_all(job->by_q + key_head * q_size, (Real)job->shape.scale, q_size);
}

static void find_operands(AttentionJob *job, const Kernel *kernel) {
  const tnp_attention *shape = &job->shape;
  int next = 3;
  job->q = operand_data(kernel, 0);
  job->k = (Factor){operand_data(kernel, 1), kernel->operands[1].dtype, shape->depth, 1};
  job->v = (Factor){operand_data(kernel, 2), kernel->operands[2].dtype, shape->value_depth, 1};
  job->lengths = shape->has_lengths ? operand_data(kernel, next++) : NULL;
  job->mask_is_bool = kernel->operands[next].dtype == TNP_BOOL;
  job->mask = shape->has_mask ? operand_data(kernel, next++) : NULL;
  job->log_sums = operand_data(kernel, next + 1);
  if (kernel->composite.kind == TNP_ATTENTION) {
    job->output = operand_data(kernel, next);
    return;
  }
  job->g = operand_data(kernel, next);
  job->offsets = operand_data(kernel, next + 2);
  job->by_q = operand_data(kernel, next + 3);
  job->by_k = operand_data(kernel, next + 4);
  job->by_v = operand_data(kernel, next + 5);
}

static tnp_status run_attention(const Kernel *kernel) {
  AttentionJob job = {.shape = kernel->composite.attention};
  const tnp_attention *shape = &job.shape;
  find_operands(&job, kernel);
  job.shared_rows = shape->heads / shape->key_heads * shape->queries;
  job.run_rows = shape->queries < BLOCK_ROWS ? job.shared_rows : shape->queries;
  job.run_blocks = pieces(job.run_rows, BLOCK_ROWS);
  job.block_rows = pieces(job.run_rows, job.run_blocks);
  job.run_blocks = pieces(job.run_rows, job.block_rows);

  const int64_t rows = shape->batches * shape->heads * shape->queries;
  const int64_t tasks = job.g ? rows / job.shared_rows : rows / job.run_rows * job.run_blocks;
  const int64_t keys = job.lengths ? smaller(job.lengths[0], shape->keys) : shape->keys;
  const int64_t widest = larger(shape->depth, shape->value_depth);
  const int threads =
      (int)smaller(threads_for(0.1 * (double)rows * (double)keys * (double)widest), tasks);
  const int64_t size = job.block_rows * ((job.g ? 2 : 1) * PITCH + shape->depth) +
                       (BLOCK_KEYS + larger(job.block_rows, BLOCK_KEYS)) * widest;
  job.scratch_size = pieces(size, LANES) * LANES;
  const size_t bytes = threads * job.scratch_size * sizeof(Real);
  job.scratch = pool_take(bytes);
  if (!job.scratch)
    return TNP_OUT_OF_MEMORY;
  parallel_for(tasks, threads, job.g ? differentiate : attend, &job);
  pool_give(job.scratch, bytes);
  return atomic_load(&job.lacks_memory) ? fail_allocation((double)bytes) : TNP_OK;
}

#endif
