#define REAL_BITS 64
#include "backends/cpu/kernels/composites/indirect_tiles.h"

void FOR_THIS_ISA(indirect64)(const IndirectProduct *product, Range rows, Range columns,
                              Range inner) {
  multiply_indirect(product, rows, columns, inner);
}
