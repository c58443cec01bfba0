// Writes a compiled function as a case, with the results of its own kernels.
#pragma once

#include <random>
#include <string>
#include <utility>

#include "system/hlo/cases.hpp"
#include "weft/weft.hpp"

namespace weft::test {

/// Seeded numbers from -1 to 1.
template <class T, Index... Extents>
Tensor<T, Extents...> noise(unsigned seed) {
  auto tensor = Tensor<T, Extents...>::zeros(Extents...);
  std::mt19937 random(seed);
  for (T& element : tensor) element = static_cast<T>(static_cast<float>(random() % 2001) / 1000 - 1);
  return tensor;
}

class FunctionCases {
 public:
  explicit FunctionCases(std::string folder) : folder_(std::move(folder)) {}

  template <class F, class... A>
  void operator()(const char* name, F function, const A&... arguments) const {
    const auto compiled = compile(function);
    const auto ir = compiled.get_compiler_ir(arguments...);
    CaseWriter writer(folder_ + "/function_" + name, 64, 16);
    writer.modules(ir(Stage::hlo), ir(Stage::optimized_hlo));
    (for_each_array(arguments, [&](auto... array) { writer.argument(array...); }), ...);
    for_each_array(compiled(arguments...), [&](auto... array) { writer.result(array...); });
  }

 private:
  /// Calls `f(dtype, dims, data)` with each leaf, made dense.
  static void for_each_array(const auto& values, auto f) {
    detail::tree::for_each(
        [&]<class X>(const X& x) {
          if constexpr (detail::Scalar<X>) {
            f(detail::dtype_of<X>, detail::Dims{}, &x);
          } else if constexpr (detail::Dense<X>) {
            f(detail::dtype_of<typename X::value_type>, detail::dims_of(x), x.data());
          } else {
            for_each_array(eval(x), f);
          }
        },
        values);
  }

  std::string folder_;
};

}  // namespace weft::test
