/* Fourier transforms whose lengths have only small factors: see shaders/kernels/fourier.glsl. */
#include <math.h>

#include "backends/vulkan/kernels/kernels.h"

enum { MOST_SHARED_POINTS = 4096, USUAL_POINTS = 2048, FEWEST_STRIDED_LINES = 4 };

static const int radices[] = {4, 2, 3, 5, 7};

/* The transform of each sub-line, in one shader. */
typedef struct FourierStep {
  Operand signal, spectrum;
  int64_t given, kept;
  int64_t length, sub_lines;
  int64_t signal_steps[2], spectrum_steps[2];
  int64_t twist; /* the period of the twiddle factors to apply, or 0 */
  bool halved;
  double scale;
} FourierStep;

static tnp_dtype complex_type(const Kernel *kernel) {
  return result_dtype(RESULT_COMPLEX, type_info[kernel->operands[0].dtype].part);
}

static int64_t shared_points(const Gpu *gpu, const Kernel *kernel) {
  return gpu->traits.shared_bytes / type_info[complex_type(kernel)].size;
}

static int64_t longest_line(const Gpu *gpu, const Kernel *kernel) {
  return smaller(shared_points(gpu, kernel), MOST_SHARED_POINTS);
}

static bool has_small_factors(int64_t length) {
  for (size_t i = 0; i < sizeof radices / sizeof *radices; i++)
    while (length % radices[i] == 0)
      length /= radices[i];
  return length == 1;
}

/* The greatest factor that is no more than the square root. */
static int64_t middle_factor(int64_t length) {
  int64_t factor = (int64_t)sqrt((double)length);
  while (length % factor != 0)
    factor--;
  return factor;
}

bool can_transform(const Gpu *gpu, const Kernel *kernel) {
  const tnp_fourier *geometry = &kernel->composite.fourier;
  double bytes = (double)geometry->outer * (double)geometry->inner * (double)geometry->length *
                 type_info[complex_type(kernel)].size;
  return bytes <= (double)gpu->traits.binding_bytes && has_small_factors(geometry->length) &&
         geometry->length / middle_factor(geometry->length) <= longest_line(gpu, kernel);
}

static void define_passes(Shader *shader, int64_t length) {
  shader_print(shader, "#define PASSES");
  int64_t done = 1;
  for (size_t i = 0; i < sizeof radices / sizeof *radices; i++)
    for (; length / done % radices[i] == 0; done *= radices[i])
      shader_print(shader, " pass(%d, %d);", radices[i], (int)done);
  shader_print(shader, "\n");
}

static int64_t lines_per_group(const Gpu *gpu, const Kernel *kernel, int64_t length, bool strided) {
  int64_t wanted = larger(USUAL_POINTS / length, strided ? FEWEST_STRIDED_LINES : 1);
  int64_t room = smaller(shared_points(gpu, kernel) / (length + 1), MOST_SHARED_POINTS / length);
  return power_of_two_from(larger(1, smaller(wanted, room)) + 1) / 2;
}

static tnp_status add_transform(Builder *builder, const Kernel *kernel, const FourierStep *step) {
  const tnp_fourier *geometry = &kernel->composite.fourier;
  int64_t line_count = geometry->outer * step->sub_lines * geometry->inner,
          arrays = geometry->outer * geometry->inner;
  bool signal_along = geometry->inner == 1 && step->signal_steps[0] == 1;
  bool spectrum_along = geometry->inner == 1 && step->spectrum_steps[0] == 1;
  int64_t lines =
      lines_per_group(builder->gpu, kernel, step->length, !signal_along || !spectrum_along);
  tnp_dtype real = type_info[complex_type(kernel)].part;
  uint64_t scale[2];
  store_number(real, step->scale, scale);

  Shader shader;
  shader_begin(&shader, builder, kernel, usual_threads(builder->gpu), false);
  bind_array(&shader, "signal", &step->signal, (Interval){0, arrays * step->given}, READS, 1);
  bind_array(&shader, "spectrum", &step->spectrum, (Interval){0, arrays * step->kept},
             WRITES_COMPUTED, 1);
  shader_print(&shader, "#define WIDE %d // %s\n", real == TNP_FLOAT64, type_info[real].name);
  define_number(&shader, "LENGTH", step->length);
  define_number(&shader, "LINES", lines);
  define_passes(&shader, step->length);
  if (step->twist)
    define_number(&shader, "TWIST", step->twist);
  define_flag(&shader, "HALVED", step->halved);
  define_flag(&shader, "SIGNAL_ALONG_LINES", signal_along);
  define_flag(&shader, "SPECTRUM_ALONG_LINES", spectrum_along);
  define_as(&shader, "CONJUGATED", parameter(&shader, geometry->sign > 0 ? INT32_MIN : 0));
  define_as(&shader, "SCALE", value_parameter(&shader, scale, type_info[real].size));
  define_as(&shader, "GIVEN", parameter(&shader, step->given));
  define_as(&shader, "KEPT", parameter(&shader, step->kept));
  define_as(&shader, "LINE_COUNT", parameter(&shader, line_count));
  define_as(&shader, "INNER", divisor_parameter(&shader, geometry->inner));
  define_as(&shader, "SUB_LINES", divisor_parameter(&shader, step->sub_lines));
  define_as(&shader, "RESULTS",
            divisor_parameter(&shader, step->sub_lines > 1 ? step->length : step->kept));
  define_as(&shader, "SIGNAL_STEPS",
            pair_parameter(&shader, step->signal_steps[0], step->signal_steps[1]));
  define_as(&shader, "SPECTRUM_STEPS",
            pair_parameter(&shader, step->spectrum_steps[0], step->spectrum_steps[1]));
  shader_include(&shader, "kernels/fourier");
  double points = (double)line_count * (double)step->length;
  return shader_finish(&shader, divide_up(line_count, lines),
                       points * ELEMENT_WORK * arithmetic_work(real) *
                           (2 + log2((double)step->length)));
}

tnp_status add_fourier(Builder *builder, const Kernel *kernel) {
  const tnp_fourier *geometry = &kernel->composite.fourier;
  int64_t length = geometry->length, rows = middle_factor(length), columns = length / rows;
  bool halved = length % 2 == 0 && type_is(kernel->operands[0].dtype, FLOATS);
  FourierStep whole = {kernel->operands[0],
                       kernel->operands[1],
                       geometry->given,
                       geometry->kept,
                       .length = halved ? length / 2 : length,
                       .sub_lines = 1,
                       .signal_steps = {1},
                       .spectrum_steps = {1},
                       .halved = halved,
                       .scale = pow((double)length, -0.5 * (double)geometry->root_power)};
  int64_t fewest_lines = geometry->inner > 1 ? FEWEST_STRIDED_LINES : 1;
  if (whole.length * fewest_lines <= longest_line(builder->gpu, kernel))
    return add_transform(builder, kernel, &whole);

  /* The four-step FFT: view the signal as a matrix, transform its columns, multiply by twiddle
   * factors, then transform its rows into a transposed result. */
  Operand middle =
      flat_temporary(builder, geometry->outer * length * geometry->inner, complex_type(kernel));
  TRY(add_transform(builder, kernel,
                    &(FourierStep){whole.signal,
                                   middle,
                                   whole.given,
                                   length,
                                   rows,
                                   columns,
                                   {columns, 1},
                                   {columns, 1},
                                   .twist = length,
                                   .scale = 1}));
  return add_transform(builder, kernel,
                       &(FourierStep){middle,
                                      whole.spectrum,
                                      length,
                                      whole.kept,
                                      columns,
                                      rows,
                                      {1, columns},
                                      {rows, 1},
                                      .scale = whole.scale});
}
