// Attention over sequences that are long enough to run in blocks, on both engines, against its definition.
#include <cmath>
#include <cstddef>
#include <limits>
#include <utility>
#include <vector>

#include "session/support.hpp"
#include "support/products.hpp"

namespace weft::test {
namespace {

template <class T, Index Heads>
Tensor<T, dyn, Heads, 8> sequence(unsigned seed, Index length) {
  return cast<T>(reshape<dyn, Heads, 8>(small_numbers<float>(seed, length * Heads * 8), length) / 4);
}

/// For 4 query heads and 2 key heads of depth 8.
Elements causal_attention(const Elements& q, const Elements& k, const Elements& v) {
  const std::size_t queries = q.size() / 32;
  Elements y(q.size());
  for (std::size_t row = 0; row < 4 * queries; ++row) {
    double total = 0;
    for (std::size_t key = 0; key + queries <= row / 4 + k.size() / 16; ++key) {
      const std::size_t at = 16 * key + row % 4 / 2 * 8;
      double score = 0;
      for (std::size_t i = 0; i < 8; ++i) score += q[8 * row + i] * k[at + i];
      const double weight = std::exp(score / std::sqrt(8.0));
      total += weight;
      for (std::size_t i = 0; i < 8; ++i) y[8 * row + i] += weight * v[at + i];
    }
    for (std::size_t i = 0; i < 8; ++i) y[8 * row + i] /= total;
  }
  return y;
}

/// The elements that are not within 1e-5 of each other, or both NaN.
int count_differences(const Elements& got, const Elements& wanted) {
  int count = 0;
  for (std::size_t i = 0; i < wanted.size(); ++i)
    count += std::abs(got.at(i) - wanted[i]) < 1e-5 || (std::isnan(got[i]) && std::isnan(wanted[i])) ? 0 : 1;
  return count;
}

constexpr auto attend = compile([](auto q, auto k, auto v) { return attention<{.causal = true}>(q, k, v); });

TEST_CASE("attention to a 16-bit cache is right at any length, and a later NaN does not reach an earlier query") {
  const Scope root;
  const AnySymbol queries = root.placeholder("q", "float32", {dyn, 4, 8});
  const AnySymbol keys = root.placeholder("k", "bfloat16", {dyn, 2, 8});
  const AnySymbol values = root.placeholder("v", "bfloat16", {dyn, 2, 8});
  const AnySymbol y = attention<{.causal = true}>(queries, keys, values);
  BackwardPool pool;
  Session alone(root);
  Session shared(root, {.pool = pool});
  for (const auto& [rows, columns] : {std::pair<Index, Index>{1, 700}, {5, 9}, {100, 700}, {271, 271}}) {
    INFO(rows << " queries and " << columns << " keys");
    const auto q = sequence<float, 4>(1, rows);
    const auto k = sequence<bfloat16, 2>(2, columns);
    auto v = sequence<bfloat16, 2>(3, columns);
    v(columns - 2, 1, 3) = bfloat16(std::numeric_limits<float>::quiet_NaN());
    const Elements wanted = causal_attention(elements(q), elements(k), elements(v));
    const std::vector<Feed> feeds{{queries, q}, {keys, k}, {values, v}};
    CHECK(count_differences(elements(attend(q, k, v)), wanted) == 0);
    CHECK(count_differences(elements(attend.on(pool)(q, k, v)), wanted) == 0);
    CHECK(count_differences(fetch(alone, feeds, {y})[0], wanted) == 0);
    CHECK(count_differences(fetch(shared, feeds, {y})[0], wanted) == 0);
  }
}

TEST_CASE("a workspace for long attention grows with the length, and needs no more for any shorter sequence") {
  const Index length = 900;
  const auto q = sequence<float, 4>(1, length);
  const auto k = sequence<bfloat16, 2>(2, length);
  auto y = q;
  Workspace scratch = attend.workspace(q, k, k);
  const Index bytes = scratch.bytes();
  const auto longer = sequence<bfloat16, 2>(2, 10 * length);
  CHECK(attend.workspace(sequence<float, 4>(1, 10 * length), longer, longer).bytes() < 10 * bytes);
  attend.with(scratch).into(y, q, k, k);
  for (const auto& [queries, keys] : {std::pair{170, 170}, {362, 362}, {363, 363}, {145, 900}, {256, 511}, {1, 900}}) {
    const auto few = sequence<float, 4>(1, queries);
    const auto pairs = sequence<bfloat16, 2>(2, keys);
    CHECK(elements(attend.with(scratch)(few, pairs, pairs)) == elements(attend(few, pairs, pairs)));
  }
  CHECK(scratch.bytes() == bytes);
}

}  // namespace
}  // namespace weft::test
