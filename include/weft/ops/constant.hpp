// Leaves for data that the program spells out: a constant table, or one number.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>

#include "weft/ops/callable.hpp"

namespace weft {
namespace detail {

/// The element type and the extents of a table, and where its elements begin. Arrays nest.
template <class Table, Index... Outer>
struct TableLayout {};

template <Element T, Index... Outer>
struct TableLayout<T, Outer...> {
  using detail_symbol = Symbol<T, Outer...>;
  static constexpr const T* data(const T& element) { return &element; }
};
template <class T, Index... Extents>
  requires(Shape<Extents...>::is_static)
struct TableLayout<Tensor<T, Extents...>> {
  using detail_symbol = Symbol<T, Extents...>;
  static constexpr const T* data(const Tensor<T, Extents...>& tensor) { return tensor.data(); }
};
template <class Row, std::size_t N, Index... Outer>
struct TableLayout<Row[N], Outer...> : TableLayout<Row, Outer..., Index{N}> {
  static constexpr auto data(const auto& rows) { return TableLayout<Row, Outer..., Index{N}>::data(rows[0]); }
};
template <class Row, std::size_t N, Index... Outer>
  requires(N > 0)
struct TableLayout<std::array<Row, N>, Outer...> : TableLayout<Row[N], Outer...> {};

template <class Table>
concept IsTable = requires { typename TableLayout<std::remove_cvref_t<Table>>::detail_symbol; };

}  // namespace detail

namespace op {

template <const auto& Table>
struct Constant : detail::Leaf<Constant<Table>> {
  static constexpr detail::Value build(detail::Builder& builder) {
    using namespace detail;
    using Layout = TableLayout<std::remove_cvref_t<decltype(Table)>>;
    using Result = typename Layout::detail_symbol;
    constexpr const auto* data = Layout::data(Table);
    return builder.table(dtype_of<typename Result::value_type>, data, builder.inputs(dims_in<Result>));
  }
};

struct Scalar : detail::Callable<Scalar> {
  static constexpr detail::Argument build(auto number) { return number; }
};

}  // namespace op

/// Constant data as a leaf of any graph. `Table` names a `constexpr` variable with static storage: a `Tensor`, a
/// `std::array` or a C array. Arrays may nest.
template <const auto& Table>
  requires detail::IsTable<decltype(Table)>
constexpr auto constant() {
  return op::Constant<Table>{}();
}

/// A number that weft's functions apply to, as in `x / sqrt(scalar(64.0F))`. Like any number, it takes the element type
/// of the tensor that it meets.
template <detail::Scalar N>
constexpr auto scalar(N number) {
  return op::Scalar{}(number);
}

}  // namespace weft
