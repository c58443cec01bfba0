// How the interpreter calls SIMD code: through pointers to functions that each work on one tile of elements.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "weft/graph/build/combining.hpp"
#include "weft/plan/target.hpp"
#include "weft/products/call.hpp"

namespace weft::detail {

/// A tile function may read and write past its count, up to a multiple of this many elements.
inline constexpr int granule = 32;

struct TileOperands {
  const std::byte* at[max_operands]{};
  /// One bit for each operand that varies over the tile. Any other is one value, repeated over a granule.
  unsigned varying = 0;
};

/// An elementwise op on dense elements. `out` may be an operand of its own type.
using TileFunction = void (*)(std::byte* out, const TileOperands& operands, int count);

/// An address as a number, which may wrap and may lie outside any array, or else a mere position.
using Location = std::uintptr_t;

template <class T = std::byte>
WEFT_DETAIL_INLINE T* pointer_to(Location location) {
  return reinterpret_cast<T*>(location);  // NOLINT(performance-no-int-to-ptr)
}

/// Two axes of a tile, at least one element along each, in up to three places.
struct Plane {
  /// Steps count elements. A side that is not in use has none, and holds an `Index` of 0.
  struct Side {
    Location first = 0;
    Index column_step = 0, row_step = 0;
  };
  Side to, from, other;
  Index columns = 1, rows = 1;
  Index scale = 0;  // what an index is multiplied by or checked against, or whether a fold goes on from `to`
};

/// A move or a reduction. It touches only the elements that the plane names, unless it says otherwise.
using PlaneFunction = void (*)(const Plane& plane);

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
  PerType<PlaneFunction> fold{};  // only for the commonest reductions
  PerType<void (*)(const RoutineCall&)> routine{};
  bool (*fits)(const RoutineCall&) = nullptr;
};

/// The code of one op together with another that uses its result. It takes the maker's operands, and then the user's
/// others.
struct TilePair {
  DType dtype = DType::boolean;
  std::uint64_t maker = 0, user = 0;  // op ids
  int at = 0;                         // the user's operand that the maker makes
  TileFunction function = nullptr;    // null if it would have too many operands
};

/// The code of the terms that are not ops.
struct CoreCode {
  Target target{};
  PerType<PerType<TileFunction>> cast{};  // from, to
  PerType<TileFunction> select{};
  PerType<PlaneFunction> copy{}, add{};
  PlaneFunction positions = nullptr;
  ProductCode (*product)(const ProductForm&) = nullptr;
  std::span<const TilePair> pairs{};
};

}  // namespace weft::detail
