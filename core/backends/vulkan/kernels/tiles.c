#include "backends/vulkan/kernels/tiles.h"

enum { QUAD = 4, SHORTEST_SIDE = 32, LONGEST_SIDE = 128, BUSY_TILES = 128 };

/* Within a part the terms are added sequentially, so LONGEST_PART also bounds the rounding
 * error. */
enum { SHORTEST_SPLIT_INNER = 4096, SHORTEST_PART = 512, LONGEST_PART = 16384 };

/* An epilogue with at most this much work is unrolled for each quad. A longer one runs in a
 * loop. */
enum { SHORT_EPILOGUE_WORK = 5 * ELEMENT_WORK };

static int quads_along(int side) { return side == LONGEST_SIDE ? 2 : 1; }

static Tiling tiling_of(int rows, int columns) {
  int threads = rows / (QUAD * quads_along(rows)) * (columns / (QUAD * quads_along(columns)));
  return (Tiling){rows, columns, .depth = rows + columns > LONGEST_SIDE ? 8 : 16,
                  .threads = threads};
}

static uint32_t panel_bytes(const Tiling *tiling, int words) {
  return 2U * 4 * words * tiling->depth * (tiling->rows + tiling->columns + 2 * QUAD);
}

int64_t tile_count(const Kernel *kernel, const Tiling *tiling) {
  int down = kernel->ndim - 3;
  return points_over(kernel, 0, down) * divide_up(kernel->shape[down], tiling->rows) *
         divide_up(kernel->shape[down + 1], tiling->columns);
}

static int side_for(int64_t length, int longest) {
  return (int)larger(SHORTEST_SIDE, smaller(longest, power_of_two_from(length)));
}

Tiling choose_tiling(const Gpu *gpu, const Kernel *kernel) {
  int down = kernel->ndim - 3, words = words_of(sum_type(kernel)), longest = LONGEST_SIDE / words;
  Tiling tiling =
      tiling_of(side_for(kernel->shape[down], longest), side_for(kernel->shape[down + 1], longest));
  while (larger(tiling.rows, tiling.columns) > SHORTEST_SIDE &&
         (tiling.threads > usual_threads(gpu) ||
          panel_bytes(&tiling, words) > gpu->traits.shared_bytes ||
          tile_count(kernel, &tiling) < BUSY_TILES))
    tiling = tiling.rows > tiling.columns ? tiling_of(tiling.rows / 2, tiling.columns)
                                          : tiling_of(tiling.rows, tiling.columns / 2);
  while (panel_bytes(&tiling, words) > gpu->traits.shared_bytes)
    tiling.depth /= 2;
  return tiling;
}

int64_t inner_length_for(const Gpu *gpu, const Kernel *kernel) {
  Tiling tiling = choose_tiling(gpu, kernel);
  int64_t length = kernel->shape[kernel->ndim - 1],
          wanted_parts = 4 * BUSY_TILES / tile_count(kernel, &tiling);
  if (wanted_parts > 2 && length >= SHORTEST_SPLIT_INNER)
    length = larger(SHORTEST_PART, power_of_two_from(length / wanted_parts));
  return smaller(length, LONGEST_PART);
}

void ensure_result_stored(Kernel *kernel) {
  for (int i = 0; i < kernel->instruction_count; i++)
    if (kernel->instructions[i].code == OP_STORE && kernel->instructions[i].operand == 0)
      return;
  tnp_dtype dtype = kernel->operands[0].dtype;
  int product = push_instruction(kernel, (Instruction){OP_LOAD, dtype, .operand = 0});
  push_instruction(kernel, (Instruction){OP_STORE, dtype, .operand = 0, .inputs = {product}});
}

static void write_epilogue(Shader *shader) {
  const Kernel *kernel = shader->kernel;
  int down = kernel->ndim - 3, across = down + 1;
  Pack pack = widest_pack(shader->builder, kernel, across);
  while (pack.width > QUAD || kernel->shape[across] % pack.width != 0)
    pack.width /= 2;

  Body body;
  body_begin(&body, shader, pack, 1);
  shader_print(shader,
               "void finish(const uint matrix, const uvec2 point, const Value sums[WIDTH]) {\n");
  declare_coordinates(shader, "matrix", 0, down);
  shader_print(shader, "const uint c%d = point.x, c%d = point.y, count = WIDTH;\n", down, across);
  body_locate(&body, "at", NULL, 0, across + 1);
  for (int i = 0; i < kernel->instruction_count; i++) {
    const Instruction *at = &kernel->instructions[i];
    if (at->code != OP_LOAD || at->operand != 0) {
      body_write(&body, i);
      continue;
    }
    Snippet sum =
        snippet("%s(sums[%s])", wrapper_for(at->dtype).text, is_packed(&body, i) ? "lane" : "0");
    body_assign(&body, i, cast_of(sum_type(kernel), at->dtype, sum.text).text);
  }
  shader_print(shader, "}\n");
}

void tiles_begin(Shader *shader, Builder *builder, const Kernel *kernel, const Tiling *tiling) {
  int down = kernel->ndim - 3;
  int64_t inner = kernel->shape[down + 2];
  shader_begin(shader, builder, kernel, tiling->threads, tiling->on_matrix_units);
  shader->general = true;
  write_epilogue(shader);
  define_number(shader, "TILE_ROWS", tiling->rows);
  define_number(shader, "TILE_COLUMNS", tiling->columns);
  define_number(shader, "DEPTH", tiling->depth);
  define_flag(shader, "EVEN_INNER", inner % tiling->depth == 0);
  define_as(shader, "ROW_COUNT", parameter(shader, kernel->shape[down]));
  define_as(shader, "COLUMN_COUNT", parameter(shader, kernel->shape[down + 1]));
  define_as(shader, "INNER_LENGTH", parameter(shader, inner));
  define_as(shader, "TILES_DOWN",
            divisor_parameter(shader, divide_up(kernel->shape[down], tiling->rows)));
  define_as(shader, "TILES_ACROSS",
            divisor_parameter(shader, divide_up(kernel->shape[down + 1], tiling->columns)));
}

void define_factor(Shader *shader, int factor, bool along_inner) {
  const Kernel *kernel = shader->kernel;
  define_flag(shader, factor == 1 ? "A_ALONG_INNER" : "B_ALONG_INNER", along_inner);
  define_as(shader, factor == 1 ? "A_WIDEN(x)" : "B_WIDEN(x)",
            cast_of(kernel->operands[factor].dtype, sum_type(kernel), "(x)"));
}

tnp_status tiles_finish(Shader *shader, const Tiling *tiling) {
  const Kernel *kernel = shader->kernel;
  tnp_dtype dtype = sum_type(kernel);
  define_number(shader, "SUM_WORDS", words_of(dtype));
  define_number(shader, "QUADS_DOWN", quads_along(tiling->rows));
  define_number(shader, "QUADS_ACROSS", quads_along(tiling->columns));
  define_number(shader, "LONG_EPILOGUE", work_per_point(kernel) > SHORT_EPILOGUE_WORK);
  define_as(shader, "ACCUMULATE", function_for("accumulate", dtype));
  shader_include(shader, tiling->on_matrix_units ? "kernels/half_product" : "kernels/product");
  int inner = kernel->ndim - 1;
  double per_sum = (double)kernel->shape[inner] * arithmetic_work(dtype) + work_per_point(kernel);
  return shader_finish(shader, tile_count(kernel, tiling),
                       (double)points_over(kernel, 0, inner) * per_sum);
}
