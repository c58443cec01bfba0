// A whole program that is dispatched, with the interpreter and the matrix kernels from weft::prebuilt.
#include "weft/session.hpp"

#include "../platforms/expect.hpp"

int main() {
  weft::Scope root;
  const auto x = root.placeholder<float, weft::dyn, weft::dyn>("x");
  auto diagonal = weft::Tensor<float, weft::dyn, weft::dyn>::zeros(37, 37);
  for (weft::Index i = 0; i < 37; ++i) diagonal(i, i) = 2;
  std::vector<weft::AnyTensor> out;
  platforms::expect(weft::Session(root).run({{x, diagonal}}, {sum(exp(matmul(x, x)))}, &out).ok(), "run");
  platforms::expect_close(out[0].as<float>()(), 37 * (std::exp(4) + 36), "a session");
  std::cout << weft::instruction_set() << '\n';
}
