// How the run-time engine calls SIMD code: through pointers to functions that each work on one tile of elements.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "weft/graph/build/combining.hpp"

namespace weft::detail {

/// A tile function may read and write past its count, up to a multiple of this many elements.
inline constexpr int granule = 32;

/// What is yet to be prefetched of an array's next tile. Those of a kernel form a ring.
struct TileStream {
  std::uintptr_t at = 0, end = 0;
  TileStream* next = nullptr;
};

/// A slow op leaves the memory idle, so it has time to fetch twice as much as it writes.
constexpr int tiles_prefetched(bool is_slow) { return is_slow ? 2 : 1; }
/// An op that costs no more is quick: the loop around it costs as much as it does.
inline constexpr int costliest_quick_op = 3;

struct TileOperands {
  const std::byte* at[max_operands]{};
  /// One bit for each operand that is a tile. Any other is one value, repeated over a granule.
  unsigned varying = 0;
  /// For the function to bring into the cache as it goes, or null.
  TileStream* streams = nullptr;
  /// For a pair that also folds its result.
  std::byte* total = nullptr;
};

/// `out` may be an operand of its own type.
using TileFunction = void (*)(std::byte* out, const TileOperands& operands, int count);

template <class T>
using PerType = std::array<T, static_cast<std::size_t>(DType::f64) + 1>;

template <class T>
constexpr auto& for_type(T& table, DType type) {
  return table[static_cast<std::size_t>(type)];
}

/// The code of one op, for each type of operand that it takes.
struct OpCode {
  const OpInfo* info = nullptr;
  PerType<TileFunction> tile{};
  /// Combines exactly `count` elements with the one at `out`, which for a float sum is a double. Only the commonest
  /// reductions have one.
  PerType<TileFunction> fold{};
  PerType<void (*)(const RoutineCall&)> routine{};
  bool (*fits)(const RoutineCall&) = nullptr;
};

/// Matrix products of one element type. Strides count elements.
struct ProductCode {
  struct Operand {
    const std::byte* data = nullptr;
    Index row_stride = 0, column_stride = 0;
  };
  struct Call {
    Operand left, right;
    Index rows = 0, columns = 0, depth = 0;
    int skips = none;
  };
  void (*multiply_panel)(const Call&, Index first_row, Index row_count, std::byte* panel, std::byte* scratch) = nullptr;
  Index (*scratch_bytes)(Index rows, Index columns, Index depth) = nullptr;
};

/// The code of one op together with another that uses its result. It takes the maker's operands, and then the user's
/// others.
struct TilePair {
  /// In place of an operand's number: the user sums the result, or as `prim::Fma` its squares. It is still written out.
  static constexpr int folds = -1;

  DType dtype = DType::boolean;
  std::uint64_t maker = 0, user = 0;  // op ids
  int at = 0;                         // the user's operand that the maker makes
  int prefetches = 0;
  TileFunction function = nullptr;  // null if it would have too many operands
};

/// The code of the terms that are not ops.
struct CoreCode {
  PerType<PerType<TileFunction>> cast{};  // from, to
  PerType<TileFunction> select{};
  PerType<TileFunction> repeat{};  // fills `out` with the first element of the operand
  PerType<ProductCode> product{};
  std::span<const TilePair> pairs{};
};

}  // namespace weft::detail
