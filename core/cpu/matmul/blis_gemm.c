/* The one source that includes BLIS. */
#include "blis_gemm.h"

#ifdef TNP_HAS_BLIS
#include <blis.h>
#include <stdatomic.h>
#include <stdlib.h>

#ifdef TNP_CHOOSES_BLIS_KERNELS
/* BLIS knows processors by model, and gives newer ones than itself kernels that are five times
 * slower. The linker sends its question here instead. */
arch_t __real_bli_cpuid_query_id(void);
arch_t __wrap_bli_cpuid_query_id(void);

arch_t __wrap_bli_cpuid_query_id(void) {
#ifdef BLIS_CONFIG_SKX
  if (cpu_instruction_set() == ISA_AVX512)
    return BLIS_ARCH_SKX;
#endif
#ifdef BLIS_CONFIG_HASWELL
  if (cpu_instruction_set() >= ISA_AVX2)
    return BLIS_ARCH_HASWELL;
#endif
#ifdef BLIS_CONFIG_SANDYBRIDGE
  if (__builtin_cpu_supports("avx"))
    return BLIS_ARCH_SANDYBRIDGE;
#endif
  return __real_bli_cpuid_query_id();
}
#endif

/* BLIS keeps a set of buffers for each caller that has been inside at once. */
enum { BUFFER_ALLOWANCE = 64 << 20 };
static atomic_int callers, most_callers;

bool blis_enter(void) {
  int count = atomic_fetch_add(&callers, 1) + 1;
  int unserved = count - atomic_load(&most_callers);
  if (unserved <= 0)
    return true;
  void *volatile room = malloc((size_t)count * BUFFER_ALLOWANCE);
  if (!room) {
    blis_leave();
    return false;
  }
  free(room);
  atomic_store(&most_callers, count);
  return true;
}

void blis_leave(void) { atomic_fetch_sub(&callers, 1); }

/* Contiguous one way, without overlap the other, and within reach of 32-bit offsets. */
static bool is_plain(Matrix matrix, int64_t rows, int64_t columns, int64_t size) {
  if (matrix.column_step == size)
    return matrix.row_step >= columns * size && rows * matrix.row_step <= INT32_MAX;
  return matrix.row_step == size && matrix.column_step >= rows * size &&
         columns * matrix.column_step <= INT32_MAX;
}

bool blis_accepts(int dtype, const Product *product) {
  int64_t size = dtype_sizes[dtype];
  return (INEXACT >> dtype & 1) && is_plain(product->a, product->rows, product->inner, size) &&
         is_plain(product->b, product->inner, product->columns, size) &&
         is_plain(product->c, product->rows, product->columns, size);
}

static void describe(obj_t *object, int dtype, Matrix matrix, int64_t rows, int64_t columns) {
  num_t type = dtype == TNP_FLOAT32     ? BLIS_FLOAT
               : dtype == TNP_FLOAT64   ? BLIS_DOUBLE
               : dtype == TNP_COMPLEX64 ? BLIS_SCOMPLEX
                                        : BLIS_DCOMPLEX;
  int64_t size = dtype_sizes[dtype];
  bli_obj_create_with_attached_buffer(type, rows, columns, matrix.data, matrix.row_step / size,
                                      matrix.column_step / size, object);
}

bool blis_multiply(int dtype, const Product *product) {
  if (!blis_enter())
    return false;
  obj_t a, b, c;
  describe(&a, dtype, product->a, product->rows, product->inner);
  describe(&b, dtype, product->b, product->inner, product->columns);
  describe(&c, dtype, product->c, product->rows, product->columns);
  rntm_t one_thread = BLIS_RNTM_INITIALIZER;
  bli_gemm_ex(&BLIS_ONE, &a, &b, product->accumulate ? &BLIS_ONE : &BLIS_ZERO, &c, NULL,
              &one_thread);
  blis_leave();
  return true;
}
#else
bool blis_enter(void) { return false; }
void blis_leave(void) {}

bool blis_accepts(int dtype, const Product *product) {
  (void)dtype, (void)product;
  return false;
}

bool blis_multiply(int dtype, const Product *product) { return blis_accepts(dtype, product); }
#endif
