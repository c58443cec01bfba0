// What every kind of tensor has in common: extents, strides and access to single elements.
#pragma once

#include <concepts>
#include <string>
#include <type_traits>
#include <utility>

#include "weft/base/shape.hpp"
#include "weft/tensor/concepts.hpp"

namespace weft::detail {

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_axis(const char* operation, int axis, int rank) {
  fail(std::string(operation) + ": axis " + std::to_string(axis) + " is out of range for rank " + std::to_string(rank));
}

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_index(Index index, int axis, Index extent) {
  fail("operator(): index " + std::to_string(index) + " is out of range for axis " + std::to_string(axis) +
       " of extent " + std::to_string(extent));
}

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_misfit(const char* operation, const Dims& dims,
                                                                 const Dims& declared) {
  fail(std::string(operation) + ": shape " + shape_text(dims) + " does not fit " + shape_text(declared, true));
}

/// Counts a negative axis from the end, and refuses one that is out of range.
constexpr int checked_axis(const char* operation, int axis, int rank) {
  if (axis < -rank || axis >= rank) refuse_axis(operation, axis, rank);
  return axis < 0 ? axis + rank : axis;
}

/// A refused conversion to this type turns `std::exp(x)` into one short error. No element has it, so it disturbs
/// nothing else.
template <class T>
inline constexpr bool selects_cmath_overload = std::is_same_v<T, long double>;

/// A number for every axis. A static shape may go without.
template <class Shape, class... Integers>
concept ExtentsFor = (std::integral<Integers> && ...) &&
                     (sizeof...(Integers) == Shape::rank || (sizeof...(Integers) == 0 && Shape::is_static));

template <class Shape, class... Integers>
constexpr Dims dims_from(Integers... extents) {
  if constexpr (sizeof...(Integers) == 0) {
    return Shape::dims;
  } else {
    return {static_cast<Index>(extents)...};
  }
}

template <int Count>
struct Indices {
  Index at[static_cast<unsigned>(Count)]{};
};
template <>
struct Indices<0> {};

/// The extents of a row-major tensor. Static ones are read from the type, so the optimiser sees them as constants.
template <class T, Index... Extents>
struct RowMajor {
  using value_type = std::remove_const_t<T>;
  using shape_type = Shape<Extents...>;
  static constexpr int rank = sizeof...(Extents);

  // Public only because a template argument may have no private members.
  [[no_unique_address]] Indices<shape_type::is_static ? 0 : rank> detail_extents;

  /// Every `dyn` extent is 0.
  constexpr RowMajor() = default;

  /// Refuses extents that are negative, too large, or at odds with the static ones.
  constexpr RowMajor(const char* operation, const Dims& dims) {
    const bool fits = [&]<int... Axis>(std::integer_sequence<int, Axis...>) {
      return dims.rank == rank && ((Extents == dyn || Extents == dims[Axis]) && ...);
    }(std::make_integer_sequence<int, rank>{});
    if (!fits) refuse_misfit(operation, dims, shape_type::dims);
    if constexpr (!shape_type::is_static) {
      checked_size(operation, dims, sizeof(T));
      for (int axis = 0; axis < rank; ++axis) detail_extents.at[axis] = dims[axis];
    }
  }

  /// The length of an axis. A negative axis counts from the end.
  [[nodiscard]] constexpr Index extent(int axis) const {
    axis = checked_axis("extent", axis, rank);
    if constexpr (!shape_type::is_static) {
      if (shape_type::dims[axis] == dyn) return detail_extents.at[axis];
    }
    return shape_type::dims[axis];
  }

  /// The distance between neighbours along an axis, in elements.
  [[nodiscard]] constexpr Index stride(int axis) const { return size_after(checked_axis("stride", axis, rank)); }

  /// The number of elements.
  [[nodiscard]] constexpr Index size() const {
    if constexpr (shape_type::is_static)
      return (Index{1} * ... * Extents);
    else
      return size_after(-1);
  }

 private:
  [[nodiscard]] constexpr Index size_after(int axis) const {
    return [&]<int... Axis>(std::integer_sequence<int, Axis...>) {
      return (Index{1} * ... * (Axis > axis ? extent(Axis) : 1));
    }(std::make_integer_sequence<int, rank>{});
  }
};

/// Adds access to single elements to a `Base` that has extents, strides and `data()`.
template <class Base>
struct Indexable : Base {
  using Base::Base;

  /// The element at an index for each axis. An index out of range is an error; `data()` is the unchecked way in.
  template <std::integral... Integers>
  constexpr auto& operator()(Integers... indices) {
    return element_at(*this, offset_of(static_cast<Index>(indices)...));
  }
  template <std::integral... Integers>
  constexpr auto& operator()(Integers... indices) const {
    return element_at(*this, offset_of(static_cast<Index>(indices)...));
  }

  /// The one element of a rank-0 tensor.
  [[nodiscard]] constexpr typename Base::value_type item() const
    requires(Base::rank == 0)
  {
    return *this->data();
  }

  // Likely mistakes. The compiler quotes each line, so its comment is the message.
  auto operator[](const auto&) const = delete;  // an element is x(i, j), and a row is slice(x, at(i))
  [[nodiscard]] auto item() const = delete;     // only for rank 0: write x(i, j), or reduce x first
  template <class Real>
    requires selects_cmath_overload<Real>
  operator Real() const = delete;  // <cmath> takes only numbers: write weft::exp(x) for std::exp(x), or x.item()

 private:
  template <class Self>
  static constexpr auto& element_at(Self& self, Index offset) {
    if constexpr (requires { self.detail_element(offset); })
      return self.detail_element(offset);
    else
      return self.data()[offset];
  }

  [[nodiscard]] constexpr Index offset_along(int axis, Index index) const {
    if (index < 0 || index >= this->extent(axis)) refuse_index(index, axis, this->extent(axis));
    return index * this->stride(axis);
  }

  [[nodiscard]] constexpr Index offset_of(auto... indices) const {
    static_assert(sizeof...(indices) == Base::rank,
                  "weft: operator(): give one index for each axis. For a row, write slice(x, at(i)).");
    return [&]<int... Axis>(std::integer_sequence<int, Axis...>) {
      return (Index{0} + ... + offset_along(Axis, indices));
    }(std::make_integer_sequence<int, sizeof...(indices)>{});
  }
};

/// Also makes a dense `Base` a range of its elements, in row-major order.
template <class Base>
struct Iterable : Indexable<Base> {
  using Indexable<Base>::Indexable;

  [[nodiscard]] constexpr auto* begin() { return this->data(); }
  [[nodiscard]] constexpr auto* begin() const { return this->data(); }
  [[nodiscard]] constexpr auto* end() { return this->data() + this->size(); }
  [[nodiscard]] constexpr auto* end() const { return this->data() + this->size(); }
};

/// Calls `f` on each element of `x` in row-major order. If `f` writes, the caller has prepared that.
template <int Axis = 0, class X, class F>
constexpr void for_each_element(const X& x, F&& f, Index offset = 0) {
  if constexpr (Axis == X::rank) {
    f(address_of(x)[offset]);
  } else {
    if (Axis == 0 && x.size() == 0) return;
    const Index extent = x.extent(Axis);
    const Index stride = x.stride(Axis);
    for (Index i = 0; i < extent; ++i) for_each_element<Axis + 1>(x, f, offset + (i * stride));
  }
}

}  // namespace weft::detail
