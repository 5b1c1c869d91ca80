// The kernels of examples/gallery as one writes them in CUDA C: a thread for each element, int indices, no bounds checks.
// Products are not contracted, as in Rust.
// Build: nvcc -O3 -std=c++17 -fmad=false -arch=native gallery.cu
#include <cmath>

#include "measure.cuh"

static uint32_t scramble(size_t index) {
  uint64_t mixed = (index + 1) * 0x9E3779B97F4A7C15ull;
  return (mixed ^ mixed >> 29) * 0xBF58476D1CE4E5B9ull >> 32;
}

template <class T> T *upload(const std::vector<T> &host) {
  T *device;
  CHECK(cudaMalloc(&device, host.size() * sizeof(T)));
  CHECK(cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyDefault));
  return device;
}

static float *uniform(size_t n, size_t first = 0, size_t step = 1, float low = 0, float span = 1) {
  std::vector<float> host(n);
  for (size_t i = 0; i < n; i++) host[i] = low + span * ((scramble(first + step * i) >> 8) / float(1 << 24));
  return upload(host);
}

template <class T> T *zeros(size_t n) { return upload(std::vector<T>(n)); }

template <class F> void report(const std::string &name, F work) {
  wall(work, 2);
  CHECK(cudaGetLastError());
  row("gallery " + name, "nvcc", "device", 21, [&] { return on_device(work); });
}

__global__ void nbody(const float4 *__restrict__ bodies, float3 *__restrict__ out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float4 here = bodies[i];
  float3 pull = {0, 0, 0};
  for (int j = 0; j < n; j++) {
    float4 other = bodies[j];
    float x = here.x - other.x, y = here.y - other.y, z = here.z - other.z;
    float squared = x * x + y * y + z * z + 0.01f, factor = other.w / (squared * sqrtf(squared));
    pull.x -= x * factor, pull.y -= y * factor, pull.z -= z * factor;
  }
  out[i] = pull;
}

__global__ void stencil(const float *__restrict__ heat, int rows, int cols, float *__restrict__ out) {
  int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y, at = row * cols + col;
  if (row >= rows || col >= cols) return;
  bool inside = row > 0 && row < rows - 1 && col > 0 && col < cols - 1;
  out[at] = inside ? 0.6f * heat[at] + 0.1f * (heat[at - cols] + heat[at - 1] + heat[at + 1] + heat[at + cols]) : heat[at];
}

__global__ void sparse(const int *__restrict__ starts, const int *__restrict__ columns, const float *__restrict__ values,
                       const float *__restrict__ x, float *__restrict__ out, int rows) {
  int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
  if (row >= rows) return;
  float part = 0;
  for (int entry = starts[row] + lane, end = starts[row + 1]; entry < end; entry += 32) part += values[entry] * x[columns[entry]];
  for (int distance = 1; distance < 32; distance *= 2) part += __shfl_down_sync(~0u, part, distance);
  if (lane == 0) out[row] = part;
}

__constant__ uint32_t START[8], ROUNDS[64];

__device__ uint32_t rotate(uint32_t x, int by) { return __funnelshift_r(x, x, by); }

__global__ void sha256(uint32_t *__restrict__ out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  uint32_t words[16] = {uint32_t(i), 1u << 31};
  words[15] = 32;
  uint32_t a = START[0], b = START[1], c = START[2], d = START[3], e = START[4], f = START[5], g = START[6], h = START[7];
#pragma unroll
  for (int round = 0; round < 64; round++) {
    if (round >= 16) {
      uint32_t old = words[(round + 1) % 16], recent = words[(round + 14) % 16];
      words[round % 16] += (rotate(old, 7) ^ rotate(old, 18) ^ old >> 3) + words[(round + 9) % 16] +
                           (rotate(recent, 17) ^ rotate(recent, 19) ^ recent >> 10);
    }
    uint32_t mixed = h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + (e & f ^ ~e & g) + ROUNDS[round] + words[round % 16];
    uint32_t majority = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + (a & b ^ a & c ^ b & c);
    h = g, g = f, f = e, e = d + mixed, d = c, c = b, b = a, a = mixed + majority;
  }
  uint32_t state[] = {a, b, c, d, e, f, g, h};
  for (int word = 0; word < 8; word++) out[8 * i + word] = START[word] + state[word];
}

__device__ float normal_cdf(float x) { return 0.5f * erfcf(-x * float(M_SQRT1_2)); }

__global__ void black_scholes(const float *__restrict__ spots, const float *__restrict__ strikes,
                              const float *__restrict__ years, float rate, float volatility, float2 *__restrict__ out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float spread = volatility * sqrtf(years[i]);
  float upper = (logf(spots[i] / strikes[i]) + (rate + 0.5f * volatility * volatility) * years[i]) / spread;
  float discounted = strikes[i] * expf(-rate * years[i]);
  float call = spots[i] * normal_cdf(upper) - discounted * normal_cdf(upper - spread);
  out[i] = {call, call - spots[i] + discounted};
}

const int TILE = 16;

__global__ void matmul(const float *__restrict__ a, const float *__restrict__ b, int n, float *__restrict__ out) {
  __shared__ float of_a[TILE][TILE], of_b[TILE][TILE];
  int y = threadIdx.y, x = threadIdx.x, row = blockIdx.y * TILE + y, col = blockIdx.x * TILE + x;
  float total = 0;
  for (int start = 0; start < n; start += TILE) {
    of_a[y][x] = a[row * n + start + x];
    of_b[y][x] = b[(start + y) * n + col];
    __syncthreads();
    for (int k = 0; k < TILE; k++) total = fmaf(of_a[y][k], of_b[k][x], total);
    __syncthreads();
  }
  out[row * n + col] = total;
}

static void time_sparse(int rows) {
  std::vector<int> starts = {0}, columns;
  for (int row = 0; row < rows; row++) {
    for (uint32_t entry = 0; entry < scramble(row) % 128; entry++) columns.push_back((row + scramble(columns.size()) % 2048) % rows);
    starts.push_back(columns.size());
  }
  int *on_starts = upload(starts), *on_columns = upload(columns);
  float *values = uniform(columns.size()), *x = uniform(rows), *out = zeros<float>(rows);
  report("sparse", [&] { sparse<<<rows / 8, 256, 0, stream>>>(on_starts, on_columns, values, x, out, rows); });
}

static void time_sha256(int n) {
  uint32_t start[64], rounds[64];
  for (int found = 0, candidate = 2; found < 64; candidate++) {
    int divisor = 2;
    while (candidate % divisor) divisor++;
    if (divisor == candidate) start[found] = uint64_t(ldexp(sqrt(candidate), 32)), rounds[found++] = uint64_t(ldexp(cbrt(candidate), 32));
  }
  CHECK(cudaMemcpyToSymbol(START, start, sizeof START));
  CHECK(cudaMemcpyToSymbol(ROUNDS, rounds, sizeof ROUNDS));
  uint32_t *out = zeros<uint32_t>(8 * size_t(n));
  report("sha256", [&] { sha256<<<n / 256, 256, 0, stream>>>(out, n); });
}

int main() {
  start_measuring();
  const int bodies = 1 << 16, side = 8192, options = 1 << 24, n = 2048;
  float *x = uniform(side * side), *out = zeros<float>(side * side);
  report("nbody", [&] { nbody<<<bodies / 256, 256, 0, stream>>>((float4 *)x, (float3 *)out, bodies); });
  report("stencil", [&] { stencil<<<dim3(side / 32, side / 8), dim3(32, 8), 0, stream>>>(x, side, side, out); });
  time_sparse(1 << 20);
  time_sha256(1 << 23);
  float *spots = uniform(options, 0, 3, 5, 25), *strikes = uniform(options, 1, 3, 1, 99), *years = uniform(options, 2, 3, 0.25, 9.75);
  report("black_scholes", [&] { black_scholes<<<options / 256, 256, 0, stream>>>(spots, strikes, years, 0.02f, 0.3f, (float2 *)out, options); });
  report("matmul", [&] { matmul<<<dim3(n / TILE, n / TILE), dim3(TILE, TILE), 0, stream>>>(x, x + n * n, n, out); });
}
