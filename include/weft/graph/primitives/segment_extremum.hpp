// The routine for the greatest or the least row of each segment.
#pragma once

#include <algorithm>
#include <array>
#include <string>

#include "weft/graph/build/lookup.hpp"
#include "weft/graph/primitives/comparison.hpp"
#include "weft/graph/primitives/lines.hpp"
#include "weft/graph/primitives/traits.hpp"

namespace weft::detail::prim {

/// Its operands are the rows, and an int64 segment for each. Its setting is 1 for the greatest.
struct SegmentExtremum : OnAnyType {
  static constexpr const char* name = "segment_extremum";
  static constexpr const char* hlo = "scatter.minimum(highest, $1, $0) | scatter.maximum(lowest, $1, $0)";

  static constexpr bool fits(const RoutineCall& call) {
    const RoutineCall::Array& rows = call.operands[0];
    const RoutineCall::Array& ids = call.operands[1];
    if (rows.dims.rank == 0 || ids.dtype != DType::i64 || ids.dims != Dims{rows.dims[0]}) return false;
    return call.result.dtype == rows.dtype && call.result.dims == with_extent(rows.dims, 0, call.result.dims[0]);
  }

  [[noreturn, gnu::cold]] static void refuse(Index id) {
    fail(std::string(name) + ": id " + std::to_string(id) + " is out of range");
  }

  template <class T, class Arch>
  static void run(const RoutineCall& call) {
    const Lines segments(call.result.dims, 0);
    const Index width = segments.inner;
    const bool greatest = call.setting != 0;
    const T* const rows = static_cast<const T*>(call.operands[0].data);
    const Index* const ids = static_cast<const Index*>(call.operands[1].data);
    T* const result = static_cast<T*>(call.result.data);
    std::fill_n(result, segments.length * width, from_bits<T>(greatest ? lowest(dtype_of<T>) : highest(dtype_of<T>)));
    for (Index row = 0; row < call.operands[1].dims[0]; ++row) {
      if (ids[row] < 0 || ids[row] >= segments.length) refuse(ids[row]);
      for (Index i = 0; i < width; ++i) {
        const T x = rows[row * width + i];
        T& best = result[ids[row] * width + i];
        best = (greatest ? x > best : x < best) || x != x ? x : best;  // NOLINT(misc-redundant-expression)
      }
    }
  }

  /// Ties share the cotangent, as they do in `max`.
  static constexpr auto derivative(auto g, auto y, auto rows, auto ids) {
    const Value chosen = attains(rows, gather_along(y, 0, ids));
    const Value ties = scatter_add_along(constant_like(y, 0), 0, ids, cast(chosen, y.dtype()), name);
    return std::array{where(chosen, gather_along(g / ties, 0, ids), 0), Value{}};
  }
};

}  // namespace weft::detail::prim
