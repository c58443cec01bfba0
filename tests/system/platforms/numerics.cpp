// Eigen, threads, Fourier transforms, masks, DLPack, and what the GPU engine does without a GPU.
#include <complex>
#include <filesystem>

#include "expect.hpp"
#include "weft/cuda.hpp"
#include "weft/dlpack.hpp"
#include "weft/eigen.hpp"
#include "weft/fft.hpp"
#include "weft/threads.hpp"
#include "weft/types.hpp"

namespace platforms {

void numerics() {
  using weft::dyn, weft::Tensor;

  Eigen::Matrix2d matrix{{2, 1}, {1, 3}};
  expect_close(eval(weft::solve(weft::view(matrix), Tensor<double, 2>{4, 7}))(1), 2, "solve");

  constexpr auto total = weft::compile([](auto v) { return sum(v + 1); });
  const auto zeros = Tensor<float, dyn>::zeros(1'000'000);
  for (int round = 0; round < 3; ++round) {  // Each thread has scratch memory to free when it ends.
    weft::ThreadPool pool(3);
    expect_close(total.on(pool)(zeros)(), 1e6, "a pool");
  }

  const Tensor<std::complex<float>, dyn> spectrum = weft::fft::rfft(Tensor<float, dyn>{1, 2, 3, 4});
  expect_close(std::abs(spectrum(1) - std::complex<float>(-2, 2)), 0, "rfft");

  expect_text(sum(weft::types::Masked{Tensor<float, 3>{1, 2, 4}, Tensor<bool, 3>{true, false, true}}), "5.0");

  DLManagedTensor* const lent = weft::to_dlpack(Tensor<int, dyn>{7, 8});
  expect(weft::view_dlpack<weft::View<const int, dyn>>(lent)(1) == 8, "DLPack");
  lent->deleter(lent);

  expect(weft::cuda::source(total, weft::Spec<float, dyn>{}).find("__global__") != std::string::npos, "CUDA source");
  if (weft::cuda::Device::count() == 0) expect_error([] { const weft::cuda::Device gpu; }, "cuda: ");
  namespace gpu = weft::detail::gpu;
  const gpu::Library c("C", "WEFT_UNSET", {"libc.so.6", "libSystem.B.dylib"}, {"absent.dll", "msvcrt.dll"});
  expect(c.find<int(int)>("abs")(-2) == 2, "a shared library");
  std::filesystem::remove_all("cache");
  gpu::DiskCache("cache").keep("key", "code\r\n");
  expect(gpu::DiskCache("cache").find("key") == "code\r\n", "the cache of kernels");
}

}  // namespace platforms
