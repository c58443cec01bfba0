// Reads a tensor's shape and elements from nested braces.
#pragma once

#include <initializer_list>
#include <string>

#include "weft/base/shape.hpp"

namespace weft::detail {

template <class T, int Rank>
struct BracesImpl {
  using type = std::initializer_list<typename BracesImpl<T, Rank - 1>::type>;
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
