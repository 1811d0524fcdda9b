/* Packs eight booleans into a byte, and unpacks them. One multiplication moves all eight: its terms
 * put each bit where it is wanted, and no two land on one place. */
#include <stdbool.h>
#include <string.h>

#include "binding/science.h"

static const uint64_t LOWEST_BITS = 0x0101010101010101, FIRST_HIGHEST = 0x8040201008040201,
                      FIRST_LOWEST = 0x0102040810204080;

static tnp_status pack(const tnp_operation *operation, const tnp_array *const *operands,
                       int operand_count, tnp_array *const *results, int result_count) {
  (void)operand_count, (void)result_count;
  const uint8_t *bits = (const uint8_t *)operands[0]->address;
  uint8_t *bytes = (uint8_t *)results[0]->address;
  uint64_t places = operation->values[0] ? FIRST_LOWEST : FIRST_HIGHEST;
  for (int64_t i = 0, count = (int64_t)results[0]->size; i < count; i++) {
    uint64_t group;
    memcpy(&group, bits + 8 * i, sizeof group);
    bytes[i] = (uint8_t)(group * places >> 56);
  }
  return TNP_OK;
}

static tnp_status unpack(const tnp_operation *operation, const tnp_array *const *operands,
                         int operand_count, tnp_array *const *results, int result_count) {
  (void)operand_count, (void)result_count;
  const uint8_t *bytes = (const uint8_t *)operands[0]->address;
  uint8_t *bits = (uint8_t *)results[0]->address;
  bool is_little = operation->values[0];
  for (int64_t i = 0, count = (int64_t)operands[0]->size; i < count; i++) {
    uint64_t group = bytes[i] * FIRST_HIGHEST >> 7 & LOWEST_BITS;
    group = is_little ? __builtin_bswap64(group) : group;
    memcpy(bits + 8 * i, &group, sizeof group);
  }
  return TNP_OK;
}

const tnp_routine *tnp_bit_packing_routine(int unpacks) {
  static const tnp_routine routines[] = {{"packbits", pack, false}, {"unpackbits", unpack, false}};
  return &routines[unpacks != 0];
}
