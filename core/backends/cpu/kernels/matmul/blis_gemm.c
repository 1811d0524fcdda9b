#include "backends/cpu/kernels/matmul/blis_gemm.h"

#ifdef TNP_HAS_BLIS
#include "base/platform.h"

#include <blis.h>
#include <stdatomic.h>
#include <stdlib.h>

#ifdef TNP_CHOOSES_BLIS_KERNELS
/* BLIS picks kernels by processor model, and gives models that it does not know kernels five times
 * slower. The linker's --wrap redirects its query here. */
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

/* Without complex kernels, BLIS has the real ones stand in, but only on the thread that started it.
 * The others would be slower and round differently. */
static ind_t complex64_method, complex128_method;

static void note_complex_methods(void) {
  bli_init();
  complex64_method = bli_ind_oper_find_avail(BLIS_GEMM, BLIS_SCOMPLEX);
  complex128_method = bli_ind_oper_find_avail(BLIS_GEMM, BLIS_DCOMPLEX);
}

static void prepare_thread(void) {
  static Once noted = ONCE_INITIAL;
  static _Thread_local bool prepared;
  if (prepared)
    return;
  run_once(&noted, note_complex_methods);
  bli_ind_enable_dt(complex64_method, BLIS_SCOMPLEX);
  bli_ind_enable_dt(complex128_method, BLIS_DCOMPLEX);
  prepared = true;
}

/* BLIS keeps a set of buffers for each caller that has been inside at once. */
enum { BUFFER_ALLOWANCE = 64 << 20 };
static atomic_int callers, most_callers;

static bool has_room_for(int count) {
  if (count <= atomic_load(&most_callers))
    return true;
  void *volatile room = malloc((size_t)count * BUFFER_ALLOWANCE);
  if (!room)
    return false;
  free(room);
  atomic_store(&most_callers, count);
  return true;
}

bool blis_enter(void) {
  if (!has_room_for(atomic_fetch_add(&callers, 1) + 1)) {
    blis_leave();
    return false;
  }
  prepare_thread();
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
  int64_t size = type_info[dtype].size;
  return (INEXACT >> dtype & 1) && is_plain(product->a, product->rows, product->inner, size) &&
         is_plain(product->b, product->inner, product->columns, size) &&
         is_plain(product->c, product->rows, product->columns, size);
}

static void describe(obj_t *object, int dtype, Matrix matrix, int64_t rows, int64_t columns) {
  num_t type = dtype == TNP_FLOAT32     ? BLIS_FLOAT
               : dtype == TNP_FLOAT64   ? BLIS_DOUBLE
               : dtype == TNP_COMPLEX64 ? BLIS_SCOMPLEX
                                        : BLIS_DCOMPLEX;
  int64_t size = type_info[dtype].size;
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
