/* Attention and its gradients, with no stored scores: see shaders/kernels/attention.glsl. */
#include "backends/vulkan/kernels/quads.h"

typedef enum Role { OUTPUT, BY_Q, BY_K, BY_V } Role;

enum { SMALL_SIDE = 32, LARGE_SIDE = 64, CHUNK = 16, WIDEST_SLAB_BYTES = 512 };
enum { BUSY_GROUPS = 128, MOST_PARTS = 64 };

enum { MOST_LOOP_STEPS = 60000 }; /* on a device that limits them */

/* How one role's result is cut among workgroups. */
typedef struct AttentionTiling {
  int64_t own, width; /* the rows and columns of each matrix */
  int64_t side, slab, parts;
} AttentionTiling;

static int64_t matrix_count(const tnp_attention *shape) {
  return shape->batches * shape->key_heads;
}

static int64_t row_count(const tnp_attention *shape) {
  return shape->heads / shape->key_heads * shape->queries;
}

static int64_t shared_bytes(int64_t side, int item_size) {
  int64_t staged = larger(2 * side * (CHUNK + 4) * item_size, CHUNK * (int64_t)WIDEST_SLAB_BYTES);
  return staged + side * (side + 4) * item_size;
}

static int64_t group_count(const tnp_attention *shape, const AttentionTiling *tiling) {
  return matrix_count(shape) * divide_up(tiling->own, tiling->side) *
         divide_up(tiling->width, tiling->slab) * tiling->parts;
}

bool can_attend(const Gpu *gpu, const Kernel *kernel) {
  const tnp_attention *shape = &kernel->composite.attention;
  int64_t longest =
      larger(shape->keys, kernel->composite.kind == TNP_ATTENTION ? 0 : row_count(shape));
  int64_t steps = divide_up(longest, SMALL_SIDE) * ((shape->depth + shape->value_depth) / 2 + 64);
  return kernel->operand_count <= gpu->traits.binding_count &&
         (steps <= MOST_LOOP_STEPS || !gpu->traits.limits_loops) &&
         shared_bytes(SMALL_SIDE, type_info[kernel->operands[0].dtype].size) <=
             gpu->traits.shared_bytes;
}

static AttentionTiling choose_tiles(const Gpu *gpu, const Kernel *kernel, Role role) {
  const tnp_attention *shape = &kernel->composite.attention;
  int item_size = type_info[kernel->operands[0].dtype].size;
  AttentionTiling tiling = {.own = role >= BY_K ? shape->keys : row_count(shape),
                            .width =
                                role == OUTPUT || role == BY_V ? shape->value_depth : shape->depth,
                            .side = LARGE_SIDE,
                            .parts = 1};
  tiling.slab = smaller(round_up(tiling.width, LARGE_SIDE), WIDEST_SLAB_BYTES / item_size);
  if (tiling.own > SMALL_SIDE && group_count(shape, &tiling) >= BUSY_GROUPS &&
      usual_threads(gpu) >= 256 && shared_bytes(LARGE_SIDE, item_size) <= gpu->traits.shared_bytes)
    return tiling;
  tiling.side = SMALL_SIDE;
  tiling.slab = smaller(round_up(tiling.width, SMALL_SIDE), tiling.slab);
  /* Decoding has too few queries to occupy a device, so the keys are split among workgroups too. */
  if (role == OUTPUT && tiling.own <= SMALL_SIDE)
    tiling.parts = smaller(smaller(divide_up(BUSY_GROUPS, group_count(shape, &tiling)), MOST_PARTS),
                           divide_up(shape->keys, 2 * (int64_t)SMALL_SIDE));
  return tiling;
}

static void define_geometry(Shader *shader, const tnp_attention *shape,
                            const AttentionTiling *tiling) {
  define_number(shader, "SIDE", tiling->side);
  define_number(shader, "SLAB", tiling->slab);
  define_as(shader, "RESULT_WIDTH", parameter(shader, tiling->width));
  define_as(shader, "DEPTH", parameter(shader, shape->depth));
  define_as(shader, "VALUE_DEPTH", parameter(shader, shape->value_depth));
  define_number(shader, "HAS_LENGTHS", shape->has_lengths);
  define_as(shader, "CAUSAL", parameter(shader, shape->causal));
  define_as(shader, "ROWS", parameter(shader, row_count(shape)));
  define_as(shader, "KEYS", parameter(shader, shape->keys));
  define_as(shader, "QUERIES", divisor_parameter(shader, shape->queries));
  define_as(shader, "HEADS", divisor_parameter(shader, shape->heads));
  define_as(shader, "KEY_HEADS", divisor_parameter(shader, shape->key_heads));
  define_as(shader, "TILES", divisor_parameter(shader, divide_up(tiling->own, tiling->side)));
  define_as(shader, "SLABS", divisor_parameter(shader, divide_up(tiling->width, tiling->slab)));
  define_as(shader, "PARTS", divisor_parameter(shader, tiling->parts));
}

static void bind_inputs(Shader *shader, Role role) {
  const tnp_attention *shape = &shader->kernel->composite.attention;
  const Operand *next = shader->kernel->operands;
  tnp_dtype real = next->dtype;
  bind_quads(shader, "q", next++, real, shape->depth, "DEPTH");
  bind_quads(shader, "k", next++, real, shape->depth, "DEPTH");
  bind_quads(shader, "v", next++, real, shape->value_depth, "VALUE_DEPTH");
  if (shape->has_lengths)
    bind_whole(shader, "lengths", next++, READS, 1);
  if (shape->has_mask) {
    define_flag(shader, "MASK_IS_BOOL", next->dtype == TNP_BOOL);
    define_as(shader, "MASK_BATCH_STEP", parameter(shader, shape->mask_batch_step));
    define_as(shader, "MASK_HEAD_STEP", parameter(shader, shape->mask_head_step));
    define_as(shader, "MASK_QUERY_STEP", parameter(shader, shape->mask_query_step));
    bind_whole(shader, "mask", next++, READS, 1);
  }
  if (role == OUTPUT)
    return;
  bind_quads(shader, "g", next++, real, shape->value_depth, "VALUE_DEPTH");
  bind_whole(shader, "log_sums", next++, READS, 1);
  bind_whole(shader, "offsets", next, READS, 1);
}

/* For the role OUTPUT, results[1] receives the log sums. */
static tnp_status add_role(Builder *builder, const Kernel *kernel, Role role,
                           const AttentionTiling *tiling, const Operand *results) {
  const tnp_attention *shape = &kernel->composite.attention;
  tnp_dtype real = kernel->operands[0].dtype;
  uint64_t scale[2];
  store_number(real, shape->scale, scale);
  Shader shader;
  shader_begin(&shader, builder, kernel, (int)(tiling->side * tiling->side / 16), false);
  define_real(&shader, real);
  define_number(&shader, "ROLE", role);
  define_as(&shader, "SCALE", value_parameter(&shader, scale, type_info[real].size));
  define_geometry(&shader, shape, tiling);
  bind_inputs(&shader, role);
  int pack = has_whole_quads(builder, results, tiling->width) ? 4 : 1;
  define_number(&shader, "RESULT_PACK", pack);
  bind_whole(&shader, "result", results, WRITES_COMPUTED, pack);
  if (role == OUTPUT)
    bind_whole(&shader, "log_sums", results + 1, WRITES_COMPUTED, 1);
  shader_include(&shader, "kernels/attention");
  int64_t groups = group_count(shape, tiling);
  int64_t others = role >= BY_K ? row_count(shape) : shape->keys / tiling->parts;
  int64_t per_score = shape->depth + shape->value_depth + tiling->slab + ELEMENT_WORK;
  double scores = (double)(groups * tiling->side) * (double)others;
  return shader_finish(&shader, groups, scores * (double)per_score * arithmetic_work(real));
}

static tnp_status add_in_parts(Builder *builder, const Kernel *kernel,
                               const AttentionTiling *tiling, const Operand *results) {
  tnp_dtype real = results->dtype;
  Operand parts[2];
  for (int i = 0; i < 2; i++) {
    parts[i] = flat_temporary(builder, results[i].strides[0] * tiling->parts, real);
    parts[i].strides[0] = results[i].strides[0] * tiling->parts;
  }
  TRY(add_role(builder, kernel, OUTPUT, tiling, parts));

  Shader shader;
  int threads = usual_threads(builder->gpu);
  shader_begin(&shader, builder, kernel, threads, false);
  define_real(&shader, real);
  define_as(&shader, "PARTS", parameter(&shader, tiling->parts));
  define_as(&shader, "ELEMENT_COUNT", parameter(&shader, results->strides[0]));
  define_as(&shader, "RESULT_WIDTH", divisor_parameter(&shader, tiling->width));
  bind_whole(&shader, "parts", &parts[0], READS, 1);
  bind_whole(&shader, "part_sums", &parts[1], READS, 1);
  bind_whole(&shader, "result", &results[0], WRITES_COMPUTED, 1);
  bind_whole(&shader, "log_sums", &results[1], WRITES_COMPUTED, 1);
  shader_include(&shader, "kernels/attention_parts");
  return shader_finish(&shader, divide_up(results->strides[0], threads),
                       (double)parts->strides[0] * ELEMENT_WORK * arithmetic_work(real));
}

tnp_status add_attention(Builder *builder, const Kernel *kernel) {
  const Operand *results = &kernel->operands[kernel->operand_count - kernel->result_count];
  if (kernel->composite.kind == TNP_ATTENTION) {
    AttentionTiling tiling = choose_tiles(builder->gpu, kernel, OUTPUT);
    int64_t bytes = results->strides[0] * type_info[results->dtype].size;
    tiling.parts = smaller(tiling.parts, builder->gpu->traits.binding_bytes / bytes);
    return tiling.parts > 1 ? add_in_parts(builder, kernel, &tiling, results)
                            : add_role(builder, kernel, OUTPUT, &tiling, results);
  }
  for (Role role = BY_Q; role <= BY_V; role++) {
    AttentionTiling tiling = choose_tiles(builder->gpu, kernel, role);
    TRY(add_role(builder, kernel, role, &tiling, &results[role - BY_Q]));
  }
  return TNP_OK;
}
