/* Partitions lines about some of their order statistics. This is the sort's quicksort, following
 * only the parts that hold a wanted rank, so it takes linear time. */
#include <string.h>

#include "backends/cpu/kernels/sort/sort.h"
#include "base/threads.h"
#include "binding/science.h"

enum { MAX_RANKS = 3 * TNP_MAX_DIMS, KEY_BATCH = 1024 };

typedef struct PartitionJob {
  const KeySorter *sorter;
  Encoding encoding;
  const char *source;
  char *result;
  int64_t length, line_count, tasks;
  size_t key_size;
  const int64_t *ranks;
  int rank_count;
  bool wants_positions;
} PartitionJob;

/* Puts the key of each rank in its sorted place. `start` is the rank of the range's first key. */
static void select_ranks(const KeySorter *sorter, KeyRange range, int64_t start,
                         const int64_t *ranks, int count) {
  while (count > 0 && range.count >= MIN_SPLIT && range.low < range.high) {
    KeyRange upper = sorter->split(&range);
    int lower_count = 0;
    while (lower_count < count && ranks[lower_count] < start + range.count)
      lower_count++;
    select_ranks(sorter, range, start, ranks, lower_count);
    start += range.count;
    ranks += lower_count;
    count -= lower_count;
    range = upper;
  }
  if (count > 0)
    sorter->sort(&range);
}

static inline int64_t key_at(const void *keys, size_t key_size, int64_t index) {
  return key_size == 4 ? ((const int32_t *)keys)[index] : ((const int64_t *)keys)[index];
}

/* Numbers the groups that the pivots make: below the first, equal to it, above it, and so on. */
static void find_groups(const PartitionJob *job, const int64_t *pivots, const void *keys, int count,
                        uint8_t *restrict groups) {
  memset(groups, 0, count);
  for (int rank = 0; rank < job->rank_count; rank++)
    for (int i = 0; i < count; i++) {
      int64_t key = key_at(keys, job->key_size, i);
      groups[i] += (key >= pivots[rank]) + (key > pivots[rank]);
    }
}

/* The usual case, of three groups. Their next places stay in registers, and nothing branches. */
static void place_about_pivot(size_t key_size, int64_t pivot, const void *keys, int count,
                              int64_t position, int64_t *next, int64_t *line) {
  int64_t low = next[0], middle = next[1], high = next[2];
  for (int i = 0; i < count; i++) {
    int64_t key = key_at(keys, key_size, i), is_low = key<pivot, is_high = key> pivot;
    line[middle + (-is_low & (low - middle)) + (-is_high & (high - middle))] = position + i;
    low += is_low;
    high += is_high;
    middle += 1 - is_low - is_high;
  }
  next[0] = low, next[1] = middle, next[2] = high;
}

/* Replaces the partitioned keys by the positions of the source's values, group by group. Within a
 * group they keep their order, so ties are broken as a stable sort breaks them. */
static void list_positions(const PartitionJob *job, const char *source, int64_t *line) {
  int64_t pivots[MAX_RANKS], next[2 * MAX_RANKS + 1] = {0}, keys[KEY_BATCH];
  uint8_t groups[KEY_BATCH];
  for (int rank = 0; rank < job->rank_count; rank++) {
    int64_t pivot = pivots[rank] = key_at(line, job->key_size, job->ranks[rank]);
    /* No split parts equal keys, so those of the pivot lie together. */
    int64_t below = job->ranks[rank], up_to = below + 1;
    while (below > 0 && key_at(line, job->key_size, below - 1) == pivot)
      below--;
    while (up_to < job->length && key_at(line, job->key_size, up_to) == pivot)
      up_to++;
    /* Equal pivots share one group, whose number is the sum of what each of them adds. */
    int first = rank;
    while (first > 0 && pivots[first - 1] == pivot)
      first--;
    next[first + rank + 1] = below;
    next[2 * rank + 2] = up_to;
  }
  for (int64_t start = 0; start < job->length; start += KEY_BATCH) {
    int count = job->length - start < KEY_BATCH ? (int)(job->length - start) : KEY_BATCH;
    job->sorter->encode(keys, source + start * job->key_size, count, job->encoding);
    if (job->rank_count == 1) {
      place_about_pivot(job->key_size, pivots[0], keys, count, start + 1, next, line);
      continue;
    }
    find_groups(job, pivots, keys, count, groups);
    for (int i = 0; i < count; i++)
      line[next[groups[i]]++] = start + i + 1;
  }
}

static void partition_lines(void *context, int64_t task, int worker) {
  (void)worker;
  const PartitionJob *job = context;
  const KeySorter *sorter = job->sorter;
  size_t result_size = job->wants_positions ? sizeof(int64_t) : job->key_size;
  Range lines = share_of(job->line_count, job->tasks, task);
  for (int64_t line = lines.first; line < lines.end; line++) {
    const char *source = job->source + line * job->length * job->key_size;
    void *keys = job->result + line * job->length * result_size;
    sorter->encode(keys, source, job->length, job->encoding);
    select_ranks(sorter, (KeyRange){keys, job->length, sorter->lowest, sorter->highest, 0}, 0,
                 job->ranks, job->rank_count);
    if (job->wants_positions)
      list_positions(job, source, keys);
    else
      sorter->decode(keys, job->length, job->encoding);
  }
}

static tnp_status call(const tnp_operation *operation, const tnp_array *const *operands,
                       int operand_count, tnp_array *const *results, int result_count) {
  (void)operand_count, (void)result_count;
  const tnp_array *x = operands[0];
  if (x->size == 0)
    return TNP_OK;
  PartitionJob job = {
      .sorter = x->itemsize == 8 ? FOR_BEST_ISA(sorter64) : FOR_BEST_ISA(sorter32),
      .encoding = encoding_of(x->dtype),
      .source = (const char *)x->address,
      .result = (char *)results[0]->address,
      .length = x->shape[x->ndim - 1],
      .line_count = (int64_t)x->size / x->shape[x->ndim - 1],
      .key_size = x->itemsize,
      .ranks = operation->values,
      .rank_count = operation->count,
      .wants_positions = operation->routine == tnp_partition_routine(true),
  };
  int threads = threads_for(x->size);
  job.tasks = tasks_for(job.line_count, threads);
  parallel_for(job.tasks, threads, partition_lines, &job);
  return TNP_OK;
}

const tnp_routine *tnp_partition_routine(int wants_positions) {
  static const tnp_routine routines[] = {{"partition", call, false}, {"argpartition", call, false}};
  return &routines[wants_positions != 0];
}
