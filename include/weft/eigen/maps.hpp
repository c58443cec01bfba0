// Lends the elements of tensors and views to Eigen.
#pragma once

#include <Eigen/Core>
#include <type_traits>
#include <utility>

#include "weft/eigen/scalars.hpp"
#include "weft/eigen/tensor_names.hpp"
#include "weft/tensor/concepts.hpp"

namespace weft {
namespace detail {

/// Its elements outlive the expression that names it.
template <class X>
concept Lasting = Stored<X> && (std::is_lvalue_reference_v<X> || is_view<X>);

/// `Plain`, read-only if the elements behind `Pointer` are.
template <class Pointer, class Plain>
using ConstLike = std::conditional_t<std::is_const_v<std::remove_pointer_t<Pointer>>, const Plain, Plain>;

constexpr int eigen_extent(Index extent) {
  return std::in_range<int>(extent) ? static_cast<int>(extent) : Eigen::Dynamic;
}

}  // namespace detail

/// An `Eigen::Map` of a tensor or a view, with its static extents and its strides. Rank 1 gives a column vector.
template <detail::Lasting X, class Plain = std::remove_cvref_t<X>>
  requires(Plain::rank == 1 || Plain::rank == 2)
[[nodiscard]] auto as_eigen(X&& x) {
  auto* const data = detail::to_eigen(x.data());
  constexpr int rows = detail::eigen_extent(Plain::shape_type::dims[0]);
  constexpr int columns = Plain::rank == 1 ? 1 : detail::eigen_extent(Plain::shape_type::dims[1]);
  constexpr bool is_column = columns == 1 && rows != 1;  // Eigen insists that one be column-major.
  using Matrix =
      detail::ConstLike<decltype(data), Eigen::Matrix<detail::ToEigen<typename Plain::value_type>, rows, columns,
                                                      is_column ? Eigen::ColMajor : Eigen::RowMajor>>;
  const Index width = Plain::rank == 1 ? 1 : x.extent(-1);
  if constexpr (detail::Dense<X>) {
    return Eigen::Map<Matrix>(data, x.extent(0), width);
  } else {
    using Strides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
    return Eigen::Map<Matrix, Eigen::Unaligned, Strides>(data, x.extent(0), width,
                                                         Strides(x.stride(0), x.stride(is_column ? 0 : -1)));
  }
}

/// A row-major `Eigen::TensorMap` of a tensor or a dense view. Include <unsupported/Eigen/CXX11/Tensor> to call it.
template <detail::Lasting X, class Plain = std::remove_cvref_t<X>>
  requires detail::Dense<X>
[[nodiscard]] auto as_eigen_tensor(X&& x) {
  auto* const data = detail::to_eigen(x.data());
  using Array = Eigen::Tensor<detail::ToEigen<typename Plain::value_type>, Plain::rank, Eigen::RowMajor, Eigen::Index>;
  using Map = Eigen::TensorMap<detail::ConstLike<decltype(data), Array>, Eigen::Unaligned, Eigen::MakePointer>;
  return [&]<int... Axis>(std::integer_sequence<int, Axis...>) {
    return Map(data, x.extent(Axis)...);
  }(std::make_integer_sequence<int, Plain::rank>{});
}

}  // namespace weft
