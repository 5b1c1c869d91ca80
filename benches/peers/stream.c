// Times STREAM's four loops on all cores, as the peer of the CPU device. It has huge pages, as that device does.
// Build: gcc -O3 -march=native -fopenmp stream.c
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define N ((size_t)1 << 28)
#define RUNS 21

#define REPORT(name, value)                                               \
  do {                                                                    \
    double times[RUNS];                                                   \
    for (int run = 0; run < RUNS; run++) {                                \
      double start = omp_get_wtime();                                     \
      _Pragma("omp parallel for") for (size_t i = 0; i < N; i++) out[i] = (value); \
      times[run] = (omp_get_wtime() - start) * 1e6;                       \
    }                                                                     \
    for (size_t i = 0; i < N; i += 4099)                                  \
      if (out[i] != (value)) return 1;                                    \
    qsort(times, RUNS, sizeof *times, ascending);                         \
    printf("cpu " name " 2^28\topenmp\tdevice\t%.2f\n", times[RUNS / 2]); \
  } while (0)

static int ascending(const void *left, const void *right) {
  double x = *(const double *)left, y = *(const double *)right;
  return (x > y) - (x < y);
}

static float *array(size_t period) {
  float *x = aligned_alloc(2 << 20, N * sizeof *x);
  if (!x) exit(1);
  madvise(x, N * sizeof *x, MADV_HUGEPAGE);
#pragma omp parallel for
  for (size_t i = 0; i < N; i++) x[i] = i % period;
  return x;
}

int main(void) {
  float *restrict a = array(1009), *restrict b = array(1013), *restrict out = array(1);
  printf("# gcc %s, %d threads\n", __VERSION__, omp_get_max_threads());
  REPORT("copy", a[i]);
  REPORT("scale", 5.0f * a[i]);
  REPORT("add", a[i] + b[i]);
  REPORT("triad", a[i] + 5.0f * b[i]);
  return 0;
}
