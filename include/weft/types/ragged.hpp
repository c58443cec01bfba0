// Rows of different lengths, stored end to end.
#pragma once

#include <ostream>
#include <string>
#include <utility>

#include "weft/graph/primitives/repeat_runs.hpp"
#include "weft/types/operands.hpp"
#include "weft/types/print.hpp"
#include "weft/weft.hpp"

namespace weft::types {
namespace detail {

constexpr auto lengths_between(const auto& offsets) {
  return weft::slice(offsets, from<1>()) - weft::slice(offsets, upto<-1>());
}

/// The offsets as `Index`, provided that they are sound. `validate` never sees a value that is lazy or traced.
constexpr auto checked_offsets(const auto& ragged) {
  const auto offsets = weft::cast<Index>(ragged.offsets);
  const auto sound = weft::slice(offsets, at<0>()) == 0 && weft::all(detail::lengths_between(offsets) >= 0) &&
                     weft::slice(offsets, at<-1>()) == weft::extent<0>(ragged.values);
  return weft::expect<"Ragged", "the offsets must rise from 0 to the number of values">(sound, offsets);
}

/// The row of each of `count` values.
struct IdsBetween : weft::detail::Callable<IdsBetween> {
  static constexpr weft::detail::Value build(auto offsets, auto count) {
    return weft::detail::ids_of_runs(offsets, weft::detail::size_of(count));
  }
};

// These use an operand several times, which in an expression would compute it as often. So they are compiled
// functions: on tensors they run at once, and on symbols they join the caller's graph.

inline constexpr auto row_ids = weft::compile(
    [](const auto& ragged) { return IdsBetween{}(detail::checked_offsets(ragged), weft::extent<0>(ragged.values)); });

inline constexpr auto padded_rows = weft::compile([]<class R>(const R& ragged, const auto& fill) {
  using T = ElementOf<decltype(R::values)>;
  const auto offsets = detail::checked_offsets(ragged);
  const auto width = weft::max(weft::pad<0, 1>(detail::lengths_between(offsets)));
  const auto positions = weft::expand_dims<1>(weft::slice(offsets, upto<-1>())) + weft::arange(width);
  const auto inside = positions < weft::expand_dims<1>(weft::slice(offsets, from<1>()));
  // The fill goes after the last value, where every position past the end of a row then reads it.
  const auto blank = weft::cast<T>(weft::sum<0>(weft::slice(ragged.values, upto<0>()), keepdims));
  const auto values = weft::concat(ragged.values, weft::where(true, fill, blank));
  return weft::gather(values, weft::where(inside, positions, weft::extent<0>(ragged.values)));
});

}  // namespace detail

/// Row `i` is `values[offsets[i]:offsets[i + 1]]`. Further axes of the values have the same extents in every row.
template <class Values, class Offsets>
struct Ragged {
  Values values;
  Offsets offsets;
  static constexpr bool derivative_keeps_indices = true;

  [[nodiscard]] constexpr auto row_count() const { return weft::extent<0>(offsets) - 1; }

  [[nodiscard]] constexpr auto row_lengths() const { return detail::lengths_between(detail::checked_offsets(*this)); }

  /// The row that each value is in.
  [[nodiscard]] constexpr auto row_ids() const { return detail::row_ids(*this); }

  /// The same rows of other values, of which there are as many.
  template <detail::Plain Others>
  [[nodiscard]] constexpr auto with_values(Others&& others) const {
    return weft::rebuild(*this, std::forward<Others>(others), offsets);
  }

  /// The rows, each made as long as the longest with `fill`.
  template <detail::Plain Fill = bool>
  [[nodiscard]] constexpr auto to_dense(const Fill& fill = false) const {
    return detail::padded_rows(*this, fill);
  }

  void validate() const {
    static_assert(Values::rank > 0 && Offsets::rank == 1 && detail::Integer<detail::ElementOf<Offsets>>,
                  "weft: Ragged: the values need an axis, and the offsets must be a vector of integers.");
    using std::to_string;
    const auto offset = [&](Index i) { return static_cast<Index>(offsets.data()[i * offsets.stride(0)]); };
    const Index rows = offsets.size() - 1;
    detail::require(rows >= 0, [] { return "Ragged: there are no offsets. Even without rows there is one, 0"; });
    detail::require(offset(0) == 0, [&] { return "Ragged: the first offset is " + to_string(offset(0)) + ", not 0"; });
    for (Index row = 0; row < rows; ++row)
      detail::require(offset(row) <= offset(row + 1), [&] {
        return "Ragged: row " + to_string(row) + " begins at offset " + to_string(offset(row)) + ", but ends at " +
               to_string(offset(row + 1));
      });
    detail::require(offset(rows) == values.extent(0), [&] {
      return "Ragged: the last offset is " + to_string(offset(rows)) + ", but the values have shape " +
             detail::shape_text(values);
    });
  }

  WEFT_EXTENSION_TYPE(Ragged, "weft.Ragged", values, offsets);
};

namespace detail {

constexpr auto offsets_for(const auto& lengths) { return weft::pad<1, 0>(weft::cumsum(weft::cast<Index>(lengths))); }

/// Makes one axis of the first two.
template <class T, Index Rows, Index Width, Index... Rest>
constexpr auto merge_rows(const Symbol<T, Rows, Width, Rest...>& x) {
  return [&]<int... Axis>(std::integer_sequence<int, Axis...>) {
    const auto merged = weft::reshape<dyn, (static_cast<void>(Rest), dyn)...>(
        x, weft::extent<0>(x) * weft::extent<1>(x), weft::extent<Axis + 2>(x)...);
    return Symbol<T, dyn, Rest...>(merged);
  }(std::make_integer_sequence<int, sizeof...(Rest)>{});
}

inline constexpr auto split_by_lengths = weft::compile([](const auto& values, const auto& lengths) {
  const auto offsets = detail::offsets_for(lengths);
  const auto sound =
      weft::all(weft::cast<Index>(lengths) >= 0) && weft::slice(offsets, at<-1>()) == weft::extent<0>(values);
  return Ragged{
      values,
      weft::expect<"ragged_from_lengths", "the lengths must not be negative, and must add up to the number of values">(
          sound, offsets)};
});

inline constexpr auto trim_rows = weft::compile([](const auto& dense, const auto& given) {
  const auto width = weft::extent<1>(dense);
  const auto lengths = weft::expect<"ragged_from_dense", "there must be one length for each row">(
      weft::extent<0>(given) == weft::extent<0>(dense), weft::cast<Index>(given));
  const auto offsets =
      detail::offsets_for(weft::expect<"ragged_from_dense", "a length is negative, or more than a row holds">(
          weft::all(lengths >= 0 && lengths <= width), lengths));
  const auto count = weft::slice(offsets, at<-1>());
  const auto ids = IdsBetween{}(offsets, count);
  const auto columns = weft::arange(count) - weft::gather(offsets, ids);
  return Ragged{weft::gather(detail::merge_rows(dense), (ids * width) + columns), offsets};
});

template <class X>
concept Lengths = Plain<X> && rank_of<X> == 1 && Integer<ElementOf<X>>;

}  // namespace detail

/// The values, cut into rows of the given lengths.
template <detail::Plain Values, detail::Lengths Lengths>
  requires(detail::rank_of<Values> >= 1)
[[nodiscard]] constexpr auto ragged_from_lengths(const Values& values, const Lengths& lengths) {
  return detail::split_by_lengths(values, lengths);
}

/// The first `lengths[i]` entries of each row `i`.
template <detail::Plain Dense, detail::Lengths Lengths>
  requires(detail::rank_of<Dense> >= 2)
[[nodiscard]] constexpr auto ragged_from_dense(const Dense& dense, const Lengths& lengths) {
  return detail::trim_rows(dense, lengths);
}

/// Prints `[[1, 2], [], [3]]`.
template <detail::Evaluable Values, detail::Evaluable Offsets>
std::ostream& operator<<(std::ostream& out, const Ragged<Values, Offsets>& ragged) {
  const auto x = detail::validated(ragged);
  const bool summarise = x.values.size() + x.row_count() > detail::most_printed;
  const auto element = [&](Index offset) { detail::print_element(out, x.values, offset); };
  detail::print_list(out, x.row_count(), summarise, [&](Index row) {
    const auto begin = static_cast<Index>(x.offsets(row));
    detail::print_list(out, static_cast<Index>(x.offsets(row + 1)) - begin, summarise, [&](Index i) {
      detail::print_nested(out, x.values, 1, (begin + i) * x.values.stride(0), element);
    });
  });
  return out;
}

}  // namespace weft::types

/// The elements of a ragged value are its rows, which are plain tensors.
template <class Values, class Offsets>
struct weft::BatchEncoder<weft::types::Ragged<Values, Offsets>> {
  static constexpr auto size(const auto& batch) { return batch.row_count(); }

  static constexpr auto unbatch(const auto& batch, auto i) {
    const auto begin = weft::cast<Index>(weft::slice(batch.offsets, at(i)));
    const auto end = weft::cast<Index>(weft::slice(batch.offsets, at(i + 1)));
    const auto sound = 0 <= begin && begin <= end && end <= weft::extent<0>(batch.values);
    return weft::slice(weft::expect<"Ragged", "a row lies outside the values">(sound, batch.values), range(begin, end));
  }
};
