// A stand-in for the NVIDIA driver, NVRTC, cuBLASLt and cuFFT, built against their real headers, that runs kernels on
// the host.
//
// It is stricter than they are. Work on a stream happens only once something waits for it, so a missing wait gives a
// wrong number, and new memory is full of NaNs. Any misuse ends the process. The environment has its settings:
//
//   WEFT_STAND_IN_BACKWARDS  if set, threads and blocks run from the last to the first
//   WEFT_STAND_IN_SOURCES    a folder for a copy of each program that is compiled
#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <functional>

#include "thread.hpp"

namespace stand_in {

inline void require(bool condition, const char* problem) {
  if (condition) return;
  static_cast<void>(std::fprintf(stderr, "stand-in: %s\n", problem));
  std::abort();
}

inline const char* setting(const char* name) { return std::getenv(name); }  // NOLINT(concurrency-mt-unsafe)

/// Each thread of a block runs until it must wait for others.
void run_grid(const Kernel& kernel, unsigned blocks, unsigned threads, const unsigned long long* arguments);

/// Adds to a stream, or to the graph that is being captured from it.
void enqueue(CUstream stream, std::function<void()> work);

/// That the bytes lie in one live allocation.
void require_inside(CUdeviceptr address, std::size_t bytes);

}  // namespace stand_in
