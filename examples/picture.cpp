// Prints a two-layer classifier as a Graphviz picture: ./dev example picture | dot -Tsvg
#include <iostream>
#include <weft/weft.hpp>

int main() {
  constexpr auto classify = weft::compile([](auto x, auto hidden, auto bias, auto head) {
    return softmax<-1>(matmul(relu(matmul(x, hidden) + bias), head) * 0.5);
  });
  using weft::Spec;
  const auto ir = classify.get_compiler_ir(Spec<float, weft::dyn, 784>{}, Spec<float, 784, 128>{}, Spec<float, 128>{},
                                           Spec<float, 128, 10>{});
  std::cout << ir(weft::Stage::optimized_hlo_dot);
}
