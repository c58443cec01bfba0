// Extents, and shapes as types and as values.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>

#include "weft/base/error.hpp"
#include "weft/base/overflow.hpp"

namespace weft {

/// The type of every extent, stride and index.
using Index = std::int64_t;

/// Marks an extent that is known only at run time.
inline constexpr Index dyn = -1;

/// The highest rank of any tensor.
inline constexpr int max_rank = 8;

namespace detail {

/// One value per axis, held inline so that it copies trivially and can be a template argument.
template <class T>
struct PerAxis {
  int rank = 0;
  T at[max_rank]{};

  constexpr PerAxis() = default;
  constexpr PerAxis(std::initializer_list<T> values) {
    for (const T& value : values) push_back(value);
  }
#if defined(__NVCC__)
  /// nvcc spells a template argument for the host compiler as a list of its members.
  constexpr PerAxis(int count, const T (&values)[max_rank]) : rank(count) {
    for (int axis = 0; axis < max_rank; ++axis) at[axis] = values[axis];
  }
#endif
  constexpr void push_back(T value) {
    if (rank == max_rank) fail_at_limit("a tensor has at most ", max_rank, " axes");
    at[rank++] = value;
  }
  constexpr T& operator[](int axis) { return at[axis]; }
  constexpr const T& operator[](int axis) const { return at[axis]; }
  [[nodiscard]] constexpr const T* begin() const { return at; }
  [[nodiscard]] constexpr const T* end() const { return at + rank; }

  friend constexpr bool operator==(const PerAxis& a, const PerAxis& b) {
    if (a.rank != b.rank) return false;
    for (int axis = 0; axis < a.rank; ++axis)
      if (a.at[axis] != b.at[axis]) return false;
    return true;
  }
};

/// Whether bit `axis` is set in a mask of axes.
constexpr bool has_axis(int mask, int axis) { return (mask >> axis & 1) != 0; }
constexpr int all_axes(int rank) { return (1 << rank) - 1; }

/// The entries of `values` whose axes are in the mask.
template <class T>
constexpr PerAxis<T> pick_axes(const PerAxis<T>& values, int mask) {
  PerAxis<T> picked;
  for (int axis = 0; axis < values.rank; ++axis)
    if (has_axis(mask, axis)) picked.push_back(values[axis]);
  return picked;
}

/// A shape as a value, for computing with.
using Dims = PerAxis<Index>;

/// A shape as a type, which is how compile errors show it. `dyn` appears there as -1.
template <Index... Extents>
struct Shape {
  static constexpr int rank = sizeof...(Extents);
  static constexpr Dims dims{Extents...};
  static constexpr bool is_static = ((Extents != dyn) && ...);
};

template <template <class, Index...> class Kind, class T, Dims D, class = std::make_integer_sequence<int, D.rank>>
struct WithDimsImpl;
template <template <class, Index...> class Kind, class T, Dims D, int... Axis>
struct WithDimsImpl<Kind, T, D, std::integer_sequence<int, Axis...>> {
  using type = Kind<T, D.at[Axis]...>;
};

/// `Kind<T, extents...>` for the extents in `D`.
template <template <class, Index...> class Kind, class T, Dims D>
using WithDims = typename WithDimsImpl<Kind, T, D>::type;

/// Whether the extents make a valid list of template arguments.
template <Index... Extents>
concept ValidExtents = sizeof...(Extents) <= max_rank && ((Extents >= 0 || Extents == dyn) && ...);

/// Whether some tensor could have both shapes.
constexpr bool compatible(const Dims& a, const Dims& b) {
  if (a.rank != b.rank) return false;
  for (int axis = 0; axis < a.rank; ++axis)
    if (a[axis] != b[axis] && a[axis] != dyn && b[axis] != dyn) return false;
  return true;
}

/// The strides of a row-major array, in elements.
constexpr Dims dense_strides(const Dims& dims) {
  Dims strides = dims;
  Index stride = 1;
  for (int axis = dims.rank - 1; axis >= 0; stride *= dims[axis--]) strides[axis] = stride;
  return strides;
}

/// "(2, 3)". Shapes in types spell an unknown extent as `dyn`; measured ones print every number as it is.
inline std::string shape_text(const Dims& dims, bool spell_dyn = false) {
  std::string text = "(";
  for (int axis = 0; axis < dims.rank; ++axis) {
    if (axis > 0) text += ", ";
    text += spell_dyn && dims[axis] == dyn ? "dyn" : std::to_string(dims[axis]);
  }
  return text + ")";
}

[[noreturn, gnu::cold]] inline void refuse_shape(const char* operation, const Dims& dims, const char* reason) {
  fail(std::string(operation) + ": shape " + shape_text(dims) + " " + reason);
}

/// The number of elements in a shape. Refuses a negative extent, and a shape whose strides in bytes would overflow.
constexpr Index checked_size(const char* operation, const Dims& dims, Index element_bytes) {
  Index bytes = element_bytes;
  Index size = 1;
  for (const Index extent : dims) {
    if (extent < 0) refuse_shape(operation, dims, "has a negative extent");
    if (extent > 0 && product_overflows(bytes, extent, bytes)) refuse_shape(operation, dims, "is too large");
    size *= extent;
  }
  return size;
}

}  // namespace detail
}  // namespace weft
