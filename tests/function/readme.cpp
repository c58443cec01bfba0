// The README's program, which fits tanh(w) = 0.5 and -0.5.
#include <cmath>

#include "support/test.hpp"
#include "weft/weft.hpp"

namespace readme {
inline constexpr auto loss = [](auto w, auto x, auto y) { return mean(square(tanh(matmul(x, w)) - y)); };
inline constexpr auto step = weft::compile([](auto w, auto x, auto y) { return w - 0.5 * weft::grad(loss)(w, x, y); });
}  // namespace readme

TEST_CASE("the README's program converges") {
  const weft::Tensor<float, weft::dyn, 2> x{{1, 0}, {0, 1}, {1, 1}};
  const weft::Tensor<float, weft::dyn> y{0.5, -0.5, 0};
  weft::Tensor<float, 2> w;
  for (int i = 0; i < 100; ++i) readme::step.into(w, w, x, y);
  CHECK((w(0) == Approx(std::atanh(0.5)) && w(1) == Approx(-std::atanh(0.5))));
}
