/* Matrix products. Large ones are tiled. A product with a vector, with a skinny matrix, or with
 * little work runs as a row program (multiply, then sum) whose lanes follow the matrix's layout. */
#include <stdlib.h>

#include "backends/vulkan/kernels/row_layout.h"
#include "backends/vulkan/kernels/tiles.h"

enum { NARROW_SIDE = 8, SHALLOW_INNER = 4, LITTLE_WORK = 1 << 21, FEW_TILES = 16 };

/* The most instructions that this file adds to an epilogue: loads, casts, a product, a sum and the
 * result's store. */
enum { ADDED_INSTRUCTIONS = 10 };

/* Adds the term to be summed: the product of the two factors, or just the first factor. */
static int push_term(Kernel *rows, bool multiplies) {
  tnp_dtype dtype = sum_type(rows);
  int factors[2];
  for (int i = 0; i <= multiplies; i++)
    factors[i] =
        push_cast(rows, dtype,
                  push_instruction(
                      rows, (Instruction){OP_LOAD, rows->operands[1 + i].dtype, .operand = 1 + i}));
  return multiplies ? push_operation(rows, OP_MULTIPLY, dtype, factors[0], factors[1]) : factors[0];
}

static Kernel without_instructions(const Kernel *kernel, Family family) {
  Kernel rows = *kernel;
  rows.family = family;
  rows.reduced_ndim = 1;
  rows.instruction_count = 0;
  return rows;
}

static Kernel as_row_program(const Kernel *kernel, bool multiplies) {
  Kernel rows = without_instructions(kernel, FAMILY_ROWS);
  int sum = push_operation(&rows, OP_SUM, sum_type(kernel), push_term(&rows, multiplies), 0);
  int product = push_cast(&rows, kernel->operands[0].dtype, sum), values[MAX_INSTRUCTIONS];
  for (int i = 0; i < kernel->instruction_count; i++) {
    Instruction instruction = kernel->instructions[i];
    for (int k = 0; k < inputs_of(instruction.code); k++)
      instruction.inputs[k] = values[instruction.inputs[k]];
    bool is_product = instruction.code == OP_LOAD && instruction.operand == 0;
    values[i] = is_product ? product : push_instruction(&rows, instruction);
  }
  kernel_merge_axes(&rows);
  return rows;
}

tnp_status add_sum_of_parts(Builder *builder, const Kernel *kernel, Operand parts, int64_t count) {
  int inner = kernel->ndim - 1;
  Kernel sum = *kernel;
  sum.shape[inner] = count;
  sum.operands[1] = parts;
  sum.operands[2] = (Operand){0};
  for (int axis = 0; axis <= inner; axis++)
    sum.operands[1].strides[axis] = parts.strides[axis == inner ? 0 : axis + 1];
  sum = as_row_program(&sum, false);
  return add_rows(builder, &sum);
}

/* Runs the product as a row program or, for a few long sums, as a reduction, which can split a row
 * among workgroups. */
static tnp_status add_dot_products(Builder *builder, const Kernel *kernel) {
  int inner = kernel->ndim - 1;
  Kernel rows = as_row_program(kernel, true);
  RowLayout layout = lay_out_rows(builder, &rows, kernel->shape[inner]);
  bool fits = axis_to_cut(builder->gpu, &rows, rows.ndim, MOST_POINTS) < 0;
  if (fits && part_length_for(&rows, &layout) >= kernel->shape[inner])
    return add_rows(builder, &rows);

  Operand sums = temporary(builder, kernel, inner, sum_type(kernel));
  rows = without_instructions(kernel, FAMILY_REDUCE);
  rows.operand_count = 3;
  rows.operands[0] = sums;
  push_operation(&rows, OP_SUM, sums.dtype, push_term(&rows, true), 0);
  TRY(add_reduce(builder, &rows));

  Kernel finish = *kernel;
  finish.shape[inner] = 1;
  finish.operands[1] = sums;
  finish.operands[2] = (Operand){0};
  rows = as_row_program(&finish, false);
  return add_rows(builder, &rows);
}

/* The kernel's axis for a factor's side: the rows for factor 1, the columns for factor 2. */
static int side_axis(const Kernel *kernel, int factor) { return kernel->ndim - 4 + factor; }

static bool lies_along_inner(const Kernel *kernel, int factor) {
  const int64_t *strides = kernel->operands[factor].strides;
  return llabs(strides[kernel->ndim - 1]) < llabs(strides[side_axis(kernel, factor)]);
}

static bool loads_in_packs(const Builder *builder, const Kernel *kernel, int factor, int width) {
  int axis = lies_along_inner(kernel, factor) ? kernel->ndim - 1 : side_axis(kernel, factor);
  Kernel load = blank_kernel(FAMILY_MAP, kernel, kernel->ndim);
  push_load(&load, kernel->operands[factor]);
  return kernel->shape[axis] % width == 0 && widest_pack(builder, &load, axis).width >= width;
}

/* Chooses a tiling for cooperative matrices, if they apply: four subgroups, each with up to 4 by 4
 * of the device's matrix tiles. */
static bool choose_matrix_units(const Builder *builder, const Kernel *kernel, Tiling *tiling) {
  enum { SUBGROUPS = 4, HALVES_IN_PACK = 8, BUSY_TILES = 64 };
  const Traits *traits = &builder->gpu->traits;
  const MatrixUnit *unit = &traits->matrix_unit;
  for (int factor = 1; factor <= 2; factor++)
    if (!unit->rows || kernel->operands[factor].dtype != TNP_FLOAT16 ||
        !loads_in_packs(builder, kernel, factor, HALVES_IN_PACK))
      return false;
  for (int units = 4; units >= 2; units /= 2) {
    Tiling tried = {2 * units * unit->rows, 2 * units * unit->columns, 2 * unit->depth,
                    SUBGROUPS * traits->subgroup_size, true};
    int halves = (tried.rows + tried.columns + 2 * HALVES_IN_PACK) * (tried.depth + HALVES_IN_PACK);
    uint32_t bytes = 2 * 2 * halves + 4 * SUBGROUPS * unit->rows * unit->columns;
    if (bytes <= traits->shared_bytes && tried.threads <= usual_threads(builder->gpu) &&
        (units == 2 || tile_count(kernel, &tried) >= BUSY_TILES)) {
      *tiling = tried;
      return true;
    }
  }
  return false;
}

static void define_fetch(Shader *shader, int factor, const Tiling *tiling) {
  const Kernel *kernel = shader->kernel;
  const int64_t *strides = kernel->operands[factor].strides;
  const char *name = factor == 1 ? "a" : "b", capital = factor == 1 ? 'A' : 'B';
  int width = tiling->on_matrix_units                              ? 8
              : loads_in_packs(shader->builder, kernel, factor, 4) ? 4
                                                                   : 1;
  bool along_inner = lies_along_inner(kernel, factor);
  bind_operand(shader, name, factor, READS, width);
  define_factor(shader, factor, along_inner);
  const Snippet one = {"1u"};
  define_as(shader, snippet("%c_SIDE_STEP", capital).text,
            width > 1 && !along_inner ? one
                                      : parameter(shader, strides[side_axis(kernel, factor)]));
  define_as(shader, snippet("%c_INNER_STEP", capital).text,
            width > 1 && along_inner ? one : parameter(shader, strides[kernel->ndim - 1]));
  if (!tiling->on_matrix_units)
    shader_print(shader, "FETCH_%s(%s, %d, %c_ALONG_INNER, %s, %c_SIDE_STEP, %c_INNER_STEP)\n",
                 width > 1 ? "PACKS" : "ITEMS", name, factor, capital,
                 factor == 1 ? "ROW_COUNT" : "COLUMN_COUNT", capital, capital);
}

static tnp_status add_shader(Builder *builder, const Kernel *kernel, const void *context) {
  (void)context;
  Tiling tiling;
  if (!choose_matrix_units(builder, kernel, &tiling))
    tiling = choose_tiling(builder->gpu, kernel);
  Shader shader;
  tiles_begin(&shader, builder, kernel, &tiling);
  if (tiling.on_matrix_units) {
    const MatrixUnit *unit = &builder->gpu->traits.matrix_unit;
    define_number(&shader, "UNIT_ROWS", unit->rows);
    define_number(&shader, "UNIT_COLUMNS", unit->columns);
    define_number(&shader, "UNIT_DEPTH", unit->depth);
  }
  define_walk(&shader, "find_matrix", 0, kernel->ndim - 3);
  shader_include(&shader, "parts/matrices");
  define_fetch(&shader, 1, &tiling);
  define_fetch(&shader, 2, &tiling);
  return tiles_finish(&shader, &tiling);
}

static tnp_status add_tiles(Builder *builder, const Kernel *kernel) {
  return add_in_pieces(builder, kernel, kernel->ndim - 1, INT64_MAX, add_shader, NULL);
}

static Kernel plain_product(const Kernel *kernel, Operand result) {
  Kernel product = *kernel;
  product.operand_count = 3;
  product.instruction_count = 0;
  product.operands[0] = result;
  ensure_result_stored(&product);
  return product;
}

/* Multiplies each `length` of the inner axis on its own, and sums the products. */
static tnp_status add_split(Builder *builder, const Kernel *kernel, int64_t length) {
  int inner = kernel->ndim - 1;
  int64_t whole = kernel->shape[inner] / length, rest = kernel->shape[inner] % length;
  Kernel parts = folded(kernel, inner, length);
  parts.shape[0] += rest > 0;
  parts = plain_product(&parts, temporary(builder, &parts, parts.ndim - 1, sum_type(kernel)));
  Kernel piece = piece_of(&parts, 0, 0, whole);
  TRY(add_tiles(builder, &piece));
  if (rest > 0) {
    piece = piece_of(&parts, 0, whole, 1);
    piece.shape[inner + 1] = rest;
    TRY(add_tiles(builder, &piece));
  }
  return add_sum_of_parts(builder, kernel, parts.operands[0], parts.shape[0]);
}

static bool suits_tiles(const Gpu *gpu, const Kernel *kernel) {
  int down = kernel->ndim - 3;
  Tiling tiling = choose_tiling(gpu, kernel);
  bool little = tile_count(kernel, &tiling) < FEW_TILES &&
                points_over(kernel, 0, kernel->ndim) <= LITTLE_WORK;
  bool on_units = gpu->traits.matrix_unit.rows && kernel->operands[1].dtype == TNP_FLOAT16;
  return smaller(kernel->shape[down], kernel->shape[down + 1]) >= NARROW_SIDE &&
         (!little || on_units);
}

/* The kernel's epilogue must store its result. */
static tnp_status add_product(Builder *builder, const Kernel *kernel) {
  const Gpu *gpu = builder->gpu;
  int inner = kernel->ndim - 1;
  int64_t length = inner_length_for(gpu, kernel);
  for (int i = 1; i <= 2; i++)
    length = smaller(
        length, length_that_fits(gpu, &kernel->operands[i], kernel->operands[i].strides[inner]));
  bool splits = length < kernel->shape[inner];
  if (!suits_tiles(gpu, kernel) || length < SHALLOW_INNER ||
      (splits && kernel->ndim == MAX_KERNEL_DIMS))
    return add_dot_products(builder, kernel);
  return splits ? add_split(builder, kernel, length) : add_tiles(builder, kernel);
}

tnp_status add_matmul(Builder *builder, const Kernel *kernel) {
  Kernel product = *kernel;
  if (kernel->instruction_count + ADDED_INSTRUCTIONS <= MAX_INSTRUCTIONS &&
      looping_count(kernel) == 0 && can_fuse(builder->gpu, kernel)) {
    ensure_result_stored(&product);
    return add_product(builder, &product);
  }
  product = plain_product(kernel, kernel->operands[0]);
  TRY(add_product(builder, &product));
  Kernel epilogue = *kernel;
  epilogue.family = FAMILY_MAP;
  epilogue.ndim--;
  return add_map(builder, &epilogue);
}
