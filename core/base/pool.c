/* Host memory for values. Fresh pages cost several times more than the arithmetic that fills them,
 * so freed blocks wait here, in a stack for each size class, the warmest on top. */
#include "base/memory.h"
#include "base/platform.h"

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
/* Only the C library's blocks are fenced by the sanitizer. */
static const size_t mapped_from = SIZE_MAX;
#else
#define ASAN_POISON_MEMORY_REGION(block, bytes) ((void)(block), (void)(bytes))
#define ASAN_UNPOISON_MEMORY_REGION(block, bytes) ((void)(block), (void)(bytes))
/* Blocks this large come straight from the system, so that trimming really returns them. */
static const size_t mapped_from = 64 << 10;
#endif

enum {
  IDLE_LIMIT = 256 << 20,
  /* Above this many idle bytes, a request that misses the pool first evicts blocks of other sizes.
   */
  IDLE_ALLOWANCE = 64 << 20,
  SMALL_CLASSES = 8, /* of 1 to 8 cache lines; from there on, eight classes to each doubling */
  CLASS_COUNT = SMALL_CLASSES + 8 * 19, /* the last holds blocks of IDLE_LIMIT bytes */
  UNPOOLED_GRAIN = 2 << 20,
  RANGE_BYTES = 32 << 20
};

typedef struct IdleBlock {
  struct IdleBlock *next;
  size_t bytes;
} IdleBlock;

typedef struct SizeClass {
  IdleBlock *top;
  uint64_t last_used;
} SizeClass;

static Mutex lock = MUTEX_INITIAL;
static SizeClass classes[CLASS_COUNT];
static uint64_t clock_ticks;
static PoolUsage usage;

/* What is left of the latest range that blocks are cut from. */
static char *uncut;
static size_t uncut_bytes;

static void lock_pool(void) { mutex_lock(&lock); }
static void unlock_pool(void) { mutex_unlock(&lock); }

/* Being registered first makes this the last lock taken before a fork, as it is everywhere else. */
__attribute__((constructor)) static void guard_against_fork(void) {
  on_fork(lock_pool, unlock_pool, unlock_pool);
}

/* Rounds `*bytes` up to the size of its class, which is NULL for a block too large to keep. */
static SizeClass *classify(size_t *bytes) {
  size_t last = *bytes > 0 ? *bytes - 1 : 0;
  if (last >= IDLE_LIMIT) {
    *bytes = (last | (UNPOOLED_GRAIN - 1)) + 1;
    return NULL;
  }
  int shift = 60 - __builtin_clzll(last | SMALL_CLASSES * CACHE_LINE_BYTES);
  *bytes = ((last >> shift) + 1) << shift;
  return &classes[8 * (shift - 6) + (last >> shift)];
}

static void unmap_uncut(void) {
  if (uncut_bytes > 0)
    pages_unmap(uncut, uncut_bytes);
  uncut_bytes = 0;
}

/* Blocks that share huge pages take far fewer page faults and TLB misses than they would alone. */
static void *cut_from_range(size_t bytes) {
  void *block = NULL;
  lock_pool();
  if (uncut_bytes < bytes) {
    unmap_uncut();
    uncut = pages_map(RANGE_BYTES);
    uncut_bytes = uncut ? RANGE_BYTES : 0;
  }
  if (uncut_bytes >= bytes) {
    block = uncut;
    uncut += bytes;
    uncut_bytes -= bytes;
  }
  unlock_pool();
  return block;
}

static void *system_take(size_t bytes) {
  if (bytes < mapped_from)
    return aligned_allocate(bytes);
  void *block = bytes <= RANGE_BYTES / 4 && pages_can_split(bytes) ? cut_from_range(bytes) : NULL;
  return block ? block : pages_map(bytes);
}

static void system_give(void *block, size_t bytes) {
  if (bytes >= mapped_from)
    pages_unmap(block, bytes);
  else
    aligned_free(block);
}

static SizeClass *stalest_class(void) {
  SizeClass *stalest = NULL;
  for (SizeClass *bin = classes; bin < classes + CLASS_COUNT; bin++)
    if (bin->top && (!stalest || bin->last_used < stalest->last_used))
      stalest = bin;
  return stalest;
}

/* Gives back about `most` bytes at most, and stops once no more than `floor` are idle. */
static void evict(int64_t floor, int64_t most) {
  IdleBlock *evicted = NULL;
  lock_pool();
  if (floor < usage.idle_bytes - most)
    floor = usage.idle_bytes - most;
  while (usage.idle_bytes > floor) {
    SizeClass *bin = stalest_class();
    while (bin->top && usage.idle_bytes > floor) {
      IdleBlock *block = bin->top;
      bin->top = block->next;
      usage.idle_bytes -= (int64_t)block->bytes;
      block->next = evicted;
      evicted = block;
    }
  }
  unlock_pool();

  while (evicted) {
    IdleBlock *block = evicted;
    evicted = block->next;
    system_give(block, block->bytes);
  }
}

void pool_trim(void) {
  evict(0, INT64_MAX);
  lock_pool();
  unmap_uncut();
  unlock_pool();
}

static void *take_idle(SizeClass *bin) {
  lock_pool();
  IdleBlock *block = bin->top;
  bin->last_used = ++clock_ticks;
  if (block) {
    bin->top = block->next;
    usage.idle_bytes -= (int64_t)block->bytes;
    usage.blocks_taken++;
  }
  unlock_pool();
  return block;
}

static void *take_fresh(size_t bytes) {
  evict(IDLE_ALLOWANCE, (int64_t)bytes);
  void *block = system_take(bytes);
  if (!block) {
    pool_trim();
    block = system_take(bytes);
  }
  if (block) {
    lock_pool();
    usage.blocks_taken++;
    unlock_pool();
  }
  return block;
}

void *pool_take(size_t bytes) {
  size_t rounded = bytes;
  void *block = NULL;
  if (bytes <= PTRDIFF_MAX / 2 && !allocation_must_fail()) {
    SizeClass *bin = classify(&rounded);
    block = bin ? take_idle(bin) : NULL;
    block = block ? block : take_fresh(rounded);
  }
  if (!block) {
    fail_allocation((double)bytes);
    return NULL;
  }
  ASAN_POISON_MEMORY_REGION(block, rounded);
  ASAN_UNPOISON_MEMORY_REGION(block, bytes);
  return block;
}

void pool_give(void *block, size_t bytes) {
  if (!block)
    return;
  SizeClass *bin = classify(&bytes);
  IdleBlock *idle = block;
  ASAN_POISON_MEMORY_REGION(block, bytes);
  ASAN_UNPOISON_MEMORY_REGION(block, sizeof *idle);

  lock_pool();
  usage.blocks_taken--;
  if (bin) {
    *idle = (IdleBlock){.next = bin->top, .bytes = bytes};
    *bin = (SizeClass){.top = idle, .last_used = ++clock_ticks};
    usage.idle_bytes += (int64_t)bytes;
  }
  bool overfull = usage.idle_bytes > IDLE_LIMIT;
  unlock_pool();

  if (!bin)
    system_give(block, bytes);
  else if (overfull)
    evict(IDLE_LIMIT, INT64_MAX);
}

PoolUsage pool_usage(void) {
  lock_pool();
  PoolUsage now = usage;
  unlock_pool();
  return now;
}
