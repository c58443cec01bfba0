// Expressions, compiled functions, gradients, control flow and printing.
#include <cstdint>

#include "expect.hpp"
#include "weft/weft.hpp"

namespace platforms {

template <class Values>
struct Scaled {
  Values values;
  WEFT_EXTENSION_TYPE(Scaled, "platforms.Scaled", values);
};

void core() {
  using weft::dyn, weft::Tensor;

  Tensor<float, dyn> x{0.1F, 2, -3};
  const auto before = x * 2 + 1;
  x(0) = 1;
  expect_text(eval(before), "[ 1.2  5.  -5. ]");
  expect_text(Tensor<weft::half>(weft::half(0.1F)), "0.1");
  expect_text(Tensor<float>(1.25e-7F), "1.25e-07");
  // Which of these is `long` differs between systems.
  expect_text(eval(Tensor<std::int64_t, 2>{1, 2} * 3L + 4'000'000'000LL + std::size_t{1}), "[4000000004 4000000007]");
  expect_error([&] { x = x + Tensor<float, dyn>{1, 2}; }, "do not broadcast");
  expect_text(eval(right_shift(Tensor<int, dyn>{-8, -8}, Tensor<int, dyn>{1, 40})), "[-4 -1]");
  expect_text(eval(weft::cast<std::int8_t>(x * 100)), "[ 100  127 -128]");
  auto tripled = x;
  assign(view(tripled), x * 3);
  expect_text(tripled, "[ 3.  6. -9.]");
  const auto times = weft::compile([](auto factor, auto v) { return v * factor.value; });
  expect_text(times(weft::Static<3>{}, x), "[ 3.  6. -9.]");

  const auto slope = weft::compile(weft::grad([](auto scaled) { return sum(sin(scaled.values)); }));
  expect_close(slope(Scaled{x}).values(2), std::cos(-3), "grad");
  expect(weft::compile([](auto v) { return log2(v); }).get_compiler_ir(x)(weft::Stage::hlo).find("constant(0.693147") !=
             std::string::npos,
         "a number in HLO");

  const auto doubled = weft::compile([](auto v) { return weft::for_range(10, v, [](auto, auto a) { return a + a; }); });
  expect_close(doubled(x)(1), 2048, "for_range");

  const Tensor<float, 2, 2> pairs{{1, 2}, {3, 4}};
  expect_text(weft::compile(weft::vmap([](auto row) { return max(row); }))(pairs), "[2. 4.]");
  expect_text(
      eval(reshape<3>(weft::conv1d<weft::ConvOptions{.padding = 1}>(reshape<1, 2, 2>(pairs), reshape<2, 2, 1>(pairs)))),
      "[11. 30. 11.]");

  auto diagonal = Tensor<float, dyn, dyn>::zeros(37, 37);
  for (weft::Index i = 0; i < 37; ++i) diagonal(i, i) = 2;
  const auto attend = weft::compile([](auto a) { return softmax<1>(matmul(a, transpose(a))); });
  expect_close(attend(diagonal)(36, 36), std::exp(4) / (std::exp(4) + 36), "softmax of a product");
}

}  // namespace platforms
