// An array without elements takes no time, however long its other axes are.
#include "support/tensors.hpp"
#include "support/test.hpp"

namespace weft::test {
namespace {

constexpr Index enormous = Index{1} << 50;

TEST_CASE("a compiled kernel over an empty array with an enormous axis ends") {
  const auto row = Tensor<float, dyn>::zeros(0);
  const auto x = Tensor<float, dyn, dyn>::zeros(enormous, 0);
  CHECK(eval(x + row).extent(0) == enormous);
  CHECK(eval(cumsum<1>(x)).extent(0) == enormous);

  const auto deep = Tensor<float, dyn, dyn, dyn>::zeros(3, enormous, 0);
  CHECK(elements(eval(sum<1, 2>(deep + row) + 1)) == Elements{1, 1, 1});
}

}  // namespace
}  // namespace weft::test
