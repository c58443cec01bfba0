// The ops that have one right answer, against scalar arithmetic and the C library.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <type_traits>
#include <vector>

#include "support/apply.hpp"
#include "support/test.hpp"
#include "weft/graph/primitives/activation.hpp"
#include "weft/graph/primitives/bitwise.hpp"
#include "weft/graph/primitives/power.hpp"
#include "weft/graph/primitives/remainder.hpp"

namespace {

using namespace weft::detail::prim;
using weft::test::apply_to;
using weft::test::apply_to_lists;
using weft::test::same_number;

/// Wide enough that nothing below overflows before it is cut to the lane's width.
__extension__ using Wide = __int128;

/// All pairs of edge values and seeded numbers.
template <class T>
struct Pairs {
  std::vector<T> a;
  std::vector<T> b;

  Pairs() {
    using Limits = std::numeric_limits<T>;
    std::vector<T> values{Limits::max(), Limits::min(), Limits::denorm_min(), Limits::infinity(), Limits::quiet_NaN()};
    for (const int n : {0, 1, 2, 3, 7, 8, 15, 16, 31, 32, 63, 64}) values.push_back(static_cast<T>(n));
    if constexpr (std::is_floating_point_v<T>) {
      for (const double x : {0.1, 0.5, 1.5, 2.5, 1e4 / 3, 1e7 / 3, 1e15 / 3}) values.push_back(static_cast<T>(x));
      values.insert(values.end(),
                    {std::nextafter(T{0.5}, T{0}), 1 / Limits::epsilon() - T{0.5}, 1 / Limits::epsilon() + 1});
    }
    std::mt19937_64 random(1);
    for (int i = 0; i < 12; ++i) {
      const T x = std::bit_cast<T>(static_cast<weft::detail::simd::Unsigned<sizeof(T)>>(random()));
      if (x == x) values.push_back(x);
    }
    for (std::size_t i = values.size(); i-- > 0;)
      values.push_back(static_cast<T>(-static_cast<Wrapping<T>>(values[i])));
    for (const T x : values) {
      a.insert(a.end(), values.size(), x);
      b.insert(b.end(), values.begin(), values.end());
    }
  }

  template <class Op>
  void check(auto expected) const {
    if constexpr (std::is_invocable_v<decltype(expected), T>) {
      compare(Op::name, apply_to_lists<Op>(a), [](T x, T) { return static_cast<T>(decltype(expected){}(x)); });
    } else {
      compare(Op::name, apply_to_lists<Op>(a, b), [](T x, T y) { return static_cast<T>(decltype(expected){}(x, y)); });
    }
  }

  void compare(const char* name, const std::vector<T>& got, T (*expected)(T, T)) const {
    std::size_t i = 0;
    while (i + 1 < got.size() && same_number(got[i], expected(a[i], b[i]))) ++i;
    INFO(name << '(' << +a[i] << ", " << +b[i] << ") gave " << +got[i] << " for " << +expected(a[i], b[i]));
    CHECK(same_number(got[i], expected(a[i], b[i])));
  }

  void check_comparisons() const {
    check<Equal>([](T x, T y) { return x == y; });
    check<NotEqual>([](T x, T y) { return x != y; });
    check<Less>([](T x, T y) { return x < y; });
    check<LessEqual>([](T x, T y) { return x <= y; });
    check<Greater>([](T x, T y) { return x > y; });
    check<GreaterEqual>([](T x, T y) { return x >= y; });
    check<IsNan>([](T x) { return std::isnan(x); });
    check<IsInf>([](T x) { return std::isinf(x); });
    check<IsFinite>([](T x) { return std::isfinite(x); });
  }
};

Wide floored_quotient(Wide x, Wide y) { return x / y - (x % y != 0 && (x < 0) != (y < 0) ? 1 : 0); }

std::uint64_t wrapped_power(std::uint64_t base, std::uint64_t exponent) {
  return exponent == 0 ? 1 : wrapped_power(base * base, exponent / 2) * (exponent % 2 == 1 ? base : 1);
}

}  // namespace

TEMPLATE_TEST_CASE("integer ops wrap and never trap", "[simd]", std::int8_t, std::uint8_t, std::int16_t, std::uint16_t,
                   std::int32_t, std::uint32_t, std::int64_t, std::uint64_t) {
  using T = TestType;
  constexpr int bits = 8 * sizeof(T);
  const Pairs<T> pairs;
  pairs.check_comparisons();
  pairs.template check<Add>([](Wide x, Wide y) { return x + y; });
  pairs.template check<Subtract>([](Wide x, Wide y) { return x - y; });
  pairs.template check<Multiply>([](Wide x, Wide y) { return static_cast<std::int64_t>(x) * y; });
  pairs.template check<Divide>([](Wide x, Wide y) { return y == 0 ? 0 : x / y; });
  pairs.template check<Fmod>([](Wide x, Wide y) { return y == 0 ? 0 : x % y; });
  pairs.template check<FloorDiv>([](Wide x, Wide y) { return y == 0 ? 0 : floored_quotient(x, y); });
  pairs.template check<Mod>([](Wide x, Wide y) { return y == 0 ? 0 : x - floored_quotient(x, y) * y; });
  pairs.template check<Negative>([](Wide x) { return -x; });
  pairs.template check<Abs>([](Wide x) { return x < 0 ? -x : x; });
  pairs.template check<Sign>([](Wide x) { return std::clamp<Wide>(x, -1, 1); });
  pairs.template check<Relu>([](Wide x) { return x < 0 ? 0 : x; });
  pairs.template check<Ceil>([](T x) { return x; });
  pairs.template check<Maximum>([](T x, T y) { return std::max(x, y); });
  pairs.template check<Minimum>([](T x, T y) { return std::min(x, y); });
  pairs.template check<BitwiseAnd>([](T x, T y) { return x & y; });
  pairs.template check<BitwiseOr>([](T x, T y) { return x | y; });
  pairs.template check<BitwiseXor>([](T x, T y) { return x ^ y; });
  pairs.template check<Invert>([](T x) { return ~x; });
  pairs.template check<LeftShift>([](Wide x, Wide n) { return n < 0 || n >= bits ? 0 : x << n; });
  pairs.template check<RightShift>([](Wide x, Wide n) { return x >> (n < 0 || n >= bits ? bits : n); });
  pairs.template check<Pow>([](Wide x, Wide n) {
    return n < 0 && x != 1 && x != -1 ? 0 : wrapped_power(static_cast<std::uint64_t>(x), static_cast<std::uint64_t>(n));
  });
}

TEMPLATE_TEST_CASE("exact float ops agree with C, down to the sign of zero", "[simd]", float, double) {
  using T = TestType;
  const Pairs<T> pairs;
  pairs.check_comparisons();
  pairs.template check<Divide>([](T x, T y) { return x / y; });
  pairs.template check<Signbit>([](T x) { return std::signbit(x); });
  pairs.template check<Negative>([](T x) { return -x; });
  pairs.template check<Abs>([](T x) { return std::abs(x); });
  pairs.template check<Sqrt>([](T x) { return std::sqrt(x); });
  pairs.template check<Floor>([](T x) { return std::floor(x); });
  pairs.template check<Ceil>([](T x) { return std::ceil(x); });
  pairs.template check<Trunc>([](T x) { return std::trunc(x); });
  pairs.template check<Rint>([](T x) { return std::nearbyint(x); });
  pairs.template check<Sign>([](T x) { return std::isnan(x) ? x : static_cast<T>((x > 0) - (x < 0)); });
  pairs.template check<Copysign>([](T x, T y) { return std::copysign(x, y); });
  pairs.template check<Nextafter>([](T x, T y) { return std::nextafter(x, y); });
  pairs.template check<Fmod>([](T x, T y) { return std::fmod(x, y); });
}

TEMPLATE_TEST_CASE("maximum, minimum and relu propagate NaN", "[simd]", float, double) {
  using T = TestType;
  constexpr T nan = std::numeric_limits<T>::quiet_NaN();
  const std::vector<T> a{nan, 1, nan, -2, 3};
  const std::vector<T> b{1, nan, nan, 5, -4};
  CHECK(std::ranges::equal(apply_to_lists<Maximum>(a, b), std::vector<T>{nan, nan, nan, 5, 3}, same_number<T>));
  CHECK(std::ranges::equal(apply_to_lists<Minimum>(a, b), std::vector<T>{nan, nan, nan, -2, -4}, same_number<T>));
  CHECK(std::ranges::equal(apply_to_lists<Relu>(a), std::vector<T>{nan, 1, nan, 0, 3}, same_number<T>));
}

TEST_CASE("float floor_div and mod are NumPy's", "[simd]") {
  constexpr double inf = std::numeric_limits<double>::infinity();
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  const double rows[][4] = {
      {-7, 2, -4, 1},
      {7, -2, -4, -1},
      {-7, -2, 3, -1},
      {1, 0.1, 9, 0.09999999999999995},
      {4, -2, -2, -0.},
      {-4, 2, -2, 0},
      {-0., 3, -0., 0},
      {0, -3, -0., -0.},
      {1, inf, 0, 1},
      {-1, inf, -1, inf},
      {1, 0, inf, nan},
      {0, 0, nan, nan},
      {inf, 2, nan, nan},
      {-1e-300, 1, -1, 1},
      {1e300, 7, 1.4285714285714286e299, 1},
  };
  for (const auto& row : rows) {
    INFO(row[0] << " over " << row[1]);
    CHECK(same_number(apply_to<FloorDiv>(row[0], row[1]), row[2]));
    CHECK(same_number(apply_to<Mod>(row[0], row[1]), row[3]));
  }
}

TEST_CASE("only Fma fuses a product into a sum", "[simd]") {
  struct ProductPlus {
    using Batch = weft::detail::simd::Batch<float, weft::detail::simd::Native>;
    static Batch apply(Batch a, Batch b, Batch c) { return Add::apply(Multiply::apply(a, b), c); }
  };
  const float above = 1 + 0x1p-13F;
  const float below = 1 - 0x1p-13F;
  const float lost = weft::detail::simd::has_fma<weft::detail::simd::Native> ? 0x1p-26F : 0;
  CHECK(apply_to<ProductPlus>(above, below, -1.F) == 0);
  CHECK(apply_to<Fma>(above, below, -1.F) == -lost);
  CHECK(apply_to<Fms>(above, below, 1.F) == -lost);
  CHECK(apply_to<Fnma>(above, below, 1.F) == lost);
}
