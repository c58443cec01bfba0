// Fourier transforms against their definition, against NumPy, and their gradients against JAX.
#include <cmath>
#include <complex>
#include <cstddef>
#include <limits>
#include <numbers>
#include <random>
#include <string>
#include <tuple>
#include <vector>

#include "fft/cases.hpp"
#include "io/scratch.hpp"
#include "support/allocations.hpp"
#include "support/tensors.hpp"
#include "weft/fft.hpp"
#include "weft/threads.hpp"

namespace weft::test::recorded {
namespace {

struct InTurn {
  static int size() { return 2; }
  static void parallel_for(Index count, const auto& f) {
    for (Index task = 0; task < count; ++task) f(task);
  }
};

SessionOptions with_transforms() { return {.ops = OpSet().add<FftOps>()}; }

/// Frequency `k` of a signal, by the sum that defines it.
Wide by_definition(const std::vector<Wide>& signal, std::size_t k) {
  const std::size_t n = signal.size();
  std::complex<long double> total;
  for (std::size_t j = 0; j < n; ++j) {
    const double turns = static_cast<double>(j * k % n) / static_cast<double>(n);
    total += signal[j] * std::polar(1.0, -2 * std::numbers::pi * (turns - std::round(turns)));
  }
  return Wide(total);
}

/// Checks all four transforms of some lines along both axes of a matrix, at a few frequencies of each.
template <class T>
class LengthChecker {
 public:
  LengthChecker() {
    const AnySymbol x = real(z_);
    const auto n = z_.extent(1);
    const AnySymbol spectrum = fft::fft(z_);
    const AnySymbol half = fft::rfft(x);
    const AnySymbol across = fft::fft<0>(transpose(z_));
    const AnySymbol half_across = fft::rfft<0>(transpose(x));
    fetches_ = {spectrum,
                transpose(across),
                half,
                transpose(half_across),
                fft::ifft(spectrum),
                transpose(fft::ifft<0>(across)),
                fft::irfft(half, n),
                transpose(fft::irfft<0>(half_across, n))};
  }

  void check(std::size_t lines, std::size_t n) {
    INFO(lines << " lines of " << n << " " << z_.dtype());
    auto z = Tensor<std::complex<T>, dyn, dyn>::zeros(lines, n);
    for (std::complex<T>& element : z) element = {draw(), draw()};
    std::vector<AnyTensor> found;
    const Status status = session_.run({{z_, z}}, fetches_, &found);
    INFO(status);
    REQUIRE(status.ok());
    double worst = 0;
    const auto note = [&](double miss) { worst = miss <= worst || std::isnan(worst) ? worst : miss; };
    const std::vector<Wide> all = widened(z);
    for (std::size_t which = 0; which < 4; ++which) {
      const bool is_real = which >= 2;
      const std::size_t count = is_real ? n / 2 + 1 : n;
      const std::vector<Wide> spectra = widened(found[which]);
      const std::vector<Wide> back = widened(found[which + 4]);
      REQUIRE((spectra.size() == lines * count && back.size() == lines * n));
      std::vector<Wide> signal(n);
      for (std::size_t line = 0; line < lines; ++line) {
        for (std::size_t j = 0; j < n; ++j) {
          signal[j] = is_real ? all[line * n + j].real() : all[line * n + j];
          note(std::abs(back[line * n + j] - signal[j]));
        }
        for (const std::size_t k : {random_() % count, random_() % count, count - 1})
          note(std::abs(spectra[line * count + k] - by_definition(signal, k)) / std::sqrt(static_cast<double>(n)));
      }
    }
    CHECK(worst < 16 * static_cast<double>(std::numeric_limits<T>::epsilon()));
  }

 private:
  T draw() { return std::uniform_real_distribution<T>(-1, 1)(random_); }

  Scope root_;
  AnySymbol z_ = root_.placeholder<std::complex<T>, dyn, dyn>();
  std::vector<Output> fetches_;
  Session session_{root_, with_transforms()};
  std::minstd_rand random_{1};  // NOLINT(cert-msc*): the test repeats
};

TEMPLATE_TEST_CASE("transforms of any length meet their definition", "", float, double) {
  LengthChecker<TestType> checker;
  for (std::size_t n = 1; n <= 140; ++n) checker.check(n % 7 == 0 ? 19 : 2, n);
  // Whole registers and not, each radix, and large primes alone, doubled and on either side of each padded length.
  for (const int n :
       {256, 400, 512, 641, 769, 1000, 1021, 1024, 1031, 1155, 1283, 2018, 2048, 3721, 4096, 4099, 6561, 32768})
    checker.check(2, static_cast<std::size_t>(n));
  checker.check(0, 8);
}

TEST_CASE("the transforms and their helpers have NumPy's conventions") {
  check_case(
      "transforms",
      [](const Symbols& given) -> Symbols {
        using namespace fft;
        const AnySymbol z = given[0];
        const AnySymbol x = given[1];
        return {fft::fft(z), ifft<0>(z),     fft::fft<1>(x, 9), ifft(z, 2), rfft(x),        rfft<1>(x), rfft<0>(x, 6),
                irfft(z),    irfft<1>(z, 7), irfft(z, 3),       fft2(z),    ifft2<2, 0>(z), rfft2(x),   irfft2(z, 5)};
      },
      {}, with_transforms());
  check_case("frequencies", [](const Symbols& given) -> Symbols {
    const AnySymbol x = given[0];
    return {fft::fftfreq(x.extent(1)),
            fft::fftfreq(x.extent(0), 0.1),
            fft::rfftfreq(x.extent(1), 2),
            fft::rfftfreq(x.extent(0)),
            fft::fftshift(x),
            fft::ifftshift<1>(x)};
  });
}

TEST_CASE("first and second derivatives through transforms are JAX's") {
  const auto loss = [](auto z, auto x) {
    const auto y =
        fft::irfft(fft::rfft(x) * fft::ifft<0>(z), 5) * x + square(fft::irfft(fft::rfft(x, 4) * fft::fft(z), 5));
    return sum(y * y) + sum(pow(fft::irfft(z), 3));
  };
  const auto steepness = [&](auto z, auto x) { return sum(square(grad<1>(loss)(z, x))); };
  check_case(
      "transform_gradients",
      [&](const Symbols& x) -> Symbols {
        const auto [by_z, by_x] = grad<0, 1>(loss)(x[0], x[1]);
        return {by_z, by_x, grad<1>(steepness)(x[0], x[1])};
      },
      {}, with_transforms());
}

TEST_CASE("vmap and jvp go through transforms and complex numbers as in JAX") {
  const auto wave = [](auto z, auto x) {
    const auto y = fft::irfft(exp(conj(fft::fft(z))) * fft::rfft(x), 5);
    return fft::rfft(y * y) * make_complex(imag(z), abs(z));
  };
  check_case(
      "batched_tangents",
      [&](const Symbols& x) -> Symbols {
        const auto [y, dy] = vmap<0, 0, unmapped>(jvp(wave))(x[0].as<Wide, dyn, dyn>(), x[1].as<Wide, dyn, dyn>(),
                                                             x[2].as<double, dyn>());
        return {y, dy};
      },
      {32, 1}, with_transforms());
}

TEST_CASE("a line whose spectrum is not chosen adds nothing to a gradient") {
  const Scope root;
  const AnySymbol x = root.placeholder<double, 2, 2>();
  const auto loss = [](auto v) { return sum(slice(real(fft::rfft(sqrt(v))), at(0))); };
  const AnySymbol slope = grad(loss)(x);
  std::vector<AnyTensor> found;
  REQUIRE(Session(root, with_transforms()).run({{x, Tensor<double, 2, 2>{{1, 4}, {0, -1}}}}, {slope}, &found).ok());
  check_close(found[0], Tensor<double, 2, 2>{{1, 0}, {0, 0}});
}

TEST_CASE("a transform refuses what it cannot take") {
  const Scope root;
  const AnySymbol x = root.placeholder<float, dyn>();
  CHECK_ERROR(fft::rfft(fft::fft(x)), "rfft: ", "no form for complex numbers");
  CHECK_ERROR(fft::fft(cast<int>(x)), "fft: ", "int32");
  CHECK_ERROR(fft::fft2(x), "fft2: the axis is out of range");
  CHECK_ERROR(fft::ifft(x, 0), "ifft: the length 0 is less than 1");
  const AnySymbol y = fft::irfft(x);
  const Status status = Session(root, with_transforms()).run({{x, Tensor<float, 1>{1}}}, {y}, nullptr);
  CHECK(status.message().find("irfft: the length 0 is less than 1") != std::string::npos);
}

TEST_CASE("a batch has the same bits in blocks as whole") {
  constexpr auto f = compile([](auto x, auto weights) {
    const auto z = fft::rfft(frames<512, 3>(x) * x.extent(0));
    return std::tuple{matmul(imag(z), weights) - max(weights), z * z};
  });
  const auto x = small_numbers<float>(1, 2100);
  const auto weights = small_numbers<float>(2, 257, 5);
  CHECK(f.get_compiler_ir(x, weights)(Stage::plan).find("\n  fft of") != std::string::npos);
  InTurn pool;
  CHECK(identical(f(x, weights), f.on(pool)(x, weights)));
}

TEST_CASE("with a workspace a compiled transform allocates nothing, and it may overwrite its argument") {
  static constexpr auto delay = [](auto x) {
    return fft::irfft(fft::rfft(x) * fft::rfft(one_hot<float, dyn>(scalar(1), x.extent(0))), x.extent(0));
  };
  constexpr auto compiled = compile(delay);
  auto x = Tensor<float, dyn>::zeros(1009);
  auto expected = x;
  x(7) = expected(8) = 1;
  Workspace workspace = compiled.workspace(x);
  CHECK(allocations_in([&] { compiled.with(workspace).into(x, x); }).count == 0);
  check_close(x, expected);

  const Folder folder;
  constexpr auto spectrum = [](auto /*module*/, auto v) { return fft::rfft(v); };
  save(folder / "model", std::tuple{Tensor<float>(0)}, signature<"spectrum", spectrum, Spec<float, dyn>>);
  CHECK_ERROR(load(folder / "model"), "unknown op 'fft'");
  const Model model = load(folder / "model", {.ops = OpSet().add<FftOps>()});
  using Spectrum = Tensor<std::complex<float>, dyn>;
  check_close(model.call<Spectrum>("spectrum", Tensor<float, dyn>{1, 2, 3, 4}), Spectrum{{10, 0}, {-2, 2}, {-2, 0}});
}

}  // namespace
}  // namespace weft::test::recorded
