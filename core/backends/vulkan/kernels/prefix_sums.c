/* Prefix sums and products. A long row is split into blocks and takes three passes: each block's
 * total, a scan of the totals, and a scan of each block starting from the total before it. */
#include "backends/vulkan/kernels/row_layout.h"

enum { FEWEST_ITEMS = 4, PACKS_PER_LANE = 2, MOST_TEAMS = 16 };
enum { BUSY_INVOCATIONS = 1 << 16, SHORTEST_BLOCK_STEPS = 8, LONGEST_BLOCK_STEPS = 64 };

typedef struct Scan {
  Reducer reducer;
  bool totals_only, exclusive;
  bool gives_states;
} Scan;

/* A row whose elements are not adjacent in memory gets one lane, so that neighbouring invocations
 * read neighbouring rows. */
static int lanes_for(const Gpu *gpu, const Kernel *kernel, int items) {
  int last = kernel->ndim - 1;
  if (!rows_are_adjacent(kernel, &kernel->operands[1], last) || kernel->shape[last] <= 2 * items)
    return 1;
  int64_t most = smaller(usual_threads(gpu), MOST_TEAMS * gpu->traits.subgroup_size);
  return (int)smaller(most,
                      larger(MOST_TEAMS, power_of_two_from(divide_up(kernel->shape[last], items))));
}

static int pack_width(const Builder *builder, const Kernel *kernel, const Scan *scan) {
  if (points_over(kernel, 0, kernel->ndim) <= FEW_POINTS)
    return 1;
  Kernel accesses = blank_kernel(FAMILY_MAP, kernel, kernel->ndim);
  int value = push_load(&accesses, kernel->operands[1]);
  if (!scan->totals_only)
    push_store(&accesses, kernel->operands[0], value);
  bool moves = kernel->operands[1].strides[kernel->ndim - 1] != 0;
  return moves ? widest_pack(builder, &accesses, kernel->ndim - 1).width : 1;
}

/* The operands are the result, the source and, if there are three, the carries. */
static tnp_status add_shader(Builder *builder, const Kernel *kernel, const void *context) {
  const Scan *scan = context;
  int last = kernel->ndim - 1, threads = usual_threads(builder->gpu),
      width = pack_width(builder, kernel, scan);
  int items = (int)larger(FEWEST_ITEMS, PACKS_PER_LANE * width),
      lanes = lanes_for(builder->gpu, kernel, items);
  int64_t rows = points_over(kernel, 0, last);

  Shader shader;
  shader_begin(&shader, builder, kernel, threads, lanes > 1);
  shader.general = width == 1;
  bind_operand(&shader, "result", 0, scan->gives_states ? WRITES : WRITES_COMPUTED,
               scan->totals_only ? 1 : width);
  bind_operand(&shader, "source", 1, READS, width);
  if (kernel->operand_count > 2)
    bind_operand(&shader, "carries", 2, READS, 1);
  define_number(&shader, "CARRIED", kernel->operand_count > 2);
  define_number(&shader, "TOTALS_ONLY", scan->totals_only);
  define_number(&shader, "EXCLUSIVE", scan->exclusive);
  define_number(&shader, "LANES", lanes);
  define_number(&shader, "WIDTH", width);
  define_number(&shader, "ITEMS", items);
  define_number(&shader, "STATE_WORDS", words_of(scan->reducer.state));
  define_as(&shader, "ENTER", scan->reducer.enter);
  define_as(&shader, "COMBINE", scan->reducer.combine);
  define_as(&shader, "FINISH", scan->reducer.finish);
  define_as(&shader, "IDENTITY",
            value_parameter(&shader, scan->reducer.identity, type_info[scan->reducer.state].size));
  define_as(&shader, "ROW_COUNT", parameter(&shader, rows));
  define_as(&shader, "LENGTH", parameter(&shader, kernel->shape[last]));
  define_as(&shader, "RESULT_STEP", distance(&shader, kernel->operands[0].strides[last]));
  define_as(&shader, "SOURCE_STEP", distance(&shader, kernel->operands[1].strides[last]));
  define_walk(&shader, "find_row", 0, last);
  shader_include(&shader, "kernels/prefix_scan");
  return shader_finish(&shader, divide_up(rows, threads / lanes),
                       4.0 * ELEMENT_WORK * (double)(rows * kernel->shape[last]));
}

static tnp_status add_short_rows(Builder *builder, const Kernel *kernel, const Scan *scan) {
  return add_in_pieces(builder, kernel, kernel->ndim - 1, MOST_POINTS, add_shader, scan);
}

static tnp_status add_scan(Builder *builder, const Kernel *kernel, const Scan *scan);

/* Computes the state that each block starts from, including a shorter last block. */
static tnp_status add_carries(Builder *builder, const Kernel *blocks, const Scan *scan,
                              Operand *carries) {
  int last = blocks->ndim - 1;
  Kernel pass = *blocks;
  pass.shape[0]++;
  Operand totals = temporary(builder, &pass, last, scan->reducer.state);
  *carries = temporary(builder, &pass, last, scan->reducer.state);
  pass.shape[0]--;
  pass.operands[0] = totals;
  Reducer partial = giving_states(scan->reducer);
  TRY(add_short_rows(builder, &pass, &(Scan){partial, .totals_only = true, .gives_states = true}));

  pass.operands[0] = *carries;
  pass.operands[1] = totals;
  pass.shape[0]++;
  pass.shape[last] = 1;
  swap_axes(&pass, 0, last);
  kernel_merge_axes(&pass);
  return add_scan(builder, &pass,
                  &(Scan){taking_states(partial), .exclusive = true, .gives_states = true});
}

static tnp_status add_in_blocks(Builder *builder, const Kernel *kernel, const Scan *scan,
                                int64_t length) {
  int last = kernel->ndim - 1;
  Kernel blocks = folded(kernel, last, length);
  Operand carries;
  TRY(add_carries(builder, &blocks, scan, &carries));
  blocks.operands[blocks.operand_count++] = carries;
  TRY(add_short_rows(builder, &blocks, scan));

  Kernel tail = piece_of(&blocks, 0, blocks.shape[0], 1);
  tail.shape[last + 1] = kernel->shape[last] % length;
  return tail.shape[last + 1] > 0 ? add_short_rows(builder, &tail, scan) : TNP_OK;
}

/* For a row whose stride is so large that a block of it would not fit a binding. */
static tnp_status add_through_copies(Builder *builder, const Kernel *kernel, const Scan *scan) {
  Kernel packed = *kernel;
  for (int i = 0; i < 2; i++)
    packed.operands[i] = temporary(builder, kernel, kernel->ndim, kernel->operands[i].dtype);
  TRY(add_copying(builder, kernel, packed.operands[1], kernel->operands[1]));
  TRY(add_scan(builder, &packed, scan));
  return add_copying(builder, kernel, kernel->operands[0], packed.operands[0]);
}

static tnp_status add_scan(Builder *builder, const Kernel *kernel, const Scan *scan) {
  int last = kernel->ndim - 1;
  int64_t step_length = lanes_for(builder->gpu, kernel, FEWEST_ITEMS) * FEWEST_ITEMS;
  int64_t steps =
      power_of_two_from(points_over(kernel, 0, kernel->ndim) / FEWEST_ITEMS / BUSY_INVOCATIONS);
  int64_t length = smaller(larger(steps, SHORTEST_BLOCK_STEPS), LONGEST_BLOCK_STEPS) * step_length;
  if (kernel->shape[last] <= 2 * length)
    length = kernel->shape[last];
  for (int i = 0; i < 2; i++)
    length = smaller(length, length_that_fits(builder->gpu, &kernel->operands[i],
                                              kernel->operands[i].strides[last]));
  if (kernel->shape[last] <= length)
    return add_short_rows(builder, kernel, scan);
  return length < SHORTEST_BLOCK_STEPS ? add_through_copies(builder, kernel, scan)
                                       : add_in_blocks(builder, kernel, scan, length);
}

tnp_status add_prefix_scan(Builder *builder, const Kernel *kernel) {
  return add_scan(builder, kernel,
                  &(Scan){.reducer = reducer_for(kernel->code, kernel->operands[0].dtype)});
}
