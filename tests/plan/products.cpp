// How products are planned: what fuses, and what is never copied.
#include <string>

#include "support/kernels.hpp"
#include "support/test.hpp"
#include "weft/weft.hpp"

using namespace weft;
using test::kernels;

namespace {

template <Index... Extents>
using Floats = Spec<float, Extents...>;

/// The shapes of the products that a function traces to, as text.
std::string products(auto function, auto... specs) {
  detail::Builder builder;
  function(detail::Parameter<decltype(specs)>::trace(builder)...);
  std::string text;
  for (const detail::Node& node : builder.graph.nodes)
    if (node.kind == detail::Kind::dot) text += detail::shape_text(builder.graph.sizes.known(node.shape));
  return text;
}

}  // namespace

TEST_CASE("a product and its epilogue are one kernel") {
  using X = Floats<dyn, 64>;
  using W = Floats<64, 32>;
  const auto layer = [](auto x, auto w, auto b) { return relu(matmul(x, w) + b); };
  CHECK(kernels<X, W, Floats<32>>(layer) == 1);
  CHECK(kernels<Floats<dyn, dyn, 64>, W, Floats<32>>(layer) == 1);
  CHECK(kernels<X, W>([](auto x, auto w) { return softmax(matmul(x, w)); }) == 1);
  CHECK(kernels<Floats<3, 3>>([](auto r) { return matmul(r, transpose(r)) + 1; }) == 1);
  CHECK(kernels<Floats<dyn, 28, 28, 8>, Floats<3, 3, 8, 16>>([](auto x, auto k) { return relu(conv2d(x, k)); }) == 1);
  CHECK(kernels<Floats<dyn, dyn, 8>, Floats<3, 8, 16>>([](auto x, auto k) { return conv1d<{.padding = 1}>(x, k); }) ==
        1);
}

TEST_CASE("a depthwise convolution lays out only its weights") {
  CHECK(kernels<Floats<dyn, dyn, dyn, 16>, Floats<3, 3, 1, 16>>(
            [](auto x, auto k) { return relu(conv2d<{.padding = 1, .groups = 16}>(x, k)); }) == 2);
}

TEST_CASE("transposed and sliced operands are not copied") {
  CHECK(kernels<Floats<dyn, dyn>>([](auto x) { return matmul(transpose(x), slice(x, whole, every<2>())); }) == 1);
  CHECK(kernels<Floats<dyn, dyn, 64>, Floats<64, 32>>(
            [](auto x, auto w) { return matmul(transpose<1, 0, 2>(x), w); }) == 1);
  CHECK(kernels<Floats<dyn, dyn, 4, 32>>([](auto q) { return einsum<"bihd,bjhd->bhij">(q, q); }) == 1);
}

TEST_CASE("products take the cheap way") {
  CHECK(products(op::Matmul{}, Floats<5, 7, 64>{}, Floats<64, 32>{}) == "(35, 32)");
  CHECK(products(op::Einsum<"ij,jk,k">{}, Floats<50, 60>{}, Floats<60, 70>{}, Floats<70>{}) == "(60, 1)(1, 50)");
}
