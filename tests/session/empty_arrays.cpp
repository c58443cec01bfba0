// An array without elements takes no time, however long its other axes are.
#include <vector>

#include "session/support.hpp"

namespace weft::test {
namespace {

TEST_CASE("a kernel over an empty array with an enormous axis ends") {
  const Scope root;
  const AnySymbol x = root.placeholder("x", "float32", {dyn, dyn});
  const AnySymbol row = root.placeholder("row", "float32", {dyn});
  Session session(root);
  std::vector<AnyTensor> out;
  const auto empty = Tensor<float, dyn, dyn>::zeros(Index{1} << 50, 0);
  REQUIRE(session.run({{x, empty}, {row, Floats()}}, {x + row}, &out).ok());
  CHECK((out[0].size() == 0 && out[0].shape()[0] == Index{1} << 50));
}

}  // namespace
}  // namespace weft::test
