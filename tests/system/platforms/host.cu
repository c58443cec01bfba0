// A .cu file that has a kernel of its own, and uses weft on the host.
#include "core.cpp"

__global__ void negate(float* values) { values[threadIdx.x] = -values[threadIdx.x]; }

int main() {
  platforms::core();
  std::cout << "passed, with " << weft::instruction_set() << '\n';
}
