// A product of float16 matrices on the device's matrix units, summed in float32. Each of a
// workgroup's four subgroups has a quarter of the tile.
//
//   UNIT_ROWS, UNIT_COLUMNS, UNIT_DEPTH  the shape of the device's own product
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#include "parts/tile.glsl"

#define OWN(name) a_##name
#define PANEL_SIDE TILE_ROWS
#define PANEL_SIDE_LENGTH ROW_COUNT
#define PANEL_SIDE_STEP A_SIDE_STEP
#define PANEL_INNER_STEP A_INNER_STEP
#define PANEL_ALONG_INNER A_ALONG_INNER
#define PANEL_PACK pack_of_a
#include "parts/half_panel.glsl"

#define OWN(name) b_##name
#define PANEL_SIDE TILE_COLUMNS
#define PANEL_SIDE_LENGTH COLUMN_COUNT
#define PANEL_SIDE_STEP B_SIDE_STEP
#define PANEL_INNER_STEP B_INNER_STEP
#define PANEL_ALONG_INNER B_ALONG_INNER
#define PANEL_PACK pack_of_b
#include "parts/half_panel.glsl"

#define Left coopmat<float16_t, gl_ScopeSubgroup, UNIT_ROWS, UNIT_DEPTH, gl_MatrixUseA>
#define Right coopmat<float16_t, gl_ScopeSubgroup, UNIT_DEPTH, UNIT_COLUMNS, gl_MatrixUseB>
#define Sums coopmat<float, gl_ScopeSubgroup, UNIT_ROWS, UNIT_COLUMNS, gl_MatrixUseAccumulator>

const int BY_ROWS = gl_CooperativeMatrixLayoutRowMajor, BY_COLUMNS = gl_CooperativeMatrixLayoutColumnMajor;
const uvec2 UNIT = uvec2(UNIT_ROWS, UNIT_COLUMNS), QUARTER = uvec2(TILE_ROWS, TILE_COLUMNS) / 2u;
const uvec2 UNITS_OF_QUARTER = QUARTER / UNIT;
const uint UNIT_QUADS = UNIT.x * UNIT.y / 4u, ROW_QUADS = UNIT.y / 4u;

// The layout of a cooperative matrix is opaque, so the sums reach the epilogue through shared memory.
shared vec4 finished[4u * UNIT_QUADS];

void finish_unit(const uint matrix, const uvec2 corner) {
  subgroupBarrier();
  [[dont_unroll]] for (uint i = gl_SubgroupInvocationID; i < UNIT_QUADS; i += SUBGROUP) {
    vec4 sums = finished[gl_SubgroupID * UNIT_QUADS + i];
    Value quad[4] = Value[](pack(sums.x), pack(sums.y), pack(sums.z), pack(sums.w));
    finish_quad(matrix, corner + uvec2(i / ROW_QUADS, i % ROW_QUADS * 4u), quad);
  }
  subgroupBarrier();
}

void main() {
  uvec2 corner, own = uvec2(gl_SubgroupID / 2u, gl_SubgroupID % 2u) * QUARTER;
  uint matrix = find_tile(corner);
  uvec4 starts = find_matrix(matrix);
  Sums sums[UNITS_OF_QUARTER.x][UNITS_OF_QUARTER.y];
  FOR(i, UNITS_OF_QUARTER.x) FOR(j, UNITS_OF_QUARTER.y) sums[i][j] = Sums(0.0);

  a_prefetch(starts.y, corner.x, 0u);
  b_prefetch(starts.z, corner.y, 0u);
  [[dont_unroll]] for (uint start = 0u, copy = 0u; start < INNER_LENGTH; start += DEPTH, copy ^= 1u) {
    a_share(copy);
    b_share(copy);
    barrier();
    if (start + DEPTH < INNER_LENGTH) {
      a_prefetch(starts.y, corner.x, start + DEPTH);
      b_prefetch(starts.z, corner.y, start + DEPTH);
    }
    FOR(k, DEPTH / UNIT_DEPTH) {
      Left left[UNITS_OF_QUARTER.x];
      FOR(i, UNITS_OF_QUARTER.x)
        coopMatLoad(left[i], a_panels, a_slot(copy, own.x + i * UNIT.x, k * UNIT_DEPTH), a_pitch,
                    A_ALONG_INNER ? BY_ROWS : BY_COLUMNS);
      FOR(j, UNITS_OF_QUARTER.y) {
        Right right;
        coopMatLoad(right, b_panels, b_slot(copy, own.y + j * UNIT.y, k * UNIT_DEPTH), b_pitch,
                    B_ALONG_INNER ? BY_COLUMNS : BY_ROWS);
        FOR(i, UNITS_OF_QUARTER.x) sums[i][j] = coopMatMulAdd(left[i], right, sums[i][j]);
      }
    }
  }

  FOR(i, UNITS_OF_QUARTER.x) FOR(j, UNITS_OF_QUARTER.y) {
    coopMatStore(sums[i][j], finished, gl_SubgroupID * UNIT_QUADS, ROW_QUADS, BY_ROWS);
    finish_unit(matrix, corner + own + uvec2(i, j) * UNIT);
  }
}
