// weft::rng against Random123's known answers, JAX and the distributions themselves.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <tuple>
#include <vector>

#include "ops/harness.hpp"
#include "support/apply.hpp"

namespace {

using namespace weft;
using namespace weft::test;
namespace prim = detail::prim;

constexpr Index draws = 100'000;

/// Kolmogorov's statistic times the root of the count, which a true sample leaves below 1.95 with probability 0.999.
double distance_from(const auto& sample, double (*distribution)(double)) {
  std::vector<double> sorted(sample.begin(), sample.end());
  std::ranges::sort(sorted);
  const auto count = static_cast<double>(sorted.size());
  double distance = 0;
  for (double rank = 0.5; const double x : sorted)
    distance = std::max(distance, std::abs(distribution(x) - rank++ / count));
  return distance * std::sqrt(count);
}

double normal_distribution(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

std::uint64_t fingerprint(const auto& x) {
  std::uint64_t hash = 0;
  for (const auto element : x) hash = (hash ^ hash >> 29U ^ detail::to_bits(element)) * 1099511628211U;
  return hash;
}

constexpr auto continuous = compile([](auto key, auto n) {
  return std::tuple{rng::uniform<float, dyn>(key, n), rng::normal<float, dyn>(key, n), rng::normal<double, dyn>(key, n),
                    rng::uniform<bfloat16, dyn>(key, n)};
});

}  // namespace

TEST_CASE("Threefry gives the known answers of Random123", "[rng]") {
  // Counter, key and result, from the lines "threefry2x32 20" of its file kat_vectors.
  constexpr std::uint32_t known[][6]{{0, 0, 0, 0, 0x6b200159, 0x99ba4efe},
                                     {~0U, ~0U, ~0U, ~0U, 0x1cb996fc, 0xbb002be7},
                                     {0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344, 0xc4923a9c, 0x483df7a0}};
  for (const auto& [c0, c1, k0, k1, first, second] : known) {
    CHECK(apply_to<prim::ThreefryFirst>(k0, k1, c0, c1) == first);
    CHECK(apply_to<prim::ThreefrySecond>(k0, k1, c0, c1) == second);
    CHECK(apply_to<prim::ThreefryMixed>(k0, k1, c0, c1) == (first ^ second));
    CHECK(identical(rng::fold_in(rng::Key{k0, k1}, std::uint64_t{c0} << 32U | c1), rng::Key{first, second}));
  }
}

TEST_CASE("keys and draws agree with JAX", "[rng]") {
  using U32 = Types<std::uint32_t>;
  numpy::add_ops<prim::ThreefryFirst, prim::ThreefrySecond, prim::ThreefryMixed, prim::NormalFromUniform,
                 prim::Argsort>();
  numpy::row<Types<Index>, Index>("rng_key", [](auto seed) { return rng::key(seed); });
  numpy::row<U32, In<dyn>, int>("rng_split", [](auto key, auto step) {
    const auto [a, b, c] = rng::split<3>(key);
    return std::tuple{a, b, c, rng::fold_in(key, step)};
  });
  const auto exact = [](auto key, auto n) {
    return std::tuple{rng::bits<std::uint8_t, dyn>(key, n),  rng::bits<std::uint32_t, dyn>(key, n),
                      rng::bits<std::uint64_t, dyn>(key, n), rng::uniform<float, dyn, 2>(key, n),
                      rng::uniform<double, 3>(key),          rng::bernoulli<dyn>(key, 0.3, n)};
  };
  numpy::row<U32, In<2>, int>("rng_exact", exact);
  numpy::engine_row<U32, In<2>, int>("rng_exact", exact);
  numpy::row<U32, In<2>, int>("rng_normal", [](auto key, auto n) {
    return std::tuple{rng::normal<float, dyn>(key, n), rng::normal<double, dyn>(key, n)};
  });
  numpy::row<U32, In<2>, int>("rng_permutation", [](auto key, auto n) { return rng::permutation(key, n); });
  numpy::row<U32, In<2>, Index, Index>(
      "rng_int8", [](auto key, auto low, auto high) { return rng::integers<std::int8_t, 13>(key, low, high); });
  numpy::engine_row<U32, In<2>, Index, Index>(
      "rng_int64", [](auto key, auto low, auto high) { return rng::integers<Index, 13>(key, low, high); });
}

TEST_CASE("keys are the same eagerly and in a graph", "[rng]") {
  const auto [a, b] = rng::split(rng::key(-3));
  const auto [c, d] = compile([](auto seed) { return rng::split(rng::key(seed)); })(-3);
  CHECK(identical(a, c));
  CHECK(identical(b, d));
  CHECK_FALSE(identical(rng::key(), rng::key()));
}

// These record the promise, not the truth: the comparisons with JAX and SciPy show that the values are right.
TEST_CASE("normal draws never change, on any instruction set", "[rng]") {
  const auto [uniform, single, wide, narrow] = continuous(rng::key(7), draws);
  CHECK(fingerprint(single) == 0xc3e91d92117846a2U);
  CHECK(fingerprint(wide) == 0xc443a45ab210ccffU);
}

TEST_CASE("the continuous draws have their distributions", "[rng]") {
  const auto [uniform, single, wide, narrow] = continuous(rng::key(1), draws);
  CHECK(distance_from(uniform, [](double x) { return x; }) < 1.95);
  CHECK(distance_from(single, normal_distribution) < 1.95);
  CHECK(distance_from(wide, normal_distribution) < 1.95);
  CHECK(std::ranges::max(std::vector<float>(narrow.begin(), narrow.end())) == 127.0F / 128);
}

TEMPLATE_TEST_CASE("normal draws are right out to their last step", "[rng]", float, double) {
  constexpr auto epsilon = std::numeric_limits<TestType>::epsilon();
  for (int power = 1; power < std::numeric_limits<TestType>::digits; ++power) {
    const TestType tail = std::ldexp(TestType{1}, -power);
    const double z = apply_to<prim::NormalFromUniform>(tail - 1);
    // A relative error in z grows by about z^2 in the tail's mass.
    CHECK(std::abs(2 * normal_distribution(z) / tail - 1) < 8 * epsilon * (1 + z * z));
  }
}

TEST_CASE("integers have no modulo bias", "[rng]") {
  // The remainder of 32 random bits would land in the lowest third of this range half of the time.
  constexpr Index third = Index{1} << 30;
  std::array<double, 3> counts{};
  for (const std::uint32_t x : eval(rng::integers<std::uint32_t, dyn>(rng::key(2), 0, 3 * third, draws)))
    ++counts.at(x >> 30U);
  for (const double count : counts) CHECK(count == Approx(draws / 3.0).margin(4 * std::sqrt(draws * 2 / 9.0)));
}
