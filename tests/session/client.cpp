// A session behaves as TensorFlow's ClientSession does, apart from the differences that the manual lists.
#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "session/support.hpp"
#include "support/allocations.hpp"

namespace weft::test {
namespace {

using namespace std::chrono_literals;

struct Example {
  Scope root;
  Symbol<int, dyn> a = root.placeholder<int, dyn>("a");
  Symbol<int, dyn> b = root.placeholder<int, dyn>("b");
  Symbol<int, dyn> c = root.name(a + 41, "c");
  Symbol<int, dyn> d = c * b;
  Session session{root};
  std::vector<AnyTensor> out;
};

TEST_CASE_METHOD(Example, "a run computes what its fetches need, and no more") {
  REQUIRE(session.run({{a, Tensor<int, 1>{1}}}, {c}, &out).ok());
  CHECK(identical(out.at(0).as<int, dyn>(), Ints{42}));
  CHECK(fetch(session, {{a, Ints{1}}, {b, Ints{2, 3}}}, {c}) == Results{{42}});
  CHECK(fetch(session, {{a, Ints{1}}, {b, Ints{2}}}, {d, c, d}) == Results{{84}, {42}, {84}});
  CHECK(fetch(session, {{a, Ints{1}}}, {a}) == Results{{1}});
  CHECK(fetch(session, {{"a:0", Ints{1}}}, {"c", "a"}) == Results{{42}, {1}});
  CHECK(fetch(session, {{a, Ints()}}, {c}) == Results{{}});
  CHECK(session.run({{a, Ints{1}}}, {c}, nullptr).ok());
}

TEST_CASE_METHOD(Example, "a shape error names the nearest named node, or else what the run wants") {
  const std::vector<Feed> feeds{{a, Ints{1}}, {b, Ints{1, 2}}};
  const auto error_of = [&](const Output& node) { return session.run(feeds, {node}, &out); };
  check_invalid(error_of(d), {"computing 'multiply': multiply: shapes (1) and (2)"});
  check_invalid(error_of(root.name(root.name(-(a - b), "inner") + 1, "outer")), {"computing 'inner': subtract"});
  check_invalid(error_of(root.name(for_range(2, a, [&](auto, auto s) { return s + b; }), "loop")),
                {"computing 'loop'"});
  check_invalid(error_of(root.name(root.call(compile(op::Add{}), a, b), "called")), {"computing 'called': add"});
  const auto total = root.variable(std::int64_t{0});
  check_invalid(session.run(feeds, {}, {root.name(total.assign(sum(d)), "keep")}, &out), {"computing 'keep'"});
}

TEST_CASE_METHOD(Example, "a bad run names the cause, and leaves the outputs and the session alone") {
  const auto pair = root.placeholder<int, 2>("pair");
  const Scope other;
  out = {7};
  check_invalid(session.run({c}, &out), {"'a'", "not fed"});
  check_invalid(session.run({{a, Floats{1}}}, {c}, &out), {"'a'", "int32", "float32"});
  check_invalid(session.run({{a, Ints{1}}, {b, Floats{1}}}, {c}, &out), {"'b'", "float32"});
  check_invalid(session.run({{pair, Ints{1, 2, 3}}}, {pair + 1}, &out), {"'pair'", "(2)", "(3)"});
  check_invalid(session.run({{a, 1}}, {c}, &out), {"'a'", "(dyn)", "()"});
  check_invalid(session.run({{a, Ints{1}}, {b, Ints{1, 2}}}, {d}, &out), {"multiply", "(1)", "(2)"});
  check_invalid(session.run({{a, Ints{1}}, {"z", Ints{1}}}, {d}, &out), {"'z'", "a, b"});
  check_invalid(session.run({{a, Ints{1}}, {"a", Ints{1}}}, {c}, &out), {"'a'", "twice"});
  check_invalid(session.run({{a, Ints{1}}}, {}, &out), {"nothing to fetch"});
  check_invalid(session.run({other.constant(1)}, &out), {"another graph"});
  CHECK(numbers(out) == Results{{7}});
  CHECK(fetch(session, {{a, Ints{1}}}, {c}) == Results{{42}});
}

TEST_CASE_METHOD(Example, "any node can be fed") {
  CHECK(fetch(session, {{c, Ints{10}}, {b, Ints{3}}}, {d}) == Results{{30}});
  const auto k = root.constant(5);
  CHECK(fetch(session, {{k, 7}}, {k + k}) == Results{{14}});
  CHECK(fetch(session, {}, {k + k}) == Results{{10}});

  // An extent is taken from the feed, unless other feeds settle it.
  const auto both = root.name(concat<0>(a, b), "both");
  CHECK(fetch(session, {{both, Ints{1, 2, 3}}}, {both * 2, sum(both)}) == Results{{2, 4, 6}, {6}});
  check_invalid(session.run({{both, Ints{1, 2, 3}}, {a, Ints{1}}, {b, Ints{1}}}, {sum(both)}, &out),
                {"'both'", "(3)", "(2)"});
  check_invalid(session.run({{c, Ints{1, 2}}, {a, Ints{1}}}, {c + a}, &out), {"'c'", "(2)", "(1)"});
  const auto head = slice(b, range(0, sum(a)));
  CHECK(fetch(session, {{a, Ints{1, 1}}, {b, Ints{4, 5, 6}}}, {-head}) == Results{{-4, -5}});
  CHECK(fetch(session, {{head, Ints{8}}}, {-head}) == Results{{-8}});
  check_invalid(session.run({{head, Ints{8}}, {a, Ints{2}}, {b, Ints{4, 5, 6}}}, {-head}, &out), {"(1)", "(2)"});

  // A placeholder may be needed for nothing but its shape, or for nothing but a count.
  const auto n = root.placeholder<Index>("n");
  const auto more = root.name(n + 1, "more");
  const auto filled = broadcast_to<dyn>(k, more);
  CHECK(fetch(session, {{n, Index{1}}}, {filled}) == Results{{5, 5}});
  check_invalid(session.run({filled}, &out), {"'n'"});
  check_invalid(session.run({extent<0>(b)}, &out), {"'b'"});
  check_invalid(session.run({{more, Index{1}}, {n, Index{1}}}, {filled}, &out), {"'more'", "cannot be fed"});
}

TEST_CASE_METHOD(Example, "targets change variables, in program order and for one session") {
  const auto v = root.variable<int>("v");
  const Operation set = v.assign(10);
  const Operation bump = v.assign_add(1);
  check_failure(session.run({v}, &out), StatusCode::failed_precondition, {"'v'"});
  check_failure(session.run({}, {}, {bump}, &out), StatusCode::failed_precondition, {"'v'"});
  CHECK(fetch(session, {}, {}, {set}).empty());
  CHECK(fetch(session, {}, {root.constant(3)}, {bump, bump}) == Results{{3}});
  CHECK(fetch(session, {}, {v, "v"}) == Results{{11}, {11}});
  Session other(root);
  check_failure(other.run({v}, &out), StatusCode::failed_precondition, {"'v'"});

  const auto w = root.variable(0, "w");
  const auto before = w * 1;
  const Operation hundred = w.assign_add(100);
  const auto between = w * 1;
  const Operation one = w.assign_add(1);
  CHECK(fetch(session, {}, {before, between, w}, {one, hundred}) == Results{{0}, {100}, {101}});
  CHECK(fetch(session, {}, {w}, {hundred, one}) == Results{{202}});
  CHECK(fetch(session, {}, {between, w}, {one}) == Results{{202}, {203}});
  CHECK(fetch(other, {}, {w}) == Results{{0}});

  // A run that fails assigns nothing.
  const auto picked = gather<0>(a, b);
  check_invalid(session.run({{a, Ints{1}}, {b, Ints{1}}}, {picked}, {one}, &out), {"index 1", "out of range"});
  CHECK(fetch(session, {}, {w}) == Results{{203}});
}

TEST_CASE_METHOD(Example, "nodes added after a run are seen, and variables and callables survive") {
  const auto v = root.variable(1);
  CallableHandle handle = -1;
  REQUIRE(session.make_callable({.feeds = {"a"}, .fetches = {"c"}}, &handle).ok());
  CHECK(fetch(session, {}, {}, {v.assign(5)}).empty());
  const auto later = (a + root.constant(Ints{2, 2})) + root.constant(Ints{39, 39});
  CHECK(fetch(session, {{a, Ints{-10, 1}}}, {later, v}) == Results{{31, 42}, {5}});
  REQUIRE(session.run_callable(handle, {Ints{1}}, &out).ok());
  CHECK(numbers(out) == Results{{42}});
}

TEST_CASE("names") {
  const Scope root;
  const auto x = root.placeholder<float>("x");
  const auto first = x + x;
  const auto second = first + x;
  CHECK(root.name_of(root.placeholder<float>("x")) == "x_1");
  CHECK(root.name_of(first) == "add");
  CHECK(root.name_of(second) == "add_1");
  const Scope sub = root.sub_scope("sub");
  CHECK(root.name_of(sub.name(second + x)) == "sub/add");
  CHECK(root.name_of(sub.sub_scope("deep").placeholder<float>()) == "sub/deep/placeholder");
  CHECK(root.name_of(root.variable(1).assign(2)) == "assign");
  CHECK_ERROR(root.placeholder<float>("x:0"), "colon");
  Session session(root);
  CHECK(fetch(session, {{"x", 1.F}}, {"add", "add_1:0", "sub/add"}) == Results{{2}, {3}, {4}});
}

TEST_CASE_METHOD(Example, "callables") {
  root.name(a * b, "product");
  root.name(a - b, "difference");
  const auto v = root.variable(0, "v");
  root.name(v.assign_add(1), "count");
  CallableHandle first = -1;
  CallableHandle second = -1;
  REQUIRE(session.make_callable({.feeds = {"b:0", "a"}, .fetches = {"product", "difference", "product"}}, &first).ok());
  REQUIRE(session.make_callable({.targets = {"count"}}, &second).ok());
  CHECK((first == 1 && second == 2));
  check_invalid(session.run_callable(CallableHandle{}, {}, &out), {"handle 0 is unknown"});
  check_invalid(session.release_callable(CallableHandle{}), {"handle 0 is unknown"});
  const std::vector<AnyTensor> inputs{Ints{3}, Ints{10}};
  REQUIRE(session.run_callable(first, inputs, &out).ok());
  CHECK(numbers(out) == Results{{30}, {7}, {30}});
  CHECK(session.run_callable(second, {}, nullptr).ok());
  CHECK(session.run_callable(second, {}, nullptr).ok());
  CHECK(allocations_in([&] {
          static_cast<void>(session.run_callable(first, inputs, &out));
          static_cast<void>(session.run_callable(second, {}, nullptr));
        }).count == 0);
  CHECK(fetch(session, {}, {v}) == Results{{3}});
  out = inputs;
  REQUIRE(session.run_callable(first, out, &out).ok());
  CHECK(numbers(out) == Results{{30}, {7}, {30}});

  CallableHandle third = -1;
  check_invalid(session.make_callable({.feeds = {"z"}, .fetches = {"c"}}, &third), {"feed 'z'"});
  check_invalid(session.make_callable({.fetches = {"z"}}, &third),
                {"fetch 'z'", "named nodes are a, b, c, difference, product, v"});
  check_invalid(session.make_callable({.fetches = {"count"}}, &third), {"'count'", "target"});
  check_invalid(session.make_callable({.feeds = {"a", "a:0"}, .fetches = {"c"}}, &third), {"twice"});
  check_invalid(session.make_callable({}, &third), {"nothing to fetch"});
  check_invalid(session.make_callable({.fetches = {"c"}}, nullptr), {"null"});
  check_failure(session.make_callable({.targets = {"z"}}, &third), StatusCode::not_found,
                {"'z'", "named operations are count"});
  check_failure(session.make_callable({.fetches = {"c:1"}}, &third), StatusCode::out_of_range, {"'c:1'"});
  CHECK(third == -1);
  REQUIRE(session.make_callable({.fetches = {"c"}}, &third).ok());
  check_invalid(session.run_callable(third, {}, &out), {"'a'", "not fed"});

  check_invalid(session.run_callable(first, {Ints{3}}, &out), {"2 feeds", "1 input was"});
  check_invalid(session.run_callable(first, {Floats{3}, Ints{10}}, &out), {"'b'", "float32"});
  check_invalid(session.run_callable(first, inputs, nullptr), {"null"});
  check_invalid(session.run_callable(9, inputs, &out), {"9", "unknown"});
  CHECK(session.release_callable(third).ok());
  CHECK(session.release_callable(third).ok());
  check_invalid(session.run_callable(third, {}, &out), {"released"});
  check_invalid(session.release_callable(9), {"unknown"});
  CHECK(session.run_callable(first, inputs, &out).ok());
  REQUIRE(session.make_callable({.fetches = {"v"}}, &third).ok());
  CHECK(third == 4);
}

TEST_CASE("a timeout stops an endless loop") {
  const Scope root;
  const auto x = root.placeholder<float>("x");
  const auto zero = while_loop([](auto s) { return s != 0; }, [](auto s) { return s - 1; }, x);
  Session session(root, {.timeout = 2ms});
  std::vector<AnyTensor> out;
  check_failure(session.run({{x, -1.F}}, {zero}, &out), StatusCode::deadline_exceeded, {"timeout"});
  CHECK(session.run({.timeout = std::chrono::milliseconds::max()}, {{x, 1e5F}}, {zero}, {}, &out, nullptr).ok());
  Session patient(root);
  CallableHandle handle = -1;
  REQUIRE(patient.make_callable({.feeds = {x}, .fetches = {zero}, .run_options = {.timeout = 2ms}}, &handle).ok());
  check_failure(patient.run_callable(handle, {-1.F}, &out), StatusCode::deadline_exceeded, {"timeout"});
}

TEST_CASE("a timeout stops an endless loop in a compiled function, and changes no result") {
  constexpr auto count_down =
      compile([](auto x) { return while_loop([](auto s) { return sum(s) != 0; }, [](auto s) { return s - 1; }, x); });
  constexpr auto triangle =
      compile([](auto n) { return for_range(n, 0, [](auto i, auto s) { return s + cast<int>(i); }); });
  const Scope root;
  const auto one = root.placeholder<float>();
  const auto many = root.placeholder<float, dyn>();
  const auto n = root.placeholder<int>();
  const auto tight = root.call(count_down, one);
  const auto general = root.call(count_down, many);
  Session hasty(root, {.timeout = 100ms});
  check_failure(hasty.run({{one, -1.F}}, {tight}, nullptr), StatusCode::deadline_exceeded, {"timeout"});
  check_failure(hasty.run({{many, Floats{-1}}}, {general}, nullptr), StatusCode::deadline_exceeded, {"timeout"});
  Session patient(root, {.timeout = 1h});
  CHECK(fetch(patient, {{one, 2500.F}, {many, Floats{3, 1}}, {n, 2500}}, {tight, general, root.call(triangle, n)}) ==
        Results{{0}, {1, -1}, {1250 * 2499}});
}

TEST_CASE_METHOD(Example, "a callable traces if its options say so") {
  for (const bool trace : {true, false}) {
    CallableHandle handle = 0;
    RunMetadata metadata;
    REQUIRE(session.make_callable({.feeds = {a}, .fetches = {c}, .run_options = {.trace = trace}}, &handle).ok());
    REQUIRE(session.run_callable(handle, {Ints{1}}, &out, &metadata).ok());
    CHECK(metadata.kernels.size() == (trace ? 1 : 0));
  }
}

TEST_CASE("after an error in building, earlier nodes still run") {
  const Scope root;
  const auto x = root.placeholder<float, dyn>("x");
  CHECK_ERROR(root.placeholder("y", "float", {}), "'float'", "types are bool, int8");
  const auto before = x + 1;
  const auto body = [&](auto /*iteration*/, auto s) { return s + root.placeholder<float>(); };
  CHECK_ERROR(for_range(2, x, body), "placeholder", "inside a loop");
  Session session(root);
  CHECK(fetch(session, {{x, Floats{1}}}, {before}) == Results{{2}});
  check_invalid(session.run({{x, Floats{1}}}, {x + 2}, nullptr), {"still open", "body threw"});
  CHECK_ERROR(root.placeholder<float>(), "still open");
}

TEST_CASE_METHOD(Example, "metadata") {
  RunMetadata metadata;
  REQUIRE(session.run({.trace = true, .output_graphs = true}, {{a, Ints{1, 2}}}, {c}, {}, &out, &metadata).ok());
  REQUIRE(metadata.kernels.size() == 1);
  CHECK(metadata.kernels[0].name == "kernel 0: add");
  CHECK(metadata.kernels[0].output_bytes == 8);
  CHECK(metadata.kernels[0].output_shapes == std::vector<std::vector<Index>>{{2}});
  REQUIRE(metadata.graphs.size() == 1);
  CHECK(metadata.graphs[0].find("add") != std::string::npos);
  CHECK(metadata.graphs[0].find("multiply") == std::string::npos);
  REQUIRE(session.run({}, {{a, Ints{1}}}, {c}, {}, &out, &metadata).ok());
  CHECK((metadata.kernels.empty() && metadata.graphs.empty()));
  CHECK(session.run({.trace = true}, {{a, Ints{1}}}, {c}, {}, &out, nullptr).ok());

  metadata.kernels = {
      {.name = "\"}\\\n\xC3\xA9\xC3 \xED\xA0\x80", .start = 1005ns, .duration = 20ns, .output_bytes = 4}};
  CHECK(metadata.chrome_trace() ==
        R"({"traceEvents":[{"args":{"output_bytes":4,"scratch_bytes":0},"dur":0.02,"name":"\"}\\\n)"
        "\u00e9\ufffd \ufffd\ufffd\ufffd"
        R"(","ph":"X","pid":0,"tid":0,"ts":1.005}]})");
  CHECK(RunMetadata{}.chrome_trace() == R"({"traceEvents":[]})");
}

TEST_CASE_METHOD(Example, "a bad target is an error") {
  CHECK(Session(root, "").run({{a, Ints{1}}}, {c}, &out).ok());
  Session remote(root, "nonsense");
  check_failure(remote.status(), StatusCode::not_found, {"'nonsense'"});
  check_failure(remote.run({{a, Ints{1}}}, {c}, &out), StatusCode::not_found, {"'nonsense'"});
}

TEST_CASE_METHOD(Example, "the plan cache drops the plan that was used longest ago") {
  Session small(root, {.cached_plans = 2});
  const std::vector<Feed> feeds{{a, Ints{1}}, {b, Ints{1}}};
  const auto allocations = [&](const Output& x) {
    return allocations_in([&] { static_cast<void>(small.run(feeds, {x}, &out)); }).count;
  };
  const auto planning = allocations(c);
  allocations(d);
  const auto warm = allocations(c);
  CHECK(warm * 3 < planning);
  allocations(a);
  CHECK(allocations(c) == warm);
  CHECK(allocations(d) > warm * 3);
}

}  // namespace
}  // namespace weft::test
