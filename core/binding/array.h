/* Arrays as the Lua modules see them. The headers of this folder are the private interface between
 * Lua and the core. Their text is embedded in the library and handed to ffi.cdef, so they hold only
 * declarations, every name starts with tnp_ or TNP_, and constants are enums. */
#ifndef TNP_BINDING_ARRAY_H
#define TNP_BINDING_ARRAY_H

#include "tnp.h"

enum { TNP_MAX_DIMS = 12 };

/* A row of the table in ir/types.h. */
typedef struct tnp_type_info {
  const char *name;
  const char *c_type; /* of one part; a narrow float is seen as its bits */
  char kind;          /* as in NumPy: b, i, u, f or c */
  uint8_t size;
  uint8_t part; /* a complex type's real type; for any other type, itself */
  uint8_t computes_in;
} tnp_type_info;

/* NULL past the last type. */
TNP_API const tnp_type_info *tnp_type_at(int dtype);

typedef enum tnp_state {
  TNP_PLACEHOLDER, /* a shape and a type with no values: traced, or not yet allocated */
  TNP_BORROWED,    /* its values are inline (after this or another array's struct), or foreign */
  TNP_COUNTED,     /* it holds a reference to `buffer`, which tnp_release drops */
  TNP_FREED,
  TNP_OVERWRITTEN /* stands for a value that a tape needed and a write destroyed */
} tnp_state;

typedef struct tnp_buffer tnp_buffer;

/* The caller owns the struct and passes it in blank: zeroed, except for `capacity` and `birth`,
 * which the core never writes. A CPU result of at most `capacity` bytes is stored inline, right
 * after the struct. */
struct tnp_array {
  tnp_buffer *buffer;
  uintptr_t address; /* of the first element: a pointer on the CPU, else bytes into `buffer` */
  uint32_t *version; /* counts writes; shared by all views of the same storage */
  double size;       /* elements; a double so that Lua reads it without boxing */
  double birth;      /* Lua's clock at creation: how a scope recognises the arrays made in it */
  uint32_t own_version;
  uint32_t capacity;
  uint8_t device; /* 0 is the CPU */
  uint8_t dtype;
  uint8_t itemsize;
  uint8_t ndim;
  uint8_t state;
  uint8_t contiguous; /* in C order, by NumPy's rule: axes of length 1 and empty arrays pass */
  uint8_t readonly;
  uint8_t is_view;
  int64_t shape[TNP_MAX_DIMS];
  int64_t strides[TNP_MAX_DIMS]; /* in elements */
};

/* Makes `array` a contiguous placeholder. Refuses negative, too many or overflowing lengths. */
TNP_API tnp_status tnp_describe(tnp_array *array, int device, int dtype, int ndim,
                                const int64_t *shape);

/* Gives a contiguous placeholder storage, which is not initialised. */
TNP_API tnp_status tnp_allocate(tnp_array *array);

/* Likewise on the CPU, with fresh pages from the system: zeros that cost nothing until used. */
TNP_API tnp_status tnp_allocate_zeros(tnp_array *array);

/* Points a CPU placeholder at foreign memory. `byte_strides` may be NULL, for C order. */
TNP_API tnp_status tnp_wrap(tnp_array *array, void *data, const int64_t *byte_strides);

/* Drops the array's storage and marks it freed. Safe to repeat. Returns the number of bytes freed,
 * which is 0 while a view still holds them. */
TNP_API double tnp_release(tnp_array *array);

typedef enum tnp_likeness_level { TNP_UNLIKE, TNP_SAME_SHAPE, TNP_SAME_LAYOUT } tnp_likeness_level;

/* Whether two arrays share a shape, a type and a device, and if so, their strides too. */
TNP_API int tnp_likeness(const tnp_array *a, const tnp_array *b);

/* Broadcasts and casts `source` into `target`, and increments the target's version. The two may
 * overlap, or be on different devices. */
TNP_API tnp_status tnp_assign(tnp_array *target, const tnp_array *source);

#endif
