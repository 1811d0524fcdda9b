/* Stable sorts. A short row is sorted in shared memory. A long one gets a radix sort, one byte of
 * the key for each pass: count each tile's digits, prefix-sum the counts, and move the elements. */
#include "backends/vulkan/kernels/kernels.h"

enum { DIGITS = 256, ITEMS = 8, WIDEST_SQUAD = 32, MOST_SQUADS = 8 };

/* Rows are sorted in batches of about this many elements, to bound the temporaries. */
enum { BATCH_POINTS = 1 << 26 };

static tnp_dtype sorted_type(const Kernel *kernel) { return kernel->operands[1].dtype; }
static int64_t row_length(const Kernel *kernel) { return kernel->shape[kernel->ndim - 1]; }
static int plane_count(const Kernel *kernel) {
  return words_of(sorted_type(kernel)) + (kernel->code == OP_ARGSORT);
}

/* A complex key has an extra byte that says which of its parts are NaN. */
static int whole_key_bytes(tnp_dtype dtype) {
  return type_info[dtype].size + type_is(dtype, COMPLEXES);
}

static int64_t most_points(const Gpu *gpu, const Kernel *kernel) {
  int64_t bytes = larger(4 * plane_count(kernel), type_info[kernel->operands[0].dtype].size);
  return gpu->traits.binding_bytes / bytes;
}

bool can_sort(const Gpu *gpu, const Kernel *kernel) {
  return row_length(kernel) <= most_points(gpu, kernel);
}

static void begin_sorting(Shader *shader, Builder *builder, const Kernel *kernel, int threads,
                          bool with_subgroups) {
  int last = kernel->ndim - 1;
  tnp_dtype dtype = sorted_type(kernel);
  shader_begin(shader, builder, kernel, threads, with_subgroups);
  shader->general = true;
  define_as(shader, "KEY",
            type_is(dtype, SIGNED) ? snippet("key_%s", type_info[dtype].name)
                                   : function_for("key", dtype));
  define_number(shader, "ITEM_WORDS", words_of(dtype));
  define_number(shader, "GIVES_POSITIONS", kernel->code == OP_ARGSORT);
  define_as(shader, "LENGTH", parameter(shader, row_length(kernel)));
  define_as(shader, "RESULT_STEP", parameter(shader, kernel->operands[0].strides[last]));
  define_as(shader, "SOURCE_STEP", parameter(shader, kernel->operands[1].strides[last]));
  define_walk(shader, "find_row", 0, last);
}

/* How many elements, with their indices, fit the least shared memory that a device may have. */
static int block_length(tnp_dtype dtype) { return words_of(dtype) <= 2 ? 1024 : 512; }

static tnp_status add_short_sort(Builder *builder, const Kernel *kernel) {
  int64_t padded = power_of_two_from(row_length(kernel)),
          rows = points_over(kernel, 0, kernel->ndim - 1);
  int block = block_length(sorted_type(kernel)), log_padded = __builtin_ctzll((uint64_t)padded);
  Shader shader;
  begin_sorting(&shader, builder, kernel, usual_threads(builder->gpu), false);
  bind_operand(&shader, "result", 0, WRITES, 1);
  bind_operand(&shader, "source", 1, READS, 1);
  define_number(&shader, "BLOCK", block);
  define_number(&shader, "KEY_WORDS", divide_up(whole_key_bytes(sorted_type(kernel)), 4));
  define_as(&shader, "LOG_PADDED", parameter(&shader, log_padded));
  define_as(&shader, "ROW_COUNT", parameter(&shader, rows));
  shader_include(&shader, "kernels/short_sort");
  return shader_finish(&shader, divide_up(rows, block / padded),
                       (double)(rows * padded) * ELEMENT_WORK * (1 + log_padded * log_padded));
}

typedef struct RadixSort {
  const Kernel *kernel;
  int key_bytes, squad, threads;
  int64_t rows, tiles;
  Operand planes[2]; /* that even and odd passes write */
  Operand counts, summed_counts;
} RadixSort;

static void bind_whole(Shader *shader, const char *name, const Operand *operand, int64_t count,
                       int use) {
  bind_array(shader, name, operand, (Interval){0, count}, use, 1);
}

static tnp_status add_radix_shader(Builder *builder, const RadixSort *sort, int key_byte,
                                   bool moves) {
  const Kernel *kernel = sort->kernel;
  int64_t points = sort->rows * row_length(kernel), plane_words = points * plane_count(kernel);
  bool to_result = key_byte == sort->key_bytes - 1;
  Shader shader;
  begin_sorting(&shader, builder, kernel, sort->threads, moves);
  if (key_byte == 0)
    bind_operand(&shader, "source", 1, READS, 1);
  else
    bind_whole(&shader, "source", &sort->planes[(key_byte - 1) % 2], plane_words, READS);
  bind_whole(&shader, "counts", moves ? &sort->summed_counts : &sort->counts,
             sort->rows * DIGITS * sort->tiles, moves ? READS : WRITES);
  if (moves && to_result)
    bind_operand(&shader, "result", 0, WRITES, 1);
  else if (moves)
    bind_whole(&shader, "result", &sort->planes[key_byte % 2], plane_words, WRITES);

  define_number(&shader, "FROM_SOURCE", key_byte == 0);
  define_number(&shader, "TO_RESULT", moves && to_result);
  define_number(&shader, "ITEMS", ITEMS);
  define_number(&shader, "SQUAD", sort->squad);
  define_as(&shader, "KEY_BYTE", parameter(&shader, key_byte));
  define_as(&shader, "TILES", divisor_parameter(&shader, sort->tiles));
  shader_include(&shader, moves ? "kernels/radix_move" : "kernels/radix_count");
  return shader_finish(&shader, sort->rows * sort->tiles,
                       (moves ? 8.0 : 2.0) * ELEMENT_WORK * (double)plane_words);
}

static tnp_status add_radix_sort(Builder *builder, const Kernel *kernel, int key_bytes) {
  const Traits *traits = &builder->gpu->traits;
  RadixSort sort = {
      .kernel = kernel, .key_bytes = key_bytes, .rows = points_over(kernel, 0, kernel->ndim - 1)};
  sort.squad =
      traits->subgroup_size > 1 ? (int)smaller(traits->subgroup_size, WIDEST_SQUAD) : WIDEST_SQUAD;
  /* Each squad needs two words of shared memory for each digit. A third word allows for everything
   * else. */
  int squads = traits->shared_bytes >= 3 * 4 * DIGITS * MOST_SQUADS ? MOST_SQUADS : MOST_SQUADS / 2;
  sort.threads = (int)smaller(usual_threads(builder->gpu), squads * sort.squad);
  sort.tiles = divide_up(row_length(kernel), sort.threads * ITEMS);
  for (int i = 0; i < 2 && i < key_bytes - 1; i++)
    sort.planes[i] =
        flat_temporary(builder, sort.rows * row_length(kernel) * plane_count(kernel), TNP_UINT32);

  Kernel sum = {.family = FAMILY_PREFIX_SCAN,
                .code = OP_CUMSUM,
                .ndim = 2,
                .shape = {sort.rows * DIGITS, sort.tiles},
                .operand_count = 2};
  sort.summed_counts = sum.operands[0] = temporary(builder, &sum, 2, TNP_UINT32);
  sort.counts = sum.operands[1] = temporary(builder, &sum, 2, TNP_UINT32);
  int64_t top = builder->scratch_top;
  for (int key_byte = 0; key_byte < key_bytes; key_byte++, builder->scratch_top = top) {
    TRY(add_radix_shader(builder, &sort, key_byte, false));
    TRY(add_prefix_scan(builder, &sum));
    TRY(add_radix_shader(builder, &sort, key_byte, true));
  }
  return TNP_OK;
}

static tnp_status add_batch(Builder *builder, const Kernel *kernel, const void *key_bytes) {
  if (row_length(kernel) <= block_length(sorted_type(kernel)))
    return add_short_sort(builder, kernel);
  return add_radix_sort(builder, kernel, *(const int *)key_bytes);
}

/* An operand whose rows are spread wider than a binding is sorted through a contiguous copy. */
tnp_status add_sort_by_bytes(Builder *builder, const Kernel *kernel, int key_bytes) {
  const Gpu *gpu = builder->gpu;
  int last = kernel->ndim - 1;
  Kernel sort = *kernel, row = *kernel;
  for (int axis = 0; axis < last; axis++)
    row.shape[axis] = 1;
  for (int i = 0; i < 2; i++)
    if (!operand_fits(gpu, &row, i))
      sort.operands[i] = temporary(builder, kernel, kernel->ndim, kernel->operands[i].dtype);

  if (!operand_fits(gpu, &row, 1))
    TRY(add_copying(builder, kernel, sort.operands[1], kernel->operands[1]));
  /* Half, since a row's counts may have more words than its elements. */
  TRY(add_in_pieces(builder, &sort, last, smaller(BATCH_POINTS, most_points(gpu, kernel) / 2),
                    add_batch, &key_bytes));
  return operand_fits(gpu, &row, 0)
             ? TNP_OK
             : add_copying(builder, kernel, kernel->operands[0], sort.operands[0]);
}

tnp_status add_sort(Builder *builder, const Kernel *kernel) {
  return add_sort_by_bytes(builder, kernel, whole_key_bytes(sorted_type(kernel)));
}
