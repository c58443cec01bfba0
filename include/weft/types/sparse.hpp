// A tensor that stores only some of its entries, as a list of coordinates.
#pragma once

#include <ostream>
#include <string>
#include <type_traits>
#include <utility>

#include "weft/types/operands.hpp"
#include "weft/types/print.hpp"
#include "weft/weft.hpp"

namespace weft::types {
namespace detail {

/// The number of axes of a sparse value.
template <class S>
inline constexpr int sparse_rank = static_cast<int>(extents_of<decltype(S::dense_shape)>[0]);

template <int Axis>
constexpr auto dense_extent(const auto& sparse) {
  return weft::cast<Index>(weft::slice(sparse.dense_shape, at<Axis>()));
}

/// The indices as `Index`, provided that they are sound. `validate` never sees a value that is lazy or traced.
constexpr auto checked_indices(const auto& sparse) {
  const auto indices = weft::expect<"Sparse", "there must be one row of indices for each value">(
      weft::extent<0>(sparse.indices) == weft::extent<0>(sparse.values), weft::cast<Index>(sparse.indices));
  return weft::expect<"Sparse", "an index lies outside the dense shape">(
      weft::all(indices >= 0 && indices < weft::cast<Index>(sparse.dense_shape)), indices);
}

/// The positions at which a vector of bools is true, in order.
constexpr auto positions_of(const auto& flags) {
  const auto count = weft::sum(flags);
  // The other positions go to one spare place at the end.
  const auto places = weft::where(flags, weft::cumsum(flags) - 1, count);
  const auto all = weft::arange(weft::extent<0>(flags));
  return weft::slice(weft::scatter_add(weft::zeros<Index, dyn>(count + 1), places, all), upto<-1>());
}

inline constexpr auto densify = weft::compile([]<class S>(const S& sparse) {
  return [&]<int... Axis>(std::integer_sequence<int, Axis...>) {
    const auto indices = detail::checked_indices(sparse);
    auto flat = weft::zeros_like(weft::slice(indices, whole, at<0>()));
    ((flat = flat * detail::dense_extent<Axis>(sparse) + weft::slice(indices, whole, at<Axis>())), ...);
    const auto blank = weft::zeros<ElementOf<decltype(S::values)>, (static_cast<void>(Axis), dyn)...>(
        detail::dense_extent<Axis>(sparse)...);
    return weft::reshape<(static_cast<void>(Axis), dyn)...>(
        weft::scatter_add(weft::reshape<dyn>(blank), flat, sparse.values), detail::dense_extent<Axis>(sparse)...);
  }(std::make_integer_sequence<int, sparse_rank<S>>{});
});

/// "(1, 2)" for `count` integers that lie `stride` apart.
template <class T>
std::string coordinates_text(const T* first, Index count, Index stride) {
  std::string text;
  for (Index i = 0; i < count; ++i) text += (i == 0 ? "" : ", ") + std::to_string(first[i * stride]);
  return '(' + text + ')';
}

}  // namespace detail

/// A tensor of shape `dense_shape` that is zero but for `values[k]` at `indices[k]`. The entries may come in any order,
/// and those with the same indices add up. The rank is static: the shapes are (n), (n, rank) and (rank).
template <class Values, class Indices, class Shape>
struct Sparse {
  Values values;
  Indices indices;
  Shape dense_shape;
  static constexpr bool derivative_keeps_indices = true;

  /// Other values, of which there are as many, at the same places.
  template <detail::Plain Others>
  [[nodiscard]] constexpr auto with_values(Others&& others) const {
    return weft::rebuild(*this, std::forward<Others>(others), indices, dense_shape);
  }

  [[nodiscard]] constexpr auto to_dense() const { return detail::densify(*this); }

  void validate() const {
    static_assert(Values::rank == 1 && Indices::rank == 2 && Shape::rank == 1 && detail::sparse_rank<Sparse> > 0 &&
                      detail::Integer<detail::ElementOf<Indices>> && detail::Integer<detail::ElementOf<Shape>>,
                  "weft: Sparse: the values, the indices and the dense shape must have the shapes (n), (n, rank) and "
                  "(rank), with a static rank above 0, and the last two must hold integers.");
    const Index rank = dense_shape.size();
    const auto shape = [&] { return detail::coordinates_text(dense_shape.data(), rank, dense_shape.stride(0)); };
    detail::require(indices.extent(0) == values.size() && indices.extent(1) == rank, [&] {
      return "Sparse: the indices have shape " + detail::shape_text(indices) + ", but there are " +
             std::to_string(values.size()) + " values, and the dense shape is " + shape();
    });
    for (Index axis = 0; axis < rank; ++axis) {
      const auto extent = static_cast<Index>(dense_shape.data()[axis * dense_shape.stride(0)]);
      detail::require(extent >= 0, [&] { return "Sparse: the dense shape " + shape() + " has a negative extent"; });
      for (Index k = 0; k < values.size(); ++k) {
        const auto* const entry = indices.data() + (k * indices.stride(0));
        const auto index = static_cast<Index>(entry[axis * indices.stride(1)]);
        detail::require(index >= 0 && index < extent, [&] {
          return "Sparse: entry " + std::to_string(k) + " is at " +
                 detail::coordinates_text(entry, rank, indices.stride(1)) + ", outside the dense shape " + shape();
        });
      }
    }
  }

  WEFT_EXTENSION_TYPE(Sparse, "weft.Sparse", values, indices, dense_shape);
};

namespace detail {

inline constexpr auto sparsify = weft::compile([]<class X>(const X& dense) {
  return [&]<int... Axis>(std::integer_sequence<int, Axis...>) {
    const auto flat = weft::reshape<dyn>(dense);
    const auto positions = detail::positions_of(flat != ElementOf<X>{});
    const auto coordinate = [&]<int Own>(std::integral_constant<int, Own>) {
      auto rest = positions;
      ((rest = Axis > Own ? rest / weft::extent<Axis>(dense) : rest), ...);
      return rest % weft::extent<Own>(dense);
    };
    return Sparse{weft::gather(flat, positions), weft::stack<1>(coordinate(std::integral_constant<int, Axis>{})...),
                  weft::stack(weft::extent<Axis>(dense)...)};
  }(std::make_integer_sequence<int, X::rank>{});
});

}  // namespace detail

/// The entries that are not zero, in row-major order.
template <detail::Plain Dense>
  requires(detail::rank_of<Dense> >= 1)
[[nodiscard]] constexpr auto sparse_from_dense(const Dense& dense) {
  return detail::sparsify(dense);
}

/// Prints `Sparse(shape=(2, 3), [(0, 1): 5, (1, 2): 7])`.
template <detail::Evaluable Values, detail::Evaluable Indices, detail::Evaluable Shape>
std::ostream& operator<<(std::ostream& out, const Sparse<Values, Indices, Shape>& sparse) {
  const auto x = detail::validated(sparse);
  const Index rank = x.dense_shape.size();
  out << "Sparse(shape=" << detail::coordinates_text(x.dense_shape.data(), rank, 1) << ", ";
  detail::print_list(out, x.values.size(), x.values.size() > detail::most_printed, [&](Index k) {
    out << detail::coordinates_text(x.indices.data() + (k * rank), rank, 1) << ": ";
    detail::print_element(out, x.values, k);
  });
  return out << ')';
}

}  // namespace weft::types
