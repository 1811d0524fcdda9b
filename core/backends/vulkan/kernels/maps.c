/* Elementwise kernels. */
#include <stdlib.h>

#include "backends/vulkan/kernels/kernels.h"

/* Small kernels are padded to this many axes, so that they share pipelines. */
enum { GENERAL_NDIM = 4 };

enum { TILE = 32, TILE_SLOTS = TILE * (TILE + 1) };

static tnp_status add_straight(Builder *builder, Kernel *kernel) {
  int64_t points = points_over(kernel, 0, kernel->ndim);
  bool general = points <= FEW_POINTS;
  while (general && kernel->ndim < GENERAL_NDIM)
    prepend_axis(kernel, 1);
  int last = kernel->ndim - 1, threads = usual_threads(builder->gpu);
  Pack pack = general ? (Pack){last, 1} : widest_pack(builder, kernel, last);
  while (last > 0 && pack.width > 1 && kernel->shape[last] % pack.width != 0)
    pack.width /= 2;

  Shader shader;
  Body body;
  shader_begin(&shader, builder, kernel, threads, false);
  shader.general = general;
  body_begin(&body, &shader, pack, 0);
  define_as(&shader, "POINT_COUNT", parameter(&shader, points));
  define_flag(&shader, "EVEN", !general && points % (threads * pack.width) == 0);
  define_flag(&shader, "RAGGED", points % pack.width != 0);
  shader_include(&shader, "kernels/map");
  shader_print(&shader, "void evaluate(const uint point, const uint count) {\n");
  declare_coordinates(&shader, "point", 0, kernel->ndim);
  body_locate(&body, "at", NULL, 0, kernel->ndim);
  for (int i = 0; i < kernel->instruction_count; i++)
    body_write(&body, i);
  shader_print(&shader, "}\n");
  return shader_finish(&shader, divide_up(points, threads * pack.width),
                       points * work_per_point(kernel));
}

/* The loads that are transposed through shared memory, because they are contiguous along `axis`
 * instead of the last axis. */
typedef struct Staging {
  int axis;
  uint32_t operands;
  int load_count, words;
} Staging;

static int contiguous_long_axis(const Kernel *kernel, const Operand *operand) {
  for (int axis = 0; axis < kernel->ndim; axis++)
    if (llabs(operand->strides[axis]) == 1 && kernel->shape[axis] >= TILE / 2)
      return axis;
  return -1;
}

static Staging find_staging(const Gpu *gpu, const Kernel *kernel) {
  int last = kernel->ndim - 1;
  Staging staging = {.axis = -1};
  if (kernel->shape[last] < TILE / 2 || points_over(kernel, 0, kernel->ndim) <= FEW_POINTS ||
      looping_count(kernel) > 0)
    return staging;
  for (const Instruction *at = kernel->instructions;
       at < kernel->instructions + kernel->instruction_count; at++) {
    const Operand *operand = &kernel->operands[at->operand];
    if (at->code != OP_LOAD || llabs(operand->strides[last]) <= 1)
      continue;
    int axis = contiguous_long_axis(kernel, operand);
    if (axis < 0 || (staging.axis >= 0 && axis != staging.axis))
      continue;
    staging = (Staging){axis, staging.operands | 1U << at->operand, staging.load_count + 1,
                        (int)larger(staging.words, words_of(at->dtype))};
  }
  bool fits = 4U * TILE_SLOTS * staging.load_count * staging.words <= gpu->traits.shared_bytes;
  return fits ? staging : (Staging){.axis = -1};
}

static void begin_tile_function(Body *body, const char *name) {
  int down = body->shader->kernel->ndim - 2;
  shader_print(body->shader, "void %s(const uint matrix, const uvec2 point, const uint slot) {\n",
               name);
  declare_coordinates(body->shader, "matrix", 0, down);
  shader_print(body->shader, "uint c%d = point.x, c%d = point.y;\n", down, down + 1);
  body_locate(body, "at", NULL, 0, down + 2);
}

static void write_tile_functions(Body *body, const Staging *staging) {
  const Kernel *kernel = body->shader->kernel;
  for (int evaluates = 0; evaluates < 2; evaluates++) {
    begin_tile_function(body, evaluates ? "evaluate" : "stage");
    for (int i = 0, first_slot = 0; i < kernel->instruction_count; i++) {
      const Instruction *at = &kernel->instructions[i];
      bool staged = at->code == OP_LOAD && staging->operands >> at->operand & 1;
      if (staged && evaluates)
        body_assign(body, i,
                    snippet("shared_value(slot + %d, %d)", first_slot, words_of(at->dtype)).text);
      else if (staged || evaluates)
        body_write(body, i);
      if (staged && !evaluates)
        shader_print(body->shader, "share(slot + %d, v%d, %d);\n", first_slot, i,
                     words_of(at->dtype));
      first_slot += staged ? TILE_SLOTS : 0;
    }
    shader_print(body->shader, "}\n");
  }
}

static tnp_status add_transposing(Builder *builder, Kernel *kernel, const Staging *staging) {
  int down = kernel->ndim - 2, across = down + 1;
  swap_axes(kernel, staging->axis, down);
  int64_t tiles_down = divide_up(kernel->shape[down], TILE),
          tiles_across = divide_up(kernel->shape[across], TILE);

  Shader shader;
  Body body;
  shader_begin(&shader, builder, kernel, usual_threads(builder->gpu), false);
  body_begin(&body, &shader, (Pack){across, 1}, 0);
  define_number(&shader, "TILE", TILE);
  define_number(&shader, "SHARED_SLOTS", TILE_SLOTS * staging->load_count);
  define_number(&shader, "SHARED_WORDS", staging->words);
  define_as(&shader, "HEIGHT", parameter(&shader, kernel->shape[down]));
  define_as(&shader, "BREADTH", parameter(&shader, kernel->shape[across]));
  define_as(&shader, "TILES_DOWN", divisor_parameter(&shader, tiles_down));
  define_as(&shader, "TILES_ACROSS", divisor_parameter(&shader, tiles_across));
  shader_include(&shader, "kernels/transposing_map");
  write_tile_functions(&body, staging);
  return shader_finish(&shader, points_over(kernel, 0, down) * tiles_down * tiles_across,
                       points_over(kernel, 0, kernel->ndim) * work_per_point(kernel));
}

static tnp_status add_piece(Builder *builder, const Kernel *piece, const void *context) {
  (void)context;
  Kernel kernel = *piece;
  kernel_merge_axes(&kernel);
  Staging staging = find_staging(builder->gpu, &kernel);
  return staging.axis >= 0 ? add_transposing(builder, &kernel, &staging)
                           : add_straight(builder, &kernel);
}

tnp_status add_map(Builder *builder, const Kernel *kernel) {
  if (!can_fuse(builder->gpu, kernel))
    return add_unfused(builder, kernel);
  return add_in_pieces(builder, kernel, kernel->ndim, MOST_POINTS, add_piece, NULL);
}

tnp_status add_copying(Builder *builder, const Kernel *like, Operand target, Operand source) {
  Kernel copy = blank_kernel(FAMILY_MAP, like, like->ndim);
  push_store(&copy, target, push_load(&copy, source));
  return add_map(builder, &copy);
}
