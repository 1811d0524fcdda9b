// A convolution as a product whose factors are fetched straight from the images, with no matrix of
// patches. This gives kernels/product.glsl its fetches. The arrays are in core/binding/composites.h.
//
//   WANTED    rows             inner              columns
//   features  windows          taps and inputs    outputs
//   images    pixels           taps and outputs   inputs
//   filters   taps and inputs  windows            outputs
//
// A matrix is a set, a group and, for the filters, a PART of the windows. Pairs are (down, across).
// All lengths except IMAGES are divisors: see parts/workgroup.glsl.

struct Matrix {
  uint set, group, first_window;
};

Matrix matrix_at(uint index) {
  uint group = split_off(index, GROUPS), set = split_off(index, SETS);
  return Matrix(set, group, index * INNER_LENGTH);
}

// Takes the last two coordinates off an index, as split_off does one.
uvec2 split_point(inout uint index, const uvec3 height, const uvec3 breadth) {
  uint across = split_off(index, breadth);
  return uvec2(split_off(index, height), across);
}

// Each of these gives an element's index, and whether there is such an element.

bool find_pixel(const Matrix matrix, uint window, uint tap, out uint index) {
  uint channel = split_off(tap, INPUTS);
  uvec2 corner = split_point(window, WINDOWS_DOWN, WINDOWS_ACROSS) * STRIDE - BEFORE;
  uvec2 at = corner + split_point(tap, TAPS_DOWN, TAPS_ACROSS) * DILATION;
  uint pixel = ((matrix.set * IMAGES + window) * HEIGHT.x + at.x) * BREADTH.x + at.y;
  index = (pixel * GROUPS.x + matrix.group) * INPUTS.x + channel;
  return window < IMAGES && tap == 0u && at.x < HEIGHT.x && at.y < BREADTH.x;
}

bool find_feature(const Matrix matrix, const uint window, const uint channel, out uint index) {
  uint windows = IMAGES * WINDOWS_DOWN.x * WINDOWS_ACROSS.x;
  index = ((matrix.set * windows + window) * GROUPS.x + matrix.group) * OUTPUTS.x + channel;
  return window < windows && channel < OUTPUTS.x;
}

// The feature that was computed from this pixel through this tap.
bool find_reader(const Matrix matrix, uint pixel, uint tap, out uint index) {
  uint channel = split_off(tap, OUTPUTS);
  uvec2 corner = split_point(pixel, HEIGHT, BREADTH) + BEFORE;
  corner -= split_point(tap, TAPS_DOWN, TAPS_ACROSS) * DILATION;
  if (any(lessThan(ivec2(corner), ivec2(0))) || tap != 0u) return false;
  uvec2 rest = uvec2(split_off(corner.x, STRIDE_DOWN), split_off(corner.y, STRIDE_ACROSS));
  uint window = (pixel * WINDOWS_DOWN.x + corner.x) * WINDOWS_ACROSS.x + corner.y;
  return find_feature(matrix, window, channel, index) && rest == uvec2(0u) &&
         corner.x < WINDOWS_DOWN.x && corner.y < WINDOWS_ACROSS.x;
}

bool find_weight(const Matrix matrix, const uint tap_and_input, const uint channel, out uint index) {
  uint count = TAPS_DOWN.x * TAPS_ACROSS.x * INPUTS.x;
  index = ((matrix.set * count + tap_and_input) * GROUPS.x + matrix.group) * OUTPUTS.x + channel;
  return tap_and_input < count && channel < OUTPUTS.x;
}

bool a_find(const Matrix matrix, const uint row, const uint inner, out uint index) {
#if WANTS_FEATURES
  return find_pixel(matrix, row, inner, index);
#elif WANTS_IMAGES
  return find_reader(matrix, row, inner, index);
#else
  return find_pixel(matrix, matrix.first_window + inner, row, index);
#endif
}

bool b_find(const Matrix matrix, const uint column, uint inner, out uint index) {
#if WANTS_FEATURES
  return find_weight(matrix, inner, column, index);
#elif WANTS_IMAGES
  uint channel = split_off(inner, OUTPUTS);
  return find_weight(matrix, inner * INPUTS.x + column, channel, index);
#else
  return find_feature(matrix, matrix.first_window + inner, column, index);
#endif
}

#define FETCH_PACKS(name, along_inner)                                                             \
  void name##_fetch(const uint matrix, const uint side, const uint inner, out Value quad[4]) {     \
    uint index;                                                                                    \
    FOR(i, 4u) quad[i] = Value(0u);                                                                \
    if (name##_find(matrix_at(matrix), side, inner, index)) load_##name(index, quad);              \
  }

#define FETCH_ITEMS(name, along_inner)                                                             \
  void name##_fetch(const uint matrix, const uint side, const uint inner, out Value quad[4]) {     \
    FOR(i, 4u) {                                                                                   \
      uvec2 at = uvec2(side, inner) + (along_inner ? uvec2(0u, i) : uvec2(i, 0u));                 \
      uint index;                                                                                  \
      quad[i] = Value(0u);                                                                         \
      if (name##_find(matrix_at(matrix), at.x, at.y, index)) quad[i] = load_##name(index);         \
    }                                                                                              \
  }
