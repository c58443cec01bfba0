// The form of what `get_compiler_ir` gives, and what it refuses. `./dev hlo` checks the meaning, on XLA itself.
#include <cstddef>
#include <string>
#include <string_view>
#include <tuple>

#include "support/test.hpp"
#include "weft/weft.hpp"

namespace {

using weft::compile;
using weft::dyn;
using weft::Spec;
using weft::Stage;
using weft::Tensor;

int count(const std::string& text, std::string_view part) {
  int found = 0;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++found;
  return found;
}

constexpr auto plus_one = compile([](auto x) { return x + 1; });

struct Misspelt {
  static constexpr const char* name = "say \"hi\\";
  static constexpr const char* hlo = "add($0, $1)";
  static auto apply(auto x) { return x; }
};

}  // namespace

TEST_CASE("x + 1 is an add, and once optimised, one fusion", "[ir]") {
  const auto ir = plus_one.get_compiler_ir(Spec<float, 10, 10>{});
  CHECK(ir() == ir(Stage::hlo));
  CHECK(count(ir(), "f32[10,10] add(") == 1);
  CHECK(count(ir(), "fusion") == 0);
  CHECK(count(ir(Stage::optimized_hlo), "f32[10,10] fusion(%parameter.0), kind=kLoop") == 1);
  CHECK_ERROR(ir(static_cast<Stage>(9)), "get_compiler_ir", "no stage 9");
}

TEST_CASE("values fix dyn extents, and a strided view exports as dense", "[ir]") {
  const auto expected = plus_one.get_compiler_ir(Spec<float, 2, 3>{})();
  const auto x = Tensor<float, dyn, dyn>::zeros(2, 3);
  CHECK(plus_one.get_compiler_ir(x)() == expected);
  CHECK(plus_one.get_compiler_ir(weft::view<dyn, dyn>(x.data(), {2, 3}, {1, 2}))() == expected);
}

TEST_CASE("each kernel is one computation and one cluster", "[ir]") {
  constexpr auto f = compile([](auto x) { return std::tuple{sum(cumsum<0>(x * x)), mean(x)}; });
  constexpr int kernels = decltype(f.get_concrete_function(Spec<float, 40>{}))::kernel_count;
  const auto ir = f.get_compiler_ir(Spec<float, 40>{});
  CHECK(kernels > 1);
  CHECK(count(ir(Stage::optimized_hlo), "\n%kernel.") == kernels);
  const std::string picture = ir(Stage::optimized_hlo_dot);
  CHECK(count(picture, "subgraph cluster") == kernels);
  CHECK(count(picture, "label=\"argument 0\\nfloat32[40]\"") == 1);
  CHECK(count(picture, "label=\"result ") == 2);
  CHECK(count(picture, "label=\"scratch") == 2);
}

TEST_CASE("what HLO cannot express is refused by name, but still drawn", "[ir]") {
  const auto unknown = plus_one.get_compiler_ir(Spec<float, dyn, 3>{});
  const auto measured =
      compile([](auto x, auto n) { return slice(x, weft::range(0, n)); }).get_compiler_ir(Spec<int, 5>{}, 2);
  const auto gamma = compile([](auto x) { return lgamma(x); }).get_compiler_ir(Spec<float, 3>{});
  const auto misspelt =
      compile([](auto x) { return weft::elementwise<Misspelt>(x); }).get_compiler_ir(Spec<float, 3>{});
  for (const Stage stage : {Stage::hlo, Stage::optimized_hlo}) {
    CHECK_ERROR(unknown(stage), "get_compiler_ir", "(dyn, 3) of argument 0");
    CHECK_ERROR(measured(stage), "slice depends on data");
    CHECK_ERROR(gamma(stage), "cannot express lgamma");
    CHECK_ERROR(misspelt(stage), "spelling of say", "malformed");
  }
  CHECK(count(unknown(Stage::optimized_hlo_dot), "float32[dyn, 3]") == 2);
  CHECK(count(misspelt(Stage::optimized_hlo_dot), R"(label="say \"hi\\")") == 1);
}

TEST_CASE("arguments whose shapes disagree are refused as a call would refuse them", "[ir]") {
  const auto ir = compile([](auto a, auto b) {
                    return a + b;
                  }).get_compiler_ir(Tensor<float, dyn>{1, 2}, Tensor<float, dyn>{1, 2, 3});
  CHECK_ERROR(ir(Stage::hlo), "add", "(2) and (3)");
  CHECK_ERROR(ir(Stage::optimized_hlo), "add", "(2) and (3)");
}
