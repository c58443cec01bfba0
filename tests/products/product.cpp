// The matrix kernels, over shapes and strides that reach each of them and each of their edges.
#include "weft/products/product.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <new>
#include <random>
#include <vector>

#include "support/test.hpp"

namespace {

using namespace weft;
using namespace weft::detail::simd;

enum class Layout : std::uint8_t { rows, columns, padded_rows, reversed_rows, scattered, one_row };

// Has no elements to spare at either end, so that a sanitizer sees a stray read. The gaps hold NaN.
template <class T>
struct Factor {
  std::vector<T> elements;
  Matrix<T> matrix{};

  Factor(Index rows, Index columns, Layout layout, std::mt19937& random) {
    const Index strides[][2]{{columns, 1}, {1, rows}, {columns + 131, 1}, {-columns, 1}, {2, -2 * rows}, {0, 1}};
    const auto [down, across] = strides[static_cast<int>(layout)];
    matrix = {nullptr, down, across};
    if (rows == 0 || columns == 0) return;
    const Index span = (rows - 1) * std::abs(down) + (columns - 1) * std::abs(across) + 1;
    elements.assign(static_cast<std::size_t>(span), std::numeric_limits<T>::quiet_NaN());
    T* const origin =
        elements.data() - (rows - 1) * std::min<Index>(down, 0) - (columns - 1) * std::min<Index>(across, 0);
    std::uniform_real_distribution<T> uniform(-1, 1);
    for (Index i = 0; i < rows; ++i)
      for (Index j = 0; j < columns; ++j) origin[i * down + j * across] = uniform(random);
    matrix.data = origin;
  }
};

template <class T>
auto scratch_for(const Product<T>& p) {
  const auto bytes = static_cast<std::size_t>(product_scratch_bytes<T, Native>(p.rows, p.columns, p.depth));
  const auto release = [](std::byte* at) { ::operator delete(at, std::align_val_t{64}); };
  std::unique_ptr<std::byte, decltype(release)> scratch(
      static_cast<std::byte*>(::operator new(bytes, std::align_val_t{64})));
  std::memset(scratch.get(), 0xFF, bytes);
  return scratch;
}

template <class T>
std::vector<T> multiply(const Product<T>& p, Index height) {
  const auto scratch = scratch_for(p);
  std::vector<T> result(static_cast<std::size_t>(p.rows * p.columns), std::numeric_limits<T>::quiet_NaN());
  multiply_panel<T, Native>(p, 0, height == 1 ? 0 : std::min(height, p.rows), result.data(), scratch.get());
  // Backwards, so that a write past the end of a panel spoils the result.
  for (Index row = (p.rows - 1) / height * height; row >= (height == 1 ? 0 : height); row -= height)
    multiply_panel<T, Native>(p, row, std::min(height, p.rows - row), result.data() + row * p.columns, scratch.get());
  return result;
}

template <class T>
std::vector<T> multiply_in_halves(const Product<T>& p) {
  std::vector<T> result(static_cast<std::size_t>(p.rows * p.columns), std::numeric_limits<T>::quiet_NaN());
  const Index half = p.rows / 2;
  if (result.empty()) return result;
  multiply_rows<T, Native>(p, half, p.rows - half, result.data() + half * p.columns, scratch_for(p).get());
  if (half > 0) multiply_rows<T, Native>(p, 0, half, result.data(), scratch_for(p).get());
  return result;
}

template <class T>
bool is_close(const Product<T>& p, const std::vector<T>& result) {
  const T* got = result.data();
  for (Index i = 0; i < p.rows; ++i) {
    for (Index j = 0; j < p.columns; ++j, ++got) {
      long double sum = 0;
      long double size = 0;
      for (Index k = 0; k < p.depth; ++k) {
        const long double term = static_cast<long double>(*p.left.from(i, k).data) * *p.right.from(k, j).data;
        sum += term;
        size += std::abs(term);
      }
      if (!(std::abs(*got - sum) <= 4 * std::numeric_limits<T>::epsilon() * size)) return false;
    }
  }
  return true;
}

}  // namespace

TEMPLATE_TEST_CASE("a product is right for any strides, and its bits do not depend on the panels", "", (float),
                   (double)) {
  using T = TestType;
  std::mt19937 random(1);
  const auto check = [&](Index rows, Index columns, Index depth, Layout left_layout, Layout right_layout) {
    CAPTURE(rows, columns, depth, left_layout, right_layout);
    const Factor<T> left(rows, depth, left_layout, random);
    const Factor<T> right(depth, columns, right_layout, random);
    const Product<T> product{left.matrix, right.matrix, rows, columns, depth};
    const std::vector<T> result = multiply(product, 96);
    CHECK(is_close(product, result));
    for (const Index height : {1, 7, 1000}) CHECK((multiply(product, height) == result));
    CHECK((multiply_in_halves(product) == result));
  };

  const Index shapes[][3]{{0, 3, 3},     {3, 0, 3},      {3, 3, 0},      {1, 1, 9001}, {9, 3, 2100}, {1, 301, 70},
                          {2, 150, 530}, {14, 140, 520}, {141, 10, 600}, {3, 3, 600},  {1, 13, 600}, {1, 7, 600},
                          {200, 1, 70},  {101, 1, 3},    {13, 1, 600},   {7, 1, 70},   {1, 3, 3}};
  for (const auto& [rows, columns, depth] : shapes)
    for (const Layout left : {Layout::rows, Layout::columns})
      for (const Layout right : {Layout::rows, Layout::columns}) check(rows, columns, depth, left, right);

  for (Index depth = 1; depth <= 33; ++depth)
    for (const Layout left : {Layout::rows, Layout::padded_rows, Layout::reversed_rows})
      check(37, 1, depth, left, depth % 2 == 0 ? Layout::rows : Layout::scattered);

  const auto extent = [&](unsigned most) { return static_cast<Index>(1 + random() % (1 + random() % most)); };
  for (int trial = 0; trial < 400; ++trial) {
    const Index rows = extent(40);
    const Index columns = extent(80);
    const Index depth = extent(100);
    check(rows, columns, depth, static_cast<Layout>(trial % 6), static_cast<Layout>(trial / 6 % 6));
  }
}

TEST_CASE("a product that skips zeros leaves out what they meet, and nothing else") {
  constexpr Index n = 70;
  constexpr float inf = std::numeric_limits<float>::infinity();
  // Only element 9 of the ones meets the infinities, which lie at 5 and at the end.
  std::vector<float> ones(n * n, 1);
  std::vector<float> twos(n * n, 2);
  for (Index i = 0; i < n; ++i) ones[static_cast<std::size_t>(i * n + 3)] = i == 9 ? 1 : 0;
  twos[3 * n + 5] = twos[3 * n + n - 1] = inf;
  const Matrix<float> skipping{ones.data(), n, 1};
  const Matrix<float> other{twos.data(), n, 1};
  for (const Product<float>& p : {Product<float>{skipping, other, n, n, n, 0},
                                  Product<float>{other.transposed(), skipping.transposed(), n, n, n, 1}}) {
    std::vector<float> expected;
    for (Index at = 0; at < n * n; ++at) {
      const Index i = p.skips == 0 ? at / n : at % n;
      const Index j = p.skips == 0 ? at % n : at / n;
      expected.push_back(i != 9 ? 2 * (n - 1) : j == 5 || j == n - 1 ? inf : 2 * n);
    }
    for (const Index height : {1, 7, 1000}) CHECK((multiply(p, height) == expected));
    CHECK((multiply_in_halves(p) == expected));
    std::vector<float> shared(expected.size());
    for (const Index task : {0, 1}) multiply_columns<float, Native>(p, task, 2, shared.data(), scratch_for(p).get());
    CHECK((shared == expected));
  }
}

TEST_CASE("a product sums a long depth in blocks") {
  // One running float sum of these terms is 1 % too large.
  constexpr Index depth = 1 << 20;
  const std::vector<float> tenths(depth + 32, 0.1F);
  const std::vector<float> ones(depth + 32, 1.0F);
  for (const Index size : {1, 2})
    for (const Index stride : {0, 1})
      for (const float sum :
           multiply<float>({{tenths.data(), 0, stride}, {ones.data(), 1, 1}, size, size, depth}, size))
        CHECK(std::abs(sum / (0.1 * depth) - 1) < 1e-4);
}
