// What `Masked` costs over the same function on two bare tensors.
#include <benchmark/benchmark.h>

#include "weft/types.hpp"

namespace {

using weft::dyn, weft::Tensor;

auto masked_rows(weft::Index rows) {
  weft::types::Masked x{Tensor<float, dyn, 256>::full(0.5F, rows, 256), Tensor<bool, dyn, 256>::zeros(rows, 256)};
  for (weft::Index i = 0; i < x.mask.size(); ++i) x.mask.data()[i] = i % 3 != 0;
  return x;
}

void measure(benchmark::State& state, const auto& f, const auto&... arguments) {
  auto sums = f(arguments...);
  for ([[maybe_unused]] const auto turn : state) {
    f.into(sums, arguments...);
    benchmark::DoNotOptimize(sums.data());
    benchmark::ClobberMemory();
  }
}

void masked_row_sums(benchmark::State& state) {
  measure(state, weft::compile([](auto x) { return weft::sum<1>(tanh(x * 2 + 1)); }), masked_rows(state.range(0)));
}

void bare_row_sums(benchmark::State& state) {
  const auto x = masked_rows(state.range(0));
  measure(state,
          weft::compile([](auto values, auto mask) { return weft::sum<1>(where(mask, tanh(values * 2 + 1), 0)); }),
          x.values, x.mask);
}

BENCHMARK(masked_row_sums)->Arg(16)->Arg(1024);
BENCHMARK(bare_row_sums)->Arg(16)->Arg(1024);

}  // namespace
