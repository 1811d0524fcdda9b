/* The element types. Whatever the core or Lua needs to know about a type is in its row here. */
#ifndef TNP_IR_TYPES_H
#define TNP_IR_TYPES_H

#include <stdbool.h>

#include "binding/array.h"

/* X(CODE, name, NumPy's kind, C type of one part, parts, type of one part, type it computes in) */
// clang-format off
#define ELEMENT_TYPES(X)                                                \
  X(BOOL,       bool,       'b', uint8_t,  1, BOOL,    BOOL)            \
  X(INT8,       int8,       'i', int8_t,   1, INT8,    INT8)            \
  X(INT16,      int16,      'i', int16_t,  1, INT16,   INT16)           \
  X(INT32,      int32,      'i', int32_t,  1, INT32,   INT32)           \
  X(INT64,      int64,      'i', int64_t,  1, INT64,   INT64)           \
  X(UINT8,      uint8,      'u', uint8_t,  1, UINT8,   UINT8)           \
  X(UINT16,     uint16,     'u', uint16_t, 1, UINT16,  UINT16)          \
  X(UINT32,     uint32,     'u', uint32_t, 1, UINT32,  UINT32)          \
  X(UINT64,     uint64,     'u', uint64_t, 1, UINT64,  UINT64)          \
  X(FLOAT16,    float16,    'f', uint16_t, 1, FLOAT16, FLOAT32)         \
  X(FLOAT32,    float32,    'f', float,    1, FLOAT32, FLOAT32)         \
  X(FLOAT64,    float64,    'f', double,   1, FLOAT64, FLOAT64)         \
  X(COMPLEX64,  complex64,  'c', float,    2, FLOAT32, COMPLEX64)       \
  X(COMPLEX128, complex128, 'c', double,   2, FLOAT64, COMPLEX128)      \
  X(BFLOAT16,   bfloat16,   'f', uint16_t, 1, BFLOAT16, FLOAT32)

/* Sets of types, with a bit for each. */
#define TYPE_COUNTS(CODE, name, kind, c_type, parts, PART, COMPUTES) + 1
#define BIT_IF(condition, CODE) | (condition) << TNP_##CODE
#define IF_SIGNED(CODE, name, kind, ...) BIT_IF((kind) == 'i', CODE)
#define IF_UNSIGNED(CODE, name, kind, ...) BIT_IF((kind) == 'u', CODE)
#define IF_FLOATING(CODE, name, kind, ...) BIT_IF((kind) == 'f', CODE)
#define IF_COMPLEX(CODE, name, kind, ...) BIT_IF((kind) == 'c', CODE)
#define IF_NARROW(CODE, name, kind, c_type, parts, PART, COMPUTES) BIT_IF(TNP_##CODE != TNP_##COMPUTES, CODE)
// clang-format on

// NOLINTBEGIN(misc-redundant-expression): a row is compared with itself
enum {
  DTYPE_COUNT = 0 ELEMENT_TYPES(TYPE_COUNTS),
  BOOLEANS = 1 << TNP_BOOL,
  SIGNED = 0 ELEMENT_TYPES(IF_SIGNED),
  UNSIGNED = 0 ELEMENT_TYPES(IF_UNSIGNED),
  NARROW = 0 ELEMENT_TYPES(IF_NARROW), /* only stored, moved and cast */
  FLOATS = (0 ELEMENT_TYPES(IF_FLOATING)) & ~NARROW,
  COMPLEXES = 0 ELEMENT_TYPES(IF_COMPLEX),
  INTEGERS = SIGNED | UNSIGNED,
  BITS = BOOLEANS | INTEGERS,
  REALS = INTEGERS | FLOATS,
  INEXACT = FLOATS | COMPLEXES,
  NUMBERS = INTEGERS | INEXACT,
  COMPUTED = BOOLEANS | NUMBERS,
  ANY_TYPE = COMPUTED | NARROW,
  KEYS = 1 << TNP_INT64
};
// NOLINTEND(misc-redundant-expression)

extern const tnp_type_info type_info[DTYPE_COUNT];

static inline bool type_is(int dtype, uint32_t set) { return set >> dtype & 1; }

/* Stores a number as an element of a type that is not narrow. An integer type must hold it. */
void store_number(tnp_dtype dtype, double number, void *element);

#endif
