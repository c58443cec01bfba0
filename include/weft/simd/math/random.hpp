// The arithmetic behind weft::rng. Its results are promised for ever, and are the same on every instruction set.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <numbers>

#include "weft/base/config.hpp"
#include "weft/simd/math/logarithm.hpp"

namespace weft::detail::simd {

template <class Word>
struct Block {
  Word first, second;
};

template <int... Rotation, class Word>
WEFT_DETAIL_INLINE constexpr void threefry_rounds(Block<Word>& x, Word first_key, Word second_key) {
  ((x.first += x.second, x.second = (x.second << Rotation | x.second >> (32 - Rotation)) ^ x.first), ...);
  x.first += first_key;
  x.second += second_key;
}

/// Threefry-2x32 with 20 rounds, from Salmon and others, "Parallel random numbers: as easy as 1, 2, 3" (2011).
/// A word is a `std::uint32_t` or a built-in vector of them.
template <class Word>
WEFT_DETAIL_INLINE constexpr Block<Word> threefry(Block<Word> key, Block<Word> counter) {
  const Word parity = key.first ^ key.second ^ 0x1BD11BDAU;
  Block<Word> x{counter.first + key.first, counter.second + key.second};
  simd::threefry_rounds<13, 15, 26, 6>(x, key.second, parity + 1U);
  simd::threefry_rounds<17, 29, 16, 24>(x, parity, key.first + 2U);
  simd::threefry_rounds<13, 15, 26, 6>(x, key.first, key.second + 3U);
  simd::threefry_rounds<17, 29, 16, 24>(x, key.second, parity + 4U);
  simd::threefry_rounds<13, 15, 26, 6>(x, parity, key.first + 5U);
  return x;
}

/// Horner's rule with each product rounded, since not every instruction set can fuse it with the sum.
template <std::floating_point T, class A, std::size_t N>
WEFT_DETAIL_INLINE Batch<T, A> unfused_polynomial(Batch<T, A> x, const std::array<T, N>& coefficients) {
  Batch<T, A> sum(coefficients[N - 1]);
#pragma GCC unroll 64
  for (std::size_t i = 2; i <= N; ++i) sum = simd::multiply(sum, x) + coefficients[N - i];
  return sum;
}

/// Taylor's series: log((1 + s) / (1 - s)) = s P(s^2).
template <std::floating_point T>
inline constexpr auto log_series = [] {
  std::array<T, fitted::by_type<T>(4U, 10U)> series{};
  for (std::size_t i = 0; i < series.size(); ++i) series[i] = T{2} / static_cast<T>(2 * i + 1);
  return series;
}();

/// sqrt(2) erfinv(x) for |x| <= 1 - epsilon, which makes a normal variate of a uniform one.
template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> normal_from_uniform(Batch<T, A> x) {
  const auto [exponent, fraction] = simd::binade_of_normal(simd::multiply(T{1} - x, T{1} + x));
  const auto s = simd::divide(fraction, fraction + T{2});
  const auto log = simd::multiply(exponent, std::numbers::ln2_v<T>) +
                   simd::multiply(s, simd::unfused_polynomial(simd::multiply(s, s), log_series<T>));
  return simd::multiply(
      x, simd::unfused_polynomial(simd::divide(T{16}, simd::sqrt(T{8} - log)) - T{4}, fitted::normal<T>));
}

}  // namespace weft::detail::simd
