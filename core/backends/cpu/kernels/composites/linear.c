/* Products with narrow or quantised weights, which are never widened whole. A few rows are bound by
 * memory, and widen the weights in registers. More rows widen a block of them at a time, into
 * cache, and leave the arithmetic to the matrix product. */
#include "backends/cpu/kernels/composites/linear.h"

#include "backends/cpu/cpu.h"
#include "backends/cpu/kernels/composites/composites.h"
#include "backends/cpu/kernels/matmul/matmul.h"
#include "base/error.h"
#include "base/memory.h"

enum { FEW_ROWS = 8, NEAR_OUTPUTS = 16, BLOCK_OUTPUTS = 64, BLOCK_ROWS = 768, DEEP_OUTPUTS = 256 };

typedef struct LinearJob {
  tnp_linear shape;
  Weights weights;
  const WeightKernels *kernels; /* NULL if they cannot take these weights or this x */
  const char *x;
  char *result, *scratch;
  int dtype;
  int64_t item_size, tasks;
  atomic_bool lacks_memory;
} LinearJob;

static int quantised_number(const Weights *weights, const char *row, int64_t column) {
  if (weights->dtype == TNP_INT8)
    return ((const int8_t *)row)[column];
  int64_t half = weights->group / 2, within = column % weights->group;
  uint8_t pair = ((const uint8_t *)row)[(column - within) / 2 + within % half];
  return (within < half ? pair & 15 : pair >> 4) - 8;
}

/* Writes some rows of the weights in the type of x. */
static Factor widen(const LinearJob *job, Range rows, char *target) {
  const Weights *weights = &job->weights;
  const int64_t inputs = weights->inputs, count = (rows.end - rows.first) * inputs;
  const char *source = weights->data + rows.first * weights->row_bytes;
  if (job->kernels) {
    job->kernels->widen(weights, rows, (float *)target);
  } else if (weights->scales) {
    for (int64_t i = 0; i < count; i++) {
      int number = quantised_number(weights, source + i / inputs * weights->row_bytes, i % inputs);
      float scale = weights->scales[(rows.first * inputs + i) / weights->group];
      store_number(job->dtype, (float)number * scale, target + i * job->item_size);
    }
  } else {
    cast_items(target, job->dtype, source, weights->dtype, count);
  }
  return (Factor){target, job->dtype, inputs, 1};
}

static Factor part_of(const LinearJob *job, const char *matrix, int64_t width, int64_t row,
                      int64_t column) {
  return (Factor){matrix + (row * width + column) * job->item_size, job->dtype, width, 1};
}

/* Every row of x meets a few rows of the weights while those are in the nearest cache. */
static void multiply_few_rows(void *context, int64_t task, int worker) {
  (void)worker;
  const LinearJob *job = context;
  const int64_t inputs = job->shape.inputs, outputs = job->shape.outputs;
  const Range share = share_of(pieces(outputs, NEAR_OUTPUTS), job->tasks, task);
  for (int64_t index = share.first; index < share.end; index++) {
    const Range near = {index * NEAR_OUTPUTS, smaller((index + 1) * NEAR_OUTPUTS, outputs)};
    for (int64_t row = 0; row < job->shape.rows; row++)
      job->kernels->multiply(&job->weights, near, (const float *)job->x + row * inputs,
                             (float *)job->result + row * outputs);
  }
}

static void multiply_block(void *context, int64_t task, int worker) {
  LinearJob *job = context;
  const int64_t inputs = job->shape.inputs, outputs = job->shape.outputs;
  const int64_t across = pieces(outputs, BLOCK_OUTPUTS);
  const int64_t row = task / across * BLOCK_ROWS, first = task % across * BLOCK_OUTPUTS;
  const int64_t count = smaller(BLOCK_OUTPUTS, outputs - first);
  char *scratch = job->scratch + worker * smaller(BLOCK_OUTPUTS, outputs) * inputs * job->item_size;
  Factor block = widen(job, (Range){first, first + count}, scratch);
  if (!multiply_factors(part_of(job, job->result, outputs, row, first),
                        part_of(job, job->x, inputs, row, 0), factor_transposed(block),
                        smaller(BLOCK_ROWS, job->shape.rows - row), count, inputs))
    atomic_store(&job->lacks_memory, true);
}

/* Each block of the weights adds to the whole result, so here it is the products that use threads.
 */
static void multiply_transposed(LinearJob *job) {
  const int64_t rows = job->shape.rows, inputs = job->shape.inputs, outputs = job->shape.outputs;
  char *partial = job->scratch + smaller(DEEP_OUTPUTS, outputs) * inputs * job->item_size;
  for (int64_t first = 0; first < outputs; first += DEEP_OUTPUTS) {
    const int64_t count = smaller(DEEP_OUTPUTS, outputs - first);
    Factor block = widen(job, (Range){first, first + count}, job->scratch);
    if (!multiply_factors(part_of(job, first ? partial : job->result, inputs, 0, 0),
                          part_of(job, job->x, outputs, 0, first), block, rows, inputs, count))
      atomic_store(&job->lacks_memory, true);
    if (first)
      cpu_elementwise(OP_ADD, job->dtype, job->result, job->result, partial, 0, rows * inputs);
  }
}

static tnp_status multiply_by_blocks(LinearJob *job, int threads) {
  const tnp_linear *shape = &job->shape;
  const int64_t tasks = pieces(shape->rows, BLOCK_ROWS) * pieces(shape->outputs, BLOCK_OUTPUTS);
  const int64_t scratch_rows =
      shape->transposed ? smaller(DEEP_OUTPUTS, shape->outputs) + shape->rows
                        : smaller(threads, tasks) * smaller(BLOCK_OUTPUTS, shape->outputs);
  const size_t bytes = scratch_rows * shape->inputs * job->item_size;
  job->scratch = pool_take(bytes);
  if (!job->scratch)
    return TNP_OUT_OF_MEMORY;
  if (shape->transposed)
    multiply_transposed(job);
  else
    parallel_for(tasks, threads, multiply_block, job);
  pool_give(job->scratch, bytes);
  return atomic_load(&job->lacks_memory) ? fail_allocation((double)bytes) : TNP_OK;
}

tnp_status cpu_linear(const Kernel *kernel) {
  const tnp_linear *shape = &kernel->composite.linear;
  const int dtype = kernel->operands[0].dtype, stored = kernel->operands[1].dtype;
  const int64_t bits = shape->bits ? shape->bits : 8 * type_info[stored].size;
  LinearJob job = {.shape = *shape,
                   .weights = {.data = operand_data(kernel, 1),
                               .scales = shape->bits ? operand_data(kernel, 2) : NULL,
                               .dtype = stored,
                               .inputs = shape->inputs,
                               .group = shape->bits ? shape->group : shape->inputs,
                               .row_bytes = shape->inputs * bits / 8},
                   .x = operand_data(kernel, 0),
                   .result = operand_data(kernel, kernel->operand_count - 1),
                   .dtype = dtype,
                   .item_size = type_info[dtype].size};
  const WeightKernels *kernels = FOR_BEST_ISA(weight_kernels);
  if (dtype == TNP_FLOAT32 && type_is(stored, kernels->types) &&
      job.weights.group % WEIGHT_RUN == 0)
    job.kernels = kernels;

  const double weight_count = (double)shape->inputs * (double)shape->outputs;
  const int threads = threads_for(weight_count * (0.1 + 0.02 * (double)shape->rows));
  if (!job.kernels || shape->transposed || shape->rows > FEW_ROWS)
    return multiply_by_blocks(&job, threads);
  job.tasks = tasks_for(pieces(shape->outputs, NEAR_OUTPUTS), threads);
  parallel_for(job.tasks, threads, multiply_few_rows, &job);
  return TNP_OK;
}
