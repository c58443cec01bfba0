// What becomes one kernel, and what never goes to memory.
#include <string>
#include <tuple>

#include "support/tensors.hpp"
#include "support/test.hpp"
#include "tools/benchmarks/workloads.hpp"

using namespace weft;

namespace {

using VectorSpec = Spec<float, dyn>;
using MatrixSpec = Spec<float, dyn, dyn>;

template <auto F, class... Specs>
constexpr int kernel_count = decltype(compile<F, Specs...>().get_concrete_function())::kernel_count;

template <auto F, class... Specs>
std::string plan() {
  return compile<F>().get_compiler_ir(Specs{}...)(Stage::plan);
}

constexpr auto layer_norm_by_hand = [](auto x, auto gain, auto bias) {
  const auto centred = x - mean<-1>(x, keepdims);
  return centred * rsqrt(mean<-1>(centred * centred, keepdims) + 1e-5) * gain + bias;
};

constexpr auto adam = [](auto p, auto m, auto v, auto g) {
  m = 0.9 * m + 0.1 * g;
  v = 0.999 * v + 0.001 * g * g;
  return std::tuple{p - 1e-3 * m / (sqrt(v) + 1e-7), m, v};
};

constexpr auto distances = [](auto x, auto centres) { return sum<2>(square(expand_dims<1>(x) - centres)); };

constexpr auto forces = [](auto p) {
  const auto d = expand_dims<1>(p) - expand_dims<2>(p);
  return sum<-1>(d * rsqrt(sum<0>(d * d) + 1));
};

}  // namespace

TEST_CASE("softmax, layer norm and an Adam update are one kernel each") {
  STATIC_REQUIRE(kernel_count<[](auto x) { return softmax<-1>(x); }, MatrixSpec> == 1);
  STATIC_REQUIRE(kernel_count<[](auto x) { return softmax<0>(x); }, MatrixSpec> == 1);
  STATIC_REQUIRE(kernel_count<[](auto x) { return softmax<-1>(x); }, Spec<float, 3>> == 1);
  STATIC_REQUIRE(kernel_count<[](auto x) { return softmax<-1>(x); }, Spec<float, dyn, 3>> == 1);
  STATIC_REQUIRE(
      kernel_count<[](auto x, auto w) { return softmax<-1>(matmul(x, w)); }, Spec<float, dyn, 4>, Spec<float, 4, 3>> ==
      1);
  STATIC_REQUIRE(kernel_count<layer_norm_by_hand, MatrixSpec, VectorSpec, VectorSpec> == 1);
  STATIC_REQUIRE(kernel_count<adam, VectorSpec, VectorSpec, VectorSpec, VectorSpec> == 1);
}

TEST_CASE("slices, transposes and unrelated outputs share a kernel") {
  STATIC_REQUIRE(kernel_count<[](auto x) { return slice(exp(x), from<1>()) + 1; }, MatrixSpec> == 1);
  STATIC_REQUIRE(kernel_count<[](auto x) { return sum<0>(transpose(x * 2)); }, MatrixSpec> == 1);
  STATIC_REQUIRE(kernel_count<[](auto x) { return std::tuple{x + 1, sum<1>(x), max(x)}; }, MatrixSpec> == 1);
}

TEST_CASE("a reduction over a broadcast difference never builds the difference") {
  STATIC_REQUIRE(kernel_count<distances, MatrixSpec, MatrixSpec> == 1);
  STATIC_REQUIRE(kernel_count<forces, Spec<float, 3, dyn>> == 1);
  const auto x = Tensor<float, dyn, dyn>::zeros(100, 1000);
  const Index result_bytes = Index{100} * 100 * 4;
  CHECK(compile<distances>().workspace(x, x).bytes() <= 2 * result_bytes);
}

TEST_CASE("scratch memory does not grow with a broadcast product") {
  constexpr auto nearest = compile([](auto images, auto centres) {
    return argmin<1>(sum<2>(square(expand_dims<1>(cast<float>(images)) - centres)));
  });
  for (const Index n : {128, 512}) {
    CAPTURE(n);
    const auto centres = Tensor<float, dyn, dyn>::zeros(n, n);
    const auto links = Tensor<float, dyn, dyn, dyn>::zeros(4, n, n);
    // Each product has n * n elements or more. A few rows of it may be spilled.
    const Index few_rows = 32 * n * 4;
    CHECK(bench::nbody.workspace(Tensor<float, 3, dyn>::zeros(3, n), Tensor<float, dyn>::zeros(n)).bytes() <= few_rows);
    CHECK(bench::balance.workspace(Tensor<float, dyn, dyn>::zeros(4, n), links).bytes() <= few_rows);
    CHECK(nearest.workspace(Tensor<std::uint8_t, dyn, dyn>::zeros(n, n), centres).bytes() <= few_rows);
  }
}

TEST_CASE("a reduction that is broadcast back is taken once") {
  constexpr auto normalised = [](auto x) { return x / max(x); };
  CHECK(plan<normalised, VectorSpec>().find("\n  for i1 < n0 in " + std::to_string(sizeof(detail::Slot::floats) / 4) +
                                            " SIMD lanes: reduce by maximum\n") != std::string::npos);
  auto x = Tensor<float, dyn>::full(2, 1'000'000);  // Quadratic work would never end.
  x(123) = 8;
  x = normalised(x);
  CHECK(x(0) == 0.25F);
  CHECK(x(123) == 1);
}

TEST_CASE("a costly value under a broadcast goes to memory, and the plan says so") {
  const std::string text = plan<[](auto x, auto w) { return x * exp(w); }, MatrixSpec, VectorSpec>();
  INFO(text);
  CHECK(text.starts_with("2 kernels, 1 scratch buffer"));
}
