// Proves, before a kernel runs, that each of its accesses stays inside its buffer.
#pragma once

#include <cstddef>

#include "weft/interpreter/program.hpp"
#include "weft/plan/linear.hpp"

namespace weft::detail {

/// The memory of an allocation, and how much of it may be used.
struct Memory {
  std::byte* data = nullptr;
  Index bytes = 0;
};

/// Every offset is linear in the counters, so its extremes decide. Indices are checked as they are computed.
struct Bounds {
  const TilePlace* place = nullptr;
  Reach reach{};  // from a start of 0
  Index count = 0, bytes = 0;

  static Bounds of(const TilePlace& place, const Index* sizes) {
    Bounds bounds{&place, {}, bytes_from(DType::u8, place.shape, sizes), bytes_from(place.dtype, place.shape, sizes)};
    for (const TilePlace::Step& step : place.steps) bounds.reach.add(sizes[step.stride], sizes[step.extent]);
    return bounds;
  }

  /// The start and the allocations may have changed since it was made. For mere positions, it rules out overflow.
  void check(const Index* sizes, const Memory* allocations) const {
    const Reach own = reach.from(sizes[place->start]);
    if (place->role != TilePlace::positions || place->shape.rank > 0) own.expect_below(count);
    if (place->role == TilePlace::allocation && bytes > allocations[place->number].bytes) refuse_access();
  }
};

}  // namespace weft::detail
