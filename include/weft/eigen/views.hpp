// Teaches `weft::view` Eigen's matrices, arrays and tensors.
#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "weft/eigen/scalars.hpp"
#include "weft/eigen/tensor_names.hpp"
#include "weft/tensor/view.hpp"

namespace weft::detail {

static_assert(Eigen::Dynamic == dyn);

/// A matrix or an array whose elements are in memory, and not an unevaluated expression.
template <class X>
concept EigenDense = requires(const X& x) {
  x.derived().rowStride();
  requires(X::Flags & Eigen::DirectAccessBit) != 0;
  requires Element<FromEigen<typename X::Scalar>>;
};

template <class Plain>
std::true_type owns_elements(const Eigen::PlainObjectBase<Plain>*);
/// It holds a copy of whatever it cannot refer to.
template <class Plain, int Options, class Stride>
std::true_type owns_elements(const Eigen::Ref<const Plain, Options, Stride>*);
std::false_type owns_elements(const void*);

template <class Plain>
std::true_type has_no_gaps(const Eigen::PlainObjectBase<Plain>*);
template <class Plain, int Options>
std::true_type has_no_gaps(const Eigen::Map<Plain, Options, Eigen::Stride<0, 0>>*);
std::false_type has_no_gaps(const void*);

/// A vector has rank 1. The view is dense where the type shows that, since dense views compile to faster kernels.
template <EigenDense X>
struct ViewAdapter<X> {
  static constexpr bool borrows = !decltype(owns_elements(std::declval<X*>()))::value;

  static auto view(auto& x) {
    auto* const data = from_eigen(x.data());
    using T = std::remove_pointer_t<decltype(data)>;
    constexpr bool is_contiguous = Index{X::InnerStrideAtCompileTime} == 1;
    constexpr Index rows = X::RowsAtCompileTime;
    constexpr Index columns = X::ColsAtCompileTime;
    constexpr bool rows_touch =
        decltype(has_no_gaps(&x))::value || (columns != dyn && columns == Index{X::OuterStrideAtCompileTime});
    if constexpr (X::IsVectorAtCompileTime != 0 && is_contiguous) {
      return View<T, X::SizeAtCompileTime>(data, {x.size()});
    } else if constexpr (X::IsVectorAtCompileTime != 0) {
      return StridedView<T, X::SizeAtCompileTime>(data, {x.size()}, {x.innerStride()});
    } else if constexpr (X::IsRowMajor != 0 && is_contiguous && rows_touch) {
      return View<T, rows, columns>(data, {x.rows(), x.cols()});
    } else {
      return StridedView<T, rows, columns>(data, {x.rows(), x.cols()}, {x.rowStride(), x.colStride()});
    }
  }
};

template <bool Borrows, int Options, Index... Extents>
struct EigenTensorAdapter {
  static constexpr bool borrows = Borrows;
  using OfMap = EigenTensorAdapter<true, Options, Extents...>;

  static auto view(auto& x) {
    auto* const data = from_eigen(x.data());
    using T = std::remove_pointer_t<decltype(data)>;
    Dims dims{Extents...};
    if constexpr (!Shape<Extents...>::is_static)
      for (int axis = 0; axis < dims.rank; ++axis) dims[axis] = x.dimensions()[static_cast<std::size_t>(axis)];
    if constexpr ((Options & Eigen::RowMajor) != 0 || sizeof...(Extents) < 2) {
      return View<T, Extents...>(data, dims);
    } else {
      Dims strides{1};
      for (int axis = 1; axis < dims.rank; ++axis) strides.push_back(strides[axis - 1] * dims[axis - 1]);
      return StridedView<T, Extents...>(data, dims, strides);
    }
  }
};

template <int Options, int... Axis>
auto adapter_of_rank(std::integer_sequence<int, Axis...>) -> EigenTensorAdapter<false, Options, (0 * Axis) + dyn...>;

template <class Scalar, int Rank, int Options, class IndexType>
  requires ViewElement<FromEigen<Scalar>> && (Rank <= max_rank)
struct ViewAdapter<Eigen::Tensor<Scalar, Rank, Options, IndexType>>
    : decltype(adapter_of_rank<Options>(std::make_integer_sequence<int, Rank>{})) {};

template <class Scalar, template <std::ptrdiff_t...> class Fixed, std::ptrdiff_t... Extents, int Options,
          class IndexType>
  requires ViewElement<FromEigen<Scalar>> && ValidExtents<Extents...>
struct ViewAdapter<Eigen::TensorFixedSize<Scalar, Fixed<Extents...>, Options, IndexType>>
    : EigenTensorAdapter<false, Options, Extents...> {};

template <Adapted Plain, int Options>
struct ViewAdapter<Eigen::TensorMap<Plain, Options, Eigen::MakePointer>>
    : ViewAdapter<std::remove_const_t<Plain>>::OfMap {};

}  // namespace weft::detail
