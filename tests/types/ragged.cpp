// `Ragged`, against values worked out row by row.
#include <cmath>
#include <limits>
#include <tuple>

#include "support/test.hpp"
#include "weft/types.hpp"

namespace {

using weft::dyn, weft::Index, weft::Tensor, weft::test::printed, weft::types::Ragged;

using Floats = Tensor<float, dyn>;
using Indices = Tensor<Index, dyn>;
using Rows = Ragged<Floats, Indices>;

Rows sample() { return {{1, 2, 3, 4, 8}, {0, 0, 3, 3, 5, 5}}; }

}  // namespace

TEST_CASE("elementwise functions keep the rows, and take one value a row") {
  Rows x = sample();
  CHECK(printed(x) == "[[], [1.0, 2.0, 3.0], [], [4.0, 8.0], []]");
  x = 10 - x * x;
  CHECK(identical(x, Rows{{9, 6, 1, -6, -54}, sample().offsets}));

  const auto [centred, chosen] = weft::compile(
      [](auto r) { return std::tuple{r - weft::mean<1>(r, weft::keepdims), where(r > 2, r, 0)}; })(sample());
  CHECK(identical(centred, sample().with_values(Floats{-1, 0, 1, -2, 2})));
  CHECK(identical(chosen.values, Floats{0, 0, 3, 4, 8}));
}

TEST_CASE("reductions and softmax go along each row") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const auto [folds, total, lengths, ids] = weft::compile([](auto r) {
    return std::tuple{stack(weft::sum<1>(r), weft::max<-1>(r), weft::min<1>(r)), sum(r), r.row_lengths(), r.row_ids()};
  })(sample());
  CHECK(identical(
      folds, Tensor<float, 3, 5>{
                 {0, 6, 0, 12, 0}, {-infinity, 3, -infinity, 8, -infinity}, {infinity, 1, infinity, 4, infinity}}));
  CHECK(total.item() == 18);
  CHECK(identical(lengths, Indices{0, 3, 0, 2, 0}));
  CHECK(identical(ids, Indices{1, 1, 1, 3, 3}));

  const Rows weights = softmax(Rows{{1000, 1001, -1000, -1000}, {0, 2, 2, 4}});
  for (int i = 0; const double expected : {0.268941, 0.731059, 0.5, 0.5})
    CHECK(weights.values(i++) == Approx(expected));
  CHECK(identical(weights.offsets, Indices{0, 2, 2, 4}));
  CHECK(printed(softmax(Rows{{}, {0}})) == "[]");
  CHECK(printed(softmax(Rows{{}, {0, 0}})) == "[[]]");

  // Padding this to its longest row would take 160 GB.
  constexpr Index count = 200'000;
  Rows skewed{Floats::zeros(count), Indices::full(count, count + 1)};
  skewed.offsets(0) = 0;
  CHECK(softmax(skewed).values(count - 1) == Approx(1.0 / count));
}

TEST_CASE("gradients pass through rows") {
  constexpr auto loss = [](auto r, auto w) { return sum(softmax(r).values * w) + sum(weft::max<1>(r * 2)); };
  const auto slope = weft::grad(loss)(Rows{{0, std::log(3.F), 5}, {0, 2, 3}}, Floats{1, 0, 7});
  CHECK(slope.offsets(1) == 2);
  CHECK(slope.offsets(2) == 3);
  for (int i = 0; const double expected : {0.1875, 2 - 0.1875, 2.0}) CHECK(slope.values(i++) == Approx(expected));
}

TEST_CASE("the gradient of a mean spreads over its row, and is 0 in a row that was not chosen") {
  static constexpr auto slope = weft::compile(weft::grad([](auto r) {
    const auto means = weft::mean<1>(sqrt(r));
    return sum(where(means > 0, means, 0));
  }));
  // A long row of 4, an empty row, and a row at which the root has no slope.
  Rows rows{Floats::full(4, 22), {0, 20, 20, 22}};
  rows.values(20) = rows.values(21) = 0;
  const auto slopes = slope(rows).values;
  for (Index i = 0; i < 22; ++i) CHECK(slopes(i) == Approx(i < 20 ? 0.25 / 20 : 0));
}

TEST_CASE("ragged values convert to and from dense ones") {
  using Points = Tensor<int, dyn, dyn, 2>;
  const Tensor<int, dyn> lengths{2, 0, 1};
  const auto points =
      weft::types::ragged_from_dense(Points{{{1, 2}, {3, 4}}, {{5, 6}, {7, 8}}, {{9, 0}, {1, 1}}}, lengths);
  CHECK(printed(points) == "[[[1, 2], [3, 4]], [], [[9, 0]]]");
  CHECK(identical(points.to_dense(-1), Points{{{1, 2}, {3, 4}}, {{-1, -1}, {-1, -1}}, {{9, 0}, {-1, -1}}}));
  CHECK(identical(weft::types::ragged_from_lengths(points.values, lengths), points));
  CHECK(identical(weft::map_fn([](auto row) { return max(weft::pad<0, 1>(row)); }, sample()), Floats{0, 3, 0, 8, 0}));

  const auto none = weft::types::ragged_from_dense(Points{}, Tensor<int, dyn>{});
  CHECK(none.to_dense(-1).size() == 0);
  CHECK_ERROR(weft::types::ragged_from_dense(Points::zeros(3, 1, 2), lengths), "more than a row holds");
  CHECK_ERROR(weft::types::ragged_from_dense(Points::zeros(2, 2, 2), lengths), "one length for each row");
  CHECK_ERROR(weft::types::ragged_from_lengths(points.values, Tensor<int, dyn>{2, 2}),
              "add up to the number of values");
  CHECK_ERROR(weft::types::ragged_from_lengths(points.values, Tensor<int, dyn>{4, -1}), "must not be negative");
}

TEST_CASE("malformed rows are errors") {
  const Floats values{1, 2, 3};
  CHECK_ERROR(softmax(Rows{values, {}}), "Ragged: there are no offsets");
  CHECK_ERROR(softmax(Rows{values, {1, 3}}), "Ragged: the first offset is 1");
  CHECK_ERROR(softmax(Rows{values, {0, 2, 1, 3}}), "Ragged: row 1 begins at offset 2, but ends at 1");
  CHECK_ERROR(softmax(Rows{values, {0, 2}}), "Ragged: the last offset is 2, but the values have shape (3)");

  constexpr auto built_inside = weft::compile([](auto v, auto offsets) { return weft::sum<1>(Ragged{v, offsets}); });
  for (const Indices& offsets : {Indices{1, 3}, Indices{0, 2, 1, 3}, Indices{0, 2}, Indices{0, 9}})
    CHECK_ERROR(built_inside(values, offsets), "Ragged: the offsets must rise from 0");

  constexpr auto plus = weft::compile([](auto a, auto b) { return a + b; });
  CHECK_ERROR(plus(Rows{values, {0, 1, 3}}, Rows{values, {0, 2, 3}}), "differ in the lengths of their rows");
  CHECK_ERROR(plus(Rows{values, {0, 1, 3}}, Rows{values, {0, 3}}), "differ in their number of rows");
}
