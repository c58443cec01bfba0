// The SIMD loops of the interpreter, around the same op bodies that the unrolled engine inlines.
#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>

#include "weft/interpreter/call.hpp"
#include "weft/simd/lanes.hpp"

namespace weft::detail {

/// As many elements as fill a register, or a granule if that is fewer.
template <class T, class Arch>
using TilePack = simd::Pack<T, std::min(granule, static_cast<int>(simd::register_bytes<Arch> / sizeof(T))), Arch>;

/// Reads one operand a step of `Packs` packs at a time.
template <class P, int Packs = 1>
class TileReader {
 public:
  WEFT_DETAIL_INLINE TileReader(const TileOperands& operands, std::size_t which)
      : at_(reinterpret_cast<const typename P::Element*>(operands.at[which])),
        step_((operands.varying >> which & 1U) * unsigned{Packs * P::size}) {}

  [[nodiscard]] WEFT_DETAIL_INLINE P pack(int number = 0) const { return simd::load<P>(at_ + number * P::size); }
  WEFT_DETAIL_INLINE void advance() { at_ += step_; }

 private:
  const typename P::Element* at_;
  std::size_t step_;
};

template <class P>
inline constexpr int packs_in_step = std::min(4, granule / P::size);

/// Writes `body(packs...)` for each pack of the operands.
template <int Packs, class Body, class... Reader>
WEFT_DETAIL_INLINE void map_tile(std::byte* out, int count, Body body, Reader... readers) {
  using Result = decltype(body(readers.pack()...));
  auto* to = reinterpret_cast<typename Result::Element*>(out);
  for (const auto* const end = to + count; to < end; to += Packs * Result::size) {
    if constexpr (Packs == 1) {
      simd::store(to, body(readers.pack()...));
    } else {
#pragma GCC unroll 4
      for (int pack = 0; pack < Packs; ++pack) simd::store(to + pack * Result::size, body(readers.pack(pack)...));
    }
    (readers.advance(), ...);
  }
}

template <class Op>
struct OpBody {
  WEFT_DETAIL_INLINE auto operator()(auto... packs) const { return simd::apply<Op>(packs...); }
};
template <class To>
struct CastBody {
  WEFT_DETAIL_INLINE auto operator()(auto pack) const { return simd::convert<To>(pack); }
};
struct SelectBody {
  WEFT_DETAIL_INLINE auto operator()(auto mask, auto yes, auto no) const { return simd::select(mask, yes, no); }
};

/// Unrolling pays only where the loop costs as much as its body, and is worth its build time only for floats.
template <class Op, class T, class Arch, std::size_t... I>
void apply_to_tile(std::byte* out, const TileOperands& operands, int count) {
  using P = TilePack<T, Arch>;
  constexpr int costliest_unrolled = 3;
  constexpr int packs =
      std::is_floating_point_v<T> && op_info<Op, sizeof...(I)>.cost <= costliest_unrolled ? packs_in_step<P> : 1;
  map_tile<packs>(out, count, OpBody<Op>{}, TileReader<P, packs>(operands, I)...);
}

template <class From, class To, class Arch>
void cast_tile(std::byte* out, const TileOperands& operands, int count) {
  using P = typename TilePack<float, Arch>::template With<From>;
  map_tile<1>(out, count, CastBody<To>{}, TileReader<P>(operands, 0));
}

template <class T, class Arch>
void select_tile(std::byte* out, const TileOperands& operands, int count) {
  using P = TilePack<T, Arch>;
  map_tile<1>(out, count, SelectBody{}, TileReader<typename P::template With<bool>>(operands, 0),
              TileReader<P>(operands, 1), TileReader<P>(operands, 2));
}

}  // namespace weft::detail
