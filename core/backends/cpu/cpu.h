/* What the layers above may ask of the CPU back end. */
#ifndef TNP_CPU_CPU_H
#define TNP_CPU_CPU_H

#include "device/device.h"

extern const Backend cpu_backend;
bool cpu_generates_code(void);
void cpu_describe(char *text, size_t capacity);

enum { CPU_DIRECT_LIMIT = 4096 };

/* One elementwise operation over `count` elements, for operands too small to be worth a kernel.
 * Operand i is a single value if bit i of `scalars` is set, and otherwise contiguous. `dtype` is
 * the operands'. Not for cast and where. */
void cpu_elementwise(Opcode code, tnp_dtype dtype, void *result, const void *x, const void *y,
                     unsigned scalars, int64_t count);

#endif
