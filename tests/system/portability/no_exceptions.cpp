// Built with -fno-exceptions: prints a right answer, and then makes a mistake.
#include <iostream>

#include "weft/weft.hpp"

int main() {
  using Floats = weft::Tensor<float, weft::dyn>;
  constexpr auto dot = weft::compile([](auto a, auto b) { return sum(a * b); });
  std::cout << dot(Floats{1, 2, 3}, Floats{4, 5, 6}).item() << '\n' << std::flush;
  std::cout << dot(Floats{1, 2, 3}, Floats{4, 5}).item() << '\n';
}
