// Products of bytes with sums in int32, and of 16-bit floats with sums in float.
#include <cstdint>

#include "session/support.hpp"
#include "support/products.hpp"

namespace weft::test {
namespace {

TEST_CASE("a session multiplies narrow operands into a wider type") {
  for (int turn = 0; const auto [rows, depth, columns] : product_shapes()) {
    INFO(rows << " x " << depth << " x " << columns);
    const auto left = small_numbers<float>(1, rows, depth);
    const Tensor<float, dyn, dyn> right = abs(small_numbers<float>(2, depth, columns)) + 200;
    const Elements expected = plain_product(elements(left), elements(right), rows, depth, columns);
    const Scope root;
    const AnySymbol a = root.placeholder("a", "float32", {dyn, dyn});
    const AnySymbol b = root.placeholder("b", "float32", {dyn, dyn});
    const AnySymbol x = cast<std::int8_t>(a);
    const AnySymbol w = cast<std::uint8_t>(b);
    BackwardPool pool;
    Session session = ++turn % 2 == 0 ? Session(root) : Session(root, {.pool = pool});
    for (const AnySymbol& y : {matmul<std::int32_t>(x, w), cast<double>(matmul<std::int32_t>(x, w)),
                               transpose(matmul<std::int32_t>(transpose(w), transpose(x))),
                               matmul<float>(cast<bfloat16>(a), cast<bfloat16>(b))})
      CHECK((fetch(session, {{a, left}, {b, right}}, {y})[0] == expected));
  }
}

}  // namespace
}  // namespace weft::test
