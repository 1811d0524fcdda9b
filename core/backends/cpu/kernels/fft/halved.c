/* Real transforms at half the cost. A real line of length n is read as n / 2 complex numbers, and
 * their transform Z gives the line's:
 *
 *   X[k] = (Z[k] + Z*[n/2 - k]) / 2 - i exp(-2 pi i k / n) (Z[k] - Z*[n/2 - k]) / 2
 *
 * For a real result, the same step with +i comes before the transform. */
#include "backends/cpu/kernels/fft/fourier.h"
#include "base/error.h"

enum { RUN = 4096 }; /* of a line, for one task */

typedef struct MirrorJob {
  Mirroring mirroring;
  const BundleKernel *kernel;
  Lines from, to;
  int64_t runs, all_runs, tasks;
} MirrorJob;

bool can_halve(int64_t length, Lines from, Lines to) {
  enum { SHORTEST = 32 };
  const bool is_real_signal = type_is(from.dtype, FLOATS);
  const Lines real = is_real_signal ? from : to, spectrum = is_real_signal ? to : from;
  return length % 2 == 0 && length >= SHORTEST && from.step == 1 && type_is(real.dtype, FLOATS) &&
         type_is(spectrum.dtype, COMPLEXES) && real.length == length &&
         spectrum.length == length / 2 + 1;
}

/* The first and the last entry of the spectrum are real, and pair with each other. */
static void mix_ends(const MirrorJob *job, const void *from, void *to) {
  const int dtype = job->from.dtype;
  const int64_t half = job->mirroring.half;
  const double scale = 2 * job->mirroring.scale;
  Complex ends = element_read(from, dtype, 0);
  if (job->mirroring.turn > 0) {
    ends.im = element_read(from, dtype, half).re;
    element_write(to, dtype, 0,
                  (Complex){(ends.re + ends.im) * scale, (ends.re - ends.im) * scale});
  } else {
    element_write(to, dtype, 0, (Complex){(ends.re + ends.im) * scale, 0});
    element_write(to, dtype, half, (Complex){(ends.re - ends.im) * scale, 0});
  }
}

static void mix_runs(void *context, int64_t task, int worker) {
  (void)worker;
  const MirrorJob *job = context;
  const Range share = share_of(job->all_runs, job->tasks, task);
  const int64_t size = type_info[job->from.dtype].size, end = job->mirroring.half / 2 + 1;
  for (int64_t index = share.first; index < share.end; index++) {
    const int64_t line = index / job->runs, first = 1 + index % job->runs * RUN;
    const char *from = (const char *)job->from.data + line_start(&job->from, line) * size;
    char *to = (char *)job->to.data + line_start(&job->to, line) * size;
    if (first == 1)
      mix_ends(job, from, to);
    job->kernel->mix_mirrored(&job->mirroring, from, to,
                              (Range){first, first + RUN < end ? first + RUN : end});
  }
}

static tnp_status mix_lines(Mirroring mirroring, int64_t count, Lines from, Lines to) {
  FourierPlan *plan = plan_acquire(2 * mirroring.half, HALVED, from.dtype);
  if (!plan)
    return TNP_OUT_OF_MEMORY;
  mirroring.roots = plan->first.roots;
  const int threads = threads_for(0.5 * (double)count * (double)mirroring.half);
  MirrorJob job = {mirroring, bundle_kernel_for(from.dtype), from, to,
                   .runs = (mirroring.half / 2 + RUN - 1) / RUN};
  job.all_runs = count * job.runs;
  job.tasks = tasks_for(job.all_runs, threads);
  parallel_for(job.tasks, threads, mix_runs, &job);
  plan_release(plan);
  return TNP_OK;
}

tnp_status transform_halved(int64_t length, int64_t count, Lines from, Lines to) {
  const int64_t half = length / 2;
  const double scale = to.factors.re / 2, flip = from.factors.im;
  if (type_is(from.dtype, COMPLEXES)) {
    Lines pairs = plain_lines(to.data, from.dtype, half);
    TRY(mix_lines((Mirroring){half, scale, .turn = 1, .flip_before = flip, .flip_after = 1}, count,
                  from, pairs));
    return transform_lines(half, count, pairs, pairs);
  }
  Lines inner = plain_lines(to.data, to.dtype, half);
  inner.pitch = to.pitch;
  TRY(transform_lines(half, count, plain_lines(from.data, to.dtype, half), inner));
  return mix_lines((Mirroring){half, scale, .turn = -1, .flip_before = 1, .flip_after = flip},
                   count, to, to);
}
