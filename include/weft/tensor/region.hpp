// A cheap outer bound on the part of a dense array that a slice reads.
#pragma once

#include <cstddef>
#include <cstring>

#include "weft/base/shape.hpp"

namespace weft::detail {

/// The bytes from `begin` to `end`. With a `period`, only those whose offset modulo it lies from `from` to `to`. That
/// fits a block of rows, a block of columns, and a plane along any axis.
struct Region {
  Index begin = 0, end = 0;
  Index period = 0, from = 0, to = 0;

  /// The elements from `first` up to `last` along each axis.
  static constexpr Region of_box(const Dims& dims, const Dims& first, const Dims& last, Index element_bytes) {
    Region region{.end = element_bytes};
    Index stride = element_bytes;
#pragma GCC unroll 8
    for (int axis = dims.rank - 1; axis >= 0; stride *= dims[axis--]) {
      if (first[axis] >= last[axis]) return {};
      region.begin += first[axis] * stride;
      region.end += (last[axis] - 1) * stride;
      const Index period = dims[axis] * stride;
      const Index length = region.end - region.begin;
      // The period is that of the axis that leaves out the greatest share.
      if (axis > 0 && length < period &&
          (region.period == 0 || length / (period / region.period) < region.to - region.from))
        region = {region.begin, region.end, period, region.begin, region.end};
    }
    return region;
  }

  [[nodiscard]] constexpr Index bytes() const {
    return period == 0 ? end - begin : ((end - begin) / period + 1) * (to - from);
  }

  /// Covers this and `other`.
  [[nodiscard]] constexpr Region with(const Region& other) const {
    if (begin == end || other.begin == other.end) return begin == end ? other : *this;
    const auto least = [](Index a, Index b) { return a < b ? a : b; };
    const auto most = [](Index a, Index b) { return a < b ? b : a; };
    return {least(begin, other.begin), most(end, other.end), period == other.period ? period : 0,
            least(from, other.from), most(to, other.to)};
  }

  /// Copies at least these bytes, each to its own offset.
  void copy(const std::byte* source, std::byte* target) const {
    const auto run = [&](Index offset, Index length) {
      std::memcpy(target + offset, source + offset, static_cast<std::size_t>(length));
    };
    constexpr Index worth_skipping = 256;
    if (period - (to - from) < worth_skipping) return run(begin, end - begin);
    for (Index row = begin - (begin % period); row < end; row += period) run(row + from, to - from);
  }
};

}  // namespace weft::detail
