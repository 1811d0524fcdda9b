/* Counters and bookkeeping memory. The pool is in pool.c. */
#include "base/memory.h"

#include <stdlib.h>

#include "base/error.h"

static _Atomic int64_t counters[TNP_COUNTER_COUNT];

void counter_add(tnp_counter counter, int64_t amount) {
  int64_t total = atomic_fetch_add_explicit(&counters[counter], amount, memory_order_relaxed);
  if (counter != TNP_LIVE_BYTES)
    return;
  total += amount;
  int64_t peak = atomic_load_explicit(&counters[TNP_PEAK_BYTES], memory_order_relaxed);
  while (total > peak && !atomic_compare_exchange_weak(&counters[TNP_PEAK_BYTES], &peak, total))
    continue;
}

double tnp_read_counter(int counter) {
  if (counter < 0 || counter >= TNP_COUNTER_COUNT)
    return 0;
  int64_t total = atomic_load_explicit(&counters[counter], memory_order_relaxed);
  /* The pool counts under its own lock, which spares it an atomic operation on every block. */
  if (counter == TNP_POOLED_BYTES)
    total += pool_usage().idle_bytes;
  if (counter == TNP_HOST_BLOCKS)
    total += pool_usage().blocks_taken;
  return (double)total;
}

static atomic_int allocations_spared, failures_left, failures_made;

int tnp_fail_allocations(int spared, int count) {
  allocations_spared = spared;
  failures_left = count;
  return atomic_exchange(&failures_made, 0);
}

bool allocation_must_fail(void) {
  if (atomic_load_explicit(&failures_left, memory_order_relaxed) <= 0 || allocations_spared-- > 0)
    return false;
  failures_left--;
  failures_made++;
  return true;
}

tnp_status fail_allocation(double bytes) {
  if (bytes < 1e6)
    return FAIL(TNP_OUT_OF_MEMORY, "out of memory: cannot allocate %.0f bytes", bytes);
  return FAIL(TNP_OUT_OF_MEMORY, "out of memory: cannot allocate %.0f bytes (%.0f %s)", bytes,
              bytes < 1e10 ? bytes / 1e6 : bytes / 1e9, bytes < 1e10 ? "MB" : "GB");
}

static void *heap_request(void *block, size_t count, size_t size, bool zeroed) {
  size_t bytes;
  void *granted = NULL;
  if (!__builtin_mul_overflow(count, size, &bytes) && bytes <= PTRDIFF_MAX &&
      !allocation_must_fail()) {
    bytes = bytes ? bytes : 1;
    granted = zeroed ? calloc(1, bytes) : realloc(block, bytes);
  }
  if (!granted)
    fail_allocation((double)count * (double)size);
  else if (!block)
    counter_add(TNP_HOST_BLOCKS, 1);
  return granted;
}

void *heap_allocate(size_t count, size_t size) { return heap_request(NULL, count, size, true); }

void *heap_resize(void *block, size_t count, size_t size) {
  return heap_request(block, count, size, false);
}

void heap_free(void *block) {
  if (block)
    counter_add(TNP_HOST_BLOCKS, -1);
  free(block);
}
