// What expressions and datasets keep of a tensor: the values that it had.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "weft/tensor/tensor.hpp"

namespace weft::detail {

template <class T, Index... Extents>
class HeldStorage : public RowMajor<T, Extents...> {
  using Layout = RowMajor<T, Extents...>;
  using Owner = HeapStorage<T, Extents...>;

 public:
  Hold detail_hold;

  explicit HeldStorage(const Owner& owner) : Layout(owner), detail_hold(owner.buffer()) {}
  HeldStorage(const Owner& owner, const Region& region) : Layout(owner), detail_hold(owner.buffer(), region) {}
  explicit HeldStorage(Tensor<T, Extents...>&& owner)
      : HeldStorage(static_cast<const Owner&>(Tensor<T, Extents...>(std::move(owner)))) {}

  [[nodiscard]] const T* data() const { return static_cast<const T*>(detail_hold.data()); }
};

template <class T, Index... Extents>
struct CopiedStorage : InlineStorage<T, Extents...> {
  constexpr explicit CopiedStorage(const InlineStorage<T, Extents...>& owner, const Region& /*region*/ = {})
      : InlineStorage<T, Extents...>(owner) {}

  [[nodiscard]] constexpr const T* data() const { return this->detail_elements; }
};

/// A small tensor is copied. Any other is held, which copies nothing unless the tensor is written to meanwhile.
template <class T, Index... Extents>
class Snapshot
    : public Iterable<
          std::conditional_t<is_inline<T, Extents...>(), CopiedStorage<T, Extents...>, HeldStorage<T, Extents...>>>,
      public detail_lookup {
 public:
  using Snapshot::Iterable::Iterable;
};

template <class X>
concept Held = requires(X x) { x.detail_hold; };

template <class Plain>
struct Keeper {
  template <class X>
  static constexpr Plain keep(X&& x) {
    return std::forward<X>(x);
  }
};

template <class T, Index... Extents>
struct Keeper<Tensor<T, Extents...>> {
  template <class X>
  static constexpr auto keep(X&& x) {
    return Snapshot<T, Extents...>(std::forward<X>(x));
  }
};

/// A snapshot of a tensor or a slice, and a copy of a view, a variable, a number or any other expression.
template <class X>
constexpr auto keep(X&& x) {
  return Keeper<std::remove_cvref_t<X>>::keep(std::forward<X>(x));
}

template <class X>
using Kept = decltype(detail::keep(std::declval<X>()));

}  // namespace weft::detail
