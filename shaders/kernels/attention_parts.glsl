// Joins attention results for several parts of the keys, weighting each by its share of the softmax's sum.
//
//   RESULT_WIDTH  a divisor
void main() {
  uint element = GROUP * THREADS + THREAD, row = element, column = split_off(row, RESULT_WIDTH);
  if (element >= ELEMENT_COUNT) return;
  Real peak = REAL_OF(load_part_sums(row * PARTS)), total = 0.0, sum = 0.0;
  for (uint part = 1u; part < PARTS; part++) peak = max(peak, REAL_OF(load_part_sums(row * PARTS + part)));
  if (isinf(peak)) peak = 0.0;
  for (uint part = row * PARTS; part < (row + 1u) * PARTS; part++) {
    Real weight = exponential(REAL_OF(load_part_sums(part)) - peak, 0);
    total += weight;
    sum += weight * REAL_OF(load_parts(part * RESULT_WIDTH.x + column));
  }
  store_result(element, pack(total == 0.0 ? 0.0 : sum / total));
  if (column == 0u) store_log_sums(row, pack(total == 0.0 ? 0.0 : peak + logarithm(total)));
}
