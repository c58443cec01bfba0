// Whatever works in a compiled function works in a scope, and a scope can call compiled functions.
#include <cmath>
#include <functional>
#include <string>
#include <tuple>
#include <vector>

#include "session/support.hpp"
#include "weft/types.hpp"

namespace weft::test {
namespace {

using types::Masked;

TEST_CASE("control flow and gradients") {
  const Scope root;
  const auto x = root.placeholder<float, dyn>("x");
  const auto n = root.placeholder<int>("n");
  const auto power = [&](auto base) { return for_range(n, base, [&](auto, auto s) { return s * base; }); };
  const auto slope = grad([&](auto base) { return sum(power(base)); })(x);
  const auto chosen = cond(n > 1, [&] { return x; }, [&] { return concat<0>(x, x); });
  Session session(root);
  CHECK(fetch(session, {{x, Floats{2, 3}}, {n, 2}}, {power(x), slope, chosen}) == Results{{8, 27}, {12, 27}, {2, 3}});
  CHECK(fetch(session, {{x, Floats{2, 3}}, {n, 0}}, {slope, chosen}) == Results{{1, 1}, {2, 3, 2, 3}});
}

TEST_CASE("a session leaves out what was not chosen, and keeps numbers beside halves in float") {
  const Scope root;
  const auto x = root.placeholder<float, dyn, dyn>("x");
  const auto visible = [&](auto w) { return sum(where(isfinite(sum<1>(x, keepdims)), matmul(x, w), 0)); };
  const auto slope = grad(visible)(ones_like(transpose(x)));
  const auto scaled = cast<float>(cast<half>(slope) * 100000 < 1);
  Session session(root);
  CHECK(fetch(session, {{x, Tensor<float, 2, 2>{{0, 2}, {NAN, 1}}}}, {slope, scaled}) ==
        Results{{0, 0, 2, 2}, {1, 1, 0, 0}});
}

TEST_CASE("a loop's 16-bit state is rounded once, at the end") {
  const Scope root;
  using State = Symbol<bfloat16, 2>;
  const State zero = root.constant(Tensor<bfloat16, 2>());
  const auto thousand_times = [](State start, const std::function<State(Symbol<bool>, State)>& body) {
    return for_range(1000, start, [&](auto i, State s) { return body(Symbol<bool>((i % 2 == 0).detail_value), s); });
  };
  const auto after = [&](const std::function<State(Symbol<bool>, State)>& body) {
    Session session(root);
    return fetch(session, {}, {thousand_times(zero, body)})[0];
  };
  // bfloat16 has 8 bits, so 256 + 1 rounds to 256.
  CHECK(after([](auto, State s) { return s + 1; }) == Elements{1000, 1000});
  CHECK(after([](auto, State s) { return (s + 0.25) + 0.75; }) == Elements{1000, 1000});
  CHECK(after([](auto even, State s) { return where(even, s + 1, s); }) == Elements{500, 500});
  CHECK(after([](auto even, State s) { return cond(even, [&] { return s; }, [&] { return s + 1; }); }) ==
        Elements{500, 500});
  CHECK(after([](auto, State s) { return stack(slice(s, at<1>()) + 1, slice(s, at<0>())); }) == Elements{500, 500});
  CHECK(after([](auto, State s) { return for_range(2, s, [](auto, State t) { return t + 0.5; }); }) ==
        Elements{1000, 1000});
  // These round on purpose, and the last changes only a part.
  CHECK(after([](auto, State s) { return cast<bfloat16>(cast<float>(s) + 1); }) == Elements{256, 256});
  CHECK(after([](auto, State s) { return nextafter(maximum(s, 1), INFINITY); }) == Elements{232, 232});
  CHECK(after([](auto, State s) { return update_slice(s, slice(s, at<0>()) + 1, at<0>()); }) == Elements{256, 0});

  // The slope is the sum of the states 0 to 999, which is 499712 in bfloat16.
  const auto weighted = [&](State w) {
    const auto body = [&](auto, auto s) { return std::pair{s.first + 1, s.second + s.first * w}; };
    return sum(for_range(1000, std::pair{zero, zero}, body).second);
  };
  const State slope = grad(weighted)(zero);
  const auto count = root.variable(Tensor<bfloat16>());
  const Operation counting = root.operation([&] {
    for_range(1000, zero, [&](auto, State s) {
      count.assign_add(1);
      return s;
    });
  });
  Session session(root);
  CHECK(fetch(session, {}, {slope, count}, {counting}) == Results{{499712, 499712}, {1000}});
}

TEST_CASE("extents that are long chains of sums") {
  const Scope root;
  const auto x = root.placeholder<float, dyn>("x");
  const auto n = root.placeholder<int>("n");
  Symbol<float, dyn> y = x;
  for (int i = 0; i < 40; ++i) y = concat<0>(y, x);
  const auto copies = y;
  for (int i = 0; i < 40; ++i) y = concat<0>(y, slice(x, range(0, (n + i) % 2)));
  Session session(root);
  CHECK(fetch(session, {{x, Floats{1, 2}}, {n, 0}}, {sum(copies), sum(y)}) == Results{{123}, {143}});
  CHECK(fetch(session, {{x, Floats{5}}, {n, 1}}, {sum(copies), sum(y)}) == Results{{205}, {305}});
}

TEST_CASE("the checks of a gradient belong only to the runs that want it") {
  const Scope root;
  const auto x = root.placeholder<float, dyn>("x");
  const auto y = root.placeholder<float, dyn>("y");
  const auto slope = grad([&](auto v) { return sum(v - y); })(x);
  const auto running = scan([](auto total, auto next) { return std::pair{total + next, total}; }, 0.0F, y).second;
  Session session(root);
  CHECK(fetch(session, {{x, Floats{1}}}, {x + 1}) == Results{{2}});
  CHECK(fetch(session, {{x, Floats{1}}, {y, Floats{1, 2, 3}}}, {running}) == Results{{0, 1, 3}});
  CHECK(fetch(session, {{x, Floats{1}}, {y, Floats{5}}}, {slope}) == Results{{1}});
  check_invalid(session.run({{x, Floats{1}}, {y, Floats{1, 2}}}, {slope}, nullptr), {"subtract", "(1)", "(2)"});
}

TEST_CASE("a chosen name beats that of a hidden node, and a folded constant is not fed") {
  const Scope root;
  const auto x = root.placeholder<float>("x");
  root.name(for_range(2, x, [](auto, auto s) { return s + 1; }) * 2, "result");
  const auto zero = zeros_like(x);
  Session session(root);
  CHECK(fetch(session, {{x, 1.0F}}, {"result", "result_1"}) == Results{{6}, {3}});
  check_invalid(session.run({{zero, 7.0F}}, {zero}, nullptr), {"cannot be fed", "Scope::constant"});
  CHECK_ERROR(root.sub_scope("gpu:0").placeholder<float>("x"), "colon");
}

TEST_CASE("an operation gathers the assignments of loops, branches and functions") {
  const Scope root;
  const auto n = root.placeholder<int>("n");
  const auto total = root.variable(0);
  const auto calls = root.variable(0);
  Operation inner;
  const Operation add_up = root.operation([&] {
    for_range(n, 0, [&](auto, auto s) {
      inner = total.assign_add(n);
      return s;
    });
    cond(n > 2, [&] { calls.assign_add(1); }, [] {});
  });
  const auto [doubled, step] = root.operation([&] {
    return compile([](auto v) {
      v.assign(v * 2);
      return v + 0;
    })(total);
  });
  Session session(root);
  CHECK(fetch(session, {{n, 3}}, {total, calls}, {add_up}) == Results{{9}, {1}});
  CHECK(fetch(session, {}, {doubled, calls}, {step}) == Results{{18}, {1}});
  CHECK(fetch(session, {{n, 1}}, {total, calls}, {step, add_up}) == Results{{38}, {1}});
  check_invalid(session.run({{n, 1}}, {}, {inner}, nullptr), {"Scope::operation"});
}

TEST_CASE("extension types are fed and fetched leaf by leaf") {
  const Scope root;
  const auto m = root.placeholder<Masked<Spec<float, dyn>, Spec<bool, dyn>>>("m");
  const auto result = abs(m) * 2;
  Session session(root);
  using Mask = Tensor<bool, dyn>;
  const Masked<Floats, Mask> given{{-1, 2}, {true, false}};
  const Results got = fetch(session, {{m, given}}, {result.with_default(0), result});
  CHECK((got.size() == 3 && got[0] == Elements{2, 0} && got[2] == Elements{1, 0}));
  CHECK(fetch(session, {{"m.mask", Mask{true}}}, {m.mask}) == Results{{1}});
  check_invalid(session.run({{m, Masked<Floats, Mask>{{1}, {true, false}}}}, {result}, nullptr),
                {"Masked", "(1)", "(2)"});
  check_invalid(session.run({{m, Floats{1}}}, {result}, nullptr), {"2 nodes"});
}

TEST_CASE("placeholders whose types are known only at run time") {
  const Scope root;
  const AnySymbol x = root.placeholder("x", std::string("float32"), {dyn, 2});
  CHECK((x.dtype() == "float32" && x.shape() == std::vector<Index>{dyn, 2}));
  CHECK_ERROR((x.as<int, dyn, 2>()), "float32", "int32");
  CHECK_ERROR((x.as<float, dyn, 3>()), "(dyn, 2)", "(dyn, 3)");
  CHECK_ERROR(root.placeholder("y", "complex32", {}), "'complex32'");
  CHECK_ERROR(root.placeholder("y", "bool", {-2}), "negative");
  const auto total = sum(x.as<float, 1, 2>()) + root.constant(AnyTensor(1.F)).as<float>();
  Session session(root);
  CHECK(fetch(session, {{x, Tensor<float, 1, 2>{{1, 2}}}}, {total}) == Results{{4}});
  check_invalid(session.run({{x, Tensor<float, 2, 2>{}}}, {total}, nullptr), {"as", "(2, 2)", "(1, 2)"});
}

struct Cube {
  static constexpr const char* name = "test.session.cube";
  static auto apply(auto x) { return x * x * x; }
  static constexpr auto derivative(auto g, auto /*y*/, auto x) { return g * 3 * square(x); }
};

TEST_CASE("a user's op is added by type") {
  const Scope root;
  const auto cubed = elementwise<Cube>(root.constant(Ints{2, -3}));
  check_invalid(Session(root).run({cubed}, nullptr), {"test.session.cube", "OpSet"});
  Session session(root, {.ops = OpSet().add<Cube>()});
  CHECK(fetch(session, {}, {cubed}) == Results{{8, -27}});
}

// The sessions below are not given `Cube`, so only the compiled kernels can compute it.
TEST_CASE("a call runs a compiled function's own kernels") {
  constexpr auto f =
      compile([](auto x, auto n) { return std::tuple{elementwise<Cube>(x), slice(x, range(0, sum(x) - n))}; });
  const Scope root;
  const auto x = root.placeholder<int, dyn>("x");
  const auto [cubed, head] = root.sub_scope("f").call(f, x + 1, 4);
  const auto [again, unused] = root.call(f, cubed, 4);
  Session session(root);
  CHECK(fetch(session, {{x, Ints{1, 2}}}, {cubed, head * 10, again - cubed, cubed}) ==
        Results{{8, 27}, {20}, {504, 19656}, {8, 27}});
  CHECK(fetch(session, {{cubed, Ints{2}}}, {again}) == Results{{8}});
  check_invalid(session.run({again}, nullptr), {"'x'"});
  RunMetadata metadata;
  REQUIRE(session.run({.trace = true}, {{x, Ints{1, 2}}}, {cubed}, {}, nullptr, &metadata).ok());
  REQUIRE(metadata.kernels.size() == 2);
  CHECK(metadata.kernels[1].name == "f/call");

  const auto y = root.placeholder<float>("y");
  constexpr auto g = compile([](auto v) { return elementwise<Cube>(v); });
  CHECK(fetch(session, {{y, 2.F}}, {grad([&](auto v) { return root.call(g, v); })(y)}) == Results{{12}});
}

TEST_CASE("a call takes inputs of any rank") {
  constexpr auto f = compile<AnyRank<float>>([](auto x) { return elementwise<Cube>(x); });
  const Scope root;
  const auto x = root.placeholder<AnyRank<float>>("x");
  const auto y = root.call<0, 2>(f, x);
  const auto total = sum(y.as<dyn>());
  Session session(root);
  std::vector<AnyTensor> out;
  REQUIRE(session.run({{x, Tensor<float, 1, 2>{{1, 2}}}}, {y}, &out).ok());
  CHECK(identical(out.at(0).as<float, 1, 2>(), Tensor<float, 1, 2>{{1, 8}}));
  CHECK(fetch(session, {{x, 2.F}}, {root.call<0, 2>(f, y), x}) == Results{{512}, {2}});
  CHECK(fetch(session, {{x, Floats{1, 2}}}, {total}) == Results{{9}});
  check_invalid(session.run({{x, 2.F}}, {total}, &out), {"as", "()", "(dyn)"});
  check_invalid(session.run({{x, Tensor<float, 1, 1, 1>{}}}, {y}, &out), {"rank 3", "0 to 2"});
  check_invalid(session.run({y}, &out), {"'x'", "not fed"});
}

TEST_CASE("a symbol that outlives its scope is refused, even where a new scope has its address") {
  const auto handles = [] {
    const Scope gone;
    const auto variable = gone.variable(0);
    return std::tuple{gone.placeholder<int, dyn>("a"), variable, variable.assign_add(1)};
  }();
  const auto a = std::get<0>(handles);
  const auto v = std::get<1>(handles);
  const Operation add = std::get<2>(handles);
  const Scope root;
  const auto b = root.placeholder<int, dyn>("b");
  CHECK_ERROR(a * 2, "scope is gone");
  CHECK_ERROR(b * a, "scope is gone");
  CHECK_ERROR(a.extent(0), "scope is gone");
  CHECK_ERROR(AnySymbol(a).rank(), "scope is gone");
  CHECK_ERROR(v.assign(1), "scope is gone");
  Session session(root);
  check_invalid(session.run({{b, Ints{1}}}, {a}, nullptr), {"another graph"});
  check_invalid(session.run({}, {}, {add}, nullptr), {"another graph"});
}

}  // namespace
}  // namespace weft::test
