// What a compiled call on four static floats costs over the plain loop.
#include "tools/benchmarks/harness.hpp"
#include "weft/weft.hpp"

namespace weft::bench {
namespace {

constexpr auto scale_and_add = compile([](auto x, auto y) { return x * 2 + y; });
constexpr int calls = 1000;

using Four = Tensor<float, 4>;
Four x{1, 2, 3, 4};
Four y{5, 6, 7, 8};
Four out;

/// The compiler must take it that anything may read or write the tensors between two calls.
auto repeated(auto call) {
  return [call] {
    for (Four* tensor : {&x, &y, &out}) benchmark::DoNotOptimize(tensor);
    for (int i = 0; i < calls; ++i) {
      call();
      benchmark::ClobberMemory();
    }
  };
}

void set_up() {
  const auto plain_loop = [] {
    for (int i = 0; i < 4; ++i) out.data()[i] = x.data()[i] * 2 + y.data()[i];
  };
  plain_loop();
  expect_close("four static floats", scale_and_add(x, y), out);
  compare("four static floats",
          {{"plain loop", repeated(plain_loop)},
           {"compiled", repeated([] { out = scale_and_add(x, y); })},
           {"compiled, into", repeated([] { scale_and_add.into(out, x, y); })}},
          calls);
}

const bool registered = add(set_up);

}  // namespace
}  // namespace weft::bench
