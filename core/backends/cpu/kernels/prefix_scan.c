/* Running sums and products, in NumPy's order: one element after another. Floats run in double
 * precision, and a product keeps its exponent apart, so only a result can overflow or underflow. */
#include <math.h>
#include <string.h>

#include "backends/cpu/kernels/families.h"
#include "backends/cpu/loops/loops.h"
#include "base/threads.h"

enum {
  MIN_SIDE_BY_SIDE = 8,
  MAX_SIDE_BY_SIDE = 1024,
  INTERLEAVED = 4 /* lines at once, since each step of one must wait for its last */
};

typedef void (*Scan)(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count);

#define DEFINE_SCAN(name, Type, expression)                                                        \
  static void name(char *to, int64_t to_step, const char *from, int64_t from_step,                 \
                   int64_t count) {                                                                \
    Type a = *(Type *)to = *(const Type *)from;                                                    \
    for (int64_t i = 1; i < count; i++) {                                                          \
      Type b = *(const Type *)(from + i * from_step);                                              \
      *(Type *)(to + i * to_step) = a = expression;                                                \
    }                                                                                              \
  }

#define DEFINE_SCANS(Type)                                                                         \
  DEFINE_SCAN(add_##Type, Type, a + b)                                                             \
  DEFINE_SCAN(multiply_##Type, Type, (a * b))

DEFINE_SCANS(uint32_t)
DEFINE_SCANS(uint64_t)

/* mantissa * 2^exponent */
typedef struct Product {
  double mantissa;
  int64_t exponent;
} Product;

static __attribute__((noinline)) Product renormalized(Product a, double b) {
  int first, second;
  if (a.mantissa == 0 || b == 0 || !isfinite(a.mantissa) || !isfinite(b))
    return (Product){a.mantissa * b, 0};
  const double mantissa = frexp(a.mantissa, &first) * frexp(b, &second);
  return (Product){mantissa, a.exponent + first + second};
}

static inline Product multiplied(Product a, double b) {
  const double next = a.mantissa * b;
  if ((fabs(next) > 0x1p-1000 && fabs(next) < 0x1p1000) || a.mantissa == 0)
    return (Product){next, a.exponent};
  return renormalized(a, b);
}

static inline double value_of(Product a) {
  enum { BEYOND_ANY_MANTISSA = 2100 };
  if (a.exponent == 0)
    return a.mantissa;
  if (a.exponent < -BEYOND_ANY_MANTISSA || a.exponent > BEYOND_ANY_MANTISSA)
    return a.mantissa * (a.exponent < 0 ? 0 : INFINITY);
  return ldexp(a.mantissa, (int)a.exponent);
}

/* Lines to scan together. Steps are along a line and gaps between lines, both in bytes. */
typedef struct ScanLines {
  char *to;
  const char *from;
  int64_t to_step, from_step, to_gap, from_gap, length;
  int width;
} ScanLines;

typedef void (*WideScan)(ScanLines lines);

/* `advance` gives the next running value from `a` and the element `b`, and `read` its number. */
#define DEFINE_WIDE_SCAN(name, Type, Running, start, advance, read)                                \
  static inline __attribute__((always_inline)) void name##_lines(                                  \
      ScanLines lines, int width, int64_t to_gap, int64_t from_gap, Running *restrict running) {   \
    for (int line = 0; line < width; line++)                                                       \
      running[line] = start;                                                                       \
    for (; lines.length > 0;                                                                       \
         lines.length--, lines.to += lines.to_step, lines.from += lines.from_step) {               \
      for (int line = 0; line < width; line++) {                                                   \
        Running a = running[line];                                                                 \
        const double b = *(const Type *)(lines.from + line * from_gap);                            \
        running[line] = a = advance;                                                               \
        *(Type *)(lines.to + line * to_gap) = (Type)(read);                                        \
      }                                                                                            \
    }                                                                                              \
  }                                                                                                \
  static void name(ScanLines lines) {                                                              \
    Running lone, few[INTERLEAVED], many[MAX_SIDE_BY_SIDE];                                        \
    if (lines.width == INTERLEAVED)                                                                \
      name##_lines(lines, INTERLEAVED, lines.to_gap, lines.from_gap, few);                         \
    else if (lines.width > INTERLEAVED)                                                            \
      name##_lines(lines, lines.width, sizeof(Type), sizeof(Type), many);                          \
    else                                                                                           \
      for (; lines.width > 0;                                                                      \
           lines.width--, lines.to += lines.to_gap, lines.from += lines.from_gap)                  \
        name##_lines(lines, 1, 0, 0, &lone);                                                       \
  }

DEFINE_WIDE_SCAN(add_floats, float, double, -0.0, a + b, a)
DEFINE_WIDE_SCAN(add_doubles, double, double, -0.0, a + b, a)
DEFINE_WIDE_SCAN(multiply_floats, float, Product, ((Product){1, 0}), multiplied(a, b), value_of(a))
DEFINE_WIDE_SCAN(multiply_doubles, double, Product, ((Product){1, 0}), multiplied(a, b),
                 value_of(a))

/* Adjacent lines are twice as many lines of floats. Otherwise the two parts take turns. */
static void add_complex_floats(ScanLines lines) {
  const size_t half = (lines.width > INTERLEAVED ? lines.width : 1) * sizeof(float);
  add_floats(lines);
  lines.to += half, lines.from += half;
  add_floats(lines);
}

/* For floats, as (sum, product). More than INTERLEAVED lines must be adjacent. */
static const WideScan wide_scans[DTYPE_COUNT][2] = {[TNP_FLOAT32] = {add_floats, multiply_floats},
                                                    [TNP_FLOAT64] = {add_doubles, multiply_doubles},
                                                    [TNP_COMPLEX64] = {add_complex_floats, NULL}};

/* The common integers. The rest go through their elementwise loops. */
static const Scan scans[DTYPE_COUNT][2] = {[TNP_INT32] = {add_uint32_t, multiply_uint32_t},
                                           [TNP_UINT32] = {add_uint32_t, multiply_uint32_t},
                                           [TNP_INT64] = {add_uint64_t, multiply_uint64_t},
                                           [TNP_UINT64] = {add_uint64_t, multiply_uint64_t}};

/* Neighbouring lines advance together, `width` at a time. */
typedef struct PrefixScan {
  const Kernel *kernel;
  Loop loop;
  Scan scan;
  WideScan wide_scan;
  int64_t size;
  int64_t width;
  int64_t counts[MAX_KERNEL_DIMS]; /* of bundles of lines, along each axis but the last */
  int64_t bundles, tasks;
} PrefixScan;

static void scan_side_by_side(const PrefixScan *work, char *to, int64_t to_step, const char *from,
                              int64_t from_step, int32_t width) {
  const int64_t size = work->size, length = work->kernel->shape[work->kernel->ndim - 1];
  const LoopStrides layout = {.row_bytes = {to_step, to_step, from_step},
                              .column_bytes = {size, size, size}};
  memmove(to, from, width * size);
  for (int64_t done = 1; done < length; done += INT32_MAX) {
    const TileSize extent = {length - done < INT32_MAX ? (int32_t)(length - done) : INT32_MAX,
                             width};
    work->loop(&layout, extent, to + done * to_step, to + (done - 1) * to_step,
               from + done * from_step, from);
  }
}

static void scan_bundle(const PrefixScan *work, int64_t bundle) {
  const Kernel *kernel = work->kernel;
  const Operand *result = &kernel->operands[0], *source = &kernel->operands[1];
  const int last = kernel->ndim - 1;
  char *to = (char *)result->at.address;
  const char *from = (const char *)source->at.address;
  int64_t width = work->width;
  for (int axis = last - 1; axis >= 0; axis--) {
    int64_t index = bundle % work->counts[axis];
    bundle /= work->counts[axis];
    if (axis == last - 1) {
      index *= work->width;
      width = kernel->shape[axis] - index < width ? kernel->shape[axis] - index : width;
    }
    to += index * result->strides[axis] * work->size;
    from += index * source->strides[axis] * work->size;
  }
  const int64_t to_step = result->strides[last] * work->size;
  const int64_t from_step = source->strides[last] * work->size;
  const int64_t to_gap = last > 0 ? result->strides[last - 1] * work->size : 0;
  const int64_t from_gap = last > 0 ? source->strides[last - 1] * work->size : 0;
  if (work->wide_scan)
    work->wide_scan((ScanLines){to, from, to_step, from_step, to_gap, from_gap, kernel->shape[last],
                                (int)width});
  else if (width == 1 && work->scan)
    work->scan(to, to_step, from, from_step, kernel->shape[last]);
  else
    scan_side_by_side(work, to, to_step, from, from_step, (int32_t)width);
}

static void scan_share(void *context, int64_t task, int worker) {
  (void)worker;
  const PrefixScan *work = context;
  const Range bundles = share_of(work->bundles, work->tasks, task);
  for (int64_t bundle = bundles.first; bundle < bundles.end; bundle++)
    scan_bundle(work, bundle);
}

tnp_status cpu_prefix_scan(const Kernel *kernel) {
  const Operand *result = &kernel->operands[0], *source = &kernel->operands[1];
  const bool multiplies = kernel->code == OP_CUMPROD;
  const int last = kernel->ndim - 1;
  PrefixScan work = {.kernel = kernel,
                     .loop =
                         cpu_loops()->elementwise[multiplies ? OP_MULTIPLY : OP_ADD][result->dtype],
                     .scan = scans[result->dtype][multiplies],
                     .wide_scan = wide_scans[result->dtype][multiplies],
                     .size = type_info[result->dtype].size,
                     .width = 1,
                     .bundles = 1};
  if (last > 0 && result->strides[last - 1] == 1 && source->strides[last - 1] == 1 &&
      kernel->shape[last - 1] >= MIN_SIDE_BY_SIDE) {
    work.width = MAX_SIDE_BY_SIDE;
    if (work.wide_scan == add_doubles) /* the elementwise loop has wider vectors */
      work.wide_scan = NULL;
  } else if (work.wide_scan && last > 0 && kernel->shape[last - 1] >= 2 * INTERLEAVED) {
    work.width = INTERLEAVED;
  }
  double elements = (double)kernel->shape[last];
  for (int axis = 0; axis < last; axis++) {
    const int64_t width = axis == last - 1 ? work.width : 1;
    work.counts[axis] = (kernel->shape[axis] + width - 1) / width;
    work.bundles *= work.counts[axis];
    elements *= (double)kernel->shape[axis];
  }
  const int threads = threads_for(elements * (work.width > INTERLEAVED ? 0.1 : 1));
  work.tasks = tasks_for(work.bundles, threads);
  parallel_for(work.tasks, threads, scan_share, &work);
  return TNP_OK;
}
