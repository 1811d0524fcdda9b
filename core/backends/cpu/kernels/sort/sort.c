/* Sorts each line of an array, or finds its order. Equal values are told apart only by the sign of
 * a zero or the bits of a NaN, so an unstable sort is enough, if zeros and NaNs are then restored
 * to their original order. */
#include "backends/cpu/kernels/sort/sort.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "backends/cpu/kernels/families.h"
#include "base/memory.h"
#include "base/threads.h"

enum { ENCODED_PER_TASK = 16384, SORTED_PER_TASK = 2048 };

typedef struct SortJob {
  const Kernel *kernel;
  void (*sort_line)(const struct SortJob *job, const Line *result, const Line *source, void *work);
  const KeySorter *sorter;
  Encoding encoding;
  int64_t line_count, task_lines;
  int threads_per_line;
  char *scratch;
  size_t scratch_bytes; /* for each thread; 0 if the work is done in the result */
} SortJob;

static inline char *item_at(const Line *line, int64_t index) {
  return line->data + index * line->step;
}

/* Copies the source's items, all of them in turn or else those at `order`. */
static void copy_line(const Line *target, const Line *source, const int64_t *order) {
  const Line to = *target, from = *source;
#define COPY(size)                                                                                 \
  for (int64_t i = 0; i < to.count; i++)                                                           \
    memcpy(item_at(&to, i), item_at(&from, order ? order[i] : i), size);                           \
  break
  switch (type_info[to.dtype].size) {
  case 4: COPY(4);
  case 8: COPY(8);
  default: COPY(16);
  }
#undef COPY
}

static Line contiguous_like(const Line *line, void *data) {
  return (Line){data, type_info[line->dtype].size, line->count, line->dtype};
}

static void find_positions(const SortJob *job, const Line *result, const Line *source, void *work) {
  int64_t *order = work;
  FOR_BEST_ISA(sort_order)(source, order, job->threads_per_line);
  const Line positions = *result;
  for (int64_t i = 0; i < positions.count; i++)
    *(int64_t *)item_at(&positions, i) = order[i] + 1;
}

static void sort_complex(const SortJob *job, const Line *result, const Line *source, void *work) {
  FOR_BEST_ISA(sort_order)(source, work, job->threads_per_line);
  copy_line(result, source, work);
}

/* Items of one or two bytes, as numbers from 0 that keep their order. */
static inline int32_t short_bias(int dtype) {
  return dtype == TNP_INT8 ? 0x80 : dtype == TNP_INT16 ? 0x8000 : 0;
}

static inline int32_t read_short(const char *item, bool is_byte) {
  return is_byte ? *(const uint8_t *)item : *(const uint16_t *)item;
}

static inline void write_short(char *item, bool is_byte, int32_t bits) {
  if (is_byte)
    *(uint8_t *)item = (uint8_t)bits;
  else
    *(uint16_t *)item = (uint16_t)bits;
}

static void sort_widened(const SortJob *job, const Line *result, const Line *source, void *work) {
  const Line to = *result, from = *source;
  bool is_byte = type_info[from.dtype].size == 1;
  int32_t *keys = work, bias = short_bias(from.dtype);
  for (int64_t i = 0; i < from.count; i++)
    keys[i] = read_short(item_at(&from, i), is_byte) ^ bias;
  sort_keys(job->sorter, keys, from.count, ENCODE_SIGNED, job->threads_per_line);
  for (int64_t i = 0; i < from.count; i++)
    write_short(item_at(&to, i), is_byte, keys[i] ^ bias);
}

static void sort_by_counting(const SortJob *job, const Line *result, const Line *source,
                             void *work) {
  const Line from = *source;
  bool is_byte = type_info[from.dtype].size == 1;
  int64_t *counts = memset(work, 0, job->scratch_bytes), step = result->step;
  int32_t bias = short_bias(from.dtype), kinds = is_byte ? 1 << 8 : 1 << 16;
  for (int64_t i = 0; i < from.count; i++)
    counts[read_short(item_at(&from, i), is_byte) ^ bias]++;
  char *item = result->data;
  for (int32_t key = 0; key < kinds; key++)
    for (int64_t left = counts[key]; left > 0; left--, item += step)
      write_short(item, is_byte, key ^ bias);
}

static inline double float_at(const Line *line, int64_t index) {
  const char *item = item_at(line, index);
  return line->dtype == TNP_FLOAT32 ? *(const float *)item : *(const double *)item;
}

/* How many of the sorted floats are below `limit` or, for a limit of NaN, are not NaN. */
static int64_t count_below(const Line *sorted, double limit) {
  int64_t start = 0;
  for (int64_t length = sorted->count; length > 0; length /= 2) {
    double value = float_at(sorted, start + (length - 1) / 2);
    start += (isnan(limit) ? !isnan(value) : value < limit) ? (length + 1) / 2 : 0;
  }
  return start;
}

/* The keys put -0 before 0, and NaNs in the order of their bits. Stability wants the source's. */
static void restore_ties(const Line *sorted, const Line *source) {
  int64_t count = sorted->count, zero = count_below(sorted, 0), nan = count_below(sorted, NAN);
  for (int64_t i = 0; i < count; i++) {
    double value = float_at(source, i);
    if (value == 0 || isnan(value))
      memcpy(item_at(sorted, value == 0 ? zero++ : nan++), item_at(source, i), sorted->step);
  }
}

typedef struct Encoder {
  const SortJob *job;
  Line keys, source;
  atomic_bool found_ties;
} Encoder;

static void encode_part(void *context, int64_t index, int worker) {
  (void)worker;
  Encoder *encoder = context;
  Line keys = encoder->keys, source = encoder->source;
  int64_t start = index * ENCODED_PER_TASK;
  keys.data = item_at(&keys, start);
  source.data = item_at(&source, start);
  keys.count = keys.count - start < ENCODED_PER_TASK ? keys.count - start : ENCODED_PER_TASK;
  if (source.step != keys.step) {
    copy_line(&keys, &source, NULL);
    source = keys;
  }
  if (encoder->job->sorter->encode(keys.data, source.data, keys.count, encoder->job->encoding))
    atomic_store_explicit(&encoder->found_ties, true, memory_order_relaxed);
}

static void sort_values(const SortJob *job, const Line *result, const Line *source, void *work) {
  Encoder encoder = {job, contiguous_like(source, work), *source, false};
  int64_t parts = (source->count + ENCODED_PER_TASK - 1) / ENCODED_PER_TASK;
  if (parts == 1)
    encode_part(&encoder, 0, 0);
  else
    parallel_for(parts, job->threads_per_line, encode_part, &encoder);
  sort_keys(job->sorter, work, source->count, job->encoding, job->threads_per_line);
  if (atomic_load(&encoder.found_ties))
    restore_ties(&encoder.keys, source);
  if (work != result->data)
    copy_line(result, &encoder.keys, NULL);
}

static Line line_at(const Kernel *kernel, int operand, int64_t index) {
  const Operand *array = &kernel->operands[operand];
  int64_t size = type_info[array->dtype].size, offset = 0;
  int last = kernel->ndim - 1;
  for (int axis = last - 1; axis > 0; index /= kernel->shape[axis--])
    offset += index % kernel->shape[axis] * array->strides[axis];
  offset += index * array->strides[0];
  return (Line){(char *)array->at.address + offset * size, array->strides[last] * size,
                kernel->shape[last], array->dtype};
}

static bool has_adjacent_short_lines(const SortJob *job) {
  const Kernel *kernel = job->kernel;
  if (job->sort_line != sort_values || kernel->ndim != 2 ||
      kernel->shape[1] > job->sorter->short_row)
    return false;
  const int64_t *result = kernel->operands[0].strides, *source = kernel->operands[1].strides;
  return result[0] == kernel->shape[1] && result[1] == 1 && source[0] == result[0] &&
         source[1] == 1;
}

/* Each stage takes all the lines at once, so that one line's loads never wait for another's stores.
 */
static void sort_adjacent_lines(const SortJob *job, int64_t first, int64_t end) {
  _Alignas(64) char keys[SORTED_PER_TASK * sizeof(int64_t)];
  Line result = line_at(job->kernel, 0, first), source = line_at(job->kernel, 1, first);
  int64_t items = (end - first) * source.count;
  bool found_ties = job->sorter->encode(keys, source.data, items, job->encoding);
  job->sorter->sort_rows(result.data, keys, end - first, (int)source.count);
  job->sorter->decode(result.data, items, job->encoding);
  for (int64_t i = first; found_ties && i < end; i++) {
    restore_ties(&result, &source);
    result.data = item_at(&result, result.count);
    source.data = item_at(&source, source.count);
  }
}

static void sort_lines(void *context, int64_t task, int worker) {
  const SortJob *job = context;
  int64_t first = task * job->task_lines, end = first + job->task_lines;
  end = end < job->line_count ? end : job->line_count;
  if (has_adjacent_short_lines(job)) {
    sort_adjacent_lines(job, first, end);
    return;
  }
  for (int64_t i = first; i < end; i++) {
    Line result = line_at(job->kernel, 0, i), source = line_at(job->kernel, 1, i);
    void *work = job->scratch ? job->scratch + worker * job->scratch_bytes : result.data;
    job->sort_line(job, &result, &source, work);
  }
}

Encoding encoding_of(int dtype) {
  return type_is(dtype, FLOATS)     ? ENCODE_FLOAT
         : type_is(dtype, UNSIGNED) ? ENCODE_UNSIGNED
                                    : ENCODE_SIGNED;
}

/* Sets `sort_line`, and returns how many bytes of scratch space it needs. */
static size_t choose_algorithm(SortJob *job) {
  const Kernel *kernel = job->kernel;
  int dtype = kernel->operands[1].dtype, size = type_info[dtype].size;
  int64_t length = kernel->shape[kernel->ndim - 1];
  bool works_in_result = kernel->operands[0].strides[kernel->ndim - 1] == 1;
  job->sorter = size == 8 ? FOR_BEST_ISA(sorter64) : FOR_BEST_ISA(sorter32);
  job->encoding = encoding_of(dtype);
  if (kernel->code == OP_ARGSORT) {
    job->sort_line = find_positions;
    return works_in_result ? 0 : length * sizeof(int64_t);
  }
  if (COMPLEXES >> dtype & 1) {
    job->sort_line = sort_complex;
    return length * sizeof(int64_t);
  }
  if (size >= 4) {
    job->sort_line = sort_values;
    return works_in_result ? 0 : length * size;
  }
  int64_t kinds = INT64_C(1) << 8 * size;
  job->sort_line = length > 8 * kinds ? sort_by_counting : sort_widened;
  return length > 8 * kinds ? kinds * sizeof(int64_t) : length * sizeof(int32_t);
}

tnp_status cpu_sort(const Kernel *kernel) {
  SortJob job = {.kernel = kernel, .line_count = 1, .threads_per_line = 1};
  int64_t length = kernel->shape[kernel->ndim - 1];
  for (int axis = 0; axis < kernel->ndim - 1; axis++)
    job.line_count *= kernel->shape[axis];
  job.scratch_bytes = (choose_algorithm(&job) + 63) / 64 * 64;

  int threads = threads_for((double)job.line_count * (20 + 1.5 * (double)length));
  if (job.line_count < threads) {
    job.threads_per_line = threads;
    threads = 1;
  }
  job.task_lines = length < SORTED_PER_TASK ? SORTED_PER_TASK / length : 1;
  size_t bytes = threads * job.scratch_bytes;
  if (bytes && !(job.scratch = pool_take(bytes)))
    return TNP_OUT_OF_MEMORY;
  int64_t tasks = (job.line_count + job.task_lines - 1) / job.task_lines;
  if (job.threads_per_line == 1)
    parallel_for(tasks, threads, sort_lines, &job);
  else /* outside any task, so that each line can use the pool */
    for (int64_t task = 0; task < tasks; task++)
      sort_lines(&job, task, 0);
  if (bytes)
    pool_give(job.scratch, bytes);
  return TNP_OK;
}
