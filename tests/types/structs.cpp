// A user's structs in signatures and batches, with the values of TensorFlow's guide to extension types.
#include <array>
#include <thread>
#include <tuple>
#include <type_traits>
#include <vector>

#include "support/test.hpp"
#include "weft/weft.hpp"

namespace {

using weft::dyn, weft::Index, weft::Spec, weft::Static, weft::Tensor;

template <class Sweetness, class Chewiness>
struct Pastry {
  Sweetness sweetness;
  Chewiness chewiness;
  WEFT_EXTENSION_TYPE(Pastry, "test.Pastry", sweetness, chewiness);
};

template <class Work, class Bandwidth>
struct Network {
  Work work;
  Bandwidth bandwidth;
  WEFT_EXTENSION_TYPE(Network, "test.Network", work, bandwidth);
};

}  // namespace

template <class Work, class Bandwidth>
struct weft::BatchEncoder<Network<Work, Bandwidth>> : weft::FieldwiseBatching {
  static constexpr std::array element_ranks{1, 2};
};

namespace {

using Floats = Tensor<float, dyn>;
using Matrix = Tensor<float, dyn, dyn>;
using Cube = Tensor<float, dyn, dyn, dyn>;
using PastrySpec = Pastry<Spec<float, 2>, Spec<float, 2>>;

constexpr auto balance_work_greedy = [](auto net) {
  const auto delta = (weft::expand_dims<-1>(net.work) - weft::expand_dims<-2>(net.work)) / 4;
  return weft::replace<"work">(net, net.work + weft::sum<-1>(clip(delta, -net.bandwidth, net.bandwidth)));
};

}  // namespace

TEST_CASE("a struct is an argument, a signature and a result") {
  const Pastry cookie{Floats{1.2F, 0.4F}, Floats{0.8F, 0.2F}};
  const Pastry too_long{Floats{1, 2, 3}, Floats{1, 2, 3}};
  constexpr auto desirability = weft::compile([](auto x) { return (x.sweetness + x.chewiness) / 2; });
  constexpr auto concrete = desirability.get_concrete_function(PastrySpec{});
  static_assert(decltype(concrete)::kernel_count == 1);
  CHECK(concrete(cookie)(0) == Approx(1.0));
  CHECK(concrete(cookie)(1) == Approx(0.3));
  CHECK(identical(desirability(cookie), concrete(cookie)));
  CHECK_ERROR(concrete(too_long), "sweetness has shape (3)", "(2)");

  constexpr auto sweeten =
      weft::compile<PastrySpec>([](auto x) { return weft::replace<"sweetness">(x, x.sweetness + 1); });
  CHECK(identical(sweeten(cookie), Pastry{Floats{2.2F, 1.4F}, cookie.chewiness}));
  CHECK_ERROR(sweeten(too_long), "sweetness has shape (3)");
}

TEST_CASE("each value of a static field has its own specialisation") {
  constexpr auto scale = weft::compile([](auto x) { return x.sweetness * decltype(x.chewiness)::value; });
  constexpr Pastry twice{Tensor<int>(5), Static<2>{}};
  constexpr Pastry thrice{Tensor<int>(5), Static<3>{}};
  static_assert(
      !std::is_same_v<decltype(scale.get_concrete_function(twice)), decltype(scale.get_concrete_function(thrice))>);
  CHECK(scale(twice).item() == 10);
  CHECK(scale(thrice).item() == 15);
}

TEST_CASE("map_fn over networks agrees with a call on one, and on the batch") {
  const Network one{Floats{5, 3, 8}, Matrix{{0, 2, 0}, {2, 0, 3}, {0, 3, 0}}};
  const Network both{Matrix{{5, 3, 8}, {3, 4, 2}},
                     Cube{{{0, 2, 0}, {2, 0, 3}, {0, 3, 0}}, {{0, 2, 2}, {2, 0, 2}, {2, 2, 0}}}};
  const Network balanced{Matrix{{5.5, 1.25, 9.25}, {3, 4.75, 1.25}}, both.bandwidth};
  CHECK(identical(balance_work_greedy(one), Network{Floats{5.5, 1.25, 9.25}, one.bandwidth}));
  CHECK(identical(weft::compile(balance_work_greedy)(both), balanced));
  CHECK(identical(weft::map_fn(balance_work_greedy, both), balanced));
  CHECK(identical(weft::map_fn([](auto net) { return sum(net.work); }, both), Floats{16, 9}));

  const Network none{Matrix::zeros(0, 3), Cube::zeros(0, 3, 3)};
  CHECK(identical(weft::map_fn(balance_work_greedy, none), none));

  CHECK(weft::batch_shape(one).empty());
  CHECK(weft::batch_shape(both) == std::array<Index, 1>{2});
  CHECK_ERROR(weft::batch_shape(Network{both.work, Cube::zeros(3, 3, 3)}), "(3)", "(2)");
  CHECK_ERROR(weft::batch_shape(Network{both.work, one.bandwidth}), "()", "(2)");
  CHECK_ERROR(weft::batch_shape(Network{Matrix::zeros(1, 3), both.bandwidth}), "(1)", "(2)");
}

TEST_CASE("nested fields keep their shapes and values on several threads") {
  constexpr auto negate = weft::compile(
      [](auto x) { return Pastry{-x.sweetness, Pastry{-x.chewiness.sweetness, -x.chewiness.chewiness}}; });
  const auto nested = [](float first) {
    return Pastry{Matrix::full(first, 2, 5), Pastry{Matrix::full(2 * first, 2, 6), Matrix::full(3 * first, 2, 1)}};
  };
  std::array<int, 4> agreed{};
  {
    std::vector<std::jthread> threads;
    for (float first = 1; int& count : agreed)
      threads.emplace_back([&, own = first++] {
        for (int iteration = 0; iteration < 100; ++iteration)
          count += identical(negate(nested(own)), nested(-own)) ? 1 : 0;
      });
  }
  CHECK(agreed == std::array{100, 100, 100, 100});
}
