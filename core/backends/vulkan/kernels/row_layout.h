/* How a workgroup divides rows among its invocations: see shaders/kernels/rows.glsl. */
#ifndef TNP_VULKAN_KERNELS_ROW_LAYOUT_H
#define TNP_VULKAN_KERNELS_ROW_LAYOUT_H

#include "backends/vulkan/kernels/kernels.h"

typedef struct RowLayout {
  bool general, adjacent;
  int threads, lanes;
  Pack pack;
  int64_t row_count; /* where a pack of rows is one */
  int64_t steps;     /* packs that each lane takes in a pass */
  int64_t groups;
} RowLayout;

/* For rows of this length. It may reorder the kernel's outer axes. */
RowLayout lay_out_rows(const Builder *builder, Kernel *kernel, int64_t length);

/* How many elements of a row a lane takes at each step. */
static inline int pack_length(const RowLayout *layout) {
  return layout->adjacent ? layout->pack.width : 1;
}

/* Whether an operand's elements lie closer together along its rows than across them. */
bool rows_are_adjacent(const Kernel *kernel, const Operand *operand, int outer_ndim);

/* How long the parts should be that rows are split into, for several workgroups to share. It is the
 * whole length if they need not be. */
int64_t part_length_for(const Kernel *kernel, const RowLayout *layout);

/* What a reduction that is one of several passes does differently. */
typedef struct RowPart {
  Reducer reducer;
  int64_t length;      /* if not 0, the first axis counts parts of the row, each this long */
  int64_t first_index; /* of the row's first element, if the kernel is a piece of a longer one */
} RowPart;

/* One shader, for a row program that fits. `part` may be NULL. */
tnp_status add_row_shader(Builder *builder, const Kernel *kernel, const RowLayout *layout,
                          const RowPart *part);

#endif
