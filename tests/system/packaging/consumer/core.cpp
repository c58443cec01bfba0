// A user's program that needs only the core. The gradient of the sum of squares is 2x.
#include <iostream>
#include <weft/weft.hpp>

#if WEFT_VERSION < 10000
#error "the version macros must work in #if"
#endif

int main() {
  const weft::Tensor<float, weft::dyn> x{1, 2, 3};
  const auto gradient = weft::compile(weft::grad([](auto v) { return sum(v * v); }));
  std::cout << WEFT_VERSION_MAJOR << '.' << WEFT_VERSION_MINOR << '.' << WEFT_VERSION_PATCH << ' ' << gradient(x)
            << '\n';
}
