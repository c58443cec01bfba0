// Saves models, and loads them in a program that has their types.
#include <array>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <limits>
#include <set>
#include <string>
#include <tuple>

#include "io/sample_model.hpp"
#include "io/scratch.hpp"
#include "support/test.hpp"
#include "weft/eigen.hpp"
#include "weft/io.hpp"

namespace weft::test {
namespace {

using sample::Masked, sample::Module;

template <class Values, class Mask>
struct Namesake {
  Values values;
  Mask mask;
  WEFT_EXTENSION_TYPE(Namesake, "example.Masked", values, mask);
};

TEST_CASE("an extension type comes back by name, and variables go into a typed module") {
  const Folder folder;
  sample::save(folder / "model");
  const Model model = load(folder / "model");
  using Row = Masked<Tensor<float, dyn>, Tensor<bool, dyn>>;
  const Row x{{1, 2, 3, 4}, {false, true, false, true}};
  CHECK(identical(model.call<Row>("grow", x), Row{{100, 200, 300, 400}, x.mask}));
  CHECK(identical(AnyStruct(x).as<Row>(), x));
  CHECK(model.call<Namesake<Tensor<float, dyn>, Tensor<bool, dyn>>>("grow", x).values(3) == 400);
  CHECK(model.call<Tensor<float>>("var_weighted_mean", x).item() == 12);
  CHECK_ERROR((model.call<Masked<Tensor<float, 3>, Tensor<bool, 3>>>("grow", x)), "(4)", "(3)");
  CHECK_ERROR(model.call<Tensor<float>>("grow", x), "it gives example.Masked");

  Row y = x;
  const float* const memory = y.values.data();
  model.call_into("grow", y, x);
  CHECK(y.values.data() == memory);
  model.call_into("grow", y, y);
  CHECK(identical(y, Row{{10'000, 20'000, 30'000, 40'000}, x.mask}));

  Module<Variable<float>, Variable<float, dyn>, std::int64_t> right{{}, {}, 7};
  const Variable<float> alias = right.scale;
  model.restore(right);
  CHECK((alias.read().item() == 100 && printed(right.weights) == "[3. 2. 8. 5.]" && right.total == 0));

  Module<Variable<float>, Tensor<float, 3>, std::int64_t> wrong{};
  CHECK_ERROR(restore(folder / "model", wrong), "'weights'", "float32[4]", "float32[3]");
  CHECK(wrong.scale.read().item() == 0);
  std::tuple<> empty;
  CHECK_ERROR(model.restore(empty), "no place for 'scale'");
}

struct Parallel {
  static constexpr const char* name = "files.parallel";
  template <class T>
  static constexpr bool accepts = std::floating_point<T>;
  static auto apply(auto a, auto b) { return a * b / (a + b); }
};

constexpr auto parallel = [](auto ohms, auto x, auto /*label*/) { return elementwise<Parallel>(ohms, x); };
constexpr auto endless = [](auto /*ohms*/, auto x) {
  return while_loop([](auto s) { return s > 0; }, [](auto s) { return s * s; }, x);
};
constexpr auto extremes = [](auto /*ohms*/, auto x, auto n) {
  return std::tuple{x * -0.0, x - std::numeric_limits<double>::infinity(), x * 0.1, n + UINT64_MAX};
};

TEST_CASE("a user's op is supplied at load, and the options bound a call") {
  const Folder folder;
  save(folder / "model", Tensor<float>(6), signature<"parallel", parallel, AnyRank<float>, Static<"ohm">>.ranks<1, 1>(),
       signature<"endless", endless, Spec<int>>, signature<"extremes", extremes, Spec<double>, Spec<std::uint64_t>>);
  CHECK_ERROR(load(folder / "model"), "unknown op 'files.parallel'");
  const Model model =
      load(folder / "model",
           {.ops = OpSet().add<Parallel>(), .timeout = std::chrono::milliseconds(300), .largest_buffer = 1 << 20});
  CHECK_ERROR(model.call("endless", 1), "timeout");
  CHECK(printed(model.call("parallel", Tensor<float, 2>{3, 6}, Static<"ohm">{})) == "[2. 3.]");
  CHECK_ERROR((model.call("parallel", Tensor<float, 2>(), Static<"volt">{})), R"(Static<"volt">)", R"(Static<"ohm">)");
  CHECK_ERROR((model.call("parallel", Tensor<float, dyn>::zeros(1 << 20), Static<"ohm">{})), "over the limit");
  CHECK(printed(model.call("extremes", 3, 0)) == "(-0.0, -inf, 0.30000000000000004, 18446744073709551615)");
}

constexpr auto solved = [](auto a, auto b) { return std::tuple{solve(a, b), det(a), sort<0>(b)}; };

TEST_CASE("the solvers are saved, and supplied at load") {
  const Folder folder;
  save(folder / "model", Tensor<double, 2, 2>{{2, 1}, {0, 4}}, signature<"solved", solved, Spec<double, 2>>);
  CHECK_ERROR(load(folder / "model"), "unknown op", "LoadOptions");
  const Model model = load(folder / "model", {.ops = OpSet().add<EigenOps>()});
  CHECK(printed(model.call("solved", Tensor<double, 2>{10, 8})) == "([4. 2.], 8.0, [ 8. 10.])");
}

constexpr auto summary = [](auto knots, auto x) {
  const auto kept = compress(x > 0, x);
  return std::tuple{median(kept), cumprod(kept), searchsorted(knots, kept), interp(kept, knots, knots * 2)};
};

TEST_CASE("a saved function selects and searches") {
  const Folder folder;
  save(folder / "model", Tensor<float, 2>{2, 4}, signature<"summary", summary, Spec<float, dyn>>);
  CHECK(printed(load(folder / "model").call("summary", Tensor<float, dyn>{3, -1, 5, 1})) ==
        "(3.0, [ 3. 15. 15.], [1 2 0], [6. 8. 4.])");
}

constexpr auto visible_slopes = [](auto w, auto x) {
  return grad([&](auto v) { return det(v) + sum(where(isfinite(sum<1>(x, keepdims)), matmul(x, v), 0)); })(w);
};

TEST_CASE("a saved gradient has its cofactors, and leaves out what was not chosen") {
  const Folder folder;
  save(folder / "model", Tensor<double, 2, 2>{{1, 2}, {2, 4}}, signature<"slopes", visible_slopes, Spec<double, 2, 2>>);
  const Model model = load(folder / "model", {.ops = OpSet().add<EigenOps>()});
  CHECK(printed(model.call("slopes", Tensor<double, 2, 2>{{NAN, 1}, {10, 20}})) == "[[14.  8.]\n [18. 21.]]");
}

constexpr auto in_turns = [](auto a, auto b) {
  const auto step = [&](auto /*iteration*/, auto x) { return matmul(inverse(a), sort<0>(x)) * det(a); };
  const auto slope = grad([&](auto x) { return sum(for_range(2, x, step)); })(b);
  return cond(sum(b) > 0, [&] { return slope; }, [&] { return solve(a, b); });
};

TEST_CASE("a file holds a routine's setting, and not its scratch memory") {
  const Folder folder;
  using Matrix = Tensor<double, dyn, dyn>;  // A small static one would need no routine.
  save(folder / "model", Matrix{{2, 1}, {0, 4}}, signature<"solved", solved, Spec<double, 2>>,
       signature<"in_turns", in_turns, Spec<double, 2>>);
  auto file = detail::io::ModelFile::read(folder / "model");
  auto& signatures = file.description["signatures"];
  std::set<std::string> routines;
  for (auto& signature : signatures)
    for (auto& node : signature["graph"]["nodes"])
      if (node["kind"] == "routine")
        routines.insert(node["op"].dump() + std::to_string(node["operands"].size()) + ' ' + node["setting"].dump());
  CHECK(routines == std::set<std::string>{R"("argsort"1 0)", R"("det"1 0)", R"("solve"2 0)", R"("solve"2 1)"});
  CHECK(signatures[0].dump().find("uninitialized") == std::string::npos);

  // An iteration multiplies the sorted vector by {{4, -1}, {0, 2}}, and only the first iteration has to swap.
  const LoadOptions options{.ops = OpSet().add<EigenOps>()};
  const Model model = load(folder / "model", options);
  CHECK(printed(model.call("in_turns", Tensor<double, 2>{10, 1})) == "[-2. 16.]");
  CHECK(printed(model.call("in_turns", Tensor<double, 2>{-10, -8})) == "[-4. -2.]");
  model.assign("module", Matrix::zeros(2, 2));
  CHECK_ERROR((model.call("in_turns", Tensor<double, 2>{10, 1})), "inverse: ", "singular");
  CHECK_ERROR((model.call("solved", Tensor<double, 2>{10, 1})), "solve: ", "singular");

  for (auto& node : signatures[0]["graph"]["nodes"])
    if (node["kind"] == "routine") node["operands"].push_back(0);
  detail::io::write_model(folder / "damaged", file.description.dump(), file.tensors);
  CHECK_ERROR(load(folder / "damaged", options), "wrong number of operands");
}

template <class Value>
struct Positive {
  Value value;
  void validate() const {
    if (value.item() <= 0) throw Error("it is not positive");
  }
  WEFT_EXTENSION_TYPE(Positive, "example.Positive", value);
};
constexpr auto same = [](auto /*count*/, auto x, auto... /*label*/) { return x; };
constexpr auto counted = [](auto count, auto x) {
  count.assign_add(1);
  return Positive<decltype(x)>{x};
};

TEST_CASE("a call takes the signature that fits best, and assigns only if its result is valid") {
  const Folder folder;
  save(folder / "model", Variable<int>(), signature<"same", same, Spec<float>>, signature<"same", same, Spec<double>>,
       signature<"same", same, Spec<int>, Static<1>>, signature<"counted", counted, Spec<int>>);
  const Model model = load(folder / "model");
  CHECK(model.call<double>("same", 0.1) == 0.1);
  CHECK(model.call<float>("same", 2) == 2);
  CHECK(model.call<int>("same", 2, Static<1>{}) == 2);
  CHECK_ERROR(model.call("same", 2, Static<true>{}), "fit nothing");
  CHECK_ERROR(model.call("same", 2, Static<1.0>{}), "fit nothing");
  CHECK_ERROR((model.call("same", 2, Static<std::array{1, 2}>{})), "a Static must hold");
  CHECK_ERROR(model.call<Positive<Tensor<int>>>("counted", -1), "not positive");
  CHECK(printed(model.variable("module")) == "0");
}

TEST_CASE("save refuses to untie a variable that a signature assigns to") {
  const Folder folder;
  const Variable<int> tied;
  constexpr auto bump = [](auto self) { std::get<0>(self).assign_add(1); };
  CHECK_ERROR((save(folder.with("old"), std::tuple{tied, tied}, signature<"bump", bump>)), "twice");
  CHECK(contents(folder / "given") == "old");
}

}  // namespace
}  // namespace weft::test
