// Prints the CUDA file that main.cu includes. Its function has a gather, reductions, a sort, a product, a loop
// and a Fourier transform.
#include <iostream>
#include <tuple>

#include "weft/cuda.hpp"
#include "weft/fft.hpp"

int main() {
  constexpr auto f = weft::compile([](auto x, auto at, auto times) {
    const auto doubled = weft::for_range(times, sum<1>(gather(x, at)), [](auto /*i*/, auto y) { return y * 2; });
    return std::tuple{weft::fft::irfft(weft::fft::rfft(sort(doubled)), 3), sum(matmul(x, transpose(x)))};
  });
  std::cout << weft::cuda::source(f, weft::Spec<float, weft::dyn, weft::dyn>{}, weft::Spec<int, weft::dyn>{}, 3);
}
