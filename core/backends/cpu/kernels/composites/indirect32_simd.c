#define REAL_BITS 32
#include "backends/cpu/kernels/composites/indirect_tiles.h"

void FOR_THIS_ISA(indirect32)(const IndirectProduct *product, Range rows, Range columns,
                              Range inner) {
  multiply_indirect(product, rows, columns, inner);
}
