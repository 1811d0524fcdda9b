/* Finds and runs the chains of stage.h, such as the maximum, sum and quotient of a softmax. */
#include "backends/cpu/interpreter/run_reduction.h"
#include "backends/cpu/runtime/stage.h"
#include "base/threads.h"

enum {
  MAX_CHAIN_LENGTH = 12,
  MIN_SLICES = 16,
  MIN_NANOSECONDS = 4000,       /* shorter work is in cache already, and stays on one thread */
  BLOCK_BYTES = PREFETCH_BYTES, /* of the widest operand, so that one block fetches the next */
  MAX_SLICE_BYTES = 262144,
  ALIGNED_SLICES = 16 /* blocks of this many start on a cache line, for items of 4 bytes or more */
};

/* The memory of an operand's first slice, and the distance to the next. */
typedef struct Footprint {
  int64_t low, high, pitch;
} Footprint;

static Footprint footprint(const Stage *stage, int operand, int64_t slices) {
  const Tiling *tiling = stage->tiling;
  const Operand *described = &stage->kernel.operands[operand];
  const int64_t thickness = tiling->shape[0] / slices, start = (int64_t)described->at.address;
  Footprint slice = {start, start + type_info[described->dtype].size,
                     thickness * tiling->bytes[0][operand]};
  for (int axis = 0; axis < tiling->ndim; axis++) {
    const int64_t length = axis == 0 ? thickness : tiling->shape[axis];
    const int64_t reach = (length - 1) * tiling->bytes[axis][operand];
    *(reach < 0 ? &slice.low : &slice.high) += reach;
  }
  return slice;
}

static Footprint all_slices(Footprint slice, int64_t slices) {
  *(slice.pitch < 0 ? &slice.low : &slice.high) += (slices - 1) * slice.pitch;
  return slice;
}

/* Whether no slice of one operand meets a different slice of the other. */
static bool slices_keep_apart(Footprint a, Footprint b, int64_t slices) {
  const Footprint all_a = all_slices(a, slices), all_b = all_slices(b, slices);
  if (all_a.high <= all_b.low || all_b.high <= all_a.low)
    return true;
  const int64_t low = a.low < b.low ? a.low : b.low, high = a.high > b.high ? a.high : b.high;
  return a.pitch == b.pitch && high - low <= a.pitch;
}

static bool can_interleave(const Stage *a, const Stage *b, int64_t slices) {
  const uint32_t a_writes = kernel_writes(&a->kernel), b_writes = kernel_writes(&b->kernel);
  const uint32_t a_uses = a_writes | kernel_reads(&a->kernel);
  const uint32_t b_uses = b_writes | kernel_reads(&b->kernel);
  for (int i = 0; i < a->kernel.operand_count; i++) {
    const uint32_t rivals = a_writes >> i & 1 ? b_uses : a_uses >> i & 1 ? b_writes : 0;
    for (int j = 0; j < b->kernel.operand_count; j++)
      if (rivals >> j & 1 && a->kernel.operands[i].slot == b->kernel.operands[j].slot &&
          !slices_keep_apart(footprint(a, i, slices), footprint(b, j, slices), slices))
        return false;
  }
  return true;
}

/* Its first axis must be kept, and must not be one that its memory runs along. */
static bool can_be_sliced(const Stage *stage) {
  const Kernel *kernel = &stage->kernel;
  if (kernel->family == FAMILY_MAP && kernel->ndim == 1)
    return true;
  const bool keeps_an_axis = kernel->family == FAMILY_MAP || (kernel->family == FAMILY_REDUCE &&
                                                              kernel->reduced_ndim < kernel->ndim);
  return keeps_an_axis && stage->tiling->axes.column != 0 && !stage->tiling->axes.transposes;
}

static int64_t common_divisor(int64_t a, int64_t b) { return b ? common_divisor(b, a % b) : a; }

static int64_t widest_slice(const Stage *stages, int count, int64_t slices) {
  int64_t widest = 1;
  for (const Stage *stage = stages; stage < stages + count; stage++) {
    for (int i = 0; i < stage->kernel.operand_count; i++) {
      const Footprint slice = footprint(stage, i, slices);
      if (slice.pitch != 0 && slice.high - slice.low > widest)
        widest = slice.high - slice.low;
    }
  }
  return widest;
}

/* The first `known` stages are a chain with these slices already. */
static bool is_chain(const Stage *stages, int known, int count, int64_t slices) {
  if (slices < MIN_SLICES || widest_slice(stages + known, count - known, slices) > MAX_SLICE_BYTES)
    return false;
  for (int later = known; later < count; later++)
    for (int earlier = 0; earlier < later; earlier++)
      if (!can_interleave(&stages[earlier], &stages[later], slices))
        return false;
  return true;
}

Chain chain_find(const Stage *stages, int count) {
  /* The search takes longer than small kernels do. */
  double available = 0;
  for (int i = 0; i < count && i < MAX_CHAIN_LENGTH && can_be_sliced(&stages[i]); i++)
    available += stages[i].tiling->nanoseconds;
  if (available < MIN_NANOSECONDS)
    return (Chain){.length = 1};

  Chain chain = {0};
  while (chain.length < count && chain.length < MAX_CHAIN_LENGTH &&
         can_be_sliced(&stages[chain.length])) {
    const Tiling *next = stages[chain.length].tiling;
    const int64_t slices = common_divisor(next->shape[0], chain.slices);
    if (!is_chain(stages, slices == chain.slices ? chain.length : 0, chain.length + 1, slices))
      break;
    chain = (Chain){chain.length + 1, slices, 0, chain.nanoseconds + next->nanoseconds};
  }
  if (chain.length < 2 || chain.nanoseconds < MIN_NANOSECONDS)
    return (Chain){.length = 1};
  chain.block = BLOCK_BYTES / widest_slice(stages, chain.length, chain.slices);
  if (chain.block >= ALIGNED_SLICES)
    chain.block -= chain.block % ALIGNED_SLICES;
  chain.block += chain.block == 0;
  return chain;
}

static void run_slices(const Stage *stage, int64_t slices, Range range) {
  const int64_t thickness = stage->tiling->shape[0] / slices;
  Box box;
  box_of_all(&box, stage->tiling);
  box.low[0] = range.first * thickness;
  box.high[0] = range.end * thickness;
  if (stage->kernel.family == FAMILY_REDUCE)
    reduce_run_box(&stage->kernel, stage->tiling, stage->addresses, &box);
  else
    map_run_box(stage->tiling, stage->addresses, &box);
}

typedef struct SharedChain {
  const Stage *stages;
  int64_t block, blocks, tasks;
} SharedChain;

static void run_blocks(void *context, int64_t task, int worker) {
  (void)worker;
  const SharedChain *shared = context;
  const Chain *chain = &shared->stages->chain;
  const Range blocks = share_of(shared->blocks, shared->tasks, task);
  for (int64_t block = blocks.first; block < blocks.end; block++) {
    Range range = {block * shared->block, (block + 1) * shared->block};
    range.end = range.end < chain->slices ? range.end : chain->slices;
    for (int i = 0; i < chain->length; i++)
      run_slices(&shared->stages[i], chain->slices, range);
  }
}

void chain_run(const Stage *stages) {
  const Chain *chain = &stages->chain;
  const int threads = threads_for(chain->nanoseconds);
  const int64_t even_share = (chain->slices + threads - 1) / threads;
  SharedChain shared = {stages, chain->block < even_share ? chain->block : even_share, 0, 0};
  shared.blocks = (chain->slices + shared.block - 1) / shared.block;
  shared.tasks = tasks_for(shared.blocks, threads);
  parallel_for(shared.tasks, threads, run_blocks, &shared);
}
