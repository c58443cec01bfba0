// Frames, windows and filters against NumPy and SciPy.
#include <limits>
#include <string>
#include <vector>

#include "fft/cases.hpp"
#include "weft/fft.hpp"

namespace weft::test::recorded {
namespace {

TEST_CASE("frames and windows agree with NumPy and SciPy") {
  check_case("frames", [](const Symbols& given) -> Symbols {
    const AnySymbol x = given[0];
    return {frames<4, 3>(x), frames(x, x.extent(0), x.extent(1) / 2), frames<12, 2>(x)};
  });
  for (const std::string length : {"0", "1", "6"}) {
    check_case("windows_" + length, [](const Symbols& given) -> Symbols {
      using namespace windows;
      const auto n = given[0].extent(0);
      return {stack(hann<double>(n), hamming<double>(n), blackman<double>(n), bartlett<double>(n),
                    hann<double, dyn, periodic>(n), hamming<double, dyn, periodic>(n),
                    blackman<double, dyn, periodic>(n), bartlett<double, dyn, periodic>(n))};
    });
  }
}

TEST_CASE("convolve agrees with NumPy, whichever operand is longer") {
  check_case("convolve", [](const Symbols& x) {
    Symbols all;
    for (const AnySymbol& taps : {x[1], x[2]})
      all.insert(all.end(), {convolve(x[0], taps), convolve<ConvolveMode::same>(x[0], taps),
                             convolve<ConvolveMode::valid>(x[0], taps)});
    return all;
  });
}

TEST_CASE("an infinite tap reaches only the results in which it meets the signal") {
  constexpr float inf = std::numeric_limits<float>::infinity();
  const Tensor<float, dyn> y = convolve(Tensor<float, dyn>{1, 2, 3, 4}, Tensor<float, dyn>{1, inf, 2});
  CHECK(std::vector(y.data(), y.data() + y.size()) == std::vector<float>{1, inf, inf, inf, inf, 8});
}

TEST_CASE("sosfilt agrees with SciPy, for a static number of sections and for a dyn one") {
  check_case("sosfilt", [](const Symbols& x) -> Symbols {
    return {sosfilt(x[0], x[1]), sosfilt(reshape<3, 6>(x[0]), slice(x[1], at(0), at(0)))};
  });
  check_case("sosfilt_state", [](const Symbols& x) -> Symbols {
    const auto [y, state] =
        sosfilt(x[0].as<double, dyn, 6>(), x[1].as<double, dyn, dyn>(), x[2].as<double, 3, dyn, 2>());
    return {y, state};
  });
  const auto energy = [](auto sections, auto x) { return sum(square(sosfilt(sections, x))); };
  check_case("sosfilt_gradient", [&](const Symbols& x) -> Symbols { return {grad(energy)(x[0], x[1])}; }, {64, 1});
}

TEST_CASE("frames and filters refuse bad shapes") {
  const Scope root;
  const AnySymbol x = root.placeholder<float, dyn>();
  CHECK_ERROR(frames(x, 4, 0), "frames: the length 4 and the step 0");
  CHECK_ERROR(convolve(x, ones<float, 2, 2>()), "the taps must be a vector");
  CHECK_ERROR(sosfilt(ones<float, 2, 5>(), x), "sosfilt: sections of shape (2, 5) must have 6 columns");
  const AnySymbol y = convolve(x, x);
  const Status status = Session(root).run({{x, Tensor<float, dyn>()}}, {y}, nullptr);
  CHECK(status.message().find("convolve: shape (0) or (0) is empty") != std::string::npos);
}

}  // namespace
}  // namespace weft::test::recorded
