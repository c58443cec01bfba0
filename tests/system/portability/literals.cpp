// Prints lists that GCC 12.2 can store with the first element in place of the last zeros.
#include <iostream>

#include "weft/tensor/tensor.hpp"
#include "weft/tensor/view.hpp"

namespace {

[[gnu::noinline]] void print(const auto& x) {
  for (const auto element : x) std::cout << element << ' ';
}

[[gnu::noinline]] void print_strides(const auto& x) {
  for (int axis = 0; axis < 4; ++axis) std::cout << x.stride(axis) << ' ';
}

[[gnu::noinline]] void print_all() {
  using weft::dyn;
  print(weft::Tensor<double, 4>{1, 1, 0, 0});
  print(weft::Tensor<double, 2, 4>{{1, 1, 0, 0}, {2, 2, 2, 0}});
  static float memory[4];
  print_strides(weft::view<dyn, dyn, dyn, dyn>(memory, {2, 2, 2, 2}, {1, 1, 0, 0}));
}

}  // namespace

int main() {
  void (*volatile const hidden)() = print_all;  // or GCC would optimise it for size, as it does `main`
  hidden();
}
