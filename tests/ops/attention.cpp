// `attention` against PyTorch, and `rotary` against complex multiplication.
#include <tuple>

#include "ops/harness.hpp"

using namespace weft;
using namespace weft::test;

TEST_CASE("attention matches PyTorch") {
  const auto both = [](auto q, auto k, auto v) {
    return std::tuple{attention(q, k, v), attention<{.causal = true}>(q, k, v)};
  };
  using Any = In<dyn, dyn, dyn, dyn>;
  using Cache = Spec<bfloat16, dyn, dyn, 2, dyn>;
  numpy::row<Types<half, float>, Any, Any, Any>("attention", both);
  numpy::row<Types<float>, In<2, dyn, 2, 4>, In<2, dyn, 2, 4>, In<2, dyn, 2, 3>>("attention", both);
  numpy::row<Types<float>, In<2, dyn, 6, 4>, Cache, Cache>("attention_cache", both);
}

TEST_CASE("attention with a scale, a mask and a bias has PyTorch's gradient, and ignores what is masked") {
  const auto with_gradient = [](auto q, auto k, auto v, auto mask, auto bias) {
    const auto attend = [&](auto x) {
      return attention<{.causal = true}>(get<0>(x), get<1>(x), get<2>(x), get<3>(x), 0.3, mask);
    };
    const std::tuple x{q, k, v, bias};
    return std::tuple{attend(x), grad([&](auto at) { return sum(square(attend(at))); })(x)};
  };
  using Keys = In<dyn, dyn, 2, dyn>;
  numpy::typed_row<Types<float>, In<dyn, dyn, 6, dyn>, Keys, Keys, Spec<bool, dyn, 1, 1, dyn>, In<6, dyn, dyn>>(
      "attention_settings", with_gradient);
}

TEST_CASE("rotary turns each pair as a complex number") {
  const auto rotations = [](auto x, auto positions, auto rates) {
    return std::tuple{rotary(x, positions), rotary<{.interleaved = true}>(x, slice(positions, at<0>()), 500),
                      rotary(x, 3, rates)};
  };
  numpy::row<Types<half, float>, In<dyn, dyn, dyn, dyn>, Spec<Index, dyn, dyn>, In<dyn>>("rotary", rotations);
}
