/* How a workgroup divides rows among its invocations: see shaders/kernels/rows.glsl. */
#ifndef TNP_VULKAN_KERNELS_ROW_LAYOUT_H
#define TNP_VULKAN_KERNELS_ROW_LAYOUT_H

#include "backends/vulkan/kernels/kernels.h"

typedef struct RowLayout {
  bool general, adjacent;
  int threads, lanes;
  Pack pack;
  int64_t row_count; /* counting a pack of rows as one */
  int64_t steps;     /* packs that each lane takes in a pass */
  int64_t groups;
} RowLayout;

/* Chooses a layout for rows of this length. It may reorder the kernel's outer axes. */
RowLayout lay_out_rows(const Builder *builder, Kernel *kernel, int64_t length);

/* How many elements of a row a lane takes at each step. */
static inline int pack_length(const RowLayout *layout) {
  return layout->adjacent ? layout->pack.width : 1;
}

/* Whether an operand's elements lie closer together along its rows than across them. */
bool rows_are_adjacent(const Kernel *kernel, const Operand *operand, int outer_ndim);

/* The length of the parts into which to split each row, so that several workgroups share it.
 * Returns the whole length if rows need no splitting. */
int64_t part_length_for(const Kernel *kernel, const RowLayout *layout);

/* The settings for one pass of a multi-pass reduction. */
typedef struct RowPart {
  Reducer reducer;
  int64_t length;      /* if not 0, the first axis counts parts of the row, each this long */
  int64_t first_index; /* of the row's first element, if the kernel is a piece of a longer one */
} RowPart;

/* One shader, for a row program that fits. `part` may be NULL. */
tnp_status add_row_shader(Builder *builder, const Kernel *kernel, const RowLayout *layout,
                          const RowPart *part);

#endif
