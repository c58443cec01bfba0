// A register of a kernel's program, which can hold a pack of any element type.
#pragma once

#include <cstdint>
#include <type_traits>

#include "weft/simd/pack.hpp"

namespace weft::detail::simd {

/// The optimiser keeps only the members that are used. They are separate, and not a union, because GCC copies an
/// accumulator on every iteration of a loop if it changes type on the way round.
template <class Arch>
struct Slot {
  static constexpr std::size_t bytes = register_bytes<Arch>;

  raw::Builtin<float, bytes> floats;
  raw::Builtin<double, bytes> doubles[2];
  raw::Builtin<std::int64_t, bytes> integers[2];

  template <class P>
  [[nodiscard]] WEFT_DETAIL_INLINE P get() const {
    if constexpr (std::is_same_v<typename P::Element, float>) {
      return P::of(floats);
    } else if constexpr (std::is_same_v<typename P::Element, double>) {
      if constexpr (P::parts == 1)
        return P::of(doubles[0]);
      else
        return P::of(doubles[0], doubles[1]);
    } else {
      if constexpr (P::parts == 1)
        return P::of(integers[0]);
      else
        return P::of(integers[0], integers[1]);
    }
  }

  template <class P>
  WEFT_DETAIL_INLINE void set(P pack) {
    using Integers = raw::Builtin<std::int64_t, bytes>;
    if constexpr (std::is_same_v<typename P::Element, float>) {
      floats = pack.template get<0>();
    } else if constexpr (std::is_same_v<typename P::Element, double>) {
      doubles[0] = pack.template get<0>();
      if constexpr (P::parts == 2) doubles[1] = pack.template get<1>();
    } else {
      integers[0] = Integers(pack.template get<0>());
      if constexpr (P::parts == 2) integers[1] = Integers(pack.template get<1>());
    }
  }
};

}  // namespace weft::detail::simd
