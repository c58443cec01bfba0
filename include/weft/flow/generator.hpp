// A random generator with state, for code that would rather not pass keys along.
#pragma once

#include <concepts>
#include <cstdint>

#include "weft/function/variable.hpp"
#include "weft/ops/random.hpp"
#include "weft/tree/extension.hpp"

namespace weft::rng {

/// A key in a `Variable`, so copies share one stream. A compiled function takes it as an argument, and draws the same
/// numbers from it as eager code does: `rng::normal<float, 3>(generator.next())`.
template <class State = Variable<std::uint32_t, 2>>
struct Generator {
  State state;

  // `Arch` keeps the linker from swapping these between files built with different -m flags.

  /// A key that has not been given out before.
  template <class Arch = detail::simd::Native>
  [[nodiscard]] constexpr auto next() const {
    const auto [kept, given] = rng::split(state.read());
    state.assign(kept);
    return given;
  }

  /// Starts the stream of `generator(seed)` again.
  template <detail::IndexLike Seed, class Arch = detail::simd::Native>
  constexpr Operation reseed(const Seed& seed) const {  // NOLINT(*-nodiscard): the effect is the point
    if constexpr (detail::Symbolic<State>)
      return state.assign(rng::key(detail::to_symbol(detail::builder_of(state), seed)));
    else
      return state.assign(rng::key(seed));
  }

  WEFT_EXTENSION_TYPE(Generator, "weft.rng.Generator", state);
};

inline namespace WEFT_DETAIL_ARCH {

/// A generator whose stream is the same for the same seed.
template <std::integral Seed>
[[nodiscard]] Generator<> generator(Seed seed) {
  return {Variable<std::uint32_t, 2>(rng::key(seed))};
}

/// A generator seeded from the operating system's entropy, whose stream differs on each run.
[[nodiscard]] inline Generator<> generator() { return {Variable<std::uint32_t, 2>(rng::key())}; }

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::rng
