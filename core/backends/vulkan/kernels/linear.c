/* Products with narrow or quantised weights. Narrow weights need only the ordinary matmul. */
#include "backends/vulkan/kernels/quads.h"
#include "backends/vulkan/kernels/tiles.h"

enum { ROW, COLUMN, INNER };
enum { FEW_ROWS = 8, PACK_BYTES = 16, MOST_LANES = 32, LONGEST_INNER = 1 << 18 };

static Operand as_matrix(Operand array, int rows, int columns, int64_t width) {
  Operand matrix = {array.at, array.slot, array.dtype, .strides = {0}};
  matrix.strides[rows] = width;
  matrix.strides[columns] = 1;
  return matrix;
}

static Kernel product_for(const Kernel *kernel) {
  const tnp_linear *shape = &kernel->composite.linear;
  int64_t columns = shape->transposed ? shape->inputs : shape->outputs;
  int64_t inner = shape->transposed ? shape->outputs : shape->inputs;
  Kernel product = {.family = FAMILY_MATMUL,
                    .code = OP_MATMUL,
                    .ndim = 3,
                    .shape = {shape->rows, columns, inner},
                    .operand_count = 3};
  product.operands[0] =
      as_matrix(kernel->operands[kernel->operand_count - 1], ROW, COLUMN, columns);
  product.operands[1] = as_matrix(kernel->operands[0], ROW, INNER, inner);
  product.operands[2] = as_matrix(kernel->operands[1], shape->transposed ? INNER : COLUMN,
                                  shape->transposed ? COLUMN : INNER, shape->inputs);
  return product;
}

/* Shaders index the weights with 31 bits, and a quantised product's inner axis is never split. */
bool can_multiply_weights(const Kernel *kernel) {
  const tnp_linear *shape = &kernel->composite.linear;
  return kernel->operands[0].dtype == TNP_FLOAT32 &&
         (!shape->bits || (shape->inputs * shape->outputs <= MOST_POINTS &&
                           larger(shape->inputs, shape->outputs) <= LONGEST_INNER));
}

static void bind_weights(Shader *shader, const Kernel *kernel, int width) {
  const tnp_linear *shape = &kernel->composite.linear;
  define_number(shader, "BITS", shape->bits);
  define_as(shader, "INPUTS", parameter(shader, shape->inputs));
  define_as(shader, "OUTPUTS", parameter(shader, shape->outputs));
  bind_whole(shader, "weights", &kernel->operands[1], READS, width);
  bind_whole(shader, "scales", &kernel->operands[2], READS, 1);
}

static bool loads_in_packs(const Builder *builder, const Kernel *kernel, int bytes) {
  const tnp_linear *shape = &kernel->composite.linear;
  return shape->group * shape->bits / 8 % bytes == 0 &&
         is_aligned(builder, &kernel->operands[1], bytes);
}

static tnp_status add_few_rows(Builder *builder, const Kernel *kernel) {
  const tnp_linear *shape = &kernel->composite.linear;
  int64_t row_packs = shape->inputs * shape->bits / 8 / PACK_BYTES;
  int64_t lanes = larger(FEW_ROWS, smaller(power_of_two_from(row_packs / 3), MOST_LANES));
  int threads = usual_threads(builder->gpu) / 2;
  Shader shader;
  shader_begin(&shader, builder, kernel, threads, false);
  define_number(&shader, "ROWS", shape->rows);
  define_number(&shader, "LANES", lanes);
  define_as(&shader, "ROW_PACKS", parameter(&shader, row_packs));
  define_as(&shader, "GROUP_PACKS",
            divisor_parameter(&shader, shape->group * shape->bits / 8 / PACK_BYTES));
  bind_whole(&shader, "x", &kernel->operands[0], READS, 4);
  bind_weights(&shader, kernel, PACK_BYTES);
  bind_whole(&shader, "result", &kernel->operands[3], WRITES_COMPUTED, 1);
  shader_include(&shader, "kernels/quantised_rows");
  return shader_finish(&shader, divide_up(shape->outputs, threads / lanes),
                       (double)(shape->inputs * shape->outputs) *
                           (double)(shape->rows + ELEMENT_WORK));
}

tnp_status add_linear(Builder *builder, const Kernel *kernel) {
  const tnp_linear *shape = &kernel->composite.linear;
  Kernel product = product_for(kernel);
  if (!shape->bits)
    return add_matmul(builder, &product);
  if (shape->rows <= FEW_ROWS && !shape->transposed &&
      loads_in_packs(builder, kernel, PACK_BYTES) && is_aligned(builder, &kernel->operands[0], 4))
    return add_few_rows(builder, kernel);

  product.operands[1] = product.operands[2] = (Operand){.dtype = TNP_FLOAT32}; /* as fetched */
  ensure_result_stored(&product);
  Tiling tiling = choose_tiling(builder->gpu, &product);
  bool in_words = loads_in_packs(builder, kernel, 4);
  Shader shader;
  tiles_begin(&shader, builder, &product, &tiling);
  define_real(&shader, TNP_FLOAT32);
  define_factor(&shader, 1, true);
  define_factor(&shader, 2, !shape->transposed);
  define_number(&shader, "WHOLE_QUADS", in_words);
  define_as(&shader, "GROUP_LENGTH", divisor_parameter(&shader, shape->group));
  bind_quads(&shader, "x", &kernel->operands[0], TNP_FLOAT32, product.shape[INNER], "INNER_LENGTH");
  bind_weights(&shader, kernel, in_words ? 4 : 1);
  shader_include(&shader, "parts/quantised");
  return tiles_finish(&shader, &tiling);
}
