// Loads and stores of packs. Pointers need no alignment, and only the elements that are named get touched.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "weft/base/config.hpp"
#include "weft/base/shape.hpp"
#include "weft/simd/bytes.hpp"
#include "weft/simd/channel.hpp"
#include "weft/simd/pack.hpp"

namespace weft::detail::simd {

/// The pack whose lanes look like the elements of `P` in memory. It differs from `P` only for bool.
template <class P>
using Stored =
    std::conditional_t<std::is_same_v<typename P::Element, bool>, typename P::template With<std::uint8_t>, P>;

template <class P>
inline constexpr std::size_t part_bytes = Stored<P>::part_size * sizeof(typename P::Element);

template <class P>
WEFT_DETAIL_INLINE P bytes_to_bools(Stored<P> bytes) {
  return P::of(resize_lanes<SignedPack<P>>(bytes).template get<0>() > 0);
}

template <class P>
WEFT_DETAIL_INLINE Stored<P> bools_to_bytes(P bools) {
  return resize_lanes<Stored<P>>(P::of(bools.template get<0>() & 1));
}

/// Loads a whole pack.
template <class P>
WEFT_DETAIL_INLINE P load(const typename P::Element* from) {
  using V = typename Stored<P>::Raw;
  const V low = raw::read_low<V, part_bytes<P>>(from);
  if constexpr (!std::is_same_v<P, Stored<P>>)
    return bytes_to_bools<P>(Stored<P>::of(low));
  else if constexpr (P::parts == 1)
    return P::of(low);
  else
    return P::of(low, raw::read<V>(from + P::part_size));
}

/// Loads the first `count` elements, from none to all, and makes the others zero. See `raw::is_two_pieces`.
template <class P, bool MayBeKnown = true>
WEFT_DETAIL_INLINE P load(const typename P::Element* from, int count) {
  using V = typename Stored<P>::Raw;
  if constexpr (MayBeKnown)
    if (__builtin_constant_p(count) && count == P::size) return load<P>(from);
  if constexpr (!std::is_same_v<P, Stored<P>>) {
    return bytes_to_bools<P>(Stored<P>::of(raw::read_some<V, part_bytes<P>, MayBeKnown>(from, count)));
  } else if constexpr (P::parts == 1) {
    return P::of(raw::read_some<V, part_bytes<P>, MayBeKnown>(from, count));
  } else {
    const int skip = count > P::part_size ? P::part_size : 0;
    const V rest = raw::read_some<V, sizeof(V), MayBeKnown>(from + skip, count - skip);
    return skip > 0 ? P::of(raw::read<V>(from), rest) : P::of(rest, V{});
  }
}

/// The offsets 0, stride, 2 * stride, ...
struct Strided {
  Index stride;
  WEFT_DETAIL_INLINE Index operator[](int lane) const { return lane * stride; }
};

/// Loads `base[offsets[i]]` into lane `i`, for the first `count` lanes, and makes the others zero.
template <class P, class Offsets, int... I>
WEFT_DETAIL_INLINE P load_each(const typename P::Element* base, const Offsets& offsets, int count,
                               std::integer_sequence<int, I...> /*lanes of one part*/) {
  using S = Stored<P>;
  using V = typename S::Raw;
  using L = raw::LaneOf<V>;
  V low{};
  [[maybe_unused]] V high{};
  if (count == P::size) {
    // Setting no more than 16 bytes where they suffice spares the shuffle between the halves of a register.
    using Filled = raw::Builtin<L, (part_bytes<P> < 16 ? 16 : part_bytes<P>)>;
    low = raw::pad<sizeof(V)>(Filled{raw::read<L>(base + offsets[I])...});
    if constexpr (P::parts == 2) high = V{raw::read<L>(base + offsets[P::part_size + I])...};
  } else {
    using All = raw::Shuffles<raw::lane_count<V>>;
    using Numbers = raw::Like<Signed<sizeof(L)>, V>;
    Numbers ahead = All::template iota<Numbers>();
    for (int lane = 0; lane < count; ++lane, ahead -= 1) {
      const V value = All::template splat<V>(raw::read<L>(base + offsets[lane]));
      low = raw::blend(ahead == 0, value, low);
      if constexpr (P::parts == 2) high = raw::blend(ahead == -P::part_size, value, high);
    }
  }
  if constexpr (!std::is_same_v<P, S>)
    return bytes_to_bools<P>(S::of(low));
  else if constexpr (P::parts == 1)
    return P::of(low);
  else
    return P::of(low, high);
}

/// Loads `count` elements that lie `stride` elements apart, and makes the others zero.
template <class P>
WEFT_DETAIL_INLINE P load_strided(const typename P::Element* from, Index stride, int count) {
  return load_each<P>(from, Strided{stride}, count, std::make_integer_sequence<int, P::part_size>{});
}

/// Loads a whole pack from one channel of interleaved data. This alone also reads the elements in between.
template <class P, Index Stride>
WEFT_DETAIL_INLINE P load_channel(const typename P::Element* from) {
  using V = typename P::Raw;
  using Reader = raw::ChannelReader<raw::LaneOf<V>, P::size, Stride>;
  if constexpr (Stride == -1) {
    using All = raw::Shuffles<raw::lane_count<V>>;
    const P x = load<P>(from - (P::size - 1));
    const auto low = All::template reverse<P::part_size>(x.template get<0>());
    if constexpr (P::parts == 1)
      return P::of(low);
    else
      return P::of(All::template reverse<P::part_size>(x.template get<1>()), low);
  } else if constexpr (std::is_same_v<P, Stored<P>> && P::parts == 1 && Reader::is_possible) {
    return P::of(raw::pad<sizeof(V)>(Reader::read(from)));
  } else {
    return load_strided<P>(from, Stride, P::size);
  }
}

/// Stores a whole pack.
template <class T, int N, class Arch>
WEFT_DETAIL_INLINE void store(T* to, Pack<T, N, Arch> x) {
  using P = Pack<T, N, Arch>;
  if constexpr (std::is_same_v<T, bool>)
    raw::write_low<part_bytes<P>>(to, bools_to_bytes(x).template get<0>());
  else
    raw::write_low<part_bytes<P>>(to, x.template get<0>());
  if constexpr (P::parts == 2) raw::write(to + P::part_size, x.template get<1>());
}

/// Stores a pack of whole cache lines past the caches. See `raw::stream`.
template <class P>
WEFT_DETAIL_INLINE void stream(typename P::Element* to, P x) {
  raw::stream(to, x.template get<0>());
  if constexpr (P::parts == 2) raw::stream(to + P::part_size, x.template get<1>());
}

/// Stores a whole pack that is about to be loaded element by element. Such a load waits long for the upper half of a
/// store of 64 bytes.
template <class T, int N, class Arch>
WEFT_DETAIL_INLINE void store_to_reload(T (&to)[static_cast<unsigned>(N)], Pack<T, N, Arch> x) {
  using P = Pack<T, N, Arch>;
  if constexpr (!std::is_same_v<T, bool> && part_bytes<P> == 64) {
    raw::write_by_halves(to, x.template get<0>());
    if constexpr (P::parts == 2) raw::write_by_halves(to + P::part_size, x.template get<1>());
  } else {
    store(to, x);
  }
}

/// Stores the first `count` elements, from none to all.
template <bool MayBeKnown = true, class T, int N, class Arch>
WEFT_DETAIL_INLINE void store(T* to, Pack<T, N, Arch> x, int count) {
  using P = Pack<T, N, Arch>;
  if constexpr (std::is_same_v<T, bool>) {
    raw::write_some<part_bytes<P>, MayBeKnown>(to, bools_to_bytes(x).template get<0>(), count);
  } else {
    auto rest = x.template get<0>();
    if constexpr (P::parts == 2) {
      if (count > P::part_size) {
        raw::write(to, rest);
        rest = x.template get<1>();
        to += P::part_size;
        count -= P::part_size;
      }
    }
    raw::write_some<part_bytes<P>, MayBeKnown>(to, rest, count);
  }
}

/// Stores the first `count` elements `stride` elements apart, in order.
template <class T, int N, class Arch>
WEFT_DETAIL_INLINE void store_strided(T* to, Index stride, Pack<T, N, Arch> x, int count) {
  // Narrow loads from one wide store do not stall, and cost less than taking each lane out by shuffles.
  T elements[static_cast<unsigned>(N)];
  store_to_reload(elements, x);
#pragma GCC unroll 8
  for (int lane = 0; lane < count; ++lane) raw::write(to + lane * stride, elements[lane]);
}

/// Stores the first `count` elements of each pack, so that the packs take turns.
template <class P, int Count>
WEFT_DETAIL_INLINE void store_channels(typename P::Element* to, const P (&channels)[static_cast<unsigned>(Count)],
                                       int count) {
  using V = typename P::Raw;
  if constexpr (std::is_same_v<P, Stored<P>> && part_bytes<P> == sizeof(V)) {
    if (count == P::size) {
      V parts[2][static_cast<unsigned>(Count)];
#pragma GCC unroll 4
      for (int channel = 0; channel < Count; ++channel) {
        parts[0][channel] = channels[channel].template get<0>();
        parts[1][channel] = channels[channel].template get<P::parts - 1>();
      }
      raw::ChannelWriter<V, Count>::write(to, parts[0]);
      if constexpr (P::parts == 2) raw::ChannelWriter<V, Count>::write(to + P::part_size * Count, parts[1]);
      return;
    }
  }
#pragma GCC unroll 4
  for (int channel = 0; channel < Count; ++channel) store_strided(to + channel, Count, channels[channel], count);
}

}  // namespace weft::detail::simd
