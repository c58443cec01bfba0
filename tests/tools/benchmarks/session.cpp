// Functions that were saved and loaded beside the same ones compiled, and the cost of a session's call on next to no
// data.
#include "weft/session.hpp"

#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

#include "io/scratch.hpp"
#include "tools/benchmarks/harness.hpp"
#include "tools/benchmarks/workloads.hpp"
#include "weft/io.hpp"

namespace weft::bench {
namespace {

template <const auto& Function>
constexpr auto without_module = [](auto /*module*/, auto... arguments) { return Function(arguments...); };

template <const auto& Function, class... X>
void compare_with_loaded(const std::string& workload, const X&... arguments) {
  const test::Folder folder;
  save(folder / "model", std::tuple{}, signature<"run", without_module<Function>, decltype(spec_of(arguments))...>);
  const Model model = load(folder / "model");

  // Both work on the same memory, since where an array lies changes how quick it is.
  const auto inputs = std::make_shared<std::tuple<X...>>(arguments...);
  const auto result = std::make_shared<decltype(Function(arguments...))>();
  const auto compiled = [=] { std::apply([&](const X&... x) { Function.into(*result, x...); }, *inputs); };
  const auto loaded = [=] { std::apply([&](const X&... x) { model.call_into("run", *result, x...); }, *inputs); };
  loaded();
  const auto expected = Function(arguments...);
  detail::tree::for_each([&](const auto& ours, const auto& theirs) { expect_close(workload, ours, theirs); }, *result,
                         expected);
  compare(workload, {{"compiled", compiled}, {"loaded", loaded}});
}

void expect_ok(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

void compare_with_callable() {
  static constexpr int calls = 100;
  static constexpr auto plus_41 = compile([](auto x) { return x + 41; });
  const Scope root;
  const auto x = root.placeholder<float, dyn>();
  const auto session = std::make_shared<Session>(root);
  CallableHandle handle = 0;
  expect_ok(session->make_callable({.feeds = {x}, .fetches = {plus_41(x)}}, &handle));

  const Tensor<float, dyn> four{1, 2, 3, 4};
  const auto result = std::make_shared<Tensor<float, dyn>>();
  const auto fetched = std::make_shared<std::vector<AnyTensor>>();
  const auto compiled = [=] {
    for (int call = 0; call < calls; ++call) {
      plus_41.into(*result, four);
      benchmark::ClobberMemory();
    }
  };
  const auto in_session = [=, inputs = std::vector<AnyTensor>{four}] {
    for (int call = 0; call < calls; ++call) expect_ok(session->run_callable(handle, inputs, fetched.get()));
  };
  compiled();
  in_session();
  expect_close("session_four_elements", fetched->at(0).as<float, dyn>(), *result);
  compare("session_four_elements", {{"compiled", compiled}, {"session", in_session}}, calls);
}

void set_up() {
  const auto x = noise(Tensor<float, dyn, dyn>::zeros(512, 768));
  const auto gain = noise(Tensor<float, dyn>::zeros(768));
  const auto p = noise(Tensor<float, dyn>::zeros(1 << 20));
  compare_with_loaded<row_softmax>("loaded_softmax", x);
  compare_with_loaded<add_layer_norm>("loaded_add_layer_norm", x, noise(x), gain, noise(gain));
  compare_with_loaded<adam>("loaded_adam", p, noise(p), eval(abs(noise(p))), noise(p));
  compare_with_callable();
}

const bool registered = add(set_up);

}  // namespace
}  // namespace weft::bench
