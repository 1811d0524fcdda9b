/* Convolution and its two gradients, each as indirect products, with no matrix of patches.
 *
 *   wanted     source     rows     inner    right factor
 *   features   images     pixels   taps     filters
 *   images     features   pixels   taps     filters, transposed
 *   filters    images     taps     pixels   features
 *
 * Taps include the source's channels. With a stride, a pixel of the images meets only some taps, so
 * the pixels that meet the same ones, a phase, make a product of their own. */
#include <string.h>

#include "backends/cpu/cpu.h"
#include "backends/cpu/kernels/composites/composites.h"
#include "backends/cpu/kernels/composites/indirect.h"
#include "backends/cpu/kernels/matmul/matmul.h"
#include "base/memory.h"

enum { BLOCK_COLUMNS = 64, ENOUGH_TASKS = 16, PART_PIXELS = 1024 };

/* The whole numbers first, first + step, ... */
typedef struct Progression {
  int64_t first, step;
} Progression;

/* Along the height or the width: which pixels and taps meet, and where in the source. */
typedef struct Meeting {
  int64_t pixel_count, tap_count;
  Progression pixels, taps;
  int64_t source_first, source_by_pixel, source_by_tap;
} Meeting;

/* The source, over all that the products read of it. Beyond its edges that is a copy with zeros. */
typedef struct Plane {
  char *data;
  Interval rows, columns;
  int64_t channels;
} Plane;

/* The parts of a sum do not depend on the number of threads, and so neither does any rounding. */
typedef struct ConvolutionJob {
  tnp_convolution shape;
  char *arrays[3]; /* by role */
  Plane given, source;
  int64_t item_size, filter_size;
  bool is_depthwise; /* every group has one input and one output, and is a column of one product */
  int64_t products, phases_down, phases_across, parts, row_blocks, block_rows, column_blocks;
  char *partial_sums;
  IndirectKernel *multiply;
} ConvolutionJob;

static int64_t span_of(Interval interval) { return interval.high - interval.low; }

static int64_t common_divisor(int64_t a, int64_t b) { return b ? common_divisor(b, a % b) : a; }

static Meeting meeting_of(const tnp_sweep *sweep, bool wants_images, int64_t phase) {
  const int64_t stride = sweep->stride, dilation = sweep->dilation;
  if (!wants_images)
    return (Meeting){sweep->count, sweep->size, {0, 1}, {0, 1}, -sweep->before, stride, dilation};
  const int64_t shared = common_divisor(stride, dilation), gap = stride / shared;
  int64_t tap = 0;
  while (tap < sweep->size && (phase + sweep->before - tap * dilation) % stride != 0)
    tap++;
  return (Meeting){.pixel_count = pieces(sweep->length - phase, stride),
                   .tap_count = tap < sweep->size ? pieces(sweep->size - tap, gap) : 0,
                   .pixels = {phase, stride},
                   .taps = {tap, gap},
                   .source_first = (phase + sweep->before - tap * dilation) / stride,
                   .source_by_pixel = 1,
                   .source_by_tap = -dilation / shared};
}

static Interval reach_of(const tnp_sweep *sweep, bool wants_images) {
  const int64_t span = (sweep->size - 1) * sweep->dilation, before = sweep->before;
  if (wants_images)
    return (Interval){smaller((before - span) / sweep->stride, 0),
                      larger((sweep->length - 1 + before) / sweep->stride + 1, sweep->count)};
  return (Interval){-before,
                    larger((sweep->count - 1) * sweep->stride + span + 1 - before, sweep->length)};
}

/* With one channel and no stride, neighbouring pixels can be the columns instead. */
static void vectorise_across(IndirectProduct *product) {
  Nest *pixels = &product->rows;
  if (product->columns > 1 || pixels->source_steps[2] != 1 || pixels->other_steps[2] != 1)
    return;
  product->columns = pixels->lengths[2];
  product->right_column_step = 0;
  product->by_column = true;
  pixels->lengths[2] = 1;
}

static int64_t take_digit(int64_t *number, int64_t base) {
  int64_t digit = *number % base;
  *number /= base;
  return digit;
}

static IndirectProduct product_at(const ConvolutionJob *job, int64_t index) {
  const tnp_convolution *shape = &job->shape;
  const bool back = shape->wanted == TNP_IMAGES;
  const Meeting x = meeting_of(&shape->across, back, take_digit(&index, job->phases_across));
  const Meeting y = meeting_of(&shape->down, back, take_digit(&index, job->phases_down));
  const int64_t group = take_digit(&index, job->is_depthwise ? 1 : shape->groups), set = index;
  const int64_t taken = back ? shape->outputs : shape->inputs;
  const int64_t made = back ? shape->inputs : shape->outputs;

  /* Steps through the source, through the other plane of pixels, and through the filters. */
  const Plane *source = &job->source;
  const int64_t source_column = source->channels,
                source_row = source_column * span_of(source->columns);
  const int64_t source_image = source_row * span_of(source->rows);
  const int64_t plane_column = shape->groups * made;
  const int64_t plane_row = plane_column * (back ? shape->across.length : shape->across.count);
  const int64_t plane_image = plane_row * (back ? shape->down.length : shape->down.count);
  const int64_t filter_input = shape->groups * shape->outputs,
                filter_column = filter_input * shape->inputs;
  const int64_t filter_row = filter_column * shape->across.size;

  const Nest pixels = {
      {shape->images, y.pixel_count, x.pixel_count},
      {source_image, y.source_by_pixel * source_row, x.source_by_pixel * source_column},
      {plane_image, y.pixels.step * plane_row, x.pixels.step * plane_column}};
  const Nest taps = {
      {y.tap_count, x.tap_count, taken},
      {y.source_by_tap * source_row, x.source_by_tap * source_column, 1},
      {y.taps.step * filter_row, x.taps.step * filter_column, back ? 1 : filter_input}};
  const int64_t source_at = set * shape->images * source_image +
                            (y.source_first - source->rows.low) * source_row +
                            (x.source_first - source->columns.low) * source_column + group * taken;
  const int64_t plane_at = set * shape->images * plane_image + y.pixels.first * plane_row +
                           x.pixels.first * plane_column + group * made;
  const int64_t filters_at = set * job->filter_size + y.taps.first * filter_row +
                             x.taps.first * filter_column + group * shape->outputs;
  char *plane = job->arrays[back ? TNP_IMAGES : TNP_FEATURES] + plane_at * job->item_size;
  char *filters = job->arrays[TNP_FILTERS] + filters_at * job->item_size;

  const bool sums_pixels = shape->wanted == TNP_FILTERS;
  IndirectProduct product = {.source = source->data + source_at * job->item_size,
                             .right = sums_pixels ? plane : filters,
                             .result = sums_pixels ? filters : plane,
                             .rows = sums_pixels ? taps : pixels,
                             .inner = sums_pixels ? pixels : taps,
                             .columns = job->is_depthwise ? shape->groups : made,
                             .right_column_step = back && !job->is_depthwise ? filter_input : 1,
                             .by_column = job->is_depthwise};
  if (!sums_pixels && job->phases_across == 1)
    vectorise_across(&product);
  return product;
}

static void run_block(void *context, int64_t index, int worker) {
  (void)worker;
  const ConvolutionJob *job = context;
  const int64_t column = take_digit(&index, job->column_blocks) * BLOCK_COLUMNS;
  const int64_t row = take_digit(&index, job->row_blocks) * job->block_rows;
  const int64_t part = take_digit(&index, job->parts);
  IndirectProduct product = product_at(job, index);
  if (part > 0)
    product.result = job->partial_sums + (product.result - job->arrays[TNP_FILTERS]) +
                     (part - 1) * job->shape.sets * job->filter_size * job->item_size;
  const Range rows = {row, smaller(row + job->block_rows, nest_size(&product.rows))};
  const Range columns = {column, smaller(column + BLOCK_COLUMNS, product.columns)};
  job->multiply(&product, rows, columns, share_of(nest_size(&product.inner), job->parts, part));
}

static void pad_image(void *context, int64_t image, int worker) {
  (void)worker;
  const ConvolutionJob *job = context;
  const Plane *given = &job->given, *padded = &job->source;
  const int64_t pixel = given->channels * job->item_size, line = given->columns.high * pixel;
  const int64_t left = -padded->columns.low * pixel, whole = span_of(padded->columns) * pixel;
  char *target = padded->data + image * span_of(padded->rows) * whole;
  for (int64_t row = padded->rows.low; row < padded->rows.high; row++, target += whole) {
    if (row < 0 || row >= given->rows.high) {
      memset(target, 0, whole);
      continue;
    }
    memset(target, 0, left);
    memcpy(target + left, given->data + (image * given->rows.high + row) * line, line);
    memset(target + left + line, 0, whole - left - line);
  }
}

static void cut_into_blocks(ConvolutionJob *job) {
  const tnp_convolution *shape = &job->shape;
  const bool back = shape->wanted == TNP_IMAGES;
  job->phases_down = back ? smaller(shape->down.stride, shape->down.length) : 1;
  job->phases_across = back ? smaller(shape->across.stride, shape->across.length) : 1;
  job->products =
      shape->sets * (job->is_depthwise ? 1 : shape->groups) * job->phases_down * job->phases_across;
  const IndirectProduct largest = product_at(job, 0);
  const int64_t rows = nest_size(&largest.rows);
  job->row_blocks = pieces(rows, INDIRECT_ROWS);
  job->block_rows = pieces(pieces(rows, job->row_blocks), 24) * 24; /* whole tiles */
  job->column_blocks = pieces(largest.columns, BLOCK_COLUMNS);
  const int64_t wanted = pieces(ENOUGH_TASKS, job->products * job->row_blocks * job->column_blocks);
  job->parts = shape->wanted == TNP_FILTERS
                   ? smaller(wanted, pieces(nest_size(&largest.inner), PART_PIXELS))
                   : 1;
}

static void find_arrays(ConvolutionJob *job, const Kernel *kernel) {
  const tnp_convolution *shape = &job->shape;
  const tnp_sweep *down = &shape->down, *across = &shape->across;
  const bool back = shape->wanted == TNP_IMAGES;
  for (int role = 0, taken = 0; role < 3; role++)
    job->arrays[role] = operand_data(kernel, role == shape->wanted ? 2 : taken++);
  job->given = (Plane){job->arrays[back ? TNP_FEATURES : TNP_IMAGES],
                       {0, back ? down->count : down->length},
                       {0, back ? across->count : across->length},
                       shape->groups * (back ? shape->outputs : shape->inputs)};
  job->source =
      (Plane){job->given.data, reach_of(down, back), reach_of(across, back), job->given.channels};
}

tnp_status cpu_convolution(const Kernel *kernel) {
  const tnp_convolution *shape = &kernel->composite.convolution;
  const int dtype = kernel->operands[0].dtype;
  ConvolutionJob job = {.shape = *shape,
                        .item_size = type_info[dtype].size,
                        .filter_size = shape->down.size * shape->across.size * shape->inputs *
                                       shape->groups * shape->outputs,
                        .is_depthwise = shape->groups > 1 && shape->inputs * shape->outputs == 1,
                        .multiply = dtype == TNP_FLOAT32 ? FOR_BEST_ISA(indirect32)
                                                         : FOR_BEST_ISA(indirect64)};
  find_arrays(&job, kernel);
  const int64_t images = shape->sets * shape->images, sum_size = shape->sets * job.filter_size;
  const int64_t height = span_of(job.source.rows), width = span_of(job.source.columns);
  const bool pads = height > job.given.rows.high || width > job.given.columns.high;
  const double padded_bytes = pads * (double)(images * job.source.channels * job.item_size) *
                              (double)height * (double)width;
  if (padded_bytes > 0x1p60)
    return fail_allocation(padded_bytes);
  cut_into_blocks(&job);

  const size_t bytes = (size_t)padded_bytes + (job.parts - 1) * sum_size * job.item_size;
  char *scratch = pool_take(bytes + 1);
  if (!scratch)
    return TNP_OUT_OF_MEMORY;
  job.partial_sums = scratch + (size_t)padded_bytes;
  if (pads) {
    job.source.data = scratch;
    parallel_for(images, threads_for(0.1 * padded_bytes), pad_image, &job);
  }
  const double pixels = (double)(images * shape->down.count * shape->across.count);
  parallel_for(job.products * job.parts * job.row_blocks * job.column_blocks,
               threads_for(pixels * (1 + 0.02 * (double)job.filter_size)), run_block, &job);
  for (int64_t part = 1; part < job.parts; part++)
    cpu_elementwise(OP_ADD, dtype, job.arrays[TNP_FILTERS], job.arrays[TNP_FILTERS],
                    job.partial_sums + (part - 1) * sum_size * job.item_size, 0, sum_size);
  pool_give(scratch, bytes + 1);
  return TNP_OK;
}
