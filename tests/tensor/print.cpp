#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include "support/test.hpp"
#include "weft/tensor/tensor.hpp"

namespace {

template <class T, weft::Index... Extents>
void check(const std::vector<double>& cycle, const std::string& expected) {
  using Source = std::conditional_t<std::is_same_v<T, weft::half>, float, T>;
  weft::Tensor<T, Extents...> tensor;
  std::size_t i = 0;
  for (T& element : tensor) element = static_cast<Source>(cycle[i++ % cycle.size()]);
  CHECK(weft::test::printed(tensor) == expected);
}

}  // namespace

TEST_CASE("tensors print as NumPy prints them") {
#include "tensor/print_cases.inc"
}
