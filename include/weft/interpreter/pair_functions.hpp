// SIMD loops that do two of the commonest float ops in one pass over a tile, with the same bits as two passes.
#pragma once

#include <array>
#include <cstddef>
#include <tuple>
#include <utility>

#include "weft/graph/primitives/arithmetic.hpp"
#include "weft/interpreter/functions.hpp"

namespace weft::detail {

/// An op that reads another's result as its operand number `At`.
template <class Function, std::size_t Arity, int At = 0>
struct PairPart {
  using Op = Function;
  using Operands = std::make_index_sequence<Arity>;
  static constexpr std::size_t arity = Arity;
  static constexpr int at = At;
};

// Each maker is built with each user, so these lists decide the build time.
using PairMakers = std::tuple<PairPart<prim::Add, 2>, PairPart<prim::Subtract, 2>, PairPart<prim::Multiply, 2>,
                              PairPart<prim::Fma, 3>, PairPart<prim::Divide, 2>, PairPart<prim::Sqrt, 1>>;
using PairUsers = std::tuple<PairPart<prim::Add, 2>, PairPart<prim::Subtract, 2>, PairPart<prim::Subtract, 2, 1>,
                             PairPart<prim::Multiply, 2>, PairPart<prim::Fma, 3>, PairPart<prim::Fma, 3, 2>,
                             PairPart<prim::Divide, 2>>;

/// Reads as a `TileReader` does, but what it gives is `Op` of the first operands.
template <class Op, class P, std::size_t... I>
class OpReader {
 public:
  WEFT_DETAIL_INLINE explicit OpReader(const TileOperands& operands) : readers_{{operands, I}...} {}

  [[nodiscard]] WEFT_DETAIL_INLINE P pack(int number = 0) const { return simd::apply<Op>(readers_[I].pack(number)...); }
  WEFT_DETAIL_INLINE void advance() { (readers_[I].advance(), ...); }

 private:
  TileReader<P, packs_in_step<P>> readers_[sizeof...(I)];
};

template <class Maker, class User, class P, class = typename Maker::Operands, class = typename User::Operands>
struct PairCode;

template <class Maker, class User, class P, std::size_t... M, std::size_t... U>
struct PairCode<Maker, User, P, std::index_sequence<M...>, std::index_sequence<U...>> {
  using Made = OpReader<typename Maker::Op, P, M...>;

  template <int Number>
  WEFT_DETAIL_INLINE static auto reader(const TileOperands& operands) {
    if constexpr (Number == User::at)
      return Made(operands);
    else
      return TileReader<P, packs_in_step<P>>(
          operands, Maker::arity + static_cast<std::size_t>(Number < User::at ? Number : Number - 1));
  }

  static void run(std::byte* out, const TileOperands& operands, int count) {
    map_tile<packs_in_step<P>>(out, count, OpBody<typename User::Op>{}, reader<U>(operands)...);
  }

  static constexpr TilePair pair() {
    TilePair result{dtype_of<typename P::Element>, op_id<typename Maker::Op>, op_id<typename User::Op>, User::at};
    if constexpr (Maker::arity + User::arity - 1 <= max_operands) result.function = &run;
    return result;
  }
};

template <class Arch, std::size_t... N>
constexpr auto make_pairs(std::index_sequence<N...> /*numbers*/) {
  constexpr std::size_t users = std::tuple_size_v<PairUsers>;
  return std::array{PairCode<std::tuple_element_t<N / users, PairMakers>, std::tuple_element_t<N % users, PairUsers>,
                             TilePack<float, Arch>>::pair()...};
}

template <class Arch>
inline constexpr auto tile_pairs =
    make_pairs<Arch>(std::make_index_sequence<std::tuple_size_v<PairMakers> * std::tuple_size_v<PairUsers>>{});

}  // namespace weft::detail
