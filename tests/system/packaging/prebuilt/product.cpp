// Prints every bit of a matrix product.
#include <cstdio>
#include <weft/weft.hpp>

int main() {
  auto a = weft::Tensor<float, weft::dyn, weft::dyn>::zeros(37, 37);
  for (weft::Index i = 0; i < a.size(); ++i) a.data()[i] = 1 / static_cast<float>(i + 3);
  const auto product = weft::eval(matmul(a, a));
  for (weft::Index i = 0; i < product.size(); ++i) std::printf("%a\n", static_cast<double>(product.data()[i]));
}
