// Times CUB and plain CUDA C on the benchmark cases, with the measures of src/measure.rs.
// Build: nvcc -O3 -std=c++17 --extended-lambda -arch=native cuda.cu
#include <cub/device/device_transform.cuh>
#include <cub/version.cuh>

#include "measure.cuh"

static float *a, *b, *out;

// Every case computes out = of_a * a + of_b * b.
__global__ void verify(const float *a, const float *b, const float *out, size_t n, float of_a, float of_b) {
  size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
  if (i < n && !(fabsf(out[i] - (of_a * a[i] + of_b * b[i])) < 1e-5f)) __trap();
}

template <class F> void report(const std::string &name, const char *peer, size_t n, float of_a, float of_b, F work) {
  CHECK(cudaMemsetAsync(out, 0xff, n * sizeof(float), stream));
  wall(work, 3);
  row(name, peer, "device", 21, [&] { return on_device(work); });
  if (n <= 1 << 20) {
    row(name, peer, "call", 7, [&] { return wall(work, 200); });
    row(name, peer, "trip", 101, [&] { return wall(work, 1); });
  }
  verify<<<(n + 255) / 256, 256, 0, stream>>>(a, b, out, n, of_a, of_b);
  CHECK(cudaStreamSynchronize(stream));
}

__global__ void fill_uniform(float *x, uint64_t seed) {
  size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
  x[i] = ((i + seed) * 0x9E3779B97F4A7C15ull >> 40) / float(1 << 24);
}

__global__ void add_one_per_thread(const float *a, const float *b, float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = a[i] + b[i];
}

template <class Inputs, class F> void transform(Inputs inputs, int n, F function) {
  CHECK(cub::DeviceTransform::Transform(inputs, out, n, function, stream));
}

static void add(const std::string &name, int n) {
  report(name, "cuda_plain", n, 1, 1, [&] { add_one_per_thread<<<(n + 1023) / 1024, 1024, 0, stream>>>(a, b, out, n); });
  report(name, "cub", n, 1, 1, [&] { transform(cuda::std::make_tuple(a, b), n, cuda::std::plus<float>{}); });
}

static void copy(const std::string &name, size_t n) {
  report(name, "memcpy", n, 1, 0, [&] { CHECK(cudaMemcpyAsync(out, a, n * sizeof(float), cudaMemcpyDefault, stream)); });
}

static void transfers() {
  std::vector<char> host(512 << 20, 1);
  auto time = [&](const char *name, void *to, void *from) {
    auto work = [&] { CHECK(cudaMemcpyAsync(to, from, host.size(), cudaMemcpyDefault, stream)); };
    row(name, "pageable", "trip", 7, [&] { return wall(work, 1); });
  };
  time("upload 512 MiB", out, host.data());
  time("download 512 MiB", host.data(), out);
}

int main() {
  const size_t most = size_t(1) << 30;
  start_measuring();
  for (float **x : {&a, &b, &out}) CHECK(cudaMalloc(x, most * sizeof(float)));
  fill_uniform<<<most / 256, 256, 0, stream>>>(a, 1);
  fill_uniform<<<most / 256, 256, 0, stream>>>(b, most + 1);
  printf("# CUB %d\n", CUB_VERSION);

  for (int power = 12; power <= 27; power++) add("add " + std::to_string(1 << power), 1 << power);
  add("add 98432", 98432);

  const int n = 1 << 28;
  auto scale = [] __device__(float x) -> float { return 5.0f * x; };
  auto triad = [] __device__(float x, float y) -> float { return x + 5.0f * y; };
  copy("copy 2^28", n);
  report("scale 2^28", "cub", n, 5, 0, [&] { transform(cuda::std::make_tuple(a), n, scale); });
  add("add 2^28", n);
  report("triad 2^28", "cub", n, 1, 5, [&] { transform(cuda::std::make_tuple(a, b), n, triad); });
  copy("copy 2^30", most);
  transfers();
}
