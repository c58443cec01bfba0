// Calls what source.cpp has printed, as a CUDA program without weft would.
#include <stdio.h>

#include "function.cu"

constexpr int rows = 40, columns = 300;
__managed__ __align__(16) float x[rows][columns], sorted[4], total[4];
__managed__ __align__(16) int at[4];

cudaError_t call(int last) {
  at[0] = 7, at[1] = -1, at[2] = last;
  const cudaError_t status = weft_function(x[0], rows, columns, at, 3, 2, sorted, total, nullptr);
  return status != cudaSuccess ? status : cudaDeviceSynchronize();
}

int main() {
  // Row i holds i % 4. The total is the number of columns times the square of a column's sum.
  for (int i = 0; i < rows; ++i)
    for (float& element : x[i]) element = float(i % 4);
  const bool is_right = call(1) == cudaSuccess && sorted[0] == 4 * columns && sorted[1] == 12 * columns &&
                        sorted[2] == 12 * columns && total[0] == columns * 60 * 60;
  const bool refuses = call(rows) == cudaErrorInvalidValue;
  printf("The results are %s, and a bad index is %s.\n", is_right ? "right" : "wrong", refuses ? "refused" : "taken");
  return is_right && refuses ? 0 : 1;
}
