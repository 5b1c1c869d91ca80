// Times a chain of 100 dependent kernels as a CUDA graph, with and without programmatic dependent launch.
// Build: nvcc -O3 -std=c++17 -arch=native graphs.cu
#include "measure.cuh"

static const int NODES = 100, LEN = 4096;

enum Start { PLAIN, AT_EXIT, EARLY };

template <Start START> __global__ void shift(const float *x, float *out, int n) {
#if __CUDA_ARCH__ >= 900
  if (START == EARLY) cudaTriggerProgrammaticLaunchCompletion();
  if (START != PLAIN) cudaGridDependencySynchronize();
#endif
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = x[i + 1 == n ? 0 : i + 1] + 1.0f;
}

template <Start START> void report(const char *peer) {
  float *memory;
  CHECK(cudaMalloc(&memory, 4 * LEN * sizeof(float)));
  CHECK(cudaMemsetAsync(memory, 0, 4 * LEN * sizeof(float), stream));
  auto pin = [&](int index) { return memory + LEN * (index == 0 ? 0 : index == NODES ? 3 : 1 + index % 2); };

  cudaLaunchAttribute dependent = {};
  dependent.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  dependent.val.programmaticStreamSerializationAllowed = START != PLAIN;
  cudaLaunchConfig_t config = {LEN / 256, 256, 0, stream, &dependent, 1};
  cudaGraph_t graph;
  cudaGraphExec_t instance;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int node = 0; node < NODES; node++) {
    CHECK(cudaLaunchKernelEx(&config, shift<START>, (const float *)pin(node), pin(node + 1), LEN));
  }
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&instance, graph));

  auto work = [&] { CHECK(cudaGraphLaunch(instance, stream)); };
  wall(work, 3);
  row("100 nodes", peer, "call", 7, [&] { return wall(work, 200); });
  row("100 nodes", peer, "trip", 101, [&] { return wall(work, 1); });
  std::vector<float> out(LEN);
  CHECK(cudaMemcpy(out.data(), pin(NODES), LEN * sizeof(float), cudaMemcpyDefault));
  if (std::count(out.begin(), out.end(), NODES) != LEN) fprintf(stderr, "%s is wrong\n", peer), exit(1);
}

int main() {
  start_measuring();
  report<PLAIN>("cuda_plain");
  cudaDeviceProp properties;
  CHECK(cudaGetDeviceProperties(&properties, 0));
  if (properties.major >= 9) report<AT_EXIT>("cuda_dependent"), report<EARLY>("cuda_dependent_early");
}
