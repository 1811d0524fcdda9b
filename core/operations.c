#include "operations.h"

#include <string.h>

const OperationInfo operation_info[OPERATION_COUNT] = {
#define STRUCTURED(CODE, name, operand_count, types, result, family)                               \
  [OP_##CODE] = {#name, operand_count, types, RESULT_##result, FAMILY_##family},
#define ELEMENTWISE(CODE, name, operand_count, types, result)                                      \
  [OP_##CODE] = {#name, operand_count, types, RESULT_##result, FAMILY_MAP},
    ELEMENTWISE_OPERATIONS(ELEMENTWISE) STRUCTURED_OPERATIONS(STRUCTURED)};

const char *const dtype_names[DTYPE_COUNT] = {
    "bool",   "int8",   "int16",   "int32",   "int64",   "uint8",     "uint16",
    "uint32", "uint64", "float16", "float32", "float64", "complex64", "complex128"};

const uint8_t dtype_sizes[DTYPE_COUNT] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 4, 8, 8, 16};

int tnp_opcode(const char *name) {
  for (int code = 0; name && code < OPERATION_COUNT; code++)
    if (strcmp(operation_info[code].name, name) == 0)
      return code;
  return -1;
}

uint32_t tnp_operation_types(int code) {
  return code >= 0 && code < OPERATION_COUNT ? operation_info[code].types : 0;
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
  case TNP_FLOAT16: return;
  }
#undef STORE
}
