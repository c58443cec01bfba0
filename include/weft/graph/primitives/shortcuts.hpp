// Routines that are quicker than their formulas on a processor: selecting by a mask or by rank, searching,
// interpolating, and running products. Each has its formula as its last operand, for derivatives, HLO and the GPU.
//
// Those with a mask or a table take no batch of them, so `vmap` calls them once for each sample.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "weft/graph/primitives/order.hpp"
#include "weft/simd/compress.hpp"

namespace weft::detail {

/// `formula`, which the routine `Op` computes from the other operands.
template <class Op, std::same_as<Value>... X>
constexpr Value with_shortcut(Value formula, Bits setting, X... operands) {
  return routine<Op>(formula.dtype(), formula.shape(), setting, operands..., formula);
}

/// Stays out of line, so that element types share it.
template <class Arch>
[[gnu::noinline]] void compress_lines(const RoutineCall& call, Index element_bytes) {
  const Lines lines(call.operands[0].dims, static_cast<int>(call.setting));
  const Index wanted = call.result.dims[static_cast<int>(call.setting)];
  const Index bytes = lines.inner * element_bytes;
  const auto* const mask = static_cast<const std::uint8_t*>(call.operands[1].data);
  for (Index outer = 0; outer < lines.outer && wanted * bytes > 0; ++outer) {
    const std::byte* const from = static_cast<const std::byte*>(call.operands[0].data) + outer * lines.length * bytes;
    std::byte* const to = static_cast<std::byte*>(call.result.data) + outer * wanted * bytes;
    Index i = 0;
    Index kept = 0;
    const auto take_blocks = [&]<Index Bytes>(std::integral_constant<Index, Bytes>) {
      for (; i + 16 <= lines.length && kept + 16 <= wanted; i += 16)
        kept += simd::copy_some_of_16<std::size_t{Bytes}, Arch>(from + i * Bytes, mask + i, to + kept * Bytes);
    };
    if (bytes == 1) take_blocks(std::integral_constant<Index, 1>{});
    if (bytes == 2) take_blocks(std::integral_constant<Index, 2>{});
    if (bytes == 4) take_blocks(std::integral_constant<Index, 4>{});
    if (bytes == 8) take_blocks(std::integral_constant<Index, 8>{});
    for (; i < lines.length && kept < wanted; ++i) {
      const auto* const next = std::memchr(mask + i, 1, static_cast<std::size_t>(lines.length - i));
      if (next == nullptr) break;
      i = static_cast<const std::uint8_t*>(next) - mask;
      std::copy_n(from + i * bytes, bytes, to + kept++ * bytes);
    }
    std::fill(to + kept * bytes, to + wanted * bytes, std::byte{});  // Only a damaged file asks for more than it marks.
  }
}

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

/// Finds how many elements of a sorted table are less than a value, or if `Right`, not greater. NaNs come last.
template <bool Right, class T, class Arch>
class SortedTable {
 public:
  SortedTable(const T* table, Index size)
      : table_(table), size_(size), numbers_(std::partition_point(table, table + size, is_number) - table) {}

  /// Calls `found(i, place)` for each value. Values often come in order, so it tries just after the last place first.
  void search(const T* values, Index count, const auto& found) const {
    Index places[block];
    Index place = 0;
    for (Index i = 0, searched = 0; i < count; ++i) {
      if (i >= searched && !walks_to(values[i], place)) {
        searched = std::min(i + block, count);
        bisect(values + i, searched - i, places + block - (searched - i));
      }
      if (i < searched) place = places[block - (searched - i)];
      found(i, is_number(values[i]) ? place : Right ? size_ : numbers_);
    }
  }

 private:
  static constexpr Index block = 16;

  static bool is_before(T element, T value) { return Right ? element <= value : element < value; }
  static bool is_number(T x) { return x == x; }  // NOLINT(misc-redundant-expression)

  bool walks_to(T value, Index& place) const {
    if (place > 0 && !is_before(table_[place - 1], value)) return false;
    for (int steps = 0; place < numbers_ && is_before(table_[place], value); ++place)
      if (++steps > 8) return false;
    return true;
  }

  /// The searches go in step and without branches, so that their loads overlap.
  [[gnu::noinline]] void bisect(const T* values, Index count, Index* places) const {
    std::fill_n(places, count, 0);
    for (Index length = numbers_; length > 0; length /= 2) {
      const Index step = (length + 1) / 2;
      const T* const middle = table_ + step - 1;
      for (Index i = 0; i < count; ++i) places[i] += step & -Index{is_before(middle[places[i]], values[i])};
    }
  }

  const T* table_;
  Index size_;
  Index numbers_;  // the elements before the first NaN
};

/// The line through two points, at an `x` between them. Beside an infinity it has NumPy's fallbacks.
template <std::floating_point T, class Arch>
T line_through(T x0, T y0, T x1, T y1, T x) {
  if (x == x0) return y0;
  const T slope = (y1 - y0) / (x1 - x0);
  const T y = slope * (x - x0) + y0;
  return !std::isnan(y) ? y : y0 == y1 ? y0 : slope * (x - x1) + y1;
}

namespace prim {

/// The base of a shortcut with two operands before its formula.
struct BinaryShortcut {
  static constexpr const char* hlo = "$2";
  static constexpr bool is_shortcut = true;
  static constexpr bool may_fail = false;

  static constexpr auto derivative(auto g, auto /*y*/, auto /*first*/, auto /*second*/, auto /*formula*/) {
    return std::array<decltype(g), 3>{{{}, {}, g}};
  }
};

/// Its operands are an array, and a bool for each position along an axis. Its setting is the axis.
struct Compress : BinaryShortcut, OnAnyType {
  static constexpr const char* name = "compress";

  static constexpr bool fits(const RoutineCall& call) {
    const RoutineCall::Array& x = call.operands[0];
    const RoutineCall::Array& mask = call.operands[1];
    if (call.setting >= static_cast<Bits>(x.dims.rank)) return false;
    const auto axis = static_cast<int>(call.setting);
    return mask.dtype == DType::boolean && mask.dims == Dims{x.dims[axis]} && call.result.dtype == x.dtype &&
           call.result.dims == with_extent(x.dims, axis, call.result.dims[axis]);
  }

  template <class T, class Arch>
  static void run(const RoutineCall& call) {
    compress_lines<Arch>(call, sizeof(T));
  }
};

/// Its operands are lines along the last axis, and some int64 ranks for each. A rank out of range gives NaN.
struct OrderStatistics : BinaryShortcut, OnFloats {
  static constexpr const char* name = "order_statistics";
  static constexpr Bits on_batch(Bits setting) { return setting; }

  static constexpr bool fits(const RoutineCall& call) {
    const RoutineCall::Array& x = call.operands[0];
    const RoutineCall::Array& ranks = call.operands[1];
    const int last = x.dims.rank - 1;
    return !is_storage_only(x.dtype) && last >= 0 && ranks.dtype == DType::i64 && call.result.dtype == x.dtype &&
           ranks.dims == with_extent(x.dims, last, ranks.dims[last]) && call.result.dims == ranks.dims;
  }

  template <class T, class Arch>
  static void run(const RoutineCall& call) {
    if constexpr (std::floating_point<T>) {
      const int last = call.result.dims.rank - 1;
      const Lines results(call.result.dims, last);
      const Index length = call.operands[0].dims[last];
      for (Index line = 0; line < results.outer; ++line) {
        RankFinder<T, Arch> finder(static_cast<const T*>(call.operands[0].data) + line * length, length);
        for (Index i = line * results.length; i < (line + 1) * results.length; ++i)
          static_cast<T*>(call.result.data)[i] = finder.find(static_cast<const Index*>(call.operands[1].data)[i]);
      }
    }
  }
};

/// Its operands are a sorted vector, and the values to place in it. Its setting is 1 to place them after their equals.
struct Searchsorted : BinaryShortcut {
  static constexpr const char* name = "searchsorted";
  template <class T>
  static constexpr bool accepts = OneOf<T, std::int64_t, std::uint64_t, float, double>;

  static constexpr bool fits(const RoutineCall& call) {
    const RoutineCall::Array& table = call.operands[0];
    const RoutineCall::Array& values = call.operands[1];
    return !is_storage_only(table.dtype) && table.dims.rank == 1 && values.dtype == table.dtype &&
           call.result.dtype == DType::i64 && call.result.dims == values.dims;
  }

  template <class T, class Arch>
  static void run(const RoutineCall& call) {
    if constexpr (accepts<T>) {
      const auto search = [&]<bool Right>(std::bool_constant<Right>) {
        SortedTable<Right, T, Arch>(static_cast<const T*>(call.operands[0].data), call.operands[0].dims[0])
            .search(static_cast<const T*>(call.operands[1].data), checked_size(name, call.result.dims, 1),
                    [places = static_cast<Index*>(call.result.data)](Index i, Index place) { places[i] = place; });
      };
      call.setting != 0 ? search(std::true_type{}) : search(std::false_type{});
    }
  }
};

/// Its operands are the values, and the two coordinates of some points. Beyond those it is level.
struct Interp : OnFloats {
  static constexpr const char* name = "interp";
  static constexpr const char* hlo = "$3";
  static constexpr bool is_shortcut = true;
  static constexpr bool may_fail = false;

  static constexpr bool fits(const RoutineCall& call) {
    const auto& [x, xp, fp, formula] = call.operands;
    return !is_storage_only(x.dtype) && xp.dtype == x.dtype && fp.dtype == x.dtype && call.result.dtype == x.dtype &&
           xp.dims.rank == 1 && xp.dims[0] > 0 && fp.dims == xp.dims && call.result.dims == x.dims;
  }

  template <class T, class Arch>
  static void run(const RoutineCall& call) {
    if constexpr (std::floating_point<T>) {
      const T* const x = static_cast<const T*>(call.operands[0].data);
      const T* const xp = static_cast<const T*>(call.operands[1].data);
      const T* const fp = static_cast<const T*>(call.operands[2].data);
      T* const y = static_cast<T*>(call.result.data);
      const Index n = call.operands[1].dims[0];
      SortedTable<true, T, Arch>(xp, n).search(x, checked_size(name, call.result.dims, 1), [=](Index i, Index j) {
        if (j > 0 && j < n)
          y[i] = line_through<T, Arch>(xp[j - 1], fp[j - 1], xp[j], fp[j], x[i]);
        else
          y[i] = std::isnan(x[i]) ? x[i] : fp[j == 0 ? 0 : n - 1];
      });
    }
  }

  static constexpr auto derivative(auto g, auto /*y*/, auto /*x*/, auto /*xp*/, auto /*fp*/, auto /*formula*/) {
    return std::array<decltype(g), 4>{{{}, {}, {}, g}};
  }
};

/// Its setting is the axis.
struct Cumprod {
  static constexpr const char* name = "cumprod";
  static constexpr const char* hlo = "$1";
  static constexpr bool is_shortcut = true;
  static constexpr bool may_fail = false;
  template <class T>
  static constexpr bool accepts = Searchsorted::accepts<T>;
  static constexpr Bits on_batch(Bits setting) { return setting + 1; }

  static constexpr bool fits(const RoutineCall& call) {
    const RoutineCall::Array& x = call.operands[0];
    return !is_storage_only(x.dtype) && call.setting < static_cast<Bits>(x.dims.rank) && call.result.dims == x.dims &&
           call.result.dtype == x.dtype;
  }

  template <class T, class Arch>
  static void run(const RoutineCall& call) {
    if constexpr (accepts<T>) {
      const Lines lines(call.result.dims, static_cast<int>(call.setting));
      const Index size = lines.length * lines.inner;
      for (Index outer = 0; outer < lines.outer && size > 0; ++outer) {
        const T* const x = static_cast<const T*>(call.operands[0].data) + outer * size;
        T* const y = static_cast<T*>(call.result.data) + outer * size;
        std::copy_n(x, lines.inner, y);
        for (Index i = lines.inner; i < size; ++i) y[i] = Multiply::fold(y[i - lines.inner], x[i]);
      }
    }
  }

  static constexpr auto derivative(auto g, auto /*y*/, auto /*x*/, auto /*formula*/) {
    return std::array<decltype(g), 2>{{{}, g}};
  }
};

}  // namespace prim
}  // namespace weft::detail
