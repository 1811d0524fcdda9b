#include "ir/types.h"

#include <string.h>

const tnp_type_info type_info[DTYPE_COUNT] = {
#define ROW(CODE, name, kind, c_type, parts, PART, COMPUTES)                                       \
  [TNP_##CODE] = {#name, #c_type, kind, sizeof(c_type) * (parts), TNP_##PART, TNP_##COMPUTES},
    ELEMENT_TYPES(ROW)};

const tnp_type_info *tnp_type_at(int dtype) {
  return dtype >= 0 && dtype < DTYPE_COUNT ? &type_info[dtype] : NULL;
}

void store_number(tnp_dtype dtype, double number, void *element) {
#define STORE(type, ...)                                                                           \
  memcpy(element, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}));                           \
  return
  switch (dtype) {
  case TNP_BOOL: STORE(uint8_t, number != 0);
  case TNP_INT8: STORE(int8_t, number);
  case TNP_INT16: STORE(int16_t, number);
  case TNP_INT32: STORE(int32_t, number);
  case TNP_INT64: STORE(int64_t, number);
  case TNP_UINT8: STORE(uint8_t, number);
  case TNP_UINT16: STORE(uint16_t, number);
  case TNP_UINT32: STORE(uint32_t, number);
  case TNP_UINT64: STORE(uint64_t, number);
  case TNP_FLOAT32: STORE(float, number);
  case TNP_FLOAT64: STORE(double, number);
  case TNP_COMPLEX64: STORE(float, number, 0);
  case TNP_COMPLEX128: STORE(double, number, 0);
  default: return;
  }
#undef STORE
}
