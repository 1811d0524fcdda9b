/* The indirect product, for the precision that the includer gives as REAL_BITS. A panel of the
 * right factor is packed into the nearest cache, and a tile of the result is summed in registers.
 */
#ifndef TNP_CPU_KERNELS_COMPOSITES_INDIRECT_TILES_H
#define TNP_CPU_KERNELS_COMPOSITES_INDIRECT_TILES_H

#include "backends/cpu/kernels/composites/indirect.h"
#include "backends/cpu/kernels/composites/sums.h"
#include "backends/cpu/kernels/matmul/matmul.h"

#define UNROLLED _Pragma("GCC unroll 8")

enum {
  WIDEST = VECTOR_BYTES == 64 ? 4 : 2, /* vectors in a tile; the widest has fewer rows */
  TALL = 8,
  SHORT = 6,
  PANEL_VECTORS = 512,
  PANEL_DEPTH = 256
};

/* What the lanes of a vector of sums hold. */
typedef enum LaneUse {
  COLUMNS,
  SEPARATE_COLUMNS, /* likewise, where each column has its own left factor */
  INNER_RUNS        /* parts of one sum, where there are too few columns to fill a vector */
} LaneUse;

typedef struct Panel {
  Reals right[PANEL_VECTORS];
  int64_t inner_offsets[PANEL_DEPTH], right_offsets[PANEL_DEPTH];
  int64_t row_offsets[INDIRECT_ROWS + TALL], result_offsets[INDIRECT_ROWS];
  const Real *source;
  Real *result;
  int64_t rows, depth, last_lanes;
  bool accumulates;
} Panel;

static void list_offsets(const Nest *nest, Range range, int64_t *source, int64_t *other) {
  const int64_t *lengths = nest->lengths, *a = nest->source_steps, *b = nest->other_steps;
  while (range.first < range.end) {
    const int64_t line = range.first / lengths[2], start = range.first % lengths[2];
    const int64_t i = line / lengths[1], j = line % lengths[1];
    const int64_t end = smaller(lengths[2], start + range.end - range.first);
    const int64_t source_line = i * a[0] + j * a[1], other_line = i * b[0] + j * b[1];
    for (int64_t k = start, source_step = a[2], other_step = b[2]; k < end; k++) {
      *source++ = source_line + k * source_step;
      *other++ = other_line + k * other_step;
    }
    range.first += end - start;
  }
}

INLINE Reals load_lanes(const Real *from, int64_t lanes) {
  const char *bytes = (const char *)from;
  return (Reals)(lanes == LANES ? load(bytes) : load_part(bytes, lanes, sizeof(Real), (Bits){0}));
}

static void pack_right(Panel *panel, const Real *right, int64_t step, int64_t columns) {
  Reals *packed = panel->right;
  for (int64_t k = 0; k < panel->depth; k++)
    for (int64_t column = 0; column < columns; column += LANES, packed++) {
      const Real *from = right + panel->right_offsets[k] + column * step;
      const int64_t lanes = smaller(LANES, columns - column);
      *packed = step == 1 ? load_lanes(from, lanes) : step == 0 ? reals(*from) : reals(0);
      for (int64_t lane = 0; step > 1 && lane < lanes; lane++)
        ((Real *)packed)[lane] = from[lane * step];
    }
}

/* Each vector is a run along the inner axis, of one column. */
static void pack_runs(Panel *panel, const Real *right, int64_t step, int64_t columns,
                      int64_t inner_step) {
  Real *packed = (Real *)panel->right;
  for (int64_t k = 0; k < panel->depth; k++)
    for (int64_t column = 0; column < columns; column++)
      for (int lane = 0; lane < LANES; lane++)
        *packed++ = right[panel->right_offsets[k] + column * step + lane * inner_step];
}

INLINE void write_row(const Panel *panel, LaneUse use, Real *target, const Reals *sums,
                      int vectors) {
  UNROLLED for (int v = 0; v < vectors; v++) {
    if (use == INNER_RUNS) {
      target[v] = sum_of_lanes(sums[v]) + (panel->accumulates ? target[v] : 0);
      continue;
    }
    const int64_t lanes = v < vectors - 1 ? LANES : panel->last_lanes;
    Real *part = target + v * (int64_t)LANES;
    const Reals total = panel->accumulates ? sums[v] + load_lanes(part, lanes) : sums[v];
    if (lanes == LANES)
      store((char *)part, (Bits)total);
    else
      store_part((char *)part, lanes, sizeof(Real), (Bits)total);
  }
}

INLINE void multiply_tiles(const Panel *panel, LaneUse use, int vectors, int64_t source_lanes) {
  const int height = vectors == WIDEST ? SHORT : TALL;
  for (int64_t first = 0; first < panel->rows; first += height) {
    const Real *rows[TALL];
    Reals sums[TALL][WIDEST];
    UNROLLED for (int row = 0; row < height; row++) {
      rows[row] = panel->source + panel->row_offsets[first + row];
      UNROLLED for (int v = 0; v < vectors; v++) sums[row][v] = reals(0);
    }
    const Reals *right = panel->right;
    for (int64_t k = 0, depth = panel->depth; k < depth; k++, right += vectors) {
      const int64_t offset = panel->inner_offsets[k];
      UNROLLED for (int row = 0; row < height; row++) {
        const Reals left = use == COLUMNS ? reals(rows[row][offset])
                                          : load_lanes(rows[row] + offset, source_lanes);
        UNROLLED for (int v = 0; v < vectors; v++) {
          sums[row][v] = multiply_add(left, right[v], sums[row][v]);
        }
      }
    }
    UNROLLED for (int row = 0; row < height; row++) {
      if (first + row < panel->rows)
        write_row(panel, use, panel->result + panel->result_offsets[first + row], sums[row],
                  vectors);
    }
  }
}

INLINE void multiply_any_width(const Panel *panel, LaneUse use, int64_t vectors) {
  if (vectors == 1)
    multiply_tiles(panel, use, 1, LANES);
#if VECTOR_BYTES == 64
  else if (vectors == 2)
    multiply_tiles(panel, use, 2, LANES);
  else if (vectors == 3)
    multiply_tiles(panel, use, 3, LANES);
#endif
  else
    multiply_tiles(panel, use, WIDEST, LANES);
}

static void multiply_panel(const Panel *panel, LaneUse use, int64_t vectors) {
  if (use == COLUMNS)
    multiply_any_width(panel, COLUMNS, vectors);
  else if (use == INNER_RUNS)
    multiply_any_width(panel, INNER_RUNS, vectors);
  else if (panel->last_lanes == LANES)
    multiply_tiles(panel, SEPARATE_COLUMNS, 1, LANES);
  else
    multiply_tiles(panel, SEPARATE_COLUMNS, 1, panel->last_lanes);
}

static LaneUse choose_lanes(const IndirectProduct *product, Range inner) {
  const Nest *nest = &product->inner;
  if (product->by_column)
    return SEPARATE_COLUMNS;
  const bool has_runs =
      nest->source_steps[2] == 1 && (nest->lengths[2] | inner.first | inner.end) % LANES == 0;
  return has_runs && product->columns <= LANES / 2 ? INNER_RUNS : COLUMNS;
}

static void multiply_indirect(const IndirectProduct *product, Range rows, Range columns,
                              Range inner) {
  if (rows.first >= rows.end)
    return;
  Panel panel;
  panel.rows = rows.end - rows.first;
  list_offsets(&product->rows, rows, panel.row_offsets, panel.result_offsets);
  for (int spare = 0; spare < TALL; spare++) /* the last tile fills up with the first row */
    panel.row_offsets[panel.rows + spare] = 0;

  const LaneUse use = choose_lanes(product, inner);
  Nest nest = product->inner;
  if (use == INNER_RUNS) {
    nest.lengths[2] /= LANES, nest.source_steps[2] *= LANES, nest.other_steps[2] *= LANES;
    inner = (Range){inner.first / LANES, inner.end / LANES};
  }
  const int64_t per_vector = use == INNER_RUNS ? 1 : LANES, step = product->right_column_step;
  const int64_t width = per_vector * (use == SEPARATE_COLUMNS ? 1 : WIDEST);
  for (int64_t column = columns.first; column < columns.end; column += width) {
    const int64_t count = smaller(width, columns.end - column), vectors = pieces(count, per_vector);
    const int64_t length = inner.end - inner.first;
    const int64_t depth =
        pieces(length, pieces(length, smaller(PANEL_VECTORS / vectors, PANEL_DEPTH)));
    const Real *right = (const Real *)product->right + column * step;
    panel.source = (const Real *)product->source + (use == SEPARATE_COLUMNS ? column : 0);
    panel.result = (Real *)product->result + column;
    panel.last_lanes = count - (vectors - 1) * LANES;
    for (int64_t k = inner.first; k == inner.first || k < inner.end; k += depth) {
      panel.depth = smaller(depth, inner.end - k);
      panel.accumulates = k > inner.first;
      list_offsets(&nest, (Range){k, k + panel.depth}, panel.inner_offsets, panel.right_offsets);
      if (use == INNER_RUNS)
        pack_runs(&panel, right, step, count, product->inner.other_steps[2]);
      else
        pack_right(&panel, right, step, count);
      multiply_panel(&panel, use, vectors);
    }
  }
}

#endif
