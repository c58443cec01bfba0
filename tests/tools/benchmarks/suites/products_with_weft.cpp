// NPBench's kernels of matrix products, in weft.
#include "tools/benchmarks/suites/contender.hpp"

namespace weft::bench {
namespace {

constexpr auto gemver = [](auto a, auto u1, auto v1, auto u2, auto v2, auto w, auto x, auto y, auto z) {
  const auto b = a + einsum<"i,j">(u1, v1) + einsum<"i,j">(u2, v2);
  const auto new_x = x + 1.2 * matmul(y, b) + z;
  return std::tuple{b, new_x, w + 1.5 * matmul(b, new_x)};
};

constexpr auto gesummv = [](auto a, auto b, auto x) { return 1.5 * matmul(a, x) + 1.2 * matmul(b, x); };

constexpr auto atax = [](auto a, auto x) { return matmul(matmul(a, x), a); };

constexpr auto bicg = [](auto a, auto p, auto r) { return std::tuple{matmul(r, a), matmul(a, p)}; };

constexpr auto mvt = [](auto a, auto x1, auto x2, auto y1, auto y2) {
  return std::tuple{x1 + matmul(a, y1), x2 + matmul(y2, a)};
};

constexpr auto covariance = [](auto data) {
  const auto centred = data - mean<0>(data);
  return matmul(transpose(centred), centred) / (extent<0>(data) - 1);
};

using V = Vector;
const bool entered[]{
    enter_kernel("gemver", gemver, Takes<Matrix, V, V, V, V, V, V, V, V>{}, Gives<Matrix, V, V>{}),
    enter_kernel("gesummv", gesummv, Takes<Matrix, Matrix, V>{}, Gives<V>{}),
    enter_kernel("atax", atax, Takes<Matrix, V>{}, Gives<V>{}),
    enter_kernel("bicg", bicg, Takes<Matrix, V, V>{}, Gives<V, V>{}),
    enter_kernel("mvt", mvt, Takes<Matrix, V, V, V, V>{}, Gives<V, V>{}),
    enter_kernel("covariance", covariance, Takes<Matrix>{}, Gives<Matrix>{}),
};

}  // namespace
}  // namespace weft::bench
