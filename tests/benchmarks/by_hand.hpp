// What the hand-written yardsticks are made of. They assume lengths that fill their vectors, and ignore NaN.
#pragma once

#include <Eigen/Core>
#include <array>
#include <functional>
#include <numeric>
#include <xsimd/xsimd.hpp>

#include "weft/base/shape.hpp"

namespace weft::bench {

using Floats = xsimd::batch<float>;
inline constexpr Index lanes = Floats::size;

inline Floats get(const float* from) { return Floats::load_unaligned(from); }

/// Eigen's clamped rational approximation, which is about twice as fast as xsimd's.
inline Floats fast_tanh(Floats x) { return Eigen::internal::ptanh(x.data); }

/// Folds `term(0)`, `term(lanes)`, ... in four chains, and then the lanes.
template <class Combine = std::plus<>>
[[gnu::always_inline]] inline float fold_row(Index length, float identity, auto term, Combine combine = {}) {
  std::array<Floats, 4> chains{identity, identity, identity, identity};
  for (Index at = 0; at < length; at += 4 * lanes) {
    chains[0] = combine(chains[0], term(at));
    chains[1] = combine(chains[1], term(at + lanes));
    chains[2] = combine(chains[2], term(at + (2 * lanes)));
    chains[3] = combine(chains[3], term(at + (3 * lanes)));
  }
  std::array<float, lanes> each{};
  combine(combine(chains[0], chains[1]), combine(chains[2], chains[3])).store_unaligned(each.data());
  return std::reduce(each.begin(), each.end(), identity, combine);
}

}  // namespace weft::bench
