/* Prints what all the cores together can do: GB/s reading a buffer of the given megabytes, and
 * float32 GFLOP/s in fused multiply-adds. bench/limits.lua builds it for the machine that it is on.
 */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __AVX512F__
enum { LANES = 16 };
#elif defined(__AVX__)
enum { LANES = 8 };
#else
enum { LANES = 4 };
#endif
enum { CHAINS = 12, STEPS = 2000000, ROUNDS = 30 };

typedef float Vector __attribute__((vector_size(4 * LANES), aligned(4)));

static volatile float sink;

static void keep(const Vector *chains) {
  for (int chain = 0; chain < CHAINS; chain++)
    sink = chains[chain][0];
}

static void read_share(const Vector *data, size_t count) {
  size_t share = count / (size_t)omp_get_num_threads();
  data += share * (size_t)omp_get_thread_num();
  Vector chains[CHAINS] = {0};
  for (size_t i = 0; i + CHAINS <= share; i += CHAINS)
    for (int chain = 0; chain < CHAINS; chain++)
      chains[chain] += data[i + chain];
  keep(chains);
}

static void multiply_and_add(const Vector *data, size_t count) {
  (void)count;
  Vector chains[CHAINS];
  Vector factor = data[CHAINS];
  for (int chain = 0; chain < CHAINS; chain++)
    chains[chain] = data[chain];
  for (int step = 0; step < STEPS; step++)
    for (int chain = 0; chain < CHAINS; chain++)
      chains[chain] = chains[chain] * factor + factor;
  keep(chains);
}

static double least_seconds(void (*work)(const Vector *, size_t), const Vector *data,
                            size_t count) {
  double least = 1e9;
  for (int round = 0; round < ROUNDS; round++) {
    double start = omp_get_wtime();
#pragma omp parallel
    work(data, count);
    double seconds = omp_get_wtime() - start;
    least = seconds < least ? seconds : least;
  }
  return least;
}

int main(int argc, char **argv) {
  size_t bytes = (size_t)(argc > 1 ? strtol(argv[1], NULL, 10) : 16) << 20;
  Vector *data = aligned_alloc(64, bytes);
  if (!data)
    return 1;
  memset(data, 0x3e, bytes); /* about 0.19, so that the chains neither overflow nor vanish */
  size_t count = bytes / sizeof(Vector);
  double flops = 2.0 * LANES * CHAINS * STEPS * omp_get_max_threads();
  printf("%f %f\n", (double)bytes / 1e9 / least_seconds(read_share, data, count),
         flops / 1e9 / least_seconds(multiply_and_add, data, count));
  free(data);
  return 0;
}
