// A tensor with more elements than an int can count.
#include <algorithm>
#include <cstdint>

#include "support/test.hpp"
#include "weft/weft.hpp"

using namespace weft;

TEST_CASE("positions past 2^31 do not wrap") {
  constexpr Index rows = 32769;
  constexpr Index columns = 65536;
  auto x = Tensor<std::uint8_t, dyn, dyn>::zeros(rows, columns);
  for (Index row = 0; row < rows; ++row) std::fill_n(&x(row, 0), columns, static_cast<std::uint8_t>(row % 251));
  const auto greatest = eval(max<-1>(slice(x, whole, from<7>())));
  for (Index row = 0; row < rows; ++row) REQUIRE(greatest(row) == row % 251);
}
