// The measures of src/measure.rs, for the peers in CUDA C.
#pragma once
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#define CHECK(call)                                                    \
  if (cudaError_t error = (call)) {                                    \
    fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorString(error)); \
    exit(1);                                                           \
  }

static const size_t FLUSH_BYTES = 256 << 20;
static cudaStream_t stream;
static void *flush_area;

template <class F> void row(const std::string &name, const char *peer, const char *measure, int runs, F sample) {
  std::vector<double> all(runs);
  for (double &one : all) one = sample();
  std::sort(all.begin(), all.end());
  printf("%s\t%s\t%s\t%.2f\n", name.c_str(), peer, measure, all[runs / 2]);
}

template <class F> double wall(F work, int calls) {
  auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; i++) work();
  CHECK(cudaStreamSynchronize(stream));
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / calls;
}

template <class F> double on_device(F work) {
  static cudaEvent_t start, stop;
  if (!start) cudaEventCreate(&start), cudaEventCreate(&stop);
  float milliseconds;
  cudaMemsetAsync(flush_area, 0, FLUSH_BYTES, stream);
  cudaEventRecord(start, stream), work(), cudaEventRecord(stop, stream);
  CHECK(cudaEventSynchronize(stop));
  cudaEventElapsedTime(&milliseconds, start, stop);
  return milliseconds * 1e3;
}

static void start_measuring() {
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaMalloc(&flush_area, FLUSH_BYTES));
}
