// Carries out one reduction of a kernel on tiles.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "weft/interpreter/program.hpp"

namespace weft::detail {

/// `count` is the length of the current tile, or 1 outside a vector loop.
class TileReducer {
 public:
  /// `turns` counts the additions to a partial sum.
  TileReducer(const TileReduction& reduction, const CoreCode& core, std::byte* registers, Index& turns)
      : own_(reduction), core_(core), registers_(registers), turns_(turns) {}

  [[nodiscard]] std::byte* total() const { return registers_ + own_.total; }

  void begin(int count) const {
    if (own_.across_lanes) {
      std::memcpy(total(), &own_.wide_identity, sizeof own_.wide_identity);
    } else {
      fill(total(), own_.wide, own_.wide_identity, count);
    }
    if (own_.blocked) restart(count);
  }

  void accumulate(TileOperands&& operands, int count) const {
    if (own_.across_lanes) return own_.fold != nullptr ? own_.fold(total(), operands, count) : halve(operands, count);
    std::byte* const sum = own_.blocked ? partial() : total();
    if (own_.add_product != nullptr) {
      operands.at[2] = sum;
      operands.varying |= 4U;
      own_.add_product(sum, operands, count);
    } else {
      own_.combine(sum, {{sum, operands.at[0]}, 1U | operands.varying << 1U}, count);
    }
    if (!own_.blocked || ++turns_ < block_turns) return;
    settle(count);
    restart(count);
  }

  /// Completes the total.
  void settle(int count) const {
    if (own_.blocked) add_partial(count);
  }

  /// Takes in the total of one part of a loop.
  void add_part(const std::byte* part) const {
    std::memcpy(spare(), part, sizeof(std::uint64_t));
    own_.combine_wide(total(), {{total(), spare()}, 3U}, 1);
  }

 private:
  /// Additions to one partial sum. 32 keeps even a sum of equal terms within 1e-6.
  static constexpr Index block_turns = 32;

  [[nodiscard]] std::byte* partial() const { return registers_ + own_.partial; }
  [[nodiscard]] std::byte* spare() const { return registers_ + own_.spare; }

  void fill(std::byte* to, DType type, const std::uint64_t& element, int count) const {
    for_type(core_.repeat, type)(to, {{reinterpret_cast<const std::byte*>(&element)}}, count);
  }
  void restart(int count) const {
    fill(partial(), own_.dtype, own_.identity, count);
    turns_ = 0;
  }
  void add_partial(int count) const {
    own_.widen(spare(), {{partial()}, 1U}, count);
    own_.combine_wide(total(), {{total(), spare()}, 3U}, count);
  }

  /// Folds a tile by any op: pads it to a power of two, and combines its halves until one element is left.
  void halve(const TileOperands& operands, int count) const {
    const Index bytes = bytes_of(own_.dtype);
    const auto padded = static_cast<int>(std::bit_ceil(static_cast<unsigned>(count)));
    const std::byte* from = operands.at[0];
    // On less than a granule, an op would read past the end of a tile that lies in a buffer.
    if (padded != count || operands.varying == 0 || count <= granule) {
      for_type(for_type(core_.cast, own_.dtype), own_.dtype)(partial(), operands, count);
      fill(partial() + count * bytes, own_.dtype, own_.identity, padded - count);
      from = partial();
    }
    for (int length = padded / 2; length > 0; length /= 2, from = partial())
      own_.combine(partial(), {{from, from + length * bytes}, 3U}, length);
    add_partial(1);
  }

  const TileReduction& own_;
  const CoreCode& core_;
  std::byte* registers_;
  Index& turns_;
};

}  // namespace weft::detail
