/* Bluestein's method. Since 2jk = j^2 + k^2 - (k - j)^2, a transform of any length is a convolution
 * with a chirp, and that may be padded to a length that is quick to transform. */
#include <string.h>

#include "backends/cpu/kernels/fft/fourier.h"
#include "base/error.h"
#include "base/memory.h"

enum { GROUP_ELEMENTS = 1 << 15 };

static Complex weighted(Complex value, Complex factors) {
  return (Complex){value.re * factors.re, value.im * factors.im};
}

static void read_line(const FourierPlan *plan, Lines from, int64_t line, Complex *row) {
  int64_t start = line_start(&from, line);
  for (int64_t k = 0; k < from.length; k++) {
    Complex value = element_read(from.data, from.dtype, start + k * from.step);
    row[k] = complex_product(weighted(value, from.factors), plan->chirp[k]);
  }
  memset(row + from.length, 0, (plan->padded_length - from.length) * sizeof *row);
}

static void write_line(const FourierPlan *plan, Lines to, int64_t line, const Complex *row) {
  int64_t start = line_start(&to, line);
  for (int64_t k = 0; k < to.length; k++) {
    Complex value = weighted(complex_product(row[k], plan->chirp[k]), to.factors);
    element_write(to.data, to.dtype, start + k * to.step, value);
  }
}

static tnp_status convolve(const FourierPlan *plan, Complex *rows, int64_t count) {
  int64_t padded = plan->padded_length;
  Lines lines = plain_lines(rows, TNP_COMPLEX128, padded);
  TRY(transform_lines(padded, count, lines, lines));
  for (Complex *row = rows; row < rows + count * padded; row += padded)
    for (int64_t k = 0; k < padded; k++)
      row[k] = complex_product(row[k], plan->response[k]);
  lines.factors.im = -1;
  return transform_lines(padded, count, lines, lines);
}

tnp_status transform_by_convolution(const FourierPlan *plan, int64_t count, Lines from, Lines to) {
  int64_t padded = plan->padded_length, group = (GROUP_ELEMENTS + padded - 1) / padded;
  group = group < count ? group : count;
  size_t bytes = group * padded * sizeof(Complex);
  Complex *rows = pool_take(bytes);
  if (!rows)
    return TNP_OUT_OF_MEMORY;
  tnp_status status = TNP_OK;
  for (int64_t first = 0; status == TNP_OK && first < count; first += group) {
    int64_t taken = count - first < group ? count - first : group;
    for (int64_t i = 0; i < taken; i++)
      read_line(plan, from, first + i, rows + i * padded);
    status = convolve(plan, rows, taken);
    for (int64_t i = 0; i < taken; i++)
      write_line(plan, to, first + i, rows + i * padded);
  }
  pool_give(rows, bytes);
  return status;
}
