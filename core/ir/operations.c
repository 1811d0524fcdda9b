#include "ir/operations.h"

#include <string.h>

const OperationInfo operation_info[OPERATION_COUNT] = {
#define STRUCTURED(CODE, name, operand_count, types, result, family)                               \
  [OP_##CODE] = {#name, operand_count, types, RESULT_##result, FAMILY_##family},
#define ELEMENTWISE(CODE, name, operand_count, types, result)                                      \
  [OP_##CODE] = {#name, operand_count, types, RESULT_##result, FAMILY_MAP},
    ELEMENTWISE_OPERATIONS(ELEMENTWISE) STRUCTURED_OPERATIONS(STRUCTURED)};

int tnp_opcode(const char *name) {
  for (int code = 0; name && code < OPERATION_COUNT; code++)
    if (strcmp(operation_info[code].name, name) == 0)
      return code;
  return -1;
}

uint32_t tnp_operation_types(int code) {
  return code >= 0 && code < OPERATION_COUNT ? operation_info[code].types : 0;
}
