/* The order of additions depends only on the shape, the layout and the device's limits. */
#include "backends/vulkan/kernels/row_layout.h"

#include <stdlib.h>

/* About what it takes to keep a large GPU's memory busy. */
enum { BUSY_GROUPS = 256, BUSY_INVOCATIONS = 1 << 14 };

enum { USUAL_STEPS = 4, FEWEST_ADJACENT_LANES = 8, FEWEST_ABREAST = 4, MOST_ABREAST = 32 };

/* A lane adds its elements sequentially, so MOST_PART_STEPS also bounds the rounding error. */
enum {
  SHORTEST_PART_STEPS = 16,
  STEPS_WORTH_SPLITTING = 64,
  MOST_PART_STEPS = 256,
  LOOPING_STEPS = 8
};

static const Operand *largest_input(const Kernel *kernel) {
  const Operand *largest = kernel->operands;
  int64_t most = 0;
  for (uint32_t reads = kernel_reads(kernel); reads; reads &= reads - 1) {
    int64_t low, high;
    kernel_operand_span(kernel, __builtin_ctz(reads), &low, &high);
    if (high - low > most) {
      most = high - low;
      largest = &kernel->operands[__builtin_ctz(reads)];
    }
  }
  return largest;
}

/* The outer axis with the operand's smallest stride other than 0, or -1 if there is none. */
static int closest_axis(const Kernel *kernel, const Operand *operand, int outer_ndim) {
  int closest = -1;
  for (int axis = 0; axis < outer_ndim; axis++)
    if (operand->strides[axis] != 0 && kernel->shape[axis] > 1 &&
        (closest < 0 || llabs(operand->strides[axis]) <= llabs(operand->strides[closest])))
      closest = axis;
  return closest;
}

bool rows_are_adjacent(const Kernel *kernel, const Operand *operand, int outer_ndim) {
  int axis = closest_axis(kernel, operand, outer_ndim), last = kernel->ndim - 1;
  return axis < 0 || (kernel->shape[last] > 1 &&
                      llabs(operand->strides[last]) <= llabs(operand->strides[axis]));
}

/* Few choices, so that small kernels share pipelines. */
static int general_lanes(int64_t length, int threads) {
  return length <= 8 ? 1 : length <= 256 ? 32 : threads;
}

static int adjacent_lanes(int64_t rows, int64_t packs, int threads) {
  int64_t most = smaller(threads, power_of_two_from(packs));
  int64_t lanes = larger(FEWEST_ADJACENT_LANES, power_of_two_from(divide_up(packs, USUAL_STEPS)));
  while (lanes < most && rows * lanes < BUSY_INVOCATIONS)
    lanes *= 2;
  return packs <= USUAL_STEPS ? 1 : (int)smaller(lanes, most);
}

static int lanes_abreast(int64_t rows, int64_t length, int threads) {
  int64_t abreast = smaller(MOST_ABREAST, power_of_two_from(rows));
  while (abreast > FEWEST_ABREAST && rows / abreast < BUSY_GROUPS)
    abreast /= 2;
  return (int)smaller(threads / abreast, power_of_two_from(divide_up(length, USUAL_STEPS)));
}

RowLayout lay_out_rows(const Builder *builder, Kernel *kernel, int64_t length) {
  int outer = outer_ndim_of(kernel), last = kernel->ndim - 1;
  int64_t rows = points_over(kernel, 0, outer);
  const Operand *input = largest_input(kernel);
  RowLayout layout = {.general = rows * length <= FEW_POINTS,
                      .threads = usual_threads(builder->gpu),
                      .pack = {last, 1}};
  layout.adjacent = layout.general || rows_are_adjacent(kernel, input, outer);
  if (!layout.adjacent)
    swap_axes(kernel, closest_axis(kernel, input, outer), outer - 1);
  if (!layout.general)
    layout.pack = widest_pack(builder, kernel, layout.adjacent ? last : outer - 1);
  bool may_be_ragged = layout.adjacent && kernel->reduced_ndim == 1;
  while (!may_be_ragged && layout.pack.width > 1 &&
         kernel->shape[layout.pack.axis] % layout.pack.width != 0)
    layout.pack.width /= 2;

  int64_t packs = divide_up(length, pack_length(&layout));
  layout.row_count = layout.adjacent ? rows : rows / layout.pack.width;
  layout.lanes = layout.general    ? general_lanes(length, layout.threads)
                 : layout.adjacent ? adjacent_lanes(rows, packs, layout.threads)
                                   : lanes_abreast(layout.row_count, length, layout.threads);
  layout.steps = divide_up(packs, layout.lanes);
  layout.groups = divide_up(layout.row_count, layout.threads / layout.lanes);
  return layout;
}

int64_t part_length_for(const Kernel *kernel, const RowLayout *layout) {
  enum { WIDEST_PACK = 8 };
  int64_t length = points_over(kernel, outer_ndim_of(kernel), kernel->ndim),
          steps = MOST_PART_STEPS;
  if (looping_count(kernel) > 0)
    steps = LOOPING_STEPS;
  else if (layout->steps > STEPS_WORTH_SPLITTING && layout->groups < BUSY_GROUPS)
    steps = smaller(steps,
                    larger(SHORTEST_PART_STEPS,
                           power_of_two_from(layout->steps * layout->groups / (4 * BUSY_GROUPS))));
  if (layout->steps <= steps)
    return length;
  return round_up(steps * layout->lanes * pack_length(layout), WIDEST_PACK);
}
