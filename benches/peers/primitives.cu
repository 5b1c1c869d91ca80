// Times CUB on the cases of benches/primitives.rs. Arguments name the groups to run.
// Build: nvcc -O3 -std=c++17 --extended-lambda -arch=native primitives.cu
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <cub/version.cuh>

#include "measure.cuh"

static const int MOST = 1 << 28;
static const int SIZES[] = {1600,    4096,    4864,    6001,    1 << 14, 1 << 16, (1 << 17) + 1,
                            1 << 18, 1 << 20, 1 << 22, 1 << 24, 1 << 26, MOST};
static const char *SHAPES[] = {"uniform", "sorted", "reversed", "equal", "few", "normal", "heavy"};

static float *x, *values, *out, *moved;
static void *scratch;
static size_t scratch_bytes = size_t(3) << 30;

__device__ uint64_t scramble(uint64_t z) {
  z = (z + 1) * 0x9E3779B97F4A7C15ull;
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9ull, z = (z ^ z >> 27) * 0x94D049BB133111EBull;
  return z ^ z >> 31;
}

__device__ double unit(uint64_t z, int bits) { return (scramble(z) >> (64 - bits)) / double(1ull << bits); }

template <class T> __global__ void draw(T *keys, int n, int shape) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, bits = sizeof(T) == 4 ? 24 : 53;
  if (i >= n) return;
  double u = unit(i, 53), normal = sqrt(-2 * log(1 - u)) * cospi(2 * unit(size_t(n) + i, 53));
  double all[] = {unit(i, bits), double(i) / n, double(n - i) / n, 1,
                  unit(scramble(i) % 16, bits), normal, tan(M_PI * (u - 0.5))};
  keys[i] = all[shape];
}

__global__ void draw_bits(uint64_t *words) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  words[i] = scramble(i);
}

template <class T> void fill(int n, int shape) { draw<<<(n + 255) / 256, 256, 0, stream>>>((T *)x, n, shape); }

template <class F> void report(const std::string &name, int n, F launch) {
  auto work = [&] { CHECK(launch()); };
  wall(work, 3);
  if (n <= 1 << 20) row(name, "cub", "call", 7, [&] { return wall(work, 200); });
  else row(name, "cub", "device", 21, [&] { return on_device(work); });
}

template <class T> void sort(const std::string &name, int n) {
  report(name, n, [&] {
    return cub::DeviceRadixSort::SortKeys(scratch, scratch_bytes, (T *)x, (T *)out, n, 0, 8 * sizeof(T), stream);
  });
}

static void passes() {
  auto below_half = [] __device__(float value) -> bool { return value < 0.5f; };
  for (int n : SIZES) {
    std::string size = n == MOST ? " 2^28" : " " + std::to_string(n);
    report("sum" + size, n, [&] { return cub::DeviceReduce::Sum(scratch, scratch_bytes, x, out, n, stream); });
    report("scan" + size, n, [&] { return cub::DeviceScan::InclusiveSum(scratch, scratch_bytes, x, out, n, stream); });
    report("select half" + size, n, [&] {
      return cub::DeviceSelect::If(scratch, scratch_bytes, x, out, (int *)moved, n, below_half, stream);
    });
    for (int bins : {256, 4096})
      report("histogram" + std::to_string(bins) + size, n, [&] {
        return cub::DeviceHistogram::HistogramEven(scratch, scratch_bytes, x, (int *)out, bins + 1, 0.f, 1.f, n,
                                                   stream);
      });
  }
}

static void sorts() {
  for (int n : SIZES) {
    sort<float>("sort " + std::to_string(n), n);
    report("sort_pairs " + std::to_string(n), n, [&] {
      return cub::DeviceRadixSort::SortPairs(scratch, scratch_bytes, x, out, values, moved, n, 0, 32, stream);
    });
  }
  size_t keys = 0, pairs = 0;
  CHECK(cub::DeviceRadixSort::SortKeys(nullptr, keys, x, out, 1 << 24));
  CHECK(cub::DeviceRadixSort::SortPairs(nullptr, pairs, x, out, values, moved, 1 << 24));
  printf("# CUB's scratch for 2^24 keys: %zu bytes alone, %zu with values\n", keys, pairs);
}

static void shapes() {
  for (int shape = 0; shape < 7; shape++)
    for (int n : {1 << 16, 1 << 20, 1 << 24}) {
      std::string rest = std::string(SHAPES[shape]) + " " + std::to_string(n);
      fill<float>(n, shape), sort<float>("sort f32 " + rest, n);
      fill<double>(n, shape), sort<double>("sort f64 " + rest, n);
    }
  draw_bits<<<(1 << 26) / 256, 256, 0, stream>>>((uint64_t *)x);
  sort<uint32_t>("sort u32 2^26", 1 << 26);
  sort<uint64_t>("sort u64 2^26", 1 << 26);
}

int main(int count, char **arguments) {
  start_measuring();
  for (float **array : {&x, &values, &out, &moved}) CHECK(cudaMalloc(array, MOST * sizeof(float)));
  CHECK(cudaMalloc(&scratch, scratch_bytes));
  printf("# CUB %d\n", CUB_VERSION);
  for (auto [name, group] : {std::pair{"passes", passes}, {"sorts", sorts}, {"shapes", shapes}}) {
    if (count > 1 && std::find(arguments + 1, arguments + count, std::string(name)) == arguments + count) continue;
    fill<float>(MOST, 0);
    group();
  }
}
