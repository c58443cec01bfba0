// Calls what source.cpp has printed, as a CUDA program without weft would.
#include <stdio.h>

#include "function.cu"

constexpr int rows = 40, columns = 300;

struct Arrays {
  alignas(16) float x[rows][columns];
  alignas(16) int at[3];
  alignas(16) float sorted[3];
  alignas(16) float total;
} host;

cudaError_t call(int last) {
  host.at[0] = 7, host.at[1] = -1, host.at[2] = last;
  Arrays* device = nullptr;
  TRY(cudaMalloc(&device, sizeof host));
  TRY(cudaMemcpy(device, &host, sizeof host, cudaMemcpyHostToDevice));
  const cudaError_t status =
      weft_function(device->x[0], rows, columns, device->at, 3, 2, device->sorted, &device->total, nullptr);
  TRY(cudaMemcpy(&host, device, sizeof host, cudaMemcpyDeviceToHost));
  TRY(cudaFree(device));
  return status;
}

int main() {
  // Row i holds i % 4. The total is the number of columns times the square of a column's sum.
  for (int i = 0; i < rows; ++i)
    for (float& element : host.x[i]) element = float(i % 4);
  const auto is_near = [](float x, float wanted) { return x > wanted - 0.01f && x < wanted + 0.01f; };
  const bool is_right = call(1) == cudaSuccess && is_near(host.sorted[0], 4 * columns) &&
                        is_near(host.sorted[1], 12 * columns) && is_near(host.sorted[2], 12 * columns) &&
                        host.total == columns * 60 * 60;
  const bool refuses = call(rows) == cudaErrorInvalidValue;
  printf("The results are %s, and a bad index is %s.\n", is_right ? "right" : "wrong", refuses ? "refused" : "taken");
  return is_right && refuses ? 0 : 1;
}
