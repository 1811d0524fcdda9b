/* A convolution and its two gradients, each as a product: see shaders/parts/windows.glsl. */
#include "backends/vulkan/kernels/tiles.h"

enum { PART, SET, GROUP, ROW, COLUMN, INNER, AXIS_COUNT };

/* The result's rows are `groups * columns` apart in every role. */
static Kernel product_for(const Kernel *kernel) {
  const tnp_convolution *geometry = &kernel->composite.convolution;
  int64_t taps = geometry->down.size * geometry->across.size;
  int64_t windows = geometry->images * geometry->down.count * geometry->across.count;
  int64_t pixels = geometry->images * geometry->down.length * geometry->across.length;
  const int64_t sides[][3] = {
      [TNP_IMAGES] = {pixels, geometry->inputs, taps * geometry->outputs},
      [TNP_FILTERS] = {taps * geometry->inputs, geometry->outputs, windows},
      [TNP_FEATURES] = {windows, geometry->outputs, taps * geometry->inputs}};
  const int64_t *side = sides[geometry->wanted], row_step = geometry->groups * side[1];
  Kernel product = {.family = FAMILY_MATMUL,
                    .ndim = AXIS_COUNT,
                    .shape = {1, geometry->sets, geometry->groups, side[0], side[1], side[2]},
                    .operand_count = 3};
  const Operand *result = &kernel->operands[2];
  product.operands[0] = (Operand){
      result->at, result->slot, result->dtype,
      .strides = {[SET] = side[0] * row_step, [GROUP] = side[1], [ROW] = row_step, [COLUMN] = 1}};
  product.operands[1].dtype = product.operands[2].dtype = result->dtype;
  ensure_result_stored(&product);
  return product;
}

static void define_geometry(Shader *shader, const tnp_convolution *geometry) {
  const tnp_sweep *down = &geometry->down, *across = &geometry->across;
  const struct {
    const char *name;
    int64_t length;
  } divisors[] = {{"SETS", geometry->sets},      {"GROUPS", geometry->groups},
                  {"INPUTS", geometry->inputs},  {"OUTPUTS", geometry->outputs},
                  {"HEIGHT", down->length},      {"BREADTH", across->length},
                  {"TAPS_DOWN", down->size},     {"TAPS_ACROSS", across->size},
                  {"WINDOWS_DOWN", down->count}, {"WINDOWS_ACROSS", across->count},
                  {"STRIDE_DOWN", down->stride}, {"STRIDE_ACROSS", across->stride}};
  for (size_t i = 0; i < sizeof divisors / sizeof *divisors; i++)
    define_as(shader, divisors[i].name, divisor_parameter(shader, divisors[i].length));
  define_as(shader, "IMAGES", parameter(shader, geometry->images));
  define_as(shader, "STRIDE", (Snippet){"uvec2(STRIDE_DOWN.x, STRIDE_ACROSS.x)"});
  define_as(shader, "DILATION", pair_parameter(shader, down->dilation, across->dilation));
  define_as(shader, "BEFORE", pair_parameter(shader, down->before, across->before));
  define_number(shader, "WANTS_FEATURES", geometry->wanted == TNP_FEATURES);
  define_number(shader, "WANTS_IMAGES", geometry->wanted == TNP_IMAGES);
}

/* A quad is always four consecutive channels. */
static void define_fetch(Shader *shader, const Kernel *kernel, int factor) {
  const tnp_convolution *geometry = &kernel->composite.convolution;
  int64_t wanted = geometry->wanted;
  const Operand *array = &kernel->operands[wanted == TNP_IMAGES ? 2 - factor : factor - 1];
  bool is_images = factor == 1 && wanted != TNP_IMAGES;
  bool along_inner = factor == 1 ? wanted != TNP_FILTERS : wanted == TNP_IMAGES;
  bool packs = (is_images ? geometry->inputs : geometry->outputs) % 4 == 0 &&
               words_of(array->dtype) == 1 && is_aligned(shader->builder, array, 4);
  const char *name = factor == 1 ? "a" : "b";
  bind_array(shader, name, array, (Interval){0, array->strides[0]}, READS, packs ? 4 : 1);
  define_factor(shader, factor, along_inner);
  shader_print(shader, "FETCH_%s(%s, %s)\n", packs ? "PACKS" : "ITEMS", name,
               along_inner ? "true" : "false");
}

static tnp_status add_shader(Builder *builder, const Kernel *kernel, const Kernel *product) {
  Tiling tiling = choose_tiling(builder->gpu, product);
  Shader shader;
  tiles_begin(&shader, builder, product, &tiling);
  define_geometry(&shader, &kernel->composite.convolution);
  shader_include(&shader, "parts/windows");
  define_fetch(&shader, kernel, 1);
  define_fetch(&shader, kernel, 2);
  return tiles_finish(&shader, &tiling);
}

/* The filters' gradient has few elements, each a sum over every window, so those sums are split
 * into parts. */
tnp_status add_convolution(Builder *builder, const Kernel *kernel) {
  enum { DEEPEST_PANEL = 16 };
  Kernel product = product_for(kernel);
  int64_t windows = product.shape[INNER], sums = points_over(&product, 0, INNER);
  int64_t most_parts =
      larger(1, builder->gpu->traits.binding_bytes / (sums * type_info[sum_type(&product)].size));
  int64_t length =
      round_up(larger(inner_length_for(builder->gpu, &product), divide_up(windows, most_parts)),
               DEEPEST_PANEL);
  if (kernel->composite.convolution.wanted != TNP_FILTERS || length >= windows)
    return add_shader(builder, kernel, &product);

  Kernel parts = product;
  parts.shape[PART] = divide_up(windows, length);
  parts.shape[INNER] = length;
  parts.operands[0] = temporary(builder, &parts, INNER, sum_type(&product));
  TRY(add_shader(builder, kernel, &parts));

  /* add_sum_of_parts expects the parts along an extra axis, before the product's own. */
  prepend_axis(&parts, 1);
  swap_axes(&parts, 0, PART + 1);
  return add_sum_of_parts(builder, &product, parts.operands[0], parts.shape[0]);
}
