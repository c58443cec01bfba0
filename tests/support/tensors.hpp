// Makes tensors for tests, and reads them back.
#pragma once

#include <random>
#include <vector>

#include "weft/weft.hpp"

namespace weft::test {

/// A tensor of seeded whole numbers from -8 to 8, on which sums and products are exact in any order.
template <class T, class... Integers>
auto small_numbers(unsigned seed, Integers... extents) {
  auto tensor = Tensor<T, (static_cast<void>(sizeof(Integers)), dyn)...>::zeros(extents...);
  std::minstd_rand random(seed);
  for (T& element : tensor) element = static_cast<T>(static_cast<int>(random() % 17) - 8);
  return tensor;
}

/// The elements of a tensor, a view or an expression, in row-major order.
template <class X>
std::vector<double> elements(const X& x) {
  std::vector<double> all;
  if constexpr (detail::Lazy<X>) {
    all = elements(eval(x));
  } else {
    detail::for_each_element(x, [&](auto element) { all.push_back(static_cast<double>(element)); });
  }
  return all;
}

using Elements = std::vector<double>;

}  // namespace weft::test
