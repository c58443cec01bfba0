// The tensor that owns its elements.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "weft/tensor/braces.hpp"
#include "weft/tensor/concepts.hpp"
#include "weft/tensor/follower.hpp"
#include "weft/tensor/layout.hpp"
#include "weft/tensor/print.hpp"
#include "weft/tensor/storage.hpp"

namespace weft {

/// A row-major array whose extents are each static or `dyn`. `Tensor<float>` has rank 0.
///
/// Copying a tensor copies its elements. Assigning a value of the same shape keeps `data()`, and so keeps views valid.
/// A static tensor of up to 1 KiB never allocates, and works in constant expressions.
template <Element T, Index... Extents>
  requires detail::ValidExtents<Extents...>
class Tensor : public detail::Iterable<detail::Storage<T, Extents...>> {
  using Base = detail::Iterable<detail::Storage<T, Extents...>>;
  using Shape = detail::Shape<Extents...>;

 public:
  /// Zeros, with every `dyn` extent 0.
  constexpr Tensor() : Base(detail::Uninitialized{}) { fill(T{}); }

  /// From nested braces, or from a number at rank 0. A row of the wrong length is an error.
  constexpr Tensor(detail::Braces<T, Shape::rank> rows)
      : Base(detail::Uninitialized{}, "Tensor", detail::measure_braces<Shape::rank>(rows, Shape::dims)) {
    detail::copy_braces<Shape::rank>(rows, detail::dims_of(*this), this->data());
  }

  /// Evaluates an expression, or copies a view or a tensor with other extents in its type. A shape that does not fit is
  /// an error.
  template <class Source>
    requires detail::converts_to_tensor<Source, T, Extents...>
  constexpr Tensor(const Source& source) : Tensor(source, std::bool_constant<detail::Lazy<Source>>{}) {}

  template <std::integral... Integers>
    requires(Shape::rank > 0 && sizeof...(Integers) > 0)
  explicit Tensor(Integers...) = delete;  // extents go to Tensor<...>::zeros(n, m), and elements in nested braces

  constexpr Tensor(detail::Uninitialized tag, const char* operation, const detail::Dims& dims)
      : Base(tag, operation, dims) {}

  constexpr Tensor(const Tensor&) = default;
  constexpr Tensor(Tensor&& other) noexcept : Base(static_cast<Base&&>(other)) {
    detail::Follower::move_all(&other, this);
  }
  constexpr ~Tensor() { detail::Follower::freeze_all(this, true); }

  constexpr Tensor& operator=(const Tensor& other) {
    if (this == &other) return *this;
    detail::Follower::freeze_all(this, false);
    Base::operator=(other);
    return *this;
  }
  constexpr Tensor& operator=(Tensor&& other) noexcept {
    if (this == &other) return *this;
    detail::Follower::freeze_all(this, false);
    Base::operator=(static_cast<Base&&>(other));
    detail::Follower::move_all(&other, this);
    return *this;
  }

  /// Copies `source`, which may be a view of this very tensor.
  template <detail::Stored Source>
    requires detail::Fits<Source, T, Extents...>
  constexpr Tensor& operator=(const Source& source) {
    if constexpr (!detail::is_inline<T, Extents...>()) {
      if (detail::dims_of(source) == detail::dims_of(*this) && !holds(detail::address_of(source))) {
        detail::Follower::freeze_all(this, false);
        copy_elements(source);
        return *this;
      }
    }
    *this = Tensor(source);
    return *this;
  }

  /// Evaluates an expression, which may read this very tensor.
  template <detail::Lazy Expression>
  // NOLINTNEXTLINE(misc-unconventional-assign-operator)
  constexpr Tensor& operator=(Expression&& expression) {
    if constexpr (detail::follows_tensor<std::remove_cvref_t<Expression>>) {
      // NOLINTNEXTLINE(misc-unconventional-assign-operator): that gives *this
      return *this = detail::Keeper<std::remove_cvref_t<Expression>>::keep(std::forward<Expression>(expression));
    } else {
      detail::Follower::freeze_all(this, false);
      evaluate(std::forward<Expression>(expression));
      return *this;
    }
  }

  /// A tensor of zeros. It takes every extent, or none if all are static.
  template <class... Integers>
    requires detail::ExtentsFor<Shape, Integers...>
  [[nodiscard]] static constexpr Tensor zeros(Integers... extents) {
    return filled("zeros", T{}, detail::dims_from<Shape>(extents...));
  }

  static auto zeros(auto...) = delete;  // pass every extent, the static ones too

  /// A tensor with `value` in every place. It takes every extent, or none if all are static.
  template <class... Integers>
    requires detail::ExtentsFor<Shape, Integers...>
  [[nodiscard]] static constexpr Tensor full(T value, Integers... extents) {
    return filled("full", value, detail::dims_from<Shape>(extents...));
  }

 private:
  constexpr Tensor(const auto& stored, std::false_type /*is_lazy*/)
      : Base(detail::Uninitialized{}, "Tensor", detail::dims_of(stored)) {
    copy_elements(stored);
  }
  constexpr Tensor(const auto& expression, std::true_type /*is_lazy*/) : Base(detail::Uninitialized{}) {
    evaluate(expression);
  }

  static constexpr Tensor filled(const char* operation, T value, const detail::Dims& dims) {
    Tensor result(detail::Uninitialized{}, operation, dims);
    result.fill(value);
    return result;
  }

  constexpr void fill(T value) {
    for (T& element : *this) element = value;
  }

  [[nodiscard]] bool holds(const T* element) {
    const auto address = [](const T* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); };
    const T* const first = detail::address_of(*this);
    return address(element) >= address(first) && address(element) < address(first + this->size());
  }

  template <class Source>
  constexpr void copy_elements(const Source& source) {
    T* out = this->data();
    if (detail::Dense<Source> && !std::is_constant_evaluated()) {
      if (this->size() > 0)
        std::memcpy(out, detail::address_of(source), static_cast<std::size_t>(this->size()) * sizeof(T));
    } else {
      detail::for_each_element(source, [&](T element) { *out++ = element; });
    }
  }

  template <class Given>
  constexpr void evaluate(Given&& expression) {
    using Expression = std::remove_cvref_t<Given>;
    using detail::assignable_element, detail::assignable_shape;
    if constexpr (!assignable_element<T, typename Expression::value_type>) {
      static_assert(assignable_element<T, typename Expression::value_type>,
                    "weft: assign: the tensor and the expression differ in element type. Convert with cast<T>(x).");
    } else if constexpr (!assignable_shape<Shape, typename Expression::shape_type>) {
      static_assert(assignable_shape<detail::Shape<Extents...>, typename Expression::shape_type>,
                    "weft: assign: the expression's shape does not fit the tensor's.");
    } else {
      detail::Evaluator<Expression>::into(*this, std::forward<Given>(expression));
    }
  }
};

// `Tensor t = expression;` and `Tensor t = view;`. A guide cannot unpack a shape, so each rank has its own.
#define WEFT_DETAIL_GUIDE(Rank, ...)                       \
  template <class X, detail::Dims D = X::shape_type::dims> \
    requires(D.rank == (Rank) && !detail::is_tensor<X>)    \
  Tensor(const X&)->Tensor<__VA_ARGS__>
WEFT_DETAIL_GUIDE(0, typename X::value_type);
WEFT_DETAIL_GUIDE(1, typename X::value_type, D[0]);
WEFT_DETAIL_GUIDE(2, typename X::value_type, D[0], D[1]);
WEFT_DETAIL_GUIDE(3, typename X::value_type, D[0], D[1], D[2]);
WEFT_DETAIL_GUIDE(4, typename X::value_type, D[0], D[1], D[2], D[3]);
WEFT_DETAIL_GUIDE(5, typename X::value_type, D[0], D[1], D[2], D[3], D[4]);
WEFT_DETAIL_GUIDE(6, typename X::value_type, D[0], D[1], D[2], D[3], D[4], D[5]);
WEFT_DETAIL_GUIDE(7, typename X::value_type, D[0], D[1], D[2], D[3], D[4], D[5], D[6]);
WEFT_DETAIL_GUIDE(8, typename X::value_type, D[0], D[1], D[2], D[3], D[4], D[5], D[6], D[7]);
#undef WEFT_DETAIL_GUIDE

namespace detail {

/// A tensor whose elements the caller is about to write. Refuses extents that do not fit its type.
template <class TensorType>
constexpr TensorType uninitialized(const char* operation, const Dims& dims) {
  return TensorType(Uninitialized{}, operation, dims);
}

}  // namespace detail
}  // namespace weft
