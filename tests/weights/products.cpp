// Packed and quantised weights: their values, their products, and the memory that these take.
#include "support/products.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "support/test.hpp"
#include "weft/runtime/pool_team.hpp"

namespace weft::test {
namespace {

using Grid = Tensor<float, dyn, dyn>;

constexpr auto times = compile([](auto x, auto w) { return matmul(x, w) + 1; });

/// Whole numbers from `least` to `most` times a power of two. Each block has the first, so it loses nothing.
Grid exact_levels(Index rows, Index columns, int least, int most) {
  Grid w = Grid::zeros(rows, columns);
  std::minstd_rand random(5);
  std::uniform_int_distribution<int> level(least, most);
  for (Index k = 0; k < rows; ++k)
    for (Index j = 0; j < columns; ++j)
      w(k, j) = static_cast<float>((k % 32 == 0 ? least : level(random)) * (1 << (k / 32 + j) % 3));
  return w;
}

void check_products(const auto& convert, int least, int most) {
  for (const auto [rows, depth, columns] : product_shapes()) {
    INFO(rows << " x " << depth << " x " << columns);
    const Grid w = exact_levels(depth, columns, least, most);
    const auto stored = convert(w);
    const auto x = small_numbers<float>(1, rows, depth);
    Elements expected = plain_product(elements(x), elements(w), rows, depth, columns);
    for (double& sum : expected) ++sum;
    BackwardPool pool;
    CHECK((elements(times(x, stored)) == expected));
    CHECK((elements(times.on(pool)(x, stored)) == expected));
  }
  CHECK(times.workspace(Grid::zeros(200, 4096), convert(Grid::zeros(4096, 256))).bytes() < 1'000'000);  // of 4 MiB
}

TEST_CASE("products of packed and quantised weights are exact where the weights are, and never widen them whole") {
  check_products([](const Grid& w) { return pack(w); }, -100, 100);
  check_products([](const Grid& w) { return quantize<8>(w); }, -127, 127);
  check_products([](const Grid& w) { return quantize<4>(w); }, -8, 7);
}

TEST_CASE("a vector meets narrow weights in place, and threads share them") {
  constexpr auto project = compile([](auto x, auto w) { return matmul(x, w); });
  const Grid w = exact_levels(520, 700, -8, 7);
  const auto packed = pack(cast<bfloat16>(w));
  const auto x = small_numbers<float>(1, 520);
  BackwardPool pool;
  CHECK((elements(project.on(pool)(x, packed)) == plain_product(elements(x), elements(w), 1, 520, 700)));
  CHECK(pool.calls == 1);
  CHECK(project.workspace(x, packed).bytes() < 700'000);  // half of what the floats would take
}

TEST_CASE("quantising errs by at most half a step, and with 4 bits less than the plain rule does") {
  Grid w = Grid::zeros(64, 70);
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  for (float& weight : w) weight = normal(random);
  const Grid fine = dequantize(quantize<8>(w));
  const Grid coarse = dequantize(quantize<4>(w));
  double squares = 0;
  double plain_squares = 0;
  for (Index j = 0; j < 70; ++j) {
    for (const Index first : {0, 32}) {
      float largest = 0;
      for (Index k = first; k < first + 32; ++k) largest = std::max(largest, std::abs(w(k, j)));
      for (Index k = first; k < first + 32; ++k) {
        REQUIRE(std::abs(fine(k, j) - w(k, j)) <= largest / 127 * 0.51F);
        squares += std::pow(coarse(k, j) - w(k, j), 2);
        plain_squares += std::pow(std::round(w(k, j) / largest * 7) * largest / 7 - w(k, j), 2);
      }
    }
  }
  CHECK(squares < 0.8 * plain_squares);

  w = Grid::zeros(64, 2);
  w(40, 1) = std::numeric_limits<float>::quiet_NaN();
  for (const Grid& back : {Grid(dequantize(quantize<8>(w))), Grid(dequantize(quantize<4>(w)))})
    CHECK((back(40, 0) == 0 && back(0, 1) == 0 && std::isnan(back(40, 1))));
}

TEST_CASE("gather reads rows and columns of stored weights") {
  const Grid w = exact_levels(70, 130, -8, 7);
  const auto stored = quantize<4>(w);
  const Tensor<int, dyn> ids{69, 0, -1, 33};
  CHECK(elements(gather(stored, ids)) == elements(gather(w, ids)));
  CHECK(elements(gather<1>(stored, ids)) == elements(gather<1>(w, ids)));
  CHECK_ERROR(eval(gather<1>(stored, Tensor<int, dyn>{130})), "130");
}

TEST_CASE("gradients pass through packed weights, to the input and to the weights") {
  constexpr auto slopes = compile(grad<0, 1>([](auto x, auto w) { return sum(matmul(x, w)); }));
  const auto x = small_numbers<float>(1, 3, 40);
  const auto w = small_numbers<float>(2, 40, 70);
  const auto [dx, dw] = slopes(x, pack(w));
  CHECK(elements(dx) == plain_product(Elements(3 * 70, 1), elements(transpose(w)), 3, 70, 40));
  CHECK(elements(unpack(dw)) == plain_product(elements(transpose(x)), Elements(3 * 70, 1), 40, 3, 70));
}

TEST_CASE("weights whose fields do not belong together are refused") {
  auto packed = pack(Grid::zeros(8, 8));
  packed.outline = pack(Grid::zeros(8, 100)).outline;
  CHECK_ERROR(times(Grid::zeros(1, 8), packed), "unpack", "(1, 8, 64)", "(2, 8, 64)");
  CHECK_ERROR(times(Grid::zeros(1, 9), pack(Grid::zeros(8, 8))), "matmul", "(1, 9)");
}

}  // namespace
}  // namespace weft::test
