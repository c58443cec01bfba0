// scan, map_fn and batches. The networks and their results are TensorFlow's.
#include <array>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "flow/types.hpp"
#include "support/test.hpp"

namespace {

/// Keeps a batch along its last axis.
template <class Values>
struct Columns {
  Values values;
  WEFT_EXTENSION_TYPE(Columns, "flow.Columns", values);
};

}  // namespace

template <class Values>
struct weft::BatchEncoder<Columns<Values>> {
  static constexpr auto size(const auto& x) { return extent<-1>(x.values); }
  static constexpr auto unbatch(const auto& x, auto i) { return rebuild(x, slice(x.values, whole, at(i))); }
  static constexpr auto from_rows(const auto& x) { return rebuild(x, transpose(x.values)); }
  static auto batch(std::span<const Columns<Values>> elements) {
    Columns<Tensor<float, 2, dyn>> result{Tensor<float, 2, dyn>::zeros(2, std::ssize(elements))};
    for (Index i = 0; const auto& element : elements) {
      result.values(0, i) = element.values(0);
      result.values(1, i++) = element.values(1);
    }
    return result;
  }
};

namespace {

using flow::Floats, flow::Network, flow::Numbers, flow::numbers;
using weft::dyn, weft::Index, weft::Tensor;
using Networks = Network<Tensor<float, dyn, 3>, Tensor<float, dyn, 3, 3>>;

const Networks networks{{{5, 3, 8}, {3, 4, 2}}, {{{0, 2, 0}, {2, 0, 3}, {0, 3, 0}}, {{0, 2, 2}, {2, 0, 2}, {2, 2, 0}}}};
const Networks uneven{networks.work, Tensor<float, dyn, 3, 3>::zeros(3, 3, 3)};

constexpr auto running_sums = [](auto start, auto xs, auto weights) {
  const auto step = [](auto total, auto x) {
    total = total + x.first * x.second;
    return std::pair{total, std::tuple{total, sum(total)}};
  };
  return weft::scan(step, start, std::pair{xs, weights});
};

TEST_CASE("scan carries a state and stacks its results") {
  using Matrix = Tensor<float, dyn, dyn>;
  const auto f = weft::compile(running_sums);
  const auto [last, ys] = f(Floats{0, 10}, Matrix{{1, 2}, {3, 4}, {5, 6}}, Floats{1, 2, -1});
  CHECK(numbers(last) == Numbers{2, 14});
  CHECK(weft::identical(std::get<0>(ys), Matrix{{1, 12}, {7, 20}, {2, 14}}));
  CHECK(numbers(std::get<1>(ys)) == Numbers{13, 27, 16});

  const auto [start, nothing] = f(Floats{0, 10}, Matrix::zeros(0, 2), Floats());
  CHECK(numbers(start) == Numbers{0, 10});
  CHECK(weft::identical(std::get<0>(nothing), Matrix::zeros(0, 2)));
  CHECK_ERROR(f(Floats{0, 10}, Matrix::zeros(3, 2), Floats{1, 2}), "scan: the leading extents 3 and 2 differ");
}

TEST_CASE("scan takes linear time: no iteration copies what it stacks") {
  using namespace weft::detail;
  using Vector = weft::Spec<float, dyn>;
  const Plan& plan = plan_of<Source<decltype(running_sums), 0, Vector, weft::Spec<float, dyn, dyn>, Vector>>;
  int kernels_in_loop = 0;
  for (const Step& open : plan.steps) {
    if (open.kind != StepKind::open) continue;
    for (const Step* step = &open; step != &plan.steps[open.index]; ++step) {
      CHECK(step->kind != StepKind::copy);
      kernels_in_loop += step->kind == StepKind::kernel ? 1 : 0;
    }
  }
  CHECK(kernels_in_loop > 0);
}

TEST_CASE("scan runs eagerly, from a number, and keeps a static length") {
  const auto [product, ys] =
      weft::scan([&](auto p, auto x) { return std::pair{p * x, p}; }, 1, Tensor<int, 4>{2, 3, 4, 5});
  STATIC_REQUIRE(std::is_same_v<decltype(ys), const Tensor<int, 4>>);
  CHECK(product.item() == 120);
  CHECK(numbers(ys) == Numbers{1, 2, 6, 24});
}

TEST_CASE("a reversed scan leaves each result in its own row, and its gradient takes linear time") {
  const auto f = weft::compile([](auto rewards) {
    const auto returns = [](auto xs) {
      const auto discount = [](auto later, auto x) { return std::pair{x + later / 2, x + later / 2}; };
      return weft::scan<{.reverse = true}>(discount, 0.0F, xs);
    };
    return std::pair{returns(rewards),
                     weft::grad([&](auto xs) { return sum(square(returns(xs).second)) / 2; })(rewards)};
  });
  const auto [scanned, slopes] = f(Floats{1, 2, 8});
  CHECK(scanned.first.item() == 4);
  CHECK(numbers(scanned.second) == Numbers{4, 6, 8});
  CHECK(numbers(slopes) == Numbers{4, 8, 12});
  CHECK(f(Floats()).second.size() == 0);
  CHECK(f(Floats::full(1, 500'000)).second(100) == 4);  // which would take minutes if each row touched all the others
}

TEST_CASE("a loop's counter is a subscript, also of a variable") {
  const weft::Variable<float, 2, 2> m(Tensor<float, 2, 2>{{1, 2}, {3, 4}});
  const auto f = weft::compile([](auto x, auto n) {
    return weft::for_range(n, 0.0F, [&](auto i, auto total) { return total + x(i, i) * x[-1 - i][0]; });
  });
  CHECK(f(m, 2).item() == 7);
  CHECK_ERROR(f(m, 3), "out of range for shape (2, 2)");
}

TEST_CASE("map_fn maps over a batchable struct") {
  const auto balance = [](const Networks& batch) {
    const auto greedy = [](auto net) {
      const auto gap = (weft::expand_dims<-1>(net.work) - weft::expand_dims<-2>(net.work)) / 4;
      const auto moved = maximum(minimum(gap, net.bandwidth), -net.bandwidth);
      return std::pair{Network{net.work + weft::sum<-1>(moved), net.bandwidth}, sum(net.work)};
    };
    return weft::map_fn(greedy, batch);
  };
  const auto [balanced, totals] = balance(networks);
  CHECK(numbers(balanced.work) == Numbers{5.5, 1.25, 9.25, 3.0, 4.75, 1.25});
  CHECK(weft::identical(balanced.bandwidth, networks.bandwidth));
  CHECK(numbers(totals) == Numbers{16, 9});
  CHECK(weft::batch_shape(balance({}).first) == std::array<Index, 1>{0});
  CHECK_ERROR(balance(uneven), "map_fn: the leading extents 2 and 3 differ");
}

TEST_CASE("a batch is counted, taken apart and put together") {
  using namespace weft::detail;
  const std::vector elements{batch_element(networks, 0), batch_element(networks, 1)};
  CHECK(numbers(elements[1].work) == Numbers{3, 4, 2});
  CHECK(weft::identical(batch_of(std::span(elements)), networks));
  CHECK(weft::batch_shape(networks) == std::array<Index, 1>{2});
  CHECK(weft::batch_shape(elements[0]).empty());
  CHECK(weft::batch_shape(std::pair{networks.work, networks.bandwidth}) == std::array<Index, 2>{2, 3});
  CHECK_ERROR(weft::batch_shape(uneven), "batch_shape: field bandwidth has batch shape (3)", "(2)");
  CHECK_ERROR(batch_size(uneven, "unbatch"), "unbatch: field bandwidth");
  CHECK_ERROR(weft::batch_shape(Network{networks.work, elements[0].bandwidth}), "batch shape ()", "(2)");
  const std::vector<Floats> ragged{{1, 2}, {3}};
  CHECK_ERROR(batch_of(std::span(ragged)), "batch: element 1 has shape (1), but the first has (2)");
}

TEST_CASE("a custom encoder serves map_fn and eager batches") {
  using namespace weft::detail;
  const Columns<Tensor<float, 2, dyn>> columns{{{1, 2, 3}, {4, 5, 6}}};
  const auto scaled = weft::map_fn([](auto c) { return weft::rebuild(c, c.values * sum(c.values)); }, columns);
  CHECK(numbers(scaled.values) == Numbers{5, 14, 27, 20, 35, 54});
  CHECK(weft::batch_shape(columns) == std::array<Index, 1>{3});
  const std::vector elements{batch_element(columns, 2), batch_element(columns, 0)};
  CHECK(numbers(batch_of(std::span(elements)).values) == Numbers{3, 1, 6, 4});
}

}  // namespace
