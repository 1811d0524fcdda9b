/* Running sums and products, in NumPy's order: one element after another. Floats run in double
 * precision, and a product keeps its exponent apart, so only a result can overflow or underflow. */
#include <math.h>
#include <string.h>

#include "backends/cpu/kernels/families.h"
#include "backends/cpu/loops/loops.h"
#include "base/threads.h"

enum { MIN_SIDE_BY_SIDE = 8, MAX_SIDE_BY_SIDE = 1024 };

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

/* Scans `width` lines that lie next to each other. */
typedef void (*WideScan)(char *to, int64_t to_step, const char *from, int64_t from_step,
                         int64_t count, int width);

/* `advance` gives the next running value from `a` and the element `b`, and `read` its number. */
#define DEFINE_WIDE_SCAN(name, Type, Running, start, advance, read)                                \
  static inline void name##_lines(char *to, int64_t to_step, const char *from, int64_t from_step,  \
                                  int64_t count, int width, Running *restrict running) {           \
    for (int line = 0; line < width; line++)                                                       \
      running[line] = start;                                                                       \
    for (int64_t i = 0; i < count; i++, to += to_step, from += from_step)                          \
      for (int line = 0; line < width; line++) {                                                   \
        Running a = running[line];                                                                 \
        const double b = ((const Type *)from)[line];                                               \
        running[line] = a = advance;                                                               \
        ((Type *)to)[line] = (Type)(read);                                                         \
      }                                                                                            \
  }                                                                                                \
  static void name(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count,  \
                   int width) {                                                                    \
    Running lone, several[MAX_SIDE_BY_SIDE];                                                       \
    if (width == 1)                                                                                \
      name##_lines(to, to_step, from, from_step, count, 1, &lone);                                 \
    else                                                                                           \
      name##_lines(to, to_step, from, from_step, count, width, several);                           \
  }

DEFINE_SCAN(add_double, double, a + b)
DEFINE_WIDE_SCAN(add_floats, float, double, -0.0, a + b, a)
DEFINE_WIDE_SCAN(multiply_floats, float, Product, ((Product){1, 0}), multiplied(a, b), value_of(a))
DEFINE_WIDE_SCAN(multiply_doubles, double, Product, ((Product){1, 0}), multiplied(a, b),
                 value_of(a))

static void add_complex_floats(char *to, int64_t to_step, const char *from, int64_t from_step,
                               int64_t count, int width) {
  add_floats(to, to_step, from, from_step, count, width);
  const size_t half = width * sizeof(float);
  add_floats(to + half, to_step, from + half, from_step, count, width);
}

/* The types whose running value is wider than an element, as (sum, product). */
static const WideScan wide_scans[DTYPE_COUNT][2] = {[TNP_FLOAT32] = {add_floats, multiply_floats},
                                                    [TNP_FLOAT64] = {NULL, multiply_doubles},
                                                    [TNP_COMPLEX64] = {add_complex_floats, NULL}};

/* Other common types. The rest go through their elementwise loops. */
static const Scan scans[DTYPE_COUNT][2] = {[TNP_INT32] = {add_uint32_t, multiply_uint32_t},
                                           [TNP_UINT32] = {add_uint32_t, multiply_uint32_t},
                                           [TNP_INT64] = {add_uint64_t, multiply_uint64_t},
                                           [TNP_UINT64] = {add_uint64_t, multiply_uint64_t},
                                           [TNP_FLOAT64] = {add_double, NULL}};

/* Lines that lie next to each other advance together, `width` at a time, as rows of vectors. */
typedef struct Cumulation {
  const Kernel *kernel;
  Loop loop;
  Scan scan;
  WideScan wide_scan;
  int64_t size;
  int64_t width;
  int64_t counts[MAX_KERNEL_DIMS]; /* of bundles of lines, along each axis but the last */
  int64_t bundles, tasks;
} Cumulation;

static void cumulate_side_by_side(const Cumulation *work, char *to, int64_t to_step,
                                  const char *from, int64_t from_step, int32_t width) {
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

static void cumulate_bundle(const Cumulation *work, int64_t bundle) {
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
  if (work->wide_scan)
    work->wide_scan(to, to_step, from, from_step, kernel->shape[last], (int)width);
  else if (width == 1 && work->scan)
    work->scan(to, to_step, from, from_step, kernel->shape[last]);
  else
    cumulate_side_by_side(work, to, to_step, from, from_step, (int32_t)width);
}

static void cumulate_share(void *context, int64_t task, int worker) {
  (void)worker;
  const Cumulation *work = context;
  const Range bundles = share_of(work->bundles, work->tasks, task);
  for (int64_t bundle = bundles.first; bundle < bundles.end; bundle++)
    cumulate_bundle(work, bundle);
}

tnp_status cpu_prefix_scan(const Kernel *kernel) {
  const Operand *result = &kernel->operands[0], *source = &kernel->operands[1];
  const bool multiplies = kernel->code == OP_CUMPROD;
  const int last = kernel->ndim - 1;
  Cumulation work = {.kernel = kernel,
                     .loop =
                         cpu_loops()->elementwise[multiplies ? OP_MULTIPLY : OP_ADD][result->dtype],
                     .scan = scans[result->dtype][multiplies],
                     .wide_scan = wide_scans[result->dtype][multiplies],
                     .size = type_info[result->dtype].size,
                     .width = 1,
                     .bundles = 1};
  if (last > 0 && result->strides[last - 1] == 1 && source->strides[last - 1] == 1 &&
      kernel->shape[last - 1] >= MIN_SIDE_BY_SIDE)
    work.width = MAX_SIDE_BY_SIDE;
  double elements = (double)kernel->shape[last];
  for (int axis = 0; axis < last; axis++) {
    const int64_t width = axis == last - 1 ? work.width : 1;
    work.counts[axis] = (kernel->shape[axis] + width - 1) / width;
    work.bundles *= work.counts[axis];
    elements *= (double)kernel->shape[axis];
  }
  const int threads = threads_for(elements * (work.width > 1 ? 0.1 : 1));
  work.tasks = tasks_for(work.bundles, threads);
  parallel_for(work.tasks, threads, cumulate_share, &work);
  return TNP_OK;
}
