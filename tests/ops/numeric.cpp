// Selection, searching, statistics and grids: their values against NumPy and SciPy, and their derivatives against
// differences.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <optional>
#include <random>
#include <tuple>
#include <vector>

#include "ops/harness.hpp"
#include "support/differences.hpp"

namespace weft::test::numeric {
namespace {

namespace u = detail::untyped;
namespace prim = detail::prim;
using detail::Builder, detail::DType, detail::Graph;
using Inputs = const std::vector<AnySymbol>&;
using Out = std::vector<AnySymbol>;

const std::vector<DType> types{DType::i8, DType::u64, DType::f16, DType::f32, DType::f64};
const std::vector<DType> reals{DType::i8, DType::f16, DType::f32, DType::f64};
const std::vector<DType> floats{DType::f16, DType::f32, DType::f64};

void add_numeric_ops() {
  numpy::add_ops<prim::Compress, prim::OrderStatistics, prim::Searchsorted, prim::Interp, prim::Cumprod, prim::Cumsum,
                 prim::Argsort, prim::NormalFromUniform, prim::Digamma, prim::Trigamma>();
}

/// An argument, which has the case's element type unless it names its own.
struct Given {
  int rank = 0;
  std::optional<DType> dtype = {};
};

/// The graph as a GPU or HLO would take it.
Graph with_formulas(Graph graph) {
  for (detail::Node& node : graph.nodes) {
    if (node.kind != detail::Kind::routine || !node.op->is_shortcut) continue;
    node = {.kind = detail::Kind::identity,
            .dtype = node.dtype,
            .shape = node.shape,
            .operands = {node.operands[node.op->arity - 1], detail::none, detail::none, detail::none},
            .region = node.region};
  }
  return graph;
}

void check(const char* name, const std::vector<DType>& all, const std::vector<Given>& given, Out (*function)(Inputs)) {
  for (const DType type : all) {
    Builder builder;
    std::vector<numpy::Slot> slots;
    Out arguments;
    for (const Given& each : given) {
      detail::Dims dims;
      while (dims.rank < each.rank) dims.push_back(dyn);
      slots.push_back({each.dtype.value_or(type), dims});
      arguments.emplace_back(builder.parameter(slots.back().dtype, dims));
    }
    std::vector<numpy::Slot> results;
    for (const AnySymbol& y : function(arguments)) {
      builder.output(y.detail_node);
      results.push_back({y.detail_node.dtype(), builder.graph.sizes.known(y.detail_node.shape())});
    }
    numpy::check_graph(name, type, slots, results, builder.graph);
    INFO("by the formulas");
    numpy::check_graph(name, type, slots, results, with_formulas(builder.graph));
  }
}

TEST_CASE("selection and searching match NumPy") {
  add_numeric_ops();
  check("compress", types, {{2}, {2, DType::boolean}}, [](Inputs x) {
    const auto [rows, columns] = nonzero<2>(x[0]);
    return Out{compress(x[1], x[0]), compress<0>(any<1>(x[1]), x[0]), compress<-1>(any<0>(x[1]), x[0]), rows, columns};
  });
  check("unique", types, {{2}},
        [](Inputs x) { return Out{unique(x[0]) + 0, unique_counts(x[0]).second, unique_inverse(x[0]).second}; });
  check("repeat", types, {{2}, {1, DType::i32}},
        [](Inputs x) { return Out{repeat(x[0], 2), repeat<0>(x[0], 3), repeat<1>(x[0], x[1]), repeat<1>(x[0], 0)}; });
  check("searchsorted", types, {{1}, {2}}, [](Inputs x) {
    return Out{searchsorted(x[0], x[1]), searchsorted<SearchSide::right>(x[0], x[1]), searchsorted(x[0], 1)};
  });
  check("interp", reals, {{1}, {1}, {1}},
        [](Inputs x) { return Out{interp(x[0], x[1], x[2]), interp(x[0], x[1], x[2], -7, 9), interp(1, x[1], x[2])}; });
  numpy::engine_row<Types<float>, In<dyn, dyn>, Spec<bool, dyn, dyn>>("compress", [](auto x, auto mask) {
    return std::tuple{compress(mask, x), compress<0>(any<1>(mask), x), compress<-1>(any<0>(mask), x), nonzero(x)};
  });
}

TEST_CASE("statistics match NumPy") {
  add_numeric_ops();
#define WEFT_TEST_AXES(function) function(x[0]), function<0>(x[0]), function<-1>(x[0], keepdims)
#define WEFT_TEST_SHARES(function) \
  function(x[0], 0.3), function<0>(x[0], x[1]), function<1>(x[0], x[1], keepdims), function<1>(x[0], 1)
  check("median", reals, {{2}}, [](Inputs x) { return Out{WEFT_TEST_AXES(median), WEFT_TEST_AXES(nanmedian)}; });
  check("nan_extrema", reals, {{2}}, [](Inputs x) { return Out{WEFT_TEST_AXES(nanmax), WEFT_TEST_AXES(nanmin)}; });
  check("nan_positions", reals, {{2}},
        [](Inputs x) { return Out{WEFT_TEST_AXES(nanargmax), WEFT_TEST_AXES(nanargmin)}; });
  check("quantile", reals, {{2}, {1, DType::f64}},
        [](Inputs x) { return Out{WEFT_TEST_SHARES(quantile), WEFT_TEST_SHARES(nanquantile)}; });
#undef WEFT_TEST_AXES
#undef WEFT_TEST_SHARES
  check("nan_moments", reals, {{2}}, [](Inputs x) {
    return Out{nansum<0>(x[0]),  nanprod<1>(x[0]), nanmean(x[0]),
               nanmean<0>(x[0]), nanvar<1>(x[0]),  nanstd<0>(x[0], ddof(1))};
  });
  check("cumprod", reals, {{2}}, [](Inputs x) {
    return Out{cumprod<0>(x[0]), cumprod(slice(x[0], upto<1>())), nancumprod<-1>(x[0]), nancumsum<0>(x[0]),
               nancumsum(x[0])};
  });
  check("bincount", {DType::i8}, {{1}, {1, DType::f64}},
        [](Inputs x) { return Out{bincount(x[0]), bincount(x[0], 6), bincount(x[0], x[1], 2)}; });
  check("histogram", {DType::i8, DType::f32, DType::f64}, {{2}, {1, DType::f64}}, [](Inputs x) {
    const auto [counts, edges] = histogram(x[0]);
    const auto [inner_counts, inner_edges] = histogram(x[0], 7, -1.3, 2);
    return Out{
        counts, edges, inner_counts, inner_edges, histogram(x[0], x[1]).first, histogram(x[0], x[1], x[0]).first};
  });
}

TEST_CASE("grids, closeness and two special functions match NumPy and SciPy") {
  add_numeric_ops();
  check("grids", {DType::boolean, DType::i8, DType::f32}, {{2}, {0, DType::i64}}, [](Inputs x) {
    const AnySymbol across = any<0>(x[0]);
    const AnySymbol down = slice(reshape<dyn>(x[0]), upto<2>());
    const auto [columns, rows] = meshgrid(across, down);
    const auto solid = meshgrid<GridIndexing::ij>(across, down, across);
    return Out{
        diff(x[0]), diff<0, 2>(x[0]),   tril(x[0]),        triu(x[0], x[1]), tril(expand_dims<0>(x[0]), -x[1]), columns,
        rows,       std::get<1>(solid), std::get<2>(solid)};
  });
  check("isclose", reals, {{2}, {1}}, [](Inputs x) {
    const AnySymbol column = slice(x[0], whole, window<1>(0));
    return Out{isclose(column, x[1]), isclose(column, x[1], {.rtol = 0.5, .atol = 0.25, .equal_nan = true}),
               isclose(column, 1)};
  });
  check("erfinv", floats, {{1}}, [](Inputs x) { return Out{erfinv(x[0])}; });
  check("digamma", floats, {{1}}, [](Inputs x) { return Out{digamma(x[0])}; });
}

template <class T>
void check_ranks_of_long_lines() {
  std::mt19937 engine(3);
  // Few distinct values, neighbouring floats, and a wide spread take the search down different ways.
  for (const double spread : {0.0, 1e-6, 1.0, 1e30}) {
    for (const Index length : {2048, 2049, 30000}) {
      std::vector<T> line(static_cast<std::size_t>(length));
      for (T& x : line)
        x = static_cast<T>(static_cast<double>(engine() % 3) - 1 + spread * 0x1p-32 * static_cast<double>(engine()));
      std::vector<T> sorted = line;
      std::ranges::sort(sorted);
      line.push_back(std::numeric_limits<T>::quiet_NaN());
      detail::RankFinder<T, detail::simd::Native> finder(line.data(), length + 1);
      for (const Index rank : {length / 2, length / 2 + 1, length / 2 - 5, Index{0}, length / 3, length - 1})
        CHECK(finder.find(rank) == sorted[static_cast<std::size_t>(rank)]);
      CHECK(std::isnan(finder.find(length)));
    }
  }
}

TEST_CASE("the elements of a long line are found by rank as a sort finds them") {
  check_ranks_of_long_lines<float>();
  check_ranks_of_long_lines<double>();
}

TEST_CASE("on a repeated last point, interp takes its slope from that point alone") {
  add_numeric_ops();
  const auto loss = [](const Values& x) {
    return interp(AnySymbol(x[0]), AnySymbol(x[1]), AnySymbol(x[2])).detail_node;
  };
  const std::vector point{array<double>({}, {1}), array<double>({3}, {0, 1, 1}), array<double>({3}, {5, 6, 7})};
  CHECK(numbers(run_traced(simplify(trace(loss, point, true)), point, numpy::op_table())[2]) ==
        std::vector<double>{0, 0, 1});
}

TEST_CASE("medians, running products and interpolation take a batch of samples") {
  add_numeric_ops();
  Builder builder;
  const AnySymbol rows(builder.parameter(DType::f64, {dyn, 3}));
  const AnySymbol knots(builder.parameter(DType::f64, {dyn}));
  const auto mapped = [&](AnySymbol (*f)(const AnySymbol&, const AnySymbol&)) {
    const Value all = rows.detail_node;
    builder.output(detail::for_each_sample(builder, all.shape()[0], detail::Batching::whole, [&](detail::Size i) {
      const Value row = view(all, detail::row_of_stack(i, 1), {all.shape()[1]});
      return detail::Vector<Value>(1, f(AnySymbol(row), knots).detail_node);
    })[0]);
  };
  mapped([](const AnySymbol& x, const AnySymbol&) { return median(x); });
  mapped([](const AnySymbol& x, const AnySymbol&) { return cumprod(x); });
  mapped([](const AnySymbol& x, const AnySymbol& at) { return interp(x, at, at * at); });
  mapped([](const AnySymbol& x, const AnySymbol& at) { return interp(max(x), at, x); });
  const std::vector point{array<double>({2, 3}, {3, 1, 2, -1, 0.5, 1}), array<double>({3}, {0, 2, 4})};
  const auto results = evaluate_reference(simplify(builder.graph), numpy::op_table(), point, {2, 3});
  CHECK(numbers(results[0]) == std::vector{2.0, 0.5});
  CHECK(numbers(results[1]) == std::vector<double>{3, 3, 6, -1, -0.5, -0.5});
  CHECK(numbers(results[2]) == std::vector<double>{10, 2, 4, 0, 1, 2});
  CHECK(numbers(results[3]) == std::vector{1.5, -0.25});
}

TEST_CASE("the first two derivatives of selection and statistics agree with differences") {
  add_numeric_ops();
  std::mt19937 engine(7);
  const auto check_at = [&](const char* name, const std::vector<PlainArray>& point, const Differentiable& f) {
    INFO(name);
    // The square gives a piecewise linear function a second derivative.
    check_derivatives([f](const Values& x) { return call<prim::Square>(f(x)); }, point, 2, numpy::op_table());
  };
  const PlainArray table = random_array({3, 4}, engine);
  const auto gappy = [](Value x) { return detail::where(x > 0.9, nan_like(x), x); };
  using X = const Values&;
  check_at("compress", {table}, [](X x) { return u::compress(x[0] > 0.6, x[0]); });
  check_at("unique", {table}, [](X x) { return u::unique(x[0]); });
  check_at("repeat", {table}, [](X x) { return u::repeat(x[0], x[0].builder->iota({x[0].shape()[1]}, 0), 1); });
  check_at("median", {table}, [](X x) { return u::median(x[0], {1}, false); });
  check_at("quantile", {table, array<double>({2}, {0.3, 0.8})}, [](X x) { return u::quantile(x[0], {0}, true, x[1]); });
  check_at("nanmedian", {table}, [=](X x) { return u::nanmedian(gappy(x[0]), {}, false); });
  check_at("nanstd", {table}, [=](X x) { return u::nanstd(gappy(x[0]), {}, false); });
  check_at("nanmax", {table}, [=](X x) { return u::nanmax(gappy(x[0]), {}, false); });
  check_at("cumprod", {array<double>({2, 3}, {2, 0, 3, 0, 0.5, 0})}, [](X x) { return u::cumprod(x[0], 1); });
  check_at("interp", {table, array<double>({3}, {0.3, 0.65, 1}), array<double>({3}, {2, -1, 0.5})},
           [](X x) { return u::interp(x[0], x[1], x[2]); });
  check_at("histogram", {table, table}, [](X x) {
    return u::histogram(
        x[0],
        u::histogram_bin_edges(x[0], x[0].builder->constant(DType::i64, 3), x[0].builder->constant(DType::i64, 0),
                               x[0].builder->constant(DType::i64, 2)),
        x[1]);
  });
  check_at("erfinv", {table}, [](X x) { return u::elementwise<detail::composite::Erfinv>({x[0] - 0.5}); });
  numpy::add_ops<prim::Tetragamma>();
  check_at("digamma", {table}, [](X x) { return u::elementwise<detail::composite::Digamma>({x[0]}); });
}

}  // namespace
}  // namespace weft::test::numeric
