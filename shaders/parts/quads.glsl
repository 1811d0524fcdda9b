// Loading four neighbours of a row as numbers, for kernels that compute in one real type.
//
//   WIDE  whether that is float64
#if WIDE
#define Real double
#define Quad dvec4
#define REAL_OF(v) from_bits((v).xy)
#else
#define Real float
#define Quad vec4
#define REAL_OF(v) from_bits((v).x)
#endif

// These define `NAME_quad(row, column)`, for a contiguous matrix. Past the end of a row it gives zeros.
// The first needs rows of whole, aligned quads.
#define PACKED_QUADS(name, width)                                                                  \
  Quad name##_quad(const uint row, const uint column) {                                            \
    Value items[4];                                                                                \
    Quad quad = Quad(0.0);                                                                         \
    if (column >= width) return quad;                                                              \
    load_##name(row * width + column, items);                                                      \
    FOR(i, 4u) quad[i] = REAL_OF(name##_widen(items[i]));                                          \
    return quad;                                                                                   \
  }

#define SEPARATE_QUADS(name, width)                                                                \
  Quad name##_quad(const uint row, const uint column) {                                            \
    Quad quad = Quad(0.0);                                                                         \
    FOR(i, 4u) if (column + i < width)                                                             \
      quad[i] = REAL_OF(name##_widen(load_##name(row * width + column + i)));                      \
    return quad;                                                                                   \
  }
