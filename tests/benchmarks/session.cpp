// The run-time engine beside the same functions compiled, and the cost of a call on next to no data.
#include "weft/session.hpp"

#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

#include "benchmarks/harness.hpp"

namespace weft::bench {
namespace {

constexpr auto plain_softmax = compile([](auto x) {
  const auto e = exp(x - max<-1>(x, keepdims));
  return e / sum<-1>(e, keepdims);
});

constexpr auto add_layer_norm = compile([](auto x, auto skip, auto gain, auto bias) {
  const auto h = x + skip;
  const auto centred = h - mean<-1>(h, keepdims);
  return centred * rsqrt(mean<-1>(centred * centred, keepdims) + 1e-5) * gain + bias;
});

constexpr auto adam = compile([](auto p, auto m, auto v, auto g) {
  m = 0.9 * m + 0.1 * g;
  v = 0.999 * v + 0.001 * g * g;
  return std::tuple{p - 1e-3 * m / (sqrt(v) + 1e-7), m, v};
});

constexpr auto plus_41 = compile([](auto x) { return x + 41; });

void expect_ok(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

template <class... X>
void compare_engines(const std::string& workload, int calls, auto function, const X&... arguments) {
  const Scope root;
  const std::tuple symbols{root.placeholder<decltype(spec_of(arguments))>()...};
  const auto session = std::make_shared<Session>(root);
  CallableHandle handle = 0;
  expect_ok(session->make_callable({.feeds = {symbols}, .fetches = {std::apply(function, symbols)}}, &handle));

  const auto result = std::make_shared<decltype(function(arguments...))>();
  const auto fetched = std::make_shared<std::vector<AnyTensor>>();
  const auto compiled = [=] {
    for (int call = 0; call < calls; ++call) {
      function.into(*result, arguments...);
      benchmark::ClobberMemory();
    }
  };
  const auto in_session = [=, inputs = std::vector<AnyTensor>{arguments...}] {
    for (int call = 0; call < calls; ++call) expect_ok(session->run_callable(handle, inputs, fetched.get()));
  };
  compiled();
  in_session();
  const auto& first = std::get<0>(detail::tree::leaves(*result));
  expect_close(
      workload,
      std::span(static_cast<const float*>(fetched->at(0).data()), static_cast<std::size_t>(fetched->at(0).size())),
      first);
  compare(workload, {{"compiled", compiled}, {"session", in_session}}, calls);
}

void set_up() {
  const auto x = noise(Tensor<float, dyn, dyn>::zeros(512, 768));
  const auto gain = noise(Tensor<float, dyn>::zeros(768));
  const auto p = noise(Tensor<float, dyn>::zeros(1 << 20));
  compare_engines("session_softmax", 1, plain_softmax, x);
  compare_engines("session_add_layer_norm", 1, add_layer_norm, x, noise(x), gain, noise(gain));
  compare_engines("session_adam", 1, adam, p, noise(p), eval(abs(noise(p))), noise(p));
  compare_engines("session_four_elements", 100, plus_41, Tensor<float, dyn>{1, 2, 3, 4});
}

const bool registered = add(set_up);

}  // namespace
}  // namespace weft::bench
