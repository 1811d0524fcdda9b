/* Products with a narrow float among their matrices. Each is cut into blocks that stay in cache,
 * which are widened and multiplied as float32. The blocks ignore the number of threads, and so do
 * the sums. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "backends/cpu/cpu.h"
#include "backends/cpu/kernels/matmul/matmul.h"
#include "backends/cpu/runtime/stages.h"
#include "base/memory.h"
#include "base/threads.h"

enum { RESULT, A, B, MATRICES };
enum { STACK, ROW, COLUMN, INNER, AXES };

enum {
  SQUARE_SIDE = 512,
  SKINNY_SIDE = 16,     /* a product this thin is bound by reading its large operand */
  SKINNY_ITEMS = 32768, /* of that operand, in a block */
  LONG_RUN = 1024
};

typedef struct NarrowProduct {
  const Kernel *kernel;
  const Epilogue *epilogue;
  int64_t shape[AXES], block[AXES];
  int64_t strides[MATRICES][AXES];
  int64_t items[MATRICES]; /* that a block of each has room for */
  int64_t scratch_items;   /* for each thread: the three blocks, and partial sums */
  float *scratch;
  atomic_bool is_out_of_memory;
} NarrowProduct;

/* Part of one matrix. Its length is 1 along the axes that it does not cross. */
typedef struct Block {
  uintptr_t address;
  uint8_t dtype;
  int64_t shape[AXES], strides[AXES];
} Block;

static const int absent_axis[MATRICES] = {[RESULT] = INNER, [A] = COLUMN, [B] = ROW};

static void start_kernel(Kernel *kernel, Family family, const int64_t *shape) {
  kernel->family = family;
  kernel->code = family == FAMILY_MAP ? OP_CAST : OP_MATMUL;
  kernel->ndim = AXES;
  kernel->reduced_ndim = kernel->operand_count = kernel->instruction_count = 0;
  memcpy(kernel->shape, shape, AXES * sizeof *shape);
}

static void add_operand(Kernel *kernel, const Block *block) {
  Operand *operand = &kernel->operands[kernel->operand_count++];
  *operand = (Operand){.at.address = block->address, .dtype = block->dtype};
  memcpy(operand->strides, block->strides, sizeof block->strides);
}

static void convert(const Block *target, const Block *source) {
  Kernel kernel;
  start_kernel(&kernel, FAMILY_MAP, source->shape);
  add_operand(&kernel, target);
  add_operand(&kernel, source);
  kernel.instruction_count = 3;
  kernel.instructions[0] = (Instruction){.code = OP_LOAD, .dtype = source->dtype, .operand = 1};
  kernel.instructions[1] = (Instruction){.code = OP_CAST, .dtype = target->dtype};
  kernel.instructions[2] = (Instruction){.code = OP_STORE, .dtype = target->dtype, .inputs = {1}};
  kernel_merge_axes(&kernel);
  (void)cpu_launch(NULL, &kernel); /* a cast cannot fail */
}

/* A dense float32 block at `memory`, that runs the same way as `like`. */
static Block dense_like(const Block *like, int matrix, float *memory) {
  int slow = matrix == B ? INNER : ROW, fast = matrix == A ? INNER : COLUMN;
  if (like->shape[slow] > 1 && llabs(like->strides[slow]) < llabs(like->strides[fast])) {
    const int other = slow;
    slow = fast, fast = other;
  }
  Block dense = *like;
  dense.address = (uintptr_t)memory;
  dense.dtype = TNP_FLOAT32;
  dense.strides[fast] = 1;
  dense.strides[slow] = like->shape[fast];
  dense.strides[STACK] = like->shape[STACK] > 1 ? like->shape[slow] * like->shape[fast] : 0;
  return dense;
}

static Block block_at(const NarrowProduct *product, int matrix, int64_t outer_stack,
                      const int64_t *start, const int64_t *lengths) {
  const Kernel *kernel = product->kernel;
  const Operand *operand = &kernel->operands[matrix];
  Block block = {.dtype = operand->dtype};
  int64_t offset = 0;
  for (int axis = kernel->ndim - AXES - 1; axis >= 0; outer_stack /= kernel->shape[axis--])
    offset += outer_stack % kernel->shape[axis] * operand->strides[axis];
  for (int axis = 0; axis < AXES; axis++) {
    block.strides[axis] = product->strides[matrix][axis];
    const bool is_crossed = axis == STACK ? block.strides[axis] != 0 : axis != absent_axis[matrix];
    block.shape[axis] = is_crossed ? lengths[axis] : 1;
    offset += start[axis] * block.strides[axis];
  }
  block.address = operand->at.address + (uintptr_t)(offset * type_info[block.dtype].size);
  return block;
}

static Block widened(Block block, int matrix, float *memory) {
  if (block.dtype == TNP_FLOAT32)
    return block;
  const Block wide = dense_like(&block, matrix, memory);
  convert(&wide, &block);
  return wide;
}

static void multiply_block(void *context, int64_t index, int worker) {
  NarrowProduct *product = context;
  int64_t start[AXES] = {0}, lengths[AXES];
  for (int axis = COLUMN; axis >= STACK; axis--) {
    const int64_t count = pieces(product->shape[axis], product->block[axis]);
    start[axis] = index % count * product->block[axis];
    lengths[axis] = smaller(product->block[axis], product->shape[axis] - start[axis]);
    index /= count;
  }
  float *total = product->scratch + worker * product->scratch_items;
  float *partial = total + product->items[RESULT], *wide_a = partial + product->items[RESULT];
  float *wide_b = wide_a + product->items[A];
  const Block result = block_at(product, RESULT, index, start, lengths);

  for (; start[INNER] < product->shape[INNER]; start[INNER] += product->block[INNER]) {
    lengths[INNER] = smaller(product->block[INNER], product->shape[INNER] - start[INNER]);
    const Block blocks[] = {dense_like(&result, RESULT, start[INNER] == 0 ? total : partial),
                            widened(block_at(product, A, index, start, lengths), A, wide_a),
                            widened(block_at(product, B, index, start, lengths), B, wide_b)};
    Kernel kernel;
    start_kernel(&kernel, FAMILY_MATMUL, lengths);
    for (int matrix = 0; matrix < MATRICES; matrix++)
      add_operand(&kernel, &blocks[matrix]);
    kernel_merge_axes(&kernel);
    if (cpu_matmul(&kernel, NULL) != TNP_OK) {
      atomic_store(&product->is_out_of_memory, true);
      return;
    }
    if (start[INNER] > 0)
      cpu_elementwise(OP_ADD, TNP_FLOAT32, total, total, partial, 0,
                      lengths[STACK] * lengths[ROW] * lengths[COLUMN]);
  }
  const Block sums = dense_like(&result, RESULT, total);
  convert(&result, &sums);
  if (product->epilogue)
    epilogue_run(product->epilogue, product->kernel,
                 &(ResultBlock){index * product->shape[STACK] + start[STACK], lengths[STACK],
                                start[ROW], lengths[ROW], start[COLUMN], lengths[COLUMN]});
}

/* The large operand of a skinny product is read in long runs, whichever way it lies. */
static void choose_skinny_block(NarrowProduct *product, int matrix, int long_axis) {
  const int64_t *strides = product->strides[matrix], *shape = product->shape;
  const bool runs_along_inner =
      shape[long_axis] == 1 || llabs(strides[INNER]) < llabs(strides[long_axis]);
  const int fast = runs_along_inner ? INNER : long_axis,
            slow = runs_along_inner ? long_axis : INNER;
  product->block[fast] = smaller(shape[fast], runs_along_inner ? 4 * LONG_RUN : LONG_RUN);
  product->block[slow] = smaller(shape[slow], SKINNY_ITEMS / product->block[fast]);
}

static void choose_block(NarrowProduct *product) {
  const int64_t *shape = product->shape;
  int64_t *block = product->block;
  for (int axis = ROW; axis < AXES; axis++)
    block[axis] = smaller(shape[axis],
                          (pieces(shape[axis], pieces(shape[axis], SQUARE_SIDE)) + 63) / 64 * 64);
  if (shape[ROW] <= SKINNY_SIDE && shape[ROW] <= shape[COLUMN])
    choose_skinny_block(product, B, COLUMN);
  else if (shape[COLUMN] <= SKINNY_SIDE)
    choose_skinny_block(product, A, ROW);
  const int64_t items[MATRICES] = {block[ROW] * block[COLUMN], block[ROW] * block[INNER],
                                   block[INNER] * block[COLUMN]};
  block[STACK] =
      smaller(shape[STACK], larger(SKINNY_ITEMS / (items[RESULT] + items[A] + items[B]), 1));
  for (int matrix = 0; matrix < MATRICES; matrix++)
    product->items[matrix] = (block[STACK] * items[matrix] + 15) / 16 * 16;
  product->scratch_items = 2 * product->items[RESULT] + product->items[A] + product->items[B];
}

tnp_status multiply_narrow(const Kernel *kernel, const Epilogue *epilogue) {
  NarrowProduct product = {.kernel = kernel, .epilogue = epilogue};
  for (int axis = 0; axis < AXES; axis++) {
    const int own = kernel->ndim - AXES + axis;
    product.shape[axis] = own < 0 ? 1 : kernel->shape[own];
    for (int matrix = 0; matrix < MATRICES && own >= 0; matrix++)
      product.strides[matrix][axis] = kernel->operands[matrix].strides[own];
  }
  choose_block(&product);

  int64_t stacks = 1, tasks = 1;
  for (int axis = 0; axis < kernel->ndim - AXES; axis++)
    stacks *= kernel->shape[axis];
  for (int axis = STACK; axis < INNER; axis++)
    tasks *= pieces(product.shape[axis], product.block[axis]);
  tasks *= stacks;
  const int64_t *shape = product.shape;
  const double terms = (double)(stacks * shape[STACK]) * (double)shape[INNER] *
                       (double)(shape[ROW] + 8) * (double)(shape[COLUMN] + 8);
  const int threads = (int)smaller(threads_for(terms * 0.015), tasks);
  const size_t bytes = threads * product.scratch_items * sizeof(float);
  product.scratch = pool_take(bytes);
  if (!product.scratch)
    return TNP_OUT_OF_MEMORY;
  parallel_for(tasks, threads, multiply_block, &product);
  pool_give(product.scratch, bytes);
  return atomic_load(&product.is_out_of_memory) ? fail_allocation((double)bytes) : TNP_OK;
}
