/* Chooses a strategy for a length, computes its tables, and keeps the recent ones. */
#include <math.h>
#include <string.h>

#include "backends/cpu/kernels/fft/fourier.h"
#include "base/memory.h"
#include "base/platform.h"

enum {
  LONGEST_WHOLE_LINE = 2048, /* a longer one's bundle would not stay in cache */
  SHORTEST_MATRIX = 64,
  CACHED_PLANS = 16,
  CACHED_BYTES = 128 << 20,
};

/* exp(-2 pi i k / n). The angle is reduced exactly, so quarter turns have no error at all. */
static Complex root_of_unity(int64_t k, int64_t n) {
  static const Complex quarter_turns[] = {{1, 0}, {0, -1}, {-1, 0}, {0, 1}};
  const double half_pi = 1.57079632679489661923;
  int64_t quarters = (4 * k + n / 2) / n;
  double angle = half_pi * ((double)(4 * k - quarters * n) / (double)n);
  return complex_product(quarter_turns[quarters % 4], (Complex){cos(angle), -sin(angle)});
}

/* Factors the length. False if it has a prime factor beyond MAX_RADIX. */
static bool choose_radices(FourierPasses *passes, int64_t length) {
  *passes = (FourierPasses){.length = length};
  for (; length % 8 == 0 && length % 32 != 16; length /= 8) /* two 4s do better than 8 and 2 */
    passes->radices[passes->count++] = 8;
  for (; length % 4 == 0; length /= 4)
    passes->radices[passes->count++] = 4;
  for (int radix = 2; radix <= MAX_RADIX && length > 1; radix++)
    for (; length % radix == 0; length /= radix)
      passes->radices[passes->count++] = radix;
  return length == 1;
}

/* The greatest divisor up to the square root. */
static int64_t shorter_side(int64_t length) {
  int64_t side = (int64_t)sqrt((double)length);
  while (length % side != 0)
    side--;
  return side;
}

/* The least product of 2s, 3s and 5s that is at least `length`. */
static int64_t smooth_length(int64_t length) {
  int64_t best = INT64_MAX;
  for (int64_t fives = 1; fives < 2 * length; fives *= 5)
    for (int64_t odd = fives; odd < 2 * length; odd *= 3) {
      int64_t candidate = 4 * odd;
      while (candidate < length)
        candidate *= 2;
      best = candidate < best ? candidate : best;
    }
  return best;
}

Strategy strategy_for(int64_t length, int64_t count, int dtype) {
  FourierPasses passes;
  if (!choose_radices(&passes, length))
    return AS_CONVOLUTION;
  bool fills_lanes = 2 * count >= bundle_kernel_for(dtype)->lanes;
  return length < SHORTEST_MATRIX || (fills_lanes && length <= LONGEST_WHOLE_LINE) ? WHOLE_LINES
                                                                                   : AS_MATRIX;
}

static void *new_table(FourierPlan *plan, int64_t count) {
  size_t bytes = count * type_info[plan->dtype].size;
  plan->bytes += bytes;
  return allocation_must_fail() ? NULL : aligned_allocate(bytes);
}

static bool list_roots(FourierPlan *plan, FourierPasses *passes, int64_t length, int64_t count) {
  passes->roots = new_table(plan, count);
  for (int64_t k = 0; passes->roots && k < count; k++)
    element_write(passes->roots, plan->dtype, k, root_of_unity(k, length));
  return passes->roots;
}

static bool prepare_passes(FourierPlan *plan, FourierPasses *passes, int64_t length) {
  choose_radices(passes, length);
  return list_roots(plan, passes, length, length);
}

static bool prepare_matrix(FourierPlan *plan) {
  int64_t rows = shorter_side(plan->length), columns = plan->length / rows;
  int64_t lanes = bundle_kernel_for(plan->dtype)->lanes, bundles = (columns + lanes - 1) / lanes;
  plan->shared = new_table(plan, bundles * rows);
  plan->by_lane = new_table(plan, rows * lanes);
  if (!plan->shared || !plan->by_lane)
    return false;
  for (int64_t k = 0; k < rows; k++) {
    for (int64_t bundle = 0; bundle < bundles; bundle++)
      element_write(plan->shared, plan->dtype, bundle * rows + k,
                    root_of_unity(k * bundle * lanes, plan->length));
    for (int64_t lane = 0; lane < lanes; lane++) {
      Complex root = root_of_unity(k * lane, plan->length);
      int part = type_info[plan->dtype].part;
      element_write(plan->by_lane, part, 2 * k * lanes + lane, root);
      element_write(plan->by_lane, part, (2 * k + 1) * lanes + lane, (Complex){root.im, 0});
    }
  }
  return prepare_passes(plan, &plan->first, rows) && prepare_passes(plan, &plan->second, columns);
}

static bool prepare_convolution(FourierPlan *plan) {
  int64_t length = plan->length, padded = plan->padded_length = smooth_length(2 * length - 1);
  plan->chirp = new_table(plan, length);
  plan->response = new_table(plan, padded);
  if (!plan->chirp || !plan->response)
    return false;
  memset(plan->response, 0, padded * sizeof(Complex));
  for (int64_t k = 0, square = 0; k < length; square = (square + 2 * k + 1) % (2 * length), k++) {
    Complex root = plan->chirp[k] = root_of_unity(square, 2 * length);
    plan->response[k] = plan->response[k ? padded - k : 0] = (Complex){root.re, -root.im};
  }
  Lines lines = plain_lines(plan->response, TNP_COMPLEX128, padded), averaged = lines;
  averaged.factors = (Complex){1 / (double)padded, 1 / (double)padded};
  return transform_lines(padded, 1, lines, averaged) == TNP_OK;
}

static void plan_free(FourierPlan *plan) {
  void *tables[] = {plan->first.roots, plan->second.roots, plan->shared,
                    plan->by_lane,     plan->chirp,        plan->response};
  for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
    aligned_free(tables[i]);
  heap_free(plan);
}

static FourierPlan *plan_new(int64_t length, Strategy strategy, int dtype) {
  FourierPlan *plan = heap_allocate(1, sizeof *plan);
  if (!plan)
    return NULL;
  *plan = (FourierPlan){.length = length, .strategy = strategy, .dtype = dtype, .references = 1};
  if (strategy == WHOLE_LINES ? prepare_passes(plan, &plan->first, length)
      : strategy == HALVED    ? list_roots(plan, &plan->first, length, length / 4 + 1)
      : strategy == AS_MATRIX ? prepare_matrix(plan)
                              : prepare_convolution(plan))
    return plan;
  fail_allocation((double)plan->bytes);
  plan_free(plan);
  return NULL;
}

/* The latest first. The mutex also guards every plan's `references`. */
static FourierPlan *cached[CACHED_PLANS];
static Mutex mutex = MUTEX_INITIAL;

static void lock(void) { mutex_lock(&mutex); }
static void unlock(void) { mutex_unlock(&mutex); }
static void prepare_for_fork(void) { on_fork(lock, unlock, unlock); }

static void drop_reference(FourierPlan *plan) {
  if (plan && --plan->references == 0)
    plan_free(plan);
}

/* Puts a plan first, in place of the entry at `index`. */
static void move_to_front(FourierPlan *plan, int index) {
  plan->references++;
  drop_reference(cached[index]);
  for (; index > 0; index--)
    cached[index] = cached[index - 1];
  cached[0] = plan;
}

static FourierPlan *find_cached(int64_t length, Strategy strategy, int dtype) {
  for (int i = 0; i < CACHED_PLANS; i++) {
    FourierPlan *plan = cached[i];
    if (plan && plan->length == length && plan->strategy == strategy && plan->dtype == dtype) {
      plan->references++;
      move_to_front(plan, i);
      return plan;
    }
  }
  return NULL;
}

static void add_to_cache(FourierPlan *plan) {
  move_to_front(plan, CACHED_PLANS - 1);
  size_t bytes = 0;
  for (int i = 0; i < CACHED_PLANS; i++) {
    if (cached[i] && bytes + cached[i]->bytes > CACHED_BYTES) {
      drop_reference(cached[i]);
      cached[i] = NULL;
    }
    bytes += cached[i] ? cached[i]->bytes : 0;
  }
}

FourierPlan *plan_acquire(int64_t length, Strategy strategy, int dtype) {
  static Once once = ONCE_INITIAL;
  run_once(&once, prepare_for_fork);
  lock();
  FourierPlan *plan = find_cached(length, strategy, dtype);
  unlock();
  if (plan)
    return plan;
  plan = plan_new(length, strategy, dtype);
  if (plan) {
    lock();
    add_to_cache(plan);
    unlock();
  }
  return plan;
}

void plan_release(FourierPlan *plan) {
  lock();
  drop_reference(plan);
  unlock();
}
