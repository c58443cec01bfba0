// Gradients through `cond`, `for_range`, `scan` and `map_fn`, against closed forms.
#include <tuple>
#include <utility>
#include <vector>

#include "support/tensors.hpp"
#include "support/test.hpp"
#include "weft/weft.hpp"

namespace {

using weft::dyn;
using weft::grad;
using weft::Tensor;
using weft::test::elements;
using List = std::vector<double>;

}  // namespace

TEST_CASE("only the chosen branch has a gradient", "[grad]") {
  constexpr auto f = weft::compile(grad([](auto x) {
    return sum(weft::cond(min(x) > 0, [&] { return sqrt(x); }, [&] { return square(slice(x, weft::from<1>())); }));
  }));
  CHECK(elements(f(Tensor<double, dyn>{4, 16})) == List{0.25, 0.125});
  CHECK(elements(f(Tensor<double, dyn>{-1, 0, 3})) == List{0, 0, 6});
}

TEST_CASE("a loop has first and second derivatives", "[grad]") {
  constexpr auto f = weft::compile([](auto at, auto n) {
    const auto power = [&](auto x) { return weft::for_range(n, x, [&](auto /*i*/, auto state) { return state * x; }); };
    return weft::value_and_grad(grad(power))(at);
  });
  const auto [slope, curvature] = f(Tensor<double>(2), 4);  // x^5
  CHECK(slope.item() == 80);
  CHECK(curvature.item() == 160);
  CHECK(f(Tensor<double>(2), 0).first.item() == 1);
}

/// Were each iteration of a loop to touch this many rows, it would take hours. The sanitizers make do with fewer.
#ifdef WEFT_SANITIZED
constexpr weft::Index very_many_rows = 20'000;
#else
constexpr weft::Index very_many_rows = 2'000'000;
#endif

TEST_CASE("scan sends gradients to its state, its rows and what its body captures", "[grad]") {
  constexpr auto f = weft::compile(weft::value_and_grad<0, 1, 2>([](auto decay, auto start, auto xs) {
    const auto smooth = [&](auto state, auto x) { return std::pair{state * decay + x, state * x}; };
    const auto [last, ys] = weft::scan(smooth, start, xs);
    return last + sum(ys);
  }));
  // The states are s, s d + a and (s d + a) d + b, so the loss is (s d + a) (d + b) + b + s a.
  const auto [value, slopes] = f(Tensor<double>(2), Tensor<double>(3), Tensor<double, dyn>{5, 7});
  CHECK(value.item() == 121);
  CHECK(std::get<0>(slopes).item() == 38);
  CHECK(std::get<1>(slopes).item() == 23);
  CHECK(elements(std::get<2>(slopes)) == List{12, 12});

  const auto silence = Tensor<double, dyn>::zeros(very_many_rows);
  CHECK(std::get<2>(f(Tensor<double>(1), Tensor<double>(3), silence).second)(0) == 4);
}

TEST_CASE("a branch within a loop touches only the row that it reads", "[grad]") {
  const auto sum_of_even_rows = [](auto x) {
    return weft::for_range(weft::extent<0>(x), 0.0, [&](auto i, auto total) {
      return weft::cond(i % 2 == 0, [&] { return total + slice(x, weft::at(i)); }, [&] { return total; });
    });
  };
  const auto slope = grad(sum_of_even_rows)(Tensor<double, dyn>::zeros(very_many_rows));
  CHECK(elements(weft::view<4>(slope.data(), 4)) == List{1, 0, 1, 0});
}

TEST_CASE("map_fn and grad nest either way, around a custom gradient", "[grad]") {
  static constexpr auto rounded =
      weft::custom_gradient([](auto x) { return rint(x); }, [](auto g, auto /*y*/, auto /*x*/) { return g; });
  const auto [each, all] = weft::compile([](auto w, auto xs) {
    const auto loss = [](auto v, auto x) { return square(rounded(matmul(v, x))); };
    return std::pair{weft::map_fn([&](auto x) { return grad(loss)(w, x); }, xs),
                     grad([&](auto v) { return sum(weft::map_fn([&](auto x) { return loss(v, x); }, xs)); })(w)};
  })(Tensor<float, 2>{1.1F, 2}, Tensor<float, dyn, 2>{{1, 0}, {2, 3}});
  CHECK(elements(each) == List{2, 0, 32, 48});
  CHECK(elements(all) == List{34, 48});
}
