// Pack, which holds the same number of elements whatever their type, and the operations that keep that type.
#pragma once

#include <cstdint>
#include <type_traits>

#include "weft/base/config.hpp"
#include "weft/base/dtype.hpp"
#include "weft/simd/batch.hpp"
#include "weft/simd/comparison.hpp"
#include "weft/simd/vector.hpp"

namespace weft::detail::simd {

/// How `T` sits in a register. A bool is all ones or zero, and as wide as makes `N` of them fill the register. The
/// 16-bit floats are their bits.
template <class T, int N, class Arch>
using Lane = std::conditional_t<std::is_same_v<T, bool>, Unsigned<register_bytes<Arch> / N>,
                                std::conditional_t<OneOf<T, half, bfloat16>, std::uint16_t, T>>;

/// `N` elements of `T`, in two registers, in one, or in the low lanes of one whose other lanes are unspecified.
template <class T, int N, class Arch>
struct Pack {
  using Element = T;
  using Part = Batch<Lane<T, N, Arch>, Arch>;
  using Raw = raw::Builtin<Lane<T, N, Arch>, sizeof(Part)>;
  template <class U>
  using With = Pack<U, N, Arch>;

  static constexpr int size = N;
  static constexpr int parts = N > raw::lane_count<Raw> ? 2 : 1;
  static constexpr int part_size = N / parts;
  static_assert(part_size <= raw::lane_count<Raw>, "weft: a pack has at most two registers");

  Part part[static_cast<unsigned>(parts)];

  /// Takes the bits of one vector for each part.
  template <class... V>
  WEFT_DETAIL_INLINE static Pack of(V... vectors) {
    static_assert(sizeof...(V) == parts);
    return {{Part(typename Part::register_type(vectors))...}};
  }

  template <int I>
  [[nodiscard]] WEFT_DETAIL_INLINE Raw get() const {
    return Raw(part[I].data);
  }
};

/// Converts each lane to the lane type of `To`, under the terms of `raw::widen` and `raw::narrow`. Between lanes of
/// one width it keeps the bits.
template <class To, class From>
WEFT_DETAIL_INLINE To resize_lanes(From x) {
  using Target = raw::LaneOf<typename To::Raw>;
  constexpr std::size_t from_bytes = sizeof(raw::LaneOf<typename From::Raw>);
  const auto low = x.template get<0>();
  if constexpr (sizeof(Target) == from_bytes) {
    if constexpr (To::parts == 1)
      return To::of(low);
    else
      return To::of(low, x.template get<1>());
  } else if constexpr (sizeof(Target) > from_bytes) {
    if constexpr (To::parts == 1)
      return To::of(raw::widen<Target, 0>(low));
    else
      return To::of(raw::widen<Target, 0>(low), raw::widen<Target, 1>(low));
  } else if constexpr (From::parts == 1) {
    return To::of(raw::narrow<Target>(low));
  } else if constexpr (2 * sizeof(Target) == from_bytes) {
    return To::of(raw::narrow<Target>(low, x.template get<1>()));
  } else {
    return To::of(raw::narrow<Target>(raw::narrow<Unsigned<from_bytes / 2>>(low, x.template get<1>())));
  }
}

/// The pack of signed integers whose lanes line up with those of `P`.
template <class P>
using SignedPack = typename P::template With<Signed<sizeof(raw::LaneOf<typename P::Raw>)>>;

/// A pack of bools as lanes of all ones or zero that line up with those of `P`.
template <class P, int N, class Arch>
WEFT_DETAIL_INLINE SignedPack<P> mask_for(Pack<bool, N, Arch> mask) {
  return resize_lanes<SignedPack<P>>(SignedPack<Pack<bool, N, Arch>>::of(mask.template get<0>()));
}

/// `value` in every lane.
template <class P>
WEFT_DETAIL_INLINE P splat(typename P::Element value) {
  using V = typename P::Raw;
  using L = raw::LaneOf<V>;
  L lane;
  if constexpr (std::is_same_v<typename P::Element, bool>)
    lane = static_cast<L>(-static_cast<L>(value));
  else if constexpr (std::is_class_v<typename P::Element>)
    lane = value.bits;
  else
    lane = value;
  const V all = raw::Shuffles<raw::lane_count<V>>::template splat<V>(lane);
  if constexpr (P::parts == 1)
    return P::of(all);
  else
    return P::of(all, all);
}

/// The integers 0, 1, 2, ...
template <class P>
WEFT_DETAIL_INLINE P iota() {
  using V = typename P::Raw;
  using All = raw::Shuffles<raw::lane_count<V>>;
  if constexpr (P::parts == 1)
    return P::of(All::template iota<V>());
  else
    return P::of(All::template iota<V>(), All::template iota<V, P::part_size>());
}

/// A pack of bools that is true in the first `count` lanes. `count` runs from 0 to the pack's size.
template <class P>
WEFT_DETAIL_INLINE P first_lanes(int count) {
  using V = typename SignedPack<P>::Raw;
  return P::of(raw::Shuffles<P::size>::template iota<V>() < static_cast<raw::LaneOf<V>>(count));
}

/// The element in lane 0.
template <class T, int N, class Arch>
WEFT_DETAIL_INLINE T first(Pack<T, N, Arch> x) {
  const auto lane = x.template get<0>()[0];
  if constexpr (std::is_class_v<T>)
    return __builtin_bit_cast(T, lane);
  else
    return static_cast<T>(lane);
}

/// `yes` where `mask` is true, and `no` elsewhere.
template <class T, int N, class Arch>
WEFT_DETAIL_INLINE Pack<T, N, Arch> select(Pack<bool, N, Arch> mask, Pack<T, N, Arch> yes, Pack<T, N, Arch> no) {
  using P = Pack<T, N, Arch>;
  if constexpr (sizeof(Lane<T, N, Arch>) == sizeof(Lane<bool, N, Arch>)) {
    return P::of(raw::blend(mask.template get<0>(), yes.template get<0>(), no.template get<0>()));
  } else {
    const auto fitted = mask_for<P>(mask);
    const auto low = raw::blend(fitted.template get<0>(), yes.template get<0>(), no.template get<0>());
    if constexpr (P::parts == 1)
      return P::of(low);
    else
      return P::of(low, raw::blend(fitted.template get<1>(), yes.template get<1>(), no.template get<1>()));
  }
}

/// A mask as a register whose lanes are all ones or zero. On AVX-512 it starts as one bit for each lane.
template <class T, class Arch>
WEFT_DETAIL_INLINE auto mask_lanes(Mask<T, Arch> mask) {
  using Bits = raw::Builtin<Signed<sizeof(T)>, sizeof(Batch<T, Arch>)>;
  if constexpr (sizeof(mask) == sizeof(Bits)) {
    return Bits(mask.data);
  } else {
    using Register = typename Batch<T, Arch>::register_type;
    return Bits(simd::choose(mask, Batch<T, Arch>(Register(~Bits{})), Batch<T, Arch>(Register{})).data);
  }
}

/// Runs `Op::apply` on each part of the operands. Where that gives a mask, the result is a pack of bools.
template <class Op, class P, class... Rest>
WEFT_DETAIL_INLINE auto apply(P x, Rest... rest) {
  using Bools = typename P::template With<bool>;
  if constexpr (std::is_same_v<decltype(Op::apply(x.part[0], rest.part[0]...)), typename P::Part>) {
    if constexpr (P::parts == 1)
      return P{{Op::apply(x.part[0], rest.part[0]...)}};
    else
      return P{{Op::apply(x.part[0], rest.part[0]...), Op::apply(x.part[1], rest.part[1]...)}};
  } else {
    const auto low = mask_lanes(Op::apply(x.part[0], rest.part[0]...));
    if constexpr (std::is_same_v<SignedPack<P>, SignedPack<Bools>>)
      return Bools::of(low);
    else if constexpr (P::parts == 1)
      return resize_lanes<Bools>(SignedPack<P>::of(low));
    else
      return resize_lanes<Bools>(SignedPack<P>::of(low, mask_lanes(Op::apply(x.part[1], rest.part[1]...))));
  }
}

/// Combines lanes `Distance` apart, then half as far, and so on, which leaves the result in lane 0.
template <class Op, int Distance, class V, class B>
WEFT_DETAIL_INLINE V fold_batch(B x) {
  if constexpr (Distance == 0) {
    return V(x.data);
  } else {
    const V other = raw::Shuffles<raw::lane_count<V>>::template exchange<Distance>(V(x.data));
    return fold_batch<Op, Distance / 2, V, B>(Op::apply(x, B(typename B::register_type(other))));
  }
}

/// Combines all the lanes by `Op::apply`, in a fixed tree, and gives the result in each of them.
template <class Op, class P>
WEFT_DETAIL_INLINE P fold_lanes(P x) {
  using V = typename P::Raw;
  if constexpr (P::parts == 2) x.part[0] = Op::apply(x.part[0], x.part[1]);
  const V folded = fold_batch<Op, P::part_size / 2, V>(x.part[0]);
  // The other lanes met their operands in another order, which can change the sign of a zero.
  const V all = raw::Shuffles<raw::lane_count<V>>::template pick<0, 0>(folded, folded);
  if constexpr (P::parts == 1)
    return P::of(all);
  else
    return P::of(all, all);
}

}  // namespace weft::detail::simd
