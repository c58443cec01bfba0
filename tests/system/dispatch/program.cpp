// An ordinary file, for any x86-64. It calls the dispatched functions, and its own copies of their inline code.
#include "../platforms/expect.hpp"
#include "kernels.hpp"
#include "weft/weft.hpp"

namespace {

const std::string_view chosen_early = instruction_set();

}  // namespace

int main() {
  using platforms::expect, platforms::expect_close;

  expect(chosen_early == instruction_set(), "a call from a static initialiser");
  expect(initialised_value() == 6, "a dispatched file's static initialiser");
  expect(use_inline_code(1, 2, 3, 4, 5, 6, 7, 8, 10) == 23, "arguments");
  expect(halve(total(std::vector{1.F, 2.F})) == 1.5, "inline code");
  expect(started == 0.5 && count() == 2 && per_thread == 1, "shared variables");
  expect(make_shape()->area(2) + std::make_unique<Shape>()->area(3) == 13, "virtual functions");

  auto x = Matrix::zeros(37, 37);
  for (weft::Index i = 0; i < 37; ++i) x(i, i) = 2;
  expect_close(attend(x)(36, 36), std::exp(4) / (std::exp(4) + 36), "attend");

  Floats y{1, 2, 3};
  const auto doubled = y * 2;
  increase(y, y);
  increase(y, Floats{1, 1, 1});
  platforms::expect_text(eval(doubled + y), "[ 5.  9. 13.]");

  platforms::expect_error([&] { increase(y, Floats{1, 2}); }, "add");
  try {
    refuse(3);
  } catch (const Refusal& refusal) {
    expect(refusal.value == 1.5, "an exception");
  }
  std::cout << "passed\n";
}
