/* Cuts the lines of a smooth length into bundles, and shares those among the threads. */
#include <math.h>

#include "backends/cpu/kernels/composites/composites.h"
#include "backends/cpu/kernels/fft/fourier.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/threads.h"

enum { GROUP_ELEMENTS = 1 << 15 }; /* of the matrices between their two stages, to stay in cache */

/* One stage of work: bundles that are independent of each other. */
typedef struct FourierStage {
  void (*run_bundle)(const struct FourierStage *stage, int64_t index, void *scratch);
  const BundleKernel *kernel;
  const FourierPlan *plan;
  Lines from, to;
  int64_t first_line, line_count;
  char *middle; /* each line's transposed matrix */
  int64_t bundles, tasks;
  char *scratch;
  size_t scratch_bytes; /* for each thread */
} FourierStage;

static int64_t pieces(int64_t length, int64_t piece) { return (length + piece - 1) / piece; }

static Bundle new_bundle(const FourierStage *stage, const Lines *lines, int64_t left,
                         int64_t step) {
  int count = left < stage->kernel->lanes ? (int)left : stage->kernel->lanes;
  return (Bundle){lines->data, lines->dtype, count, step, .factors = lines->factors};
}

static Bundle whole_lines(const FourierStage *stage, const Lines *lines, int64_t first,
                          int64_t end) {
  Bundle bundle = new_bundle(stage, lines, end - first, lines->step);
  for (int lane = 0; lane < bundle.count; lane++) {
    bundle.starts[lane] = line_start(lines, first + lane);
    bundle.lengths[lane] = lines->length;
  }
  return bundle;
}

/* Neighbouring columns, from `first`, of one line that is read as rows of `width`. */
static Bundle columns(const FourierStage *stage, const Lines *lines, int64_t line, int64_t first,
                      int64_t width) {
  Bundle bundle = new_bundle(stage, lines, width - first, width * lines->step);
  int64_t start = line_start(lines, line);
  int64_t whole_rows = lines->length / width, rest = lines->length % width;
  for (int lane = 0; lane < bundle.count; lane++) {
    bundle.starts[lane] = start + (first + lane) * lines->step;
    bundle.lengths[lane] = whole_rows + (first + lane < rest);
  }
  return bundle;
}

static void run_whole_lines(const FourierStage *stage, int64_t index, void *scratch) {
  int64_t first = index * stage->kernel->lanes;
  Bundle from = whole_lines(stage, &stage->from, first, stage->line_count);
  Bundle to = whole_lines(stage, &stage->to, first, stage->line_count);
  stage->kernel->transform(&stage->plan->first, &from, &to, NULL, scratch);
}

/* Transforms the columns of a line's matrix, applies the twiddle factors, and writes them as rows.
 */
static void run_first_half(const FourierStage *stage, int64_t index, void *scratch) {
  const FourierPlan *plan = stage->plan;
  int64_t rows = plan->first.length, width = plan->second.length, lanes = stage->kernel->lanes;
  int64_t line = index / pieces(width, lanes), bundle = index % pieces(width, lanes);
  int64_t size = type_info[plan->dtype].size;
  Lines middle = plain_lines(stage->middle + line * plan->length * size, plan->dtype, rows);
  Bundle from = columns(stage, &stage->from, stage->first_line + line, bundle * lanes, width);
  Bundle to = whole_lines(stage, &middle, bundle * lanes, width);
  Twiddles twiddles = {(const char *)plan->shared + bundle * rows * size, plan->by_lane};
  stage->kernel->transform(&plan->first, &from, &to, &twiddles, scratch);
}

/* Transforms the columns of that, which leaves the line in order. */
static void run_second_half(const FourierStage *stage, int64_t index, void *scratch) {
  const FourierPlan *plan = stage->plan;
  int64_t width = plan->first.length, lanes = stage->kernel->lanes;
  int64_t line = index / pieces(width, lanes), first = index % pieces(width, lanes) * lanes;
  Lines middle = plain_lines(stage->middle, plan->dtype, plan->length);
  Bundle from = columns(stage, &middle, line, first, width);
  Bundle to = columns(stage, &stage->to, stage->first_line + line, first, width);
  stage->kernel->transform(&plan->second, &from, &to, NULL, scratch);
}

static void run_task(void *context, int64_t task, int worker) {
  const FourierStage *stage = context;
  Range range = share_of(stage->bundles, stage->tasks, task);
  for (int64_t index = range.first; index < range.end; index++)
    stage->run_bundle(stage, index, stage->scratch + worker * stage->scratch_bytes);
}

static tnp_status run_stage(FourierStage *stage, const FourierPasses *passes, int64_t bundles) {
  int threads = threads_for((double)bundles * (double)passes->length * (passes->count + 6));
  stage->bundles = bundles;
  stage->tasks = tasks_for(bundles, threads);
  stage->scratch_bytes =
      2 * passes->length * stage->kernel->lanes * type_info[stage->plan->dtype].size;
  stage->scratch = pool_take(threads * stage->scratch_bytes);
  if (!stage->scratch)
    return TNP_OUT_OF_MEMORY;
  parallel_for(stage->tasks, threads, run_task, stage);
  pool_give(stage->scratch, threads * stage->scratch_bytes);
  return TNP_OK;
}

static tnp_status run_halves(FourierStage *stage, int64_t count) {
  const FourierPlan *plan = stage->plan;
  int lanes = stage->kernel->lanes;
  stage->run_bundle = run_first_half;
  TRY(run_stage(stage, &plan->first, count * pieces(plan->second.length, lanes)));
  stage->run_bundle = run_second_half;
  return run_stage(stage, &plan->second, count * pieces(plan->first.length, lanes));
}

static tnp_status run_as_matrices(FourierStage *stage) {
  int64_t group = pieces(GROUP_ELEMENTS, stage->plan->length);
  group = group < stage->line_count ? group : stage->line_count;
  size_t bytes = group * stage->plan->length * type_info[stage->plan->dtype].size;
  stage->middle = pool_take(bytes);
  if (!stage->middle)
    return TNP_OUT_OF_MEMORY;
  tnp_status status = TNP_OK;
  for (; status == TNP_OK && stage->first_line < stage->line_count; stage->first_line += group) {
    int64_t left = stage->line_count - stage->first_line;
    status = run_halves(stage, left < group ? left : group);
  }
  pool_give(stage->middle, bytes);
  return status;
}

tnp_status transform_lines(int64_t length, int64_t count, Lines from, Lines to) {
  int dtype = result_dtype(RESULT_COMPLEX, type_info[from.dtype].part);
  Strategy strategy = strategy_for(length, count, dtype);
  FourierPlan *plan =
      plan_acquire(length, strategy, strategy == AS_CONVOLUTION ? TNP_COMPLEX128 : dtype);
  if (!plan)
    return TNP_OUT_OF_MEMORY;
  const BundleKernel *kernel = bundle_kernel_for(dtype);
  FourierStage stage = {run_whole_lines, kernel, plan, from, to, .line_count = count};
  tnp_status status =
      plan->strategy == WHOLE_LINES ? run_stage(&stage, &plan->first, pieces(count, kernel->lanes))
      : plan->strategy == AS_MATRIX ? run_as_matrices(&stage)
                                    : transform_by_convolution(plan, count, from, to);
  plan_release(plan);
  return status;
}

/* A positive exponent is a negative one between two conjugations. */
tnp_status cpu_fourier(const Kernel *kernel) {
  const tnp_fourier *fourier = &kernel->composite.fourier;
  double flip = fourier->sign > 0 ? -1 : 1;
  double scale = pow((double)fourier->length, (double)fourier->root_power / -2);
  Lines from = {operand_data(kernel, 0), kernel->operands[0].dtype,       fourier->given,
                fourier->inner,          fourier->given * fourier->inner, (Complex){1, flip}};
  Lines to = {
      operand_data(kernel, 1), kernel->operands[1].dtype,      fourier->kept,
      fourier->inner,          fourier->kept * fourier->inner, (Complex){scale, scale * flip}};
  return (can_halve(fourier->length, from, to) ? transform_halved : transform_lines)(
      fourier->length, fourier->outer * fourier->inner, from, to);
}
