// Finds the tiles of one access during one run of a kernel, and has those that follow prefetched.
#pragma once

#include <cstddef>
#include <cstdint>

#include "weft/interpreter/program.hpp"

namespace weft::detail {

/// It holds the two innermost steps as numbers. Looking each up for each tile would take as long as a quick op on it.
class TileCursor {
 public:
  /// `buffer`, `counters` and `stream`, which may be null, must outlive it.
  TileCursor(const TileAccess& access, std::byte* const* buffer, const Index* sizes, const Index* counters,
             TileStream* stream)
      : buffer_(buffer),
        stream_(stream),
        start_(sizes[access.offset.start]),
        counters_{counters, counters},
        is_contiguous_(sizes[access.stride] == 1),
        has_more_(access.offset.parts.size() > 2) {
    for (int i = 0; i < 2 && i < access.offset.parts.size(); ++i) {
      counters_[i] = counters + access.offset.parts[i].depth;
      steps_[i] = sizes[access.offset.parts[i].step];
    }
  }

  /// Whether tile functions can work on the buffer itself.
  [[nodiscard]] WEFT_DETAIL_INLINE bool is_direct(int count) const { return is_contiguous_ && count % granule == 0; }
  /// Whether the address also depends on further loops, so that `offset` will not do.
  [[nodiscard]] WEFT_DETAIL_INLINE bool has_more() const { return has_more_; }
  [[nodiscard]] WEFT_DETAIL_INLINE Index offset() const {
    return start_ + *counters_[0] * steps_[0] + *counters_[1] * steps_[1];
  }

  /// The tile at an offset. Notes that what follows it will be wanted.
  [[nodiscard]] WEFT_DETAIL_INLINE std::byte* visit(Index offset, int bytes, int count) const {
    std::byte* const tile = *buffer_ + offset * bytes;
    if (stream_ != nullptr) {
      stream_->at = reinterpret_cast<std::uintptr_t>(tile) + static_cast<unsigned>(count * bytes);
      stream_->end = stream_->at + static_cast<unsigned>(count * bytes);
    }
    return tile;
  }

 private:
  std::byte* const* buffer_;
  TileStream* stream_;
  Index start_;
  const Index* counters_[2];  // NOLINT(modernize-use-default-member-init): they start from an argument
  Index steps_[2]{};
  bool is_contiguous_, has_more_;
};

}  // namespace weft::detail
