#include "backends/cpu/kernels/composites/composites.h"

#include "backends/cpu/kernels/families.h"
#include "device/device.h"

tnp_status cpu_composite(const Kernel *kernel) {
  bool is_single = kernel->operands[0].dtype == TNP_FLOAT32;
  switch (kernel->composite.kind) {
  case TNP_CONVOLUTION: return cpu_convolution(kernel);
  case TNP_FOURIER: return cpu_fourier(kernel);
  case TNP_LINEAR: return cpu_linear(kernel);
  default: return (is_single ? FOR_BEST_ISA(attention32) : FOR_BEST_ISA(attention64))(kernel);
  }
}

void cast_items(void *target, int to, const void *source, int from, int64_t count) {
  Kernel kernel = {
      .family = FAMILY_MAP,
      .code = OP_CAST,
      .ndim = 1,
      .shape = {count},
      .operand_count = 2,
      .instruction_count = 3,
      .operands = {{.at.address = (uintptr_t)target, .dtype = (uint8_t)to, .strides = {1}},
                   {.at.address = (uintptr_t)source, .dtype = (uint8_t)from, .strides = {1}}},
      .instructions = {{.code = OP_LOAD, .dtype = (uint8_t)from, .operand = 1},
                       {.code = OP_CAST, .dtype = (uint8_t)to},
                       {.code = OP_STORE, .dtype = (uint8_t)to, .inputs = {1}}}};
  (void)device_launch(device_at(CPU), &kernel); /* a cast cannot fail */
}

static Operand operand_of(Factor factor, int64_t rows, int64_t columns, int64_t inner) {
  return (Operand){.at.address = (uintptr_t)factor.data,
                   .dtype = (uint8_t)factor.dtype,
                   .strides = {rows, columns, inner}};
}

bool multiply_factors(Factor c, Factor a, Factor b, int64_t rows, int64_t columns, int64_t inner) {
  Kernel kernel = {.family = FAMILY_MATMUL,
                   .code = OP_MATMUL,
                   .ndim = 3,
                   .shape = {rows, columns, inner},
                   .operand_count = 3,
                   .operands = {operand_of(c, c.row_step, c.column_step, 0),
                                operand_of(a, a.row_step, 0, a.column_step),
                                operand_of(b, 0, b.column_step, b.row_step)}};
  return cpu_matmul(&kernel, NULL) == TNP_OK;
}
