// The routine that selects by rank, without sorting.
#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include "weft/graph/primitives/order.hpp"
#include "weft/graph/primitives/shortcut.hpp"

namespace weft::detail {

/// Puts the key of rank `k` in its place within `[begin, end)`, with none greater before it and none less after it.
template <class Arch>
[[gnu::noinline]] void place_key(std::uint64_t* keys, Index begin, Index end, Index k) {
  // Without branches, which random keys would mispredict half of the time.
  const auto partition = [&](std::uint64_t bound) {
    Index front = begin;
    for (Index i = begin; i < end; ++i) {
      const std::uint64_t key = keys[i];
      keys[i] = keys[front];
      keys[front] = key;
      front += key < bound ? 1 : 0;
    }
    return front;
  };
  while (k > begin && k < end - 1) {
    const Index quarter = (end - begin) / 4;
    const std::uint64_t a = keys[begin + quarter];
    const std::uint64_t b = keys[end - 1 - quarter];
    const std::uint64_t pivot = std::max(std::min(a, b), std::min(std::max(a, b), keys[(begin + end) / 2]));
    if (const Index less = partition(pivot); less > begin) {
      (k < less ? end : begin) = less;
    } else {
      // The pivot is the least. Only NaN has the greatest key of all.
      begin = pivot == ~std::uint64_t{0} ? end : partition(pivot + 1);
      if (k < begin) return;
    }
  }
  std::swap(keys[k],
            k == begin ? *std::min_element(keys + begin, keys + end) : *std::max_element(keys + begin, keys + end));
}

/// Finds elements of a line by their rank, without changing it and without scratch memory. It counts the line's keys
/// in ever narrower ranges, until the range that holds the rank fits on the stack.
template <std::floating_point T, class Arch>
class RankFinder {
 public:
  // NOLINTNEXTLINE(*-member-init): the keys are written before they are read
  RankFinder(const T* line, Index length) : line_(line), length_(length) {}

  T find(Index rank) {
    if (rank < 0 || rank >= length_) return std::numeric_limits<T>::quiet_NaN();
    if (rank < below_ || rank >= below_ + count_) narrow_to(rank);
    if (count_ > room) return value_of(low_);
    const Index k = rank - below_;
    if (k != placed_) place_key<Arch>(keys_, k > placed_ ? placed_ + 1 : 0, k > placed_ ? count_ : placed_, k);
    placed_ = k;
    return value_of(keys_[k]);
  }

 private:
  using Word = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  static constexpr Index room = 2048;
  static constexpr int digit_bits = 11;
  static constexpr Word sign = Word{1} << (8 * sizeof(T) - 1);

  static T value_of(std::uint64_t key) {
    const auto word = static_cast<Word>(key);
    return std::bit_cast<T>((word & sign) != 0 ? word ^ sign : ~word);
  }

  void narrow_to(Index rank) {
    low_ = 0;
    below_ = 0;
    count_ = length_;
    placed_ = -1;
    int bits = 8 * sizeof(T);  // The range has 2^bits keys.
    while (count_ > room && bits > 0) {
      const int taken = std::min(bits, digit_bits);
      bits -= taken;
      // Keys out of range take turns among spare counters, so that they do not wait for each other.
      const std::uint64_t digits = std::uint64_t{1} << taken;
      Index counts[(1 << digit_bits) + 8]{};
      for (Index i = 0; i < length_; ++i)
        ++counts[std::min((sort_key(line_[i]) - low_) >> bits, digits + static_cast<std::uint64_t>(i) % 8)];
      std::uint64_t digit = 0;
      while (below_ + counts[digit] <= rank) below_ += counts[digit++];
      low_ += digit << bits;
      count_ = counts[digit];
    }
    if (count_ > room) return;
    const std::uint64_t span = bits == 0 ? 0 : ~std::uint64_t{0} >> (64 - bits);
    for (Index i = 0, held = 0; held < count_; ++i) {
      keys_[held] = sort_key(line_[i]);
      held += keys_[held] - low_ <= span ? 1 : 0;
    }
  }

  const T* line_;
  Index length_;
  std::uint64_t low_ = 0;        // the least key of the range
  Index below_ = 0, count_ = 0;  // the elements under the range, and in it
  Index placed_ = -1;            // the key that is in its place
  std::uint64_t keys_[room];
};

namespace prim {

/// Its operands are lines along the last axis, and some int64 ranks for each. A rank out of range gives NaN.
struct OrderStatistics : BinaryShortcut, OnFloats {
  static constexpr const char* name = "order_statistics";
  static constexpr Index most_ranks = 8;  // For more, sorting once is quicker.
  static constexpr Bits on_batch(Bits setting) { return setting; }

  static constexpr bool fits(const RoutineCall& call) {
    const RoutineCall::Array& x = call.operands[0];
    const RoutineCall::Array& ranks = call.operands[1];
    const int last = x.dims.rank - 1;
    return !is_storage_only(x.dtype) && last >= 0 && ranks.dtype == DType::i64 && call.result.dtype == x.dtype &&
           ranks.dims == with_extent(x.dims, last, ranks.dims[last]) && call.result.dims == ranks.dims &&
           ranks.dims[last] <= most_ranks;
  }

  template <class T, class Arch>
  static void run(const RoutineCall& call) {
    if constexpr (std::floating_point<T>) {
      const int last = call.result.dims.rank - 1;
      const Lines results(call.result.dims, last);
      const Index length = call.operands[0].dims[last];
      for (Index line = 0; line < results.outer && results.length > 0; ++line) {
        RankFinder<T, Arch> finder(static_cast<const T*>(call.operands[0].data) + line * length, length);
        for (Index i = line * results.length; i < (line + 1) * results.length; ++i)
          static_cast<T*>(call.result.data)[i] = finder.find(static_cast<const Index*>(call.operands[1].data)[i]);
      }
    }
  }
};

}  // namespace prim
}  // namespace weft::detail
