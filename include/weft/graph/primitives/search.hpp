// The routines that look values up in a sorted table.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "weft/graph/primitives/shortcut.hpp"
#include "weft/graph/primitives/traits.hpp"

namespace weft::detail {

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

}  // namespace prim
}  // namespace weft::detail
