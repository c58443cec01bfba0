// Kernels that do the same share their code, and those that differ in anything do not.
#include <array>
#include <set>
#include <tuple>
#include <type_traits>
#include <typeindex>
#include <utility>

#include "support/test.hpp"
#include "weft/weft.hpp"

namespace twins {
namespace {

using weft::dyn;
using Grid = weft::Tensor<float, dyn, dyn>;

template <auto F, class... X>
using SourceOf = weft::detail::Source<std::remove_const_t<decltype(F)>, 0, weft::detail::FormOf<X>...>;
template <auto F, class... X>
using FirstKernel = weft::detail::LaunchFor<SourceOf<F, X...>, 0>;

template <class Source, int... Number>
std::size_t distinct_kernels(std::integer_sequence<int, Number...> /*kernels*/) {
  return std::set<std::type_index>{typeid(weft::detail::LaunchFor<Source, Number>*)...}.size();
}

constexpr auto difference = [](auto a, auto b) { return a - 2 * b; };
constexpr auto among_others = [](auto /*unused*/, auto a, auto b) { return a - 2 * b; };
constexpr auto other_number = [](auto a, auto b) { return a - 3 * b; };
constexpr auto other_op = [](auto a, auto b) { return a + 2 * b; };
constexpr auto one_operand = [](auto a, auto /*b*/) { return a - 2 * a; };

constexpr auto layers = [](auto x, auto weights) {
  for (const auto& w : weights) x = relu(matmul(x, w)) - 1;
  return x;
};

}  // namespace

TEST_CASE("twins in different functions share a kernel, and each reads its own arguments") {
  using Shared = FirstKernel<difference, Grid, Grid>;
  using Row = weft::Tensor<float, dyn>;
  STATIC_REQUIRE(std::is_same_v<Shared, FirstKernel<among_others, Row, Grid, Grid>>);
  STATIC_REQUIRE(!std::is_same_v<Shared, FirstKernel<other_number, Grid, Grid>>);
  STATIC_REQUIRE(!std::is_same_v<Shared, FirstKernel<other_op, Grid, Grid>>);
  STATIC_REQUIRE(!std::is_same_v<Shared, FirstKernel<one_operand, Grid, Grid>>);

  const Grid a{{1, 2, 3}, {4, 5, 6}};
  const Grid b{{1, 0, 1}, {0, 3, 0}};
  CHECK(weft::identical(weft::compile<difference>()(a, b), Grid{{-1, 2, 1}, {4, -1, 6}}));
  CHECK(weft::identical(weft::compile<among_others>()(Row{7}, b, a), Grid{{-1, -4, -5}, {-8, -7, -12}}));
}

TEST_CASE("identical layers share their kernels") {
  constexpr weft::Index width = 20;
  using Weights = std::array<weft::Tensor<float, width, width>, 4>;
  using Batch = weft::Tensor<float, dyn, width>;
  using Source = SourceOf<layers, Batch, Weights>;
  constexpr int kernels = weft::detail::plan_of<Source>.fused_kernels;
  STATIC_REQUIRE(kernels == 4);
  CHECK(distinct_kernels<Source>(std::make_integer_sequence<int, kernels>{}) <= 2);

  // Layer k multiplies by k + 2, and moves each column one to the right.
  Weights weights{};
  for (std::size_t k = 0; k < weights.size(); ++k)
    for (weft::Index i = 0; i < width; ++i) weights[k](i, (i + 1) % width) = static_cast<float>(k + 2);
  auto x = Batch::zeros(3, width);
  for (weft::Index i = 0; i < x.size(); ++i) x.data()[i] = static_cast<float>(i + 1);
  const Batch y = weft::compile<layers>()(x, weights);
  for (weft::Index row = 0; row < 3; ++row)
    for (weft::Index i = 0; i < width; ++i)
      CHECK(y(row, (i + 4) % width) == (((x(row, i) * 2 - 1) * 3 - 1) * 4 - 1) * 5 - 1);
}

}  // namespace twins
