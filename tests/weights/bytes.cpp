// Compiled products of bytes reach their kernels, and widen no operand.
#include <cstdint>
#include <type_traits>

#include "support/products.hpp"
#include "support/test.hpp"
#include "weft/runtime/pool_team.hpp"

namespace weft::test {
namespace {

constexpr auto rescaled = compile([](auto x, auto w) { return cast<float>(matmul<std::int32_t>(x, w)) / 2; });

TEST_CASE("a compiled product of bytes is exact, for batches and for vectors") {
  using Bytes = Tensor<std::int8_t, dyn, dyn>;
  for (const auto [rows, depth, columns] : product_shapes()) {
    INFO(rows << " x " << depth << " x " << columns);
    const auto x = small_numbers<std::int8_t>(1, 2, rows, depth);
    const auto row = small_numbers<std::int8_t>(2, depth);
    const Bytes w = small_numbers<std::int8_t>(3, depth, columns);
    Elements expected = plain_product(elements(x), elements(w), 2 * rows, depth, columns);
    for (double& sum : expected) sum /= 2;
    BackwardPool pool;
    CHECK((elements(rescaled(x, w)) == expected));
    CHECK((elements(rescaled.on(pool)(x, w)) == expected));
    CHECK(
        (elements(eval(matmul<std::int32_t>(row, w))) == plain_product(elements(row), elements(w), 1, depth, columns)));
  }
  const auto ir = rescaled.get_compiler_ir(Tensor<std::int8_t, dyn, dyn, dyn>(), Bytes());
  CHECK(ir(Stage::plan).starts_with("1 kernel, no scratch buffers"));
  CHECK(ir(Stage::plan).find("matrix product") != std::string::npos);
  static_assert(
      std::is_same_v<decltype(eval(matmul<float>(Tensor<half, 2, 3>(), Tensor<half, 3>()))), Tensor<float, 2>>);
}

}  // namespace
}  // namespace weft::test
