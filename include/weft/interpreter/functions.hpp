// The SIMD loops of the run-time engine, around the same op bodies that the static engine inlines.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "weft/interpreter/call.hpp"
#include "weft/interpreter/scalars.hpp"
#include "weft/products/product.hpp"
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

/// A compiled kernel waits for memory and computes at once. One op on a tile would do only one or the other, so it also
/// fetches for the next tile. It takes the arrays in turn, since memory serves several at once much faster than one.
template <std::size_t StepBytes, int Turns>
class Prefetcher {
 public:
  WEFT_DETAIL_INLINE explicit Prefetcher(const TileOperands& operands) : stream_(operands.streams) {}

  WEFT_DETAIL_INLINE void advance() {
    if (stream_ == nullptr) return;
#pragma GCC unroll 2
    for (int turn = 0; turn < Turns; ++turn, stream_ = stream_->next) {
      const std::uintptr_t at = stream_->at;
      if (at >= stream_->end) continue;
      __builtin_prefetch(reinterpret_cast<const void*>(at));  // NOLINT(*-no-int-to-ptr): any address will do
      if constexpr (StepBytes > line)
        __builtin_prefetch(reinterpret_cast<const void*>(at + line));  // NOLINT(*-no-int-to-ptr)
      stream_->at = at + (StepBytes > line ? 2 : 1) * line;
    }
  }

 private:
  static constexpr std::size_t line = 64;

  TileStream* stream_;
};

template <class P>
inline constexpr int packs_in_step = std::min(4, granule / P::size);

/// Writes `body(packs...)` for each pack of the operands.
template <int Packs, int Prefetched = 1, class Body, class... Reader>
WEFT_DETAIL_INLINE void map_tile(std::byte* out, const TileOperands& operands, int count, Body body,
                                 Reader... readers) {
  using Result = decltype(body(readers.pack()...));
  auto* to = reinterpret_cast<typename Result::Element*>(out);
  Prefetcher<Packs * Result::size * sizeof(*to), Prefetched> prefetcher(operands);
  for (const auto* const end = to + count; to < end; to += Packs * Result::size) {
    if constexpr (Packs == 1) {
      simd::store(to, body(readers.pack()...));
    } else {
#pragma GCC unroll 4
      for (int pack = 0; pack < Packs; ++pack) simd::store(to + pack * Result::size, body(readers.pack(pack)...));
    }
    (readers.advance(), ...);
    prefetcher.advance();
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
  constexpr int cost = op_info<Op, sizeof...(I)>.cost;
  constexpr int packs = std::is_floating_point_v<T> && cost <= costliest_quick_op ? packs_in_step<P> : 1;
  map_tile<packs>(out, operands, count, OpBody<Op>{}, TileReader<P, packs>(operands, I)...);
}

template <class From, class To, class Arch>
void cast_tile(std::byte* out, const TileOperands& operands, int count) {
  using P = typename TilePack<float, Arch>::template With<From>;
  map_tile<1>(out, operands, count, CastBody<To>{}, TileReader<P>(operands, 0));
}

template <class T, class Arch>
void select_tile(std::byte* out, const TileOperands& operands, int count) {
  using P = TilePack<T, Arch>;
  map_tile<1>(out, operands, count, SelectBody{}, TileReader<typename P::template With<bool>>(operands, 0),
              TileReader<P>(operands, 1), TileReader<P>(operands, 2));
}

template <class T, class Arch>
void repeat_in_tile(std::byte* out, const TileOperands& operands, int count) {
  using P = TilePack<T, Arch>;
  const P all = simd::splat<P>(element_at<T>(operands.at[0]));
  for (int first = 0; first < count; first += granule) {
#pragma GCC unroll 16
    for (int at = 0; at < granule; at += P::size) simd::store(reinterpret_cast<T*>(out) + first + at, all);
  }
}

/// Combines what one reader gives into the total at `out`. `prim::Fma` sums its squares, or its products with
/// another's.
template <class Op, Bits Identity, class P, int Prefetched, class Reader, class... Factor>
WEFT_DETAIL_INLINE void fold_packs(std::byte* out, const TileOperands& operands, int count, Reader x, Factor... y) {
  constexpr bool multiplies = std::is_same_v<Op, prim::Fma>;
  using Combine = std::conditional_t<multiplies, prim::Add, Op>;
  using T = typename P::Element;
  constexpr int packs = packs_in_step<P>;
  Prefetcher<packs * P::size * sizeof(T), Prefetched> prefetcher(operands);
  const auto with = [&](P partial, int pack) __attribute__((always_inline)) {
    const P next = x.pack(pack);
    if constexpr (!multiplies)
      return simd::apply<Op>(partial, next);
    else if constexpr (sizeof...(y) == 0)
      return simd::apply<Op>(next, next, partial);
    else
      return simd::apply<Op>(next, y.pack(pack)..., partial);
  };
  P partials[unsigned{packs}];
#pragma GCC unroll 4
  for (P& partial : partials) partial = simd::splat<P>(from_bits<T>(Identity));
  for (; count >= packs * P::size; count -= packs * P::size, x.advance(), (y.advance(), ...), prefetcher.advance()) {
#pragma GCC unroll 4
    for (int pack = 0; pack < packs; ++pack) partials[pack] = with(partials[pack], pack);
  }
  P all = simd::apply<Combine>(partials[0], partials[1]);
  if constexpr (packs == 4) all = simd::apply<Combine>(all, simd::apply<Combine>(partials[2], partials[3]));
  for (int pack = 0; count > 0; ++pack, count -= P::size)
    all = simd::select(simd::first_lanes<typename P::template With<bool>>(std::min(count, P::size)), with(all, pack),
                       all);
  all = simd::fold_lanes<Combine>(all);
  if constexpr (std::is_same_v<Combine, prim::Add>) {
    // A whole pack, since the processor could not pass one element on to the load of a pack that follows.
    auto* const total = reinterpret_cast<double*>(out);
    simd::store(total, simd::splat<typename P::template With<double>>(*total + static_cast<double>(simd::first(all))));
  } else {
    T& total = *reinterpret_cast<T*>(out);
    total = simd::first(simd::apply<Op>(simd::splat<P>(total), all));
  }
}

/// Folds one operand, or with `prim::Fma` the products of two.
template <class Op, Bits Identity, class T, class Arch>
void fold_tile(std::byte* out, const TileOperands& operands, int count) {
  using P = TilePack<T, Arch>;
  using Reader = TileReader<P, packs_in_step<P>>;
  if constexpr (std::is_same_v<Op, prim::Fma>)
    fold_packs<Op, Identity, P, 1>(out, operands, count, Reader(operands, 0), Reader(operands, 1));
  else
    fold_packs<Op, Identity, P, 1>(out, operands, count, Reader(operands, 0));
}

template <class T, class Arch>
void multiply_rows(const ProductCode::Call& call, Index first_row, Index row_count, std::byte* panel,
                   std::byte* scratch) {
  const auto matrix = [](const ProductCode::Operand& x) {
    return simd::Matrix<T>{reinterpret_cast<const T*>(x.data), x.row_stride, x.column_stride};
  };
  simd::multiply_panel<T, Arch>(
      {matrix(call.left), matrix(call.right), call.rows, call.columns, call.depth, call.skips}, first_row, row_count,
      reinterpret_cast<T*>(panel), scratch);
}

}  // namespace weft::detail
