// The model that fixtures/version_1.safetensors was saved from. Between them, its signatures use most kinds of node.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <tuple>
#include <utility>

#include "weft/io/save.hpp"
#include "weft/weft.hpp"

namespace sample {

using weft::dyn, weft::Spec;

template <class Values, class Mask>
struct Masked {
  Values values;
  Mask mask;
  WEFT_EXTENSION_TYPE(Masked, "example.Masked", values, mask);
};

template <class Z, class A, class M>
struct Three {
  Z z;
  A a;
  M m;
  WEFT_EXTENSION_TYPE(Three, "example.Three", z, a, m);
};

template <class Scale, class Weights, class Total>
struct Module {
  Scale scale;
  Weights weights;
  Total total;
  WEFT_EXTENSION_TYPE(Module, "example.Module", scale, weights, total);
};

inline constexpr auto grow = [](auto self, auto x) { return weft::rebuild(x, x.values * self.scale, x.mask); };

inline constexpr auto var_weighted_mean = [](auto self, auto x) {
  return sum(where(x.mask, x.values * self.weights, 0)) / weft::cast<float>(sum(x.mask));
};

inline constexpr auto three = [](auto /*self*/, auto x) {
  return Three<decltype(x), decltype(x), decltype(x)>{x + 1, 2 * x, x * x};
};

inline constexpr std::array<std::int64_t, 4> primes{2, 3, 5, 7};
inline constexpr auto add_primes = [](auto self, auto positions) {
  self.total.assign_add(sum(weft::gather<0>(weft::constant<primes>(), positions)));
  return self.total.read();
};

inline constexpr auto root = [](auto /*self*/, auto x) {
  const auto newton = [&] {
    return weft::while_loop([&](auto r) { return abs(r * r - x) > 1e-9 * x; }, [&](auto r) { return (r + x / r) / 2; },
                            x);
  };
  return weft::cond(x > 0, newton, [] { return -1; });
};

inline constexpr auto arrays = [](auto /*self*/, auto x, auto rows) {
  const auto running = weft::scan([](auto total, auto row) { return std::pair{total + sum(row), total}; }, 0.0F, x);
  const auto uses = weft::grad([&](auto y) { return sum(weft::gather<0>(y, rows)); })(x);
  return std::tuple{matmul(transpose(x), x), weft::cumsum<0>(weft::reshape<dyn>(weft::concat<1>(x, x))), running.second,
                    uses, weft::max<1>(x)};
};

inline void save(const std::filesystem::path& path) {
  const Module<weft::Variable<float>, weft::Tensor<float, dyn>, weft::Variable<std::int64_t>> module{
      weft::Variable<float>(weft::Tensor<float>(100)), {3, 2, 8, 5}, {}};
  weft::save(
      path, module, weft::signature<"grow", grow, Masked<weft::AnyRank<float>, weft::AnyRank<bool>>>,
      weft::signature<"var_weighted_mean", var_weighted_mean, Masked<Spec<float, dyn>, Spec<bool, dyn>>>,
      weft::signature<"three", three, Spec<int>>, weft::signature<"add_primes", add_primes, Spec<int, dyn>>,
      weft::signature<"root", root, Spec<double>>,
      weft::signature<"arrays", arrays, weft::Placeholder<"x", float, dyn, 2>, weft::Placeholder<"rows", int, dyn>>);
}

}  // namespace sample
