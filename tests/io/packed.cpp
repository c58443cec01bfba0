// Packed and quantised weights in layers, files and loaded models.
#include <tuple>

#include "io/scratch.hpp"
#include "support/products.hpp"
#include "support/test.hpp"
#include "weft/io.hpp"
#include "weft/nn/layers.hpp"

namespace weft::test {
namespace {

constexpr auto both_layers = [](auto self, auto x) { return std::get<0>(self)(x) + std::get<1>(self)(x); };

TEST_CASE("a saved model keeps its weights packed and quantised, and multiplies by them in place") {
  auto w = small_numbers<float>(1, 40, 70);
  for (Index j = 0; j < 70; ++j) {
    for (Index k = 0; k < 40; ++k) w(k, j) = k % 32 == 0 || w(k, j) == 8 ? -8 : w(k, j);
  }
  const std::tuple layers{nn::Dense{pack(cast<bfloat16>(w)), std::tuple{}}, nn::Dense{quantize<4>(w), std::tuple{}}};
  const Folder folder;
  save(folder / "model.weft", layers, signature<"both", both_layers, Spec<float, dyn, dyn>>);

  const Safetensors file = load_safetensors(folder / "model.weft");
  CHECK((file.at("1.kernel.codes").as<std::int32_t, 2, 2, 4, 64>()(0, 0, 0, 0) >> 28) == -8);
  CHECK(static_cast<float>(file.at("0.kernel.strips").as<bfloat16, 2, 40, 64>()(1, 3, 2)) == w(3, 66));

  const Model model = load(folder / "model.weft");
  for (const Index rows : {1, 20}) {
    const auto x = small_numbers<float>(2, rows, 40);
    CHECK(elements(model.call<Tensor<float, dyn, dyn>>("both", x)) ==
          plain_product(elements(x * 2), elements(w), rows, 40, 70));
  }
}

}  // namespace
}  // namespace weft::test
