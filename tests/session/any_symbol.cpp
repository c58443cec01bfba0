// Operations on symbols whose element type or rank is known only at run time. tests/ops/ compares them with NumPy.
#include <string>
#include <vector>

#include "session/support.hpp"
#include "support/allocations.hpp"

namespace weft::test {
namespace {

using Grid = Tensor<float, dyn, dyn>;

std::vector<Index> shape_fetched(Session& session, const std::vector<Feed>& feeds, const Output& output) {
  std::vector<AnyTensor> out;
  REQUIRE(session.run(feeds, {output}, &out).ok());
  return {out[0].shape().begin(), out[0].shape().end()};
}

TEST_CASE("TensorFlow's first example: a placeholder without a shape, plus 41") {
  const Scope root;
  const AnyRankSymbol<int> a = root.placeholder<AnyRank<int>>("a");
  const AnyRankSymbol<int> c = a + 41;
  const AnySymbol b = root.placeholder("b", "int32");
  const AnySymbol d = root.name(c * b, "d");
  CHECK((d.dtype() == "int32" && !d.has_rank() && root.name_of(c) == "add"));
  CHECK_ERROR(d.rank(), "rank: ", "what a run feeds");
  Session session(root);
  const Tensor<int, 2, 2> square{{1, 2}, {3, 4}};
  CHECK(fetch(session, {{a, Ints{1}}}, {c}) == Results{{42}});
  CHECK(fetch(session, {{a, square}}, {c, a}) == Results{{42, 43, 44, 45}, {1, 2, 3, 4}});
  CHECK(shape_fetched(session, {{a, square}}, c) == std::vector<Index>{2, 2});
  CHECK(fetch(session, {{a, Ints{1}}, {"b", Ints{2}}}, {d, c, "d"}) == Results{{84}, {42}, {84}});
  CHECK(fetch(session, {{c, Ints{10}}, {b, 3}}, {d}) == Results{{30}});
  CHECK(fetch(session, {{a, Ints{1, 2}}, {c, Ints{5, 6}}, {b, 3}}, {d, a}) == Results{{15, 18}, {1, 2}});
  CHECK(fetch(session, {{a, Tensor<int, 2, 1>{{0}, {1}}}, {b, Ints{1, 2}}}, {d}) == Results{{41, 82, 42, 84}});
  check_invalid(session.run({{a, 1}}, {d}, nullptr), {"'b'", "not fed"});
  check_invalid(session.run({{a, 1.F}}, {c}, nullptr), {"'a' is int32", "float32"});
  check_invalid(session.run({{a, square}, {b, Ints{1, 2, 3}}}, {d}, nullptr), {"'d'", "multiply", "(2, 2)", "(3)"});
}

TEST_CASE("a mistake is an error at once if it can be, and otherwise a status of the runs that it concerns") {
  const Scope root;
  const AnySymbol ranked = root.placeholder("ranked", "float32", {dyn, 3});
  const AnySymbol open = root.placeholder("open", "float32");
  CHECK(matmul(ranked, transpose(ranked) + 1).shape() == std::vector<Index>{dyn, dyn});
  CHECK_ERROR(matmul(ranked, zeros<float, 4>()), "matmul: shapes (dyn, 3) and (4)");
  CHECK_ERROR(sum<2>(ranked), "sum: the axis is out of range", "(dyn, 3)");
  CHECK_ERROR(open + cast<int>(ranked), "add: ", "float32, int32");
  CHECK_ERROR(exp(cast<int>(open)), "exp: ", "int32");
  CHECK_ERROR((open.as<int, dyn>()), "as: ", "float32", "int32");
  CHECK_ERROR(open + Scope().placeholder("other", "float32"), "another");
  const AnySymbol columns = root.name(sum<1>(open), "columns") * 2;
  const auto row = open.as<float, dyn>();
  Session session(root);
  CHECK(fetch(session, {{open, Floats{1, 2}}}, {sum(open), row + 1}) == Results{{3}, {2, 3}});
  CHECK(fetch(session, {{open, Grid{{1, 2}, {3, 4}}}}, {columns}) == Results{{6, 14}});
  check_invalid(session.run({{open, Floats{1, 2}}}, {columns}, nullptr), {"'columns'", "sum: the axis", "(dyn)"});
  check_invalid(session.run({{open, Grid{{1, 2}}}}, {row + 1}, nullptr), {"as: ", "(1, dyn)", "(dyn)"});
  CHECK_ERROR(for_range(2, row, [&](auto, auto s) { return s + (open * 2).as<float, dyn>(); }), "inside a loop");
}

TEST_CASE("values of unknown rank mix with typed symbols, loops, variables and calls") {
  const Scope root;
  const auto x = root.placeholder<AnyRank<float>>("x");
  const auto n = root.placeholder<Index>("n");
  const auto total = root.variable(Floats{0, 0});
  const auto rows = reshape<dyn, 2>(x);
  const auto centred = rows - sum<0>(rows) / extent<0>(rows);
  const auto flat = reshape<dyn>(x).as<dyn>();
  const auto doubled = for_range(x.size(), flat, [](auto, auto s) { return s * 2; });
  const auto stop = n + 1;
  const auto head = slice(x, range(0, stop));
  constexpr auto negate = compile([](auto v) { return -v; });
  const auto called = root.call<1, 1>(negate, root.call(negate, doubled) + x) + negate(x);
  const Operation add = total.assign_add(sum<0>(rows));
  Session session(root);
  CHECK(fetch(session, {{x, Floats{1, 2, 5, 8}}}, {centred, doubled, total}, {add}) ==
        Results{{-2, -3, 2, 3}, {16, 32, 80, 128}, {6, 10}});
  CHECK(fetch(session, {{x, Grid{{1, 2}}}}, {centred, doubled, total}, {add}) == Results{{0, 0}, {4, 8}, {7, 12}});
  CHECK(fetch(session, {}, {total}) == Results{{7, 12}});
  CHECK(fetch(session, {{x, Floats{1, 2}}}, {called}) == Results{{2, 4}});
  CHECK(fetch(session, {{x, Floats{1, 2, 3}}, {n, Index{0}}}, {head}) == Results{{1}});
  CHECK(fetch(session, {{x, Floats{1, 2, 3}}, {stop, Index{2}}}, {head}) == Results{{1, 2}});
  CHECK(fetch(session, {{flat, Floats{1, 2, 3}}}, {flat * 2}) == Results{{2, 4, 6}});
}

TEST_CASE("gradients pass through untyped symbols and unknown ranks") {
  const Scope root;
  const AnySymbol x = root.placeholder("x", "float32");
  const auto w = root.variable(Floats{1, 2});
  const auto cubes = [](auto v) { return sum(v * v * v); };
  const auto [value, slope] = value_and_grad(cubes)(x);
  const AnySymbol curve = grad([&](auto v) { return sum(grad(cubes)(v)); })(x);
  const Operation step = w.assign_sub(grad([&](auto v) { return sum(matmul(x, v)); })(w));
  const auto through_as = jacobian([&](auto v) { return (x * v).template as<float, dyn>(); })(w);
  const AnySymbol of_ranked = grad(cubes)(AnySymbol(w.read()));
  CHECK(of_ranked.rank() == 1);
  CHECK_ERROR(grad([](auto v) { return v; })(of_ranked), "grad: ", "rank 0", "(2)");
  CHECK_ERROR(grad([](auto v) { return sum(cast<float>(v)); })(cast<int>(x)), "grad: ", "no floating");
  const AnySymbol of_any = grad([](auto v) { return v * v; })(x);
  Session session(root);
  CHECK(fetch(session, {{x, Grid{{1, 2}, {3, 4}}}}, {value, slope, curve}) ==
        Results{{100}, {3, 12, 27, 48}, {6, 12, 18, 24}});
  CHECK(fetch(session, {{x, 2.F}}, {slope, of_any}) == Results{{12}, {4}});
  CHECK(fetch(session, {{x, Floats{3, 5}}}, {through_as, of_ranked, w}, {step}) ==
        Results{{3, 0, 0, 5}, {12, 27}, {-2, -3}});
  CHECK(fetch(session, {{x, Grid{{1, 2}, {3, 4}}}}, {w}, {step}) == Results{{-6, -9}});
  check_invalid(session.run({{x, Floats{1, 2}}}, {of_any}, nullptr), {"grad: ", "rank 0", "(dyn)"});
  check_invalid(session.run({}, {}, {step}, nullptr), {"'x'", "not fed"});
}

TEST_CASE("a callable keeps a plan for each rank, and then allocates nothing") {
  const Scope root;
  const auto x = root.placeholder<AnyRank<float>>("x");
  Session session(root);
  CallableHandle handle = 0;
  REQUIRE(session.make_callable({.feeds = {x}, .fetches = {sum(x * 2)}}, &handle).ok());
  const std::vector<std::vector<AnyTensor>> inputs{{Floats{1, 2}}, {Grid{{1, 2}, {3, 4}}}, {Floats{1, 2, 4}}};
  std::vector<AnyTensor> out;
  float total = 0;
  const auto run_all = [&] {
    for (const std::vector<AnyTensor>& each : inputs)
      total += session.run_callable(handle, each, &out).ok() ? out[0].view<float>().item() : 0;
  };
  run_all();
  CHECK(allocations_in(run_all).count == 0);
  CHECK(total == 2 * (6 + 20 + 14));
  check_invalid(session.run_callable(handle, {}, &out), {"1 feeds"});
}

}  // namespace
}  // namespace weft::test
