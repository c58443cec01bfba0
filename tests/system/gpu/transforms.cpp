// Fourier transforms on a device agree with the sums that define them.
#include <cmath>
#include <complex>
#include <limits>
#include <numbers>
#include <tuple>

#include "support/tensors.hpp"
#include "support/test.hpp"
#include "system/gpu/support.hpp"
#include "weft/cuda.hpp"
#include "weft/fft.hpp"

namespace weft::test {
namespace {

using Complex = std::complex<double>;
using Spectra = Tensor<Complex, dyn, dyn>;

template <class T>
Tensor<T, dyn, dyn> wavy(Index rows, Index columns) {
  return cast<T>(sin(square(reshape<dyn, dyn>(arange<double>(rows * columns), rows, columns)) + 1));
}

/// Of each row.
Spectra by_definition(const Spectra& x) {
  const Index n = extent<1>(x);
  auto y = Spectra::zeros(extent<0>(x), n);
  for (Index k = 0; k < n; ++k)
    for (Index i = 0; i < n; ++i) {
      const Complex root =
          std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(i * k % n) / static_cast<double>(n));
      for (Index row = 0; row < extent<0>(x); ++row) y(row, k) += x(row, i) * root;
    }
  return y;
}

/// The greatest error in any row, as a share of that row's largest element.
double error(const Spectra& got, const Spectra& wanted) {
  REQUIRE((extent<0>(got) == extent<0>(wanted) && extent<1>(got) == extent<1>(wanted)));
  return eval(max(max<1>(abs(got - wanted)) / max<1>(abs(wanted)))).item();
}
Spectra wide(const auto& x) { return cast<Complex>(x); }

constexpr auto there_and_back = compile([](auto x) {
  const auto half = fft::rfft(x);
  return std::tuple{half, fft::irfft(half, extent<1>(x)), fft::fft(x), fft::ifft<0>(fft::fft<0>(x))};
});

TEMPLATE_TEST_CASE("transforms of any length run on a device", "[api]", float, double) {
  const cuda::Device gpu;
  const double tolerance = 50 * std::numeric_limits<TestType>::epsilon();
  for (const Index n : {1, 2, 15, 64, 134, 331}) {
    CAPTURE(n);
    const auto x = wavy<TestType>(5, n);
    const auto [half, back, whole, columns] = gpu.get(there_and_back.on(gpu)(gpu.put(x)));
    const Spectra wanted = by_definition(wide(x));
    CHECK(error(wide(whole), wanted) < tolerance);
    CHECK(error(wide(half), slice(wanted, weft::whole, range(0, n / 2 + 1))) < tolerance);
    CHECK(error(wide(back), wide(x)) < tolerance);
    CHECK(error(transpose(wide(columns)), transpose(wide(x))) < tolerance);
  }
  CHECK(std::get<0>(
            gpu.get(compile([](auto x) { return std::tuple{fft::rfft(x)}; }).on(gpu)(gpu.put(wavy<TestType>(0, 8)))))
            .size() == 0);
}

// A library may take two real rows as the parts of one complex row.
TEST_CASE("a row's transform does not depend on its neighbours", "[api]") {
  const cuda::Device gpu;
  constexpr auto last_row = compile([](auto x) {
    const auto half = fft::rfft(x);
    const auto back = fft::irfft(half, extent<1>(x));
    return std::tuple{slice(half, from<1, 2>()), slice(back, from<1, 2>())};
  });
  for (const Index n : {15, 16, 134, 331, 1000, 4095, 8198, 20'011}) {
    CAPTURE(n);
    if (n > 500 && detail::gpu::is_stand_in()) continue;
    auto x = wavy<float>(6, n);
    const auto alone = gpu.get(last_row.on(gpu)(gpu.put(x)));
    x(0, 3) = NAN;
    x(2, 0) = 1e20F;
    CHECK(identical(gpu.get(last_row.on(gpu)(gpu.put(x))), alone));
  }
}

TEST_CASE("an inverse real transform keeps its operand, and ignores what no real signal has", "[api]") {
  const cuda::Device gpu;
  const Tensor<std::complex<float>, dyn> spectrum{{4, 9}, {0, -4}, {8, 7}};
  const auto given = gpu.put(spectrum);
  for (int iteration = 0; iteration < 3; ++iteration)
    CHECK(elements(gpu.get(compile([](auto z) { return fft::irfft(z); }).on(gpu)(given))) == Elements{3, 1, 3, -3});
  CHECK(identical(gpu.get(given), spectrum));
}

// By Parseval's theorem, the loss is the number of elements times their sum of squares.
TEST_CASE("a transform of two axes has a gradient, and takes unaligned views in place", "[api]") {
  const cuda::Device gpu;
  const Tensor<float, dyn> all = arange<float>(25);
  const auto memory = gpu.put(all);
  const auto x = gpu.view<dyn, dyn>(memory.data() + 1, 4, 6);
  compile([](auto y) { return fft::irfft2(fft::rfft2(y)); }).on(gpu).into(x, x);
  compile(grad([](auto y) { return sum(square(abs(fft::fft2(y)))) / 48; })).on(gpu).into(x, x);
  CHECK(eval(max(abs(gpu.get(memory) - all))).item() < 1e-4);
}

}  // namespace
}  // namespace weft::test
