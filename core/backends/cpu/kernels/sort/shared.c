/* Shares one long sort between threads: rounds of partitions, then a task for each range. */
#include <stdbool.h>

#include "backends/cpu/kernels/sort/sort.h"
#include "base/threads.h"

enum { MAX_RANGES = 256, RANGES_PER_THREAD = 8, MAX_ROUNDS = 12 };

typedef struct SharedSort {
  const KeySorter *sorter;
  Encoding encoding;
  KeyRange ranges[MAX_RANGES];
  int range_count;
  int splitting[MAX_RANGES]; /* the ranges that this round splits */
} SharedSort;

static void split_range(void *context, int64_t index, int worker) {
  (void)worker;
  SharedSort *sort = context;
  sort->ranges[sort->range_count + index] =
      sort->sorter->split(&sort->ranges[sort->splitting[index]]);
}

static void finish_range(void *context, int64_t index, int worker) {
  (void)worker;
  const SharedSort *sort = context;
  const KeyRange *range = &sort->ranges[index];
  sort->sorter->sort(range);
  sort->sorter->decode(range->keys, range->count, sort->encoding);
}

/* Splits every range over `limit` keys once, and returns false if there was none. */
static bool split_long_ranges(SharedSort *sort, int64_t limit, int threads) {
  int count = 0;
  for (int i = 0; i < sort->range_count && sort->range_count + count < MAX_RANGES; i++)
    if (sort->ranges[i].count > limit && sort->ranges[i].low < sort->ranges[i].high)
      sort->splitting[count++] = i;
  if (count == 0)
    return false;
  parallel_for(count, threads, split_range, sort);
  sort->range_count += count;
  return true;
}

static void sort_on_threads(const KeySorter *sorter, KeyRange whole, Encoding encoding,
                            int threads) {
  SharedSort sort = {.sorter = sorter, .encoding = encoding, .ranges = {whole}, .range_count = 1};
  int64_t limit = MIN_SPLIT + whole.count / (threads * RANGES_PER_THREAD) * 3 / 2;
  for (int round = 0; round < MAX_ROUNDS; round++)
    if (!split_long_ranges(&sort, limit, threads))
      break;
  parallel_for(sort.range_count, threads, finish_range, &sort);
}

void sort_keys(const KeySorter *sorter, void *keys, int64_t count, Encoding encoding, int threads) {
  KeyRange whole = {keys, count, sorter->lowest, sorter->highest, 0};
  if (threads > 1 && count > 8 * MIN_SPLIT) {
    sort_on_threads(sorter, whole, encoding, threads);
    return;
  }
  sorter->sort(&whole);
  sorter->decode(keys, count, encoding);
}
