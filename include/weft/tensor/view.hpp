// Tensors that borrow their elements, and `view`, which makes them.
#pragma once

#include <concepts>
#include <cstddef>
#include <iterator>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/tensor/buffer.hpp"
#include "weft/tensor/concepts.hpp"
#include "weft/tensor/layout.hpp"
#include "weft/tensor/print.hpp"

namespace weft {
namespace detail {

/// `header` is that of the tensor which owns the elements, so that a write through the view spares its holders too.
template <class T, Index... Extents>
class Borrowed : public RowMajor<T, Extents...> {
 public:
  constexpr Borrowed(T* data, const Dims& dims, BufferHeader* header)
      : RowMajor<T, Extents...>("view", dims), data_(data), header_(header) {
    // Under GCC's sanitizer, comparing an address with null is no constant expression.
    if (!std::is_constant_evaluated() && data == nullptr && this->size() > 0)
      refuse_shape("view", dims, "has elements, but the pointer is null");
  }

  [[nodiscard]] constexpr T* data() const {
    if (!std::is_const_v<T> && !std::is_constant_evaluated()) header_->prepare_write();
    return data_;
  }
  [[nodiscard]] constexpr T& detail_element(Index offset) const
    requires(!std::is_const_v<T>)
  {
    return (std::is_constant_evaluated() ? data_ : header_->for_writing(data_))[offset];
  }
  [[nodiscard]] constexpr T* detail_address() const { return data_; }
  [[nodiscard]] constexpr BufferHeader* detail_header() const { return header_; }

 private:
  T* data_;
  BufferHeader* header_;
};

/// The header that a view of `x` with elements of type `T` needs.
template <class T, class X>
constexpr BufferHeader* header_for(X& x) {
  if constexpr (std::is_const_v<T>)
    return &BufferHeader::untracked;
  else
    return x.detail_header();
}

template <class T, Index... Extents>
class BorrowedWithStrides : public Borrowed<T, Extents...> {
 public:
  constexpr BorrowedWithStrides(T* data, const Dims& dims, const Dims& strides, BufferHeader* header)
      : Borrowed<T, Extents...>(data, dims, header) {
    if constexpr (sizeof...(Extents) > 0) {
      Index reach = 0;
      for (int axis = 0; axis < dims.rank; ++axis) {
        strides_.at[axis] = strides[axis];
        const Index signed_bytes = strides[axis] < 0 ? -Index{sizeof(T)} : Index{sizeof(T)};
        Index bytes = 0;
        if (product_overflows(strides[axis], signed_bytes, bytes) || product_overflows(bytes, dims[axis], bytes) ||
            sum_overflows(reach, bytes, reach))
          refuse_shape("view", dims, "has strides that are too large");
      }
    }
  }

  /// The distance between neighbours along an axis, in elements.
  [[nodiscard]] constexpr Index stride(int axis) const {
    if constexpr (sizeof...(Extents) > 0) {
      return strides_.at[checked_axis("stride", axis, sizeof...(Extents))];
    } else {
      refuse_axis("stride", axis, 0);
    }
  }

 private:
  [[no_unique_address]] Indices<sizeof...(Extents)> strides_;
};

/// Its elements outlive the expression that names it, and can be reached as `T`.
template <class X, class T, Index... Extents>
concept LendsAs = Stored<X> && Fits<X, T, Extents...> && (std::is_lvalue_reference_v<X> || is_view<X>) &&
                  std::convertible_to<decltype(std::declval<X&>().data()), T*>;

}  // namespace detail

/// Row-major elements that something else owns. `T` is const in a read-only view.
///
/// As on a span, `=` rebinds the view. `assign` writes through it.
template <detail::ViewElement T, Index... Extents>
  requires detail::ValidExtents<Extents...>
class View : public detail::Iterable<detail::Borrowed<T, Extents...>> {
  using Base = detail::Iterable<detail::Borrowed<T, Extents...>>;

 public:
  constexpr View(T* data, const detail::Dims& dims) : Base(data, dims, &detail::BufferHeader::untracked) {}

  /// Views a tensor or another view. A shape that does not fit is an error.
  template <detail::Dense Source>
    requires detail::LendsAs<Source, T, Extents...> && (!std::same_as<std::remove_cvref_t<Source>, View>)
  constexpr View(Source&& source)
      : Base(detail::address_of(source), detail::dims_of(source), detail::header_for<T>(source)) {}
};

/// A view with a stride of its own for each axis. A stride may be negative, or 0 to repeat elements.
template <detail::ViewElement T, Index... Extents>
  requires detail::ValidExtents<Extents...>
class StridedView : public detail::Indexable<detail::BorrowedWithStrides<T, Extents...>> {
  using Base = detail::Indexable<detail::BorrowedWithStrides<T, Extents...>>;

 public:
  constexpr StridedView(T* data, const detail::Dims& dims, const detail::Dims& strides,
                        detail::BufferHeader* header = &detail::BufferHeader::untracked)
      : Base(data, dims, strides, header) {}

  /// Views a tensor or another view. A shape that does not fit is an error.
  template <detail::LendsAs<T, Extents...> Source>
    requires(!std::same_as<std::remove_cvref_t<Source>, StridedView>)
  constexpr StridedView(Source&& source)
      : Base(detail::address_of(source), detail::dims_of(source), detail::strides_of(source),
             detail::header_for<T>(source)) {}
};

namespace detail {

/// Teaches `view` another library's type. A specialisation has `static auto view(auto& x)`, and
/// `static constexpr bool borrows`, which says whether a temporary of the type may be viewed.
template <class X>
struct ViewAdapter;

template <class X>
concept Adapted = requires { ViewAdapter<std::remove_cvref_t<X>>::borrows; };

template <class Pointer>
concept ElementPointer = std::is_pointer_v<Pointer> && ViewElement<std::remove_pointer_t<Pointer>>;

template <class X>
concept MdspanLike = requires(X& x) {
  requires ElementPointer<std::remove_cvref_t<decltype(x.data_handle())>>;
  std::remove_cvref_t<X>::static_extent(std::remove_cvref_t<X>::rank());
  x.extent(0);
};

template <class X>
concept ContiguousRange = requires(X& x) {
  { std::ranges::begin(x) } -> std::contiguous_iterator;
  { std::ranges::data(x) } -> ElementPointer;
  std::ranges::size(x);
};

template <class X>
concept Viewable =
    Adapted<X> || Stored<X> || MdspanLike<X> || ContiguousRange<X> || ElementPointer<std::remove_cvref_t<X>>;

/// Whether the elements would be gone by the time anyone used a view of them.
template <class X>
constexpr bool is_temporary_owner() {
  if constexpr (Adapted<X>) {
    return !std::is_lvalue_reference_v<X> && !ViewAdapter<std::remove_cvref_t<X>>::borrows;
  } else if constexpr (is_view<X> || MdspanLike<X> || std::is_pointer_v<std::remove_cvref_t<X>>) {
    return false;
  } else {
    return !requires { std::ranges::begin(std::declval<X>()); };
  }
}

constexpr Index from_std_extent(std::size_t extent) {
  return extent == ~std::size_t{0} ? dyn : static_cast<Index>(extent);
}

template <class Range>
constexpr Index static_length() {
  if constexpr (std::is_array_v<Range>) {
    return std::extent_v<Range>;
  } else if constexpr (requires { std::tuple_size<Range>::value; }) {
    return std::tuple_size<Range>::value;
  } else if constexpr (requires { std::integral_constant<std::size_t, Range::extent>{}; }) {
    return from_std_extent(Range::extent);
  } else {
    return dyn;
  }
}

template <class X, std::size_t... Axis>
constexpr auto view_mdspan(const X& x, std::index_sequence<Axis...> /*axes*/) {
  using T = std::remove_reference_t<decltype(*x.data_handle())>;
  return StridedView<T, from_std_extent(X::static_extent(Axis))...>(
      x.data_handle(), {static_cast<Index>(x.extent(Axis))...}, {static_cast<Index>(x.stride(Axis))...});
}

/// Takes any integer in braces, where a `size_t` would not narrow to an `Index`.
struct AnyInteger {
  Index value;
  Index filler = 1;  // GCC 12.2 can store a list such as {1, 1, 0, 0} wrongly, but only if it ends in zeros
  constexpr AnyInteger(std::integral auto integer) : value(static_cast<Index>(integer)) {}
};

template <std::size_t Rank>
constexpr Dims to_dims(const AnyInteger (&integers)[Rank]) {
  Dims dims;
  for (const AnyInteger integer : integers) dims.push_back(integer.value);
  return dims;
}

}  // namespace detail

/// Views row-major memory: `view<dyn, 3>(pointer, n, 3)`. It takes every extent, or none if all are static.
template <Index... Extents, detail::ViewElement T, class... Integers>
  requires(sizeof...(Extents) > 0) && detail::ExtentsFor<detail::Shape<Extents...>, Integers...>
[[nodiscard]] constexpr View<T, Extents...> view(T* data, Integers... extents) {
  return {data, detail::dims_from<detail::Shape<Extents...>>(extents...)};
}

/// Views memory with strides, counted in elements: `view<dyn, 3>(pointer, {n, 3}, {1, n})`.
template <Index... Extents, detail::ViewElement T, std::size_t Rank>
  requires(Rank == sizeof...(Extents))
[[nodiscard]] constexpr StridedView<T, Extents...> view(T* data, const detail::AnyInteger (&extents)[Rank],
                                                        const detail::AnyInteger (&strides)[Rank]) {
  return {data, detail::to_dims(extents), detail::to_dims(strides)};
}

/// Views a tensor, a contiguous range, anything shaped like an mdspan, or the one element behind a pointer.
/// A temporary that owns its elements is refused, since the view would dangle.
template <detail::Viewable X>
  requires(!detail::is_temporary_owner<X>())
[[nodiscard]] constexpr auto view(X&& x) {
  using Plain = std::remove_cvref_t<X>;
  if constexpr (detail::Adapted<X>) {
    return detail::ViewAdapter<Plain>::view(x);
  } else if constexpr (detail::is_view<X>) {
    return x;
  } else if constexpr (detail::Stored<X>) {
    return detail::Like<View, std::remove_pointer_t<decltype(x.data())>, Plain>(x);
  } else if constexpr (detail::MdspanLike<X>) {
    return detail::view_mdspan(x, std::make_index_sequence<Plain::rank()>{});
  } else if constexpr (detail::ContiguousRange<X>) {
    return weft::view<detail::static_length<Plain>()>(std::ranges::data(x), std::ranges::size(x));
  } else {
    return View<std::remove_pointer_t<Plain>>(x, {});
  }
}
template <detail::Viewable X>
decltype(weft::view(std::declval<X&>())) view(X&&) = delete;  // a view of a temporary would dangle: name its owner

}  // namespace weft
