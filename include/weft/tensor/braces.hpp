// Reads a tensor's shape and elements from nested braces.
#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <type_traits>
#include <utility>

#include "weft/base/dtype.hpp"
#include "weft/base/shape.hpp"

namespace weft::detail {

// For AVX-512, GCC 12.1 and 12.2 can store the constant {1, 1, 0, 0} as {1, 1, 1, 1}: their bug 108599.
#if !defined(__clang__) && __GNUC__ == 12 && __GNUC_MINOR__ < 3 && defined(__AVX512F__)
#define WEFT_DETAIL_HIDE_LITERALS
#endif

#if defined(WEFT_DETAIL_HIDE_LITERALS)
/// An element in braces, whose value the optimiser cannot see. It refuses what braces would refuse as narrowing.
template <class T>
struct Literal {
  T value{};

  constexpr Literal() = default;
  template <std::convertible_to<T> U>
    requires(!std::is_floating_point_v<U> || !std::is_integral_v<T>)
  constexpr Literal(U given) : value(static_cast<T>(given)) {
    if constexpr (std::is_integral_v<T> && std::is_integral_v<U>)
      if (std::cmp_not_equal(+value, +given)) fail("Tensor: a number in braces does not fit the element type");
    if (!std::is_constant_evaluated()) asm("" : "+m"(value));
  }
  constexpr Literal(auto re, auto im)
    requires Complex<T>
      : Literal(T(static_cast<typename T::value_type>(re), static_cast<typename T::value_type>(im))) {}
  constexpr operator T() const { return value; }
};
#else
template <class T>
using Literal = T;
#endif

template <class T, int Rank>
struct BracesImpl {
  using type = std::initializer_list<typename BracesImpl<T, Rank - 1>::type>;
};
template <class T>
struct BracesImpl<T, 1> {
  using type = std::initializer_list<Literal<T>>;
};
template <class T>
struct BracesImpl<T, 0> {
  using type = T;
};

/// Lists of `T`, nested `Rank` deep.
template <class T, int Rank>
using Braces = typename BracesImpl<T, Rank>::type;

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_row(Index length, int axis, Index extent) {
  fail("Tensor: a row in braces has length " + std::to_string(length) + ", but axis " + std::to_string(axis) +
       " has extent " + std::to_string(extent));
}

/// The lengths of the first row at each depth. Below an empty row, only the `declared` extents are known.
template <int Rank>
constexpr Dims measure_braces(const auto& rows, const Dims& declared, Dims dims = {}) {
  if constexpr (Rank > 0) {
    dims.push_back(static_cast<Index>(rows.size()));
    if (rows.size() > 0) return measure_braces<Rank - 1>(*rows.begin(), declared, dims);
    while (dims.rank < declared.rank) dims.push_back(declared[dims.rank] == dyn ? 0 : declared[dims.rank]);
  }
  return dims;
}

/// Copies the elements to `out` and returns their end. Refuses a row whose length is not the tensor's.
template <int Rank, class T>
constexpr T* copy_braces(const auto& rows, const Dims& dims, T* out) {
  if constexpr (Rank == 0) {
    *out++ = rows;
  } else {
    const int axis = dims.rank - Rank;
    const auto length = static_cast<Index>(rows.size());
    if (length != dims[axis]) refuse_row(length, axis, dims[axis]);
    for (const auto& row : rows) out = copy_braces<Rank - 1>(row, dims, out);
  }
  return out;
}

}  // namespace weft::detail
