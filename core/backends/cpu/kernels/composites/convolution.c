/* Convolution of images, and its two transposes. Each copies a few lines' windows into a matrix of
 * patches, small enough to stay in cache, and leaves the arithmetic to the matrix product. */
#include <string.h>

#include "backends/cpu/kernels/composites/composites.h"
#include "backends/cpu/kernels/matmul/matmul.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/threads.h"

enum { BLOCK_BYTES = 128 << 10, BLOCK_PATCHES = 96, SHORT_COPY = 16, MAX_PARTS = 16 };

/* A line is one row of one image of the features. Every part is a run of lines that share filters.
 * Parts do not depend on the number of threads, and so neither does any rounding. */
typedef struct ConvolutionJob {
  tnp_convolution_role wanted;
  char *images, *filters, *features;
  int dtype;
  int64_t item_size, inputs, outputs, patch_size;
  tnp_sweep down, across;
  int64_t unit_lines, units, parts; /* for each set of filters; no part splits a unit */
  int64_t block_lines;
  char *scratch, *partial_sums;
  int64_t scratch_bytes, filter_bytes;
  atomic_bool lacks_memory;
} ConvolutionJob;

static void add_items(int dtype, char *restrict target, const char *restrict source,
                      int64_t bytes) {
  if (dtype == TNP_FLOAT32)
    for (size_t i = 0; i < bytes / sizeof(float); i++)
      ((float *)target)[i] += ((const float *)source)[i];
  else
    for (size_t i = 0; i < bytes / sizeof(double); i++)
      ((double *)target)[i] += ((const double *)source)[i];
}

/* Copies a line's windows into patches, or adds the patches to the windows. */
__attribute__((always_inline)) static inline void move_line(const ConvolutionJob *job, int64_t line,
                                                            char *patches, bool is_copy) {
  const tnp_sweep down = job->down, across = job->across;
  const int64_t pixel = job->inputs * job->item_size, run = across.size * pixel;
  const int64_t width = across.length * pixel, top = line % down.count * down.stride - down.before;
  char *image = job->images + line / down.count * down.length * width;
  for (int64_t x = 0; x < across.count; x++) {
    int64_t left = (x * across.stride - across.before) * pixel;
    int64_t skipped = larger(-left, 0), inside = smaller(run, width - left) - skipped;
    bool is_short = run <= SHORT_COPY && left >= 0 && left + SHORT_COPY <= width;
    for (int64_t y = top; y < top + down.size; y++, patches += run) {
      bool is_inside = y >= 0 && y < down.length && inside > 0;
      char *row = is_inside ? image + y * width + left + skipped : NULL;
      if (is_copy && row && is_short) {
        memcpy(patches, row, SHORT_COPY); /* what follows overwrites the excess */
      } else if (is_copy) {
        if (!row || inside < run)
          memset(patches, 0, run);
        if (row)
          memcpy(patches + skipped, row, inside);
      } else if (row) {
        add_items(job->dtype, row, patches + skipped, inside);
      }
    }
  }
}

typedef struct Dense {
  const char *data;
  bool is_transposed;
} Dense;

/* c = a b, where all three are contiguous. */
static void multiply(ConvolutionJob *job, const char *c, Dense a, Dense b, int64_t rows,
                     int64_t columns, int64_t inner) {
  Factor left = {a.data, job->dtype, a.is_transposed ? 1 : inner, a.is_transposed ? rows : 1};
  Factor right = {b.data, job->dtype, b.is_transposed ? 1 : columns, b.is_transposed ? inner : 1};
  if (!multiply_factors((Factor){c, job->dtype, columns, 1}, left, right, rows, columns, inner))
    atomic_store(&job->lacks_memory, true);
}

static void run_block(ConvolutionJob *job, int64_t part, Range lines, char *scratch) {
  int64_t count = (lines.end - lines.first) * job->across.count, size = job->patch_size;
  int64_t line_bytes = job->across.count * size * job->item_size;
  char *features = job->features + lines.first * job->across.count * job->outputs * job->item_size;
  char *filters = job->filters + part / job->parts * job->filter_bytes;
  char *patches = scratch + (job->partial_sums ? job->filter_bytes : 0);

  if (job->wanted == TNP_IMAGES) {
    multiply(job, patches, (Dense){features, false}, (Dense){filters, true}, count, size,
             job->outputs);
    for (int64_t line = lines.first; line < lines.end; line++)
      move_line(job, line, patches + (line - lines.first) * line_bytes, false);
    return;
  }
  for (int64_t line = lines.first; line < lines.end; line++)
    move_line(job, line, patches + (line - lines.first) * line_bytes, true);
  if (job->wanted == TNP_FEATURES) {
    multiply(job, features, (Dense){patches, false}, (Dense){filters, false}, count, job->outputs,
             size);
    return;
  }
  multiply(job, scratch, (Dense){patches, true}, (Dense){features, false}, size, job->outputs,
           count);
  add_items(job->dtype, job->partial_sums + part * job->filter_bytes, scratch, job->filter_bytes);
}

static void run_part(void *context, int64_t part, int worker) {
  ConvolutionJob *job = context;
  Range units = share_of(job->units, job->parts, part % job->parts);
  int64_t earlier = part / job->parts * job->units, end = (earlier + units.end) * job->unit_lines;
  for (int64_t line = (earlier + units.first) * job->unit_lines; line < end;
       line += job->block_lines)
    run_block(job, part, (Range){line, smaller(line + job->block_lines, end)},
              job->scratch + worker * job->scratch_bytes);
}

static tnp_status run_job(ConvolutionJob *job, int64_t sets, int64_t lines) {
  int64_t line_bytes = job->across.count * job->patch_size * job->item_size;
  job->block_lines = larger(BLOCK_BYTES / line_bytes, 1 + BLOCK_PATCHES / job->across.count);
  job->unit_lines = job->wanted == TNP_IMAGES ? job->down.count : 1; /* their windows overlap */
  job->units = lines / job->unit_lines;
  job->parts = smaller(job->units, larger(smaller(MAX_PARTS / sets, lines / job->block_lines), 1));
  double items = (double)(sets * lines * job->across.count) * (double)job->patch_size;
  int threads = threads_for(items * (0.1 + 0.01 * (double)job->outputs));

  bool sums = job->wanted == TNP_FILTERS;
  int64_t sum_bytes = sums && job->parts > 1 ? sets * job->parts * job->filter_bytes : 0;
  int64_t block_bytes = smaller(job->block_lines, lines) * line_bytes + SHORT_COPY;
  job->scratch_bytes = ((sums ? job->filter_bytes : 0) + block_bytes + 63) / 64 * 64;
  size_t bytes = threads * job->scratch_bytes + sum_bytes;
  job->scratch = pool_take(bytes);
  if (!job->scratch)
    return TNP_OUT_OF_MEMORY;
  char *spare = memset(job->scratch + threads * job->scratch_bytes, 0, sum_bytes);
  job->partial_sums = sum_bytes ? spare : sums ? job->filters : NULL;
  parallel_for(sets * job->parts, threads, run_part, job);
  for (int64_t part = 0; sum_bytes && part < sets * job->parts; part++)
    add_items(job->dtype, job->filters + part / job->parts * job->filter_bytes,
              spare + part * job->filter_bytes, job->filter_bytes);
  pool_give(job->scratch, bytes);
  return atomic_load(&job->lacks_memory) ? fail_allocation((double)bytes) : TNP_OK;
}

tnp_status cpu_convolution(const Kernel *kernel) {
  const tnp_convolution *shape = &kernel->composite.convolution;
  char *arrays[3];
  for (int role = 0, taken = 0; role < 3; role++)
    arrays[role] = operand_data(kernel, role == shape->wanted ? 2 : taken++);
  const Operand *result = &kernel->operands[2];
  ConvolutionJob job = {.wanted = (tnp_convolution_role)shape->wanted,
                        .images = arrays[TNP_IMAGES],
                        .filters = arrays[TNP_FILTERS],
                        .features = arrays[TNP_FEATURES],
                        .dtype = result->dtype,
                        .item_size = type_info[result->dtype].size,
                        .inputs = shape->inputs,
                        .outputs = shape->outputs,
                        .patch_size = shape->down.size * shape->across.size * shape->inputs,
                        .down = shape->down,
                        .across = shape->across};
  job.filter_bytes = job.patch_size * job.outputs * job.item_size;
  if (job.wanted != TNP_FEATURES)
    memset(arrays[job.wanted], 0, result->strides[0] * job.item_size);
  return run_job(&job, shape->sets, shape->images * shape->down.count);
}
