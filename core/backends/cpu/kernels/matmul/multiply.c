/* Runs a planned matrix product: tasks on the pool, cache-sized blocks in a task, tiles in a block.
 */
#include "backends/cpu/kernels/matmul/matmul.h"

#include <string.h>

#include "backends/cpu/cpu.h"
#include "backends/cpu/kernels/families.h"
#include "backends/cpu/kernels/matmul/blis_gemm.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/threads.h"
#include "device/device.h"

enum { LOCAL_SCRATCH_BYTES = 16 << 10, EPILOGUE_ITEMS = 4096 };

typedef struct MatmulJob {
  MatmulPlan plan;
  const Kernel *kernel;
  const Epilogue *epilogue;
  char *scratch;
} MatmulJob;

/* A range of a folded axis is up to three blocks: the end of one matrix, some whole matrices, and
 * the start of another. */
static void finish_folded(const MatmulJob *job, ResultBlock block) {
  bool in_rows = job->plan.fold == FOLD_INTO_ROWS;
  const int64_t *shape = job->kernel->shape + job->kernel->ndim - 4;
  int64_t *start = in_rows ? &block.row : &block.column;
  int64_t *count = in_rows ? &block.row_count : &block.column_count;
  int64_t length = shape[in_rows ? 1 : 2], first_stack = block.stack * shape[0];
  for (int64_t at = *start, end = at + *count; at < end; at += block.stack_count * *count) {
    block.stack = first_stack + at / length;
    *start = at % length;
    *count = smaller(length - *start, end - at);
    block.stack_count = *count == length ? (end - at) / length : 1;
    epilogue_run(job->epilogue, job->kernel, &block);
  }
}

/* Runs the epilogue on a block given in the plan's axes. */
static void finish(const MatmulJob *job, ResultBlock block) {
  if (!job->epilogue)
    return;
  if (job->plan.transposed)
    block = (ResultBlock){block.stack,        block.stack_count, block.column,
                          block.column_count, block.row,         block.row_count};
  if (job->plan.fold == FOLD_NONE)
    epilogue_run(job->epilogue, job->kernel, &block);
  else
    finish_folded(job, block);
}

/* Multiplies products that are one tile wide. The method loops over whichever there are more of:
 * stacked matrices, or tiles down one matrix. */
static void multiply_panel(const Method *method, Product *panel) {
  int64_t rows = panel->rows;
  if (rows <= method->rows) {
    method->multiply(panel);
    return;
  }
  int64_t tile_count = rows / method->rows, done = 0;
  Product tiles = *panel;
  tiles.rows = method->rows;
  if (tile_count > panel->stacks) {
    tiles.stacks = tile_count;
    tiles.a.stack_step = method->rows * panel->a.row_step;
    tiles.c.stack_step = method->rows * panel->c.row_step;
    tiles.b.stack_step = 0;
    for (int64_t stack = 0; stack < panel->stacks; stack++) {
      tiles.a.data = matrix_from(panel->a, stack, 0, 0).data;
      tiles.b.data = matrix_from(panel->b, stack, 0, 0).data;
      tiles.c.data = matrix_from(panel->c, stack, 0, 0).data;
      method->multiply(&tiles);
    }
    done = tile_count * method->rows;
    tiles = *panel;
  }
  for (; done < rows; done += method->rows) {
    tiles.rows = smaller(method->rows, rows - done);
    tiles.a.data = matrix_from(panel->a, 0, done, 0).data;
    tiles.c.data = matrix_from(panel->c, 0, done, 0).data;
    method->multiply(&tiles);
  }
}

/* Copies b into panels one tile wide, and points the pass at the first. */
static void pack_b(const MatmulPlan *plan, Product *pass, char *target) {
  int64_t width = plan->method->columns, size = plan->item_size;
  bool by_columns = plan->method == &plan->kernels->dot;
  int64_t step = plan->packed_b_step;
  Matrix packed = {target, step, size, pieces(pass->columns, width) * plan->panel_bytes};
  for (int64_t stack = 0; stack < pass->stacks; stack++)
    for (int64_t column = 0; column < pass->columns; column += width, target += plan->panel_bytes) {
      Matrix source = matrix_from(pass->b, stack, 0, column);
      int64_t columns = smaller(width, pass->columns - column);
      if (by_columns) {
        source = matrix_transposed(source);
        plan->kernels->pack(target, step, &source, columns, pass->inner);
      } else {
        plan->kernels->pack(target, step, &source, pass->inner, columns);
      }
    }
  pass->b = by_columns ? matrix_transposed(packed) : packed;
  pass->padded = true;
}

/* Multiplies the whole panels of one product a row of tiles at a time, which keeps those rows of a
 * in the nearest cache and writes c in long runs. */
static void multiply_across(const Method *method, const Product *product, int64_t panel_step) {
  Product tiles = *product;
  tiles.columns = method->columns;
  tiles.stacks = product->columns / method->columns;
  tiles.a.stack_step = 0;
  tiles.b.stack_step = panel_step;
  tiles.c.stack_step = method->columns * product->c.column_step;
  for (int64_t row = 0; row < product->rows; row += method->rows) {
    tiles.rows = smaller(method->rows, product->rows - row);
    tiles.a.data = matrix_from(product->a, 0, row, 0).data;
    tiles.c.data = matrix_from(product->c, 0, row, 0).data;
    method->multiply(&tiles);
  }
}

static void multiply_rows(const MatmulPlan *plan, const Product *pass, int64_t row, int64_t rows,
                          char *scratch) {
  Product panel = *pass;
  panel.rows = rows;
  panel.a = matrix_from(pass->a, 0, row, 0);
  panel.c = matrix_from(pass->c, 0, row, 0);
  if (plan->permutes) {
    plan->kernels->multiply_permuted(&panel, &plan->permutations);
    return;
  }
  if (plan->packs_a) {
    Matrix source = matrix_transposed(panel.a);
    plan->kernels->pack(scratch, plan->packed_a_step, &source, pass->inner, rows);
    panel.a = (Matrix){scratch, plan->item_size, plan->packed_a_step, 0};
  }
  int64_t width = plan->method->columns, done = 0;
  int64_t panel_step = plan->packs_b ? plan->panel_bytes : width * pass->b.column_step;
  if (pass->stacks == 1 && pass->columns >= 2 * width) {
    multiply_across(plan->method, &panel, panel_step);
    done = pass->columns / width;
  }
  for (; done * width < pass->columns; done++) {
    panel.columns = smaller(width, pass->columns - done * width);
    panel.b.data = pass->b.data + done * panel_step;
    panel.c.data = matrix_from(pass->c, 0, row, done * width).data;
    multiply_panel(plan->method, &panel);
  }
}

/* Computes `block` of the result, which `pass` starts as. Uses up `pass`. */
static void multiply_block(const MatmulJob *job, Product *pass, ResultBlock block, char *scratch) {
  const MatmulPlan *plan = &job->plan;
  int64_t first_row = block.row, group = ROW_GROUP;
  if (!plan->packs_a && pass->rows > ROW_GROUP)
    group *= pieces(EPILOGUE_ITEMS, ROW_GROUP * larger(pass->columns, pass->inner / 4));
  Matrix b = pass->b;
  int64_t left = pass->inner;
  do {
    pass->inner = smaller(plan->depth, left);
    left -= pass->inner;
    if (plan->packs_b)
      pack_b(plan, pass, scratch + plan->packed_a_bytes);
    for (int64_t row = 0; row < pass->rows; row += group) {
      block.row = first_row + row;
      block.row_count = smaller(group, pass->rows - row);
      multiply_rows(plan, pass, row, block.row_count, scratch);
      if (left == 0)
        finish(job, block);
    }
    pass->a = matrix_from(pass->a, 0, 0, pass->inner);
    pass->b = b = matrix_from(b, 0, pass->inner, 0);
    pass->accumulate = true;
  } while (left > 0);
}

static int64_t take_digit(int64_t *number, int64_t base) {
  if (base == 1)
    return 0;
  int64_t digit = *number % base;
  *number /= base;
  return digit;
}

static void run_task(void *context, int64_t index, int worker) {
  const MatmulJob *job = context;
  const MatmulPlan *plan = &job->plan;
  const Operand *operands = job->kernel->operands;
  int64_t column = take_digit(&index, plan->column_tasks) * plan->task_columns;
  int64_t row = take_digit(&index, plan->row_tasks) * plan->task_rows;
  int64_t stack = take_digit(&index, plan->stack_tasks) * plan->task_stacks;

  Product part = plan->whole;
  part.stacks = smaller(plan->task_stacks, part.stacks - stack);
  part.rows = smaller(plan->task_rows, part.rows - row);
  part.columns = smaller(plan->task_columns, part.columns - column);
  part.a = matrix_from(part.a, stack, row, 0);
  part.b = matrix_from(part.b, stack, 0, column);
  part.c = matrix_from(part.c, stack, row, column);
  ResultBlock block = {
      index * plan->whole.stacks + stack, part.stacks, row, part.rows, column, part.columns};
  for (int axis = plan->outer_ndim - 1; axis >= 0; axis--) {
    int64_t bytes = take_digit(&index, job->kernel->shape[axis]) * plan->item_size;
    part.c.data += bytes * operands[0].strides[axis];
    part.a.data += bytes * operands[plan->transposed ? 2 : 1].strides[axis];
    part.b.data += bytes * operands[plan->transposed ? 1 : 2].strides[axis];
  }

  if (plan->uses_blis && blis_multiply(operands[0].dtype, &part))
    finish(job, block);
  else
    multiply_block(job, &part, block, job->scratch + worker * plan->scratch_bytes);
}

/* A small result of long sums. Each pass over the inner axis has a matrix of its own to write. */
typedef struct InnerPasses {
  const MatmulPlan *plan;
  char *scratch, *partials;
  int64_t count, tasks, partial_bytes;
} InnerPasses;

static void run_passes(void *context, int64_t task, int worker) {
  const InnerPasses *passes = context;
  const MatmulPlan *plan = passes->plan;
  const MatmulJob unfinished = {.plan = *plan};
  const Range range = share_of(passes->count, passes->tasks, task);
  for (int64_t i = range.first; i < range.end; i++) {
    Product pass = plan->whole;
    pass.a = matrix_from(pass.a, 0, 0, i * plan->depth);
    pass.b = matrix_from(pass.b, 0, i * plan->depth, 0);
    pass.c = (Matrix){passes->partials + i * passes->partial_bytes, pass.columns * plan->item_size,
                      plan->item_size, 0};
    pass.inner = smaller(plan->depth, pass.inner - i * plan->depth);
    multiply_block(&unfinished, &pass, (ResultBlock){0},
                   passes->scratch + worker * plan->scratch_bytes);
  }
}

/* The partial results are added in order, so the sums are those of one thread. */
static tnp_status share_passes(const MatmulJob *job) {
  const MatmulPlan *plan = &job->plan;
  const Product *whole = &plan->whole;
  const int64_t items = whole->rows * whole->columns, size = plan->item_size;
  InnerPasses passes = {plan, .count = pieces(whole->inner, plan->depth),
                        .partial_bytes = items * size};
  passes.tasks = tasks_for(passes.count, plan->pass_threads);
  const size_t scratch_bytes = plan->pass_threads * plan->scratch_bytes;
  const size_t bytes = scratch_bytes + passes.count * passes.partial_bytes;
  passes.scratch = pool_take(bytes);
  if (!passes.scratch)
    return TNP_OUT_OF_MEMORY;
  char *total = passes.partials = passes.scratch + scratch_bytes;
  parallel_for(passes.tasks, plan->pass_threads, run_passes, &passes);

  for (int64_t i = 1; i < passes.count; i++)
    cpu_elementwise(OP_ADD, job->kernel->operands[0].dtype, total, total,
                    total + i * passes.partial_bytes, 0, items);
  for (int64_t i = 0; i < items; i++)
    memcpy(matrix_from(whole->c, 0, i / whole->columns, i % whole->columns).data, total + i * size,
           size);
  pool_give(passes.scratch, bytes);
  finish(job, (ResultBlock){0, 1, 0, whole->rows, 0, whole->columns});
  return TNP_OK;
}

tnp_status cpu_matmul(const Kernel *kernel, const Epilogue *epilogue) {
  for (int i = 0; i < 3; i++)
    if (type_is(kernel->operands[i].dtype, NARROW))
      return multiply_narrow(kernel, epilogue);
  _Alignas(64) char local_scratch[LOCAL_SCRATCH_BYTES];
  MatmulJob job;
  matmul_plan(kernel, &job.plan);
  job.kernel = kernel;
  job.epilogue = epilogue;
  if (job.plan.is_one_tile) {
    job.plan.method->multiply(&job.plan.whole);
    finish(&job, (ResultBlock){0, 1, 0, job.plan.whole.rows, 0, job.plan.whole.columns});
    return TNP_OK;
  }
  if (job.plan.pass_threads > 1)
    return share_passes(&job);
  size_t bytes = job.plan.threads * job.plan.scratch_bytes;
  job.scratch = bytes <= sizeof local_scratch ? local_scratch : pool_take(bytes);
  if (!job.scratch)
    return TNP_OUT_OF_MEMORY;
  if (job.plan.task_count == 1)
    run_task(&job, 0, 0);
  else
    parallel_for(job.plan.task_count, job.plan.threads, run_task, &job);
  if (job.scratch != local_scratch)
    pool_give(job.scratch, bytes);
  return TNP_OK;
}
