// What the plain loops share.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "tools/benchmarks/support/contest.hpp"

namespace weft::bench {

using Int = std::int64_t;

/// A pointer to row-major elements, which takes one index or two.
template <class T = double>
struct Plain {
  T* data;
  Int rows, columns;

  Plain(T* first, Int row_count, Int column_count = 1) : data(first), rows(row_count), columns(column_count) {}
  explicit Plain(const Array& array)
      : Plain(array.data<T>(), array.shape.empty() ? 1 : array.shape[0], array.shape.size() > 1 ? array.shape[1] : 1) {}

  T& operator[](Int i) const { return data[i]; }
  T& operator()(Int i, Int j) const { return data[i * columns + j]; }
};

/// Working memory, which starts as zeros.
struct Work : Plain<> {
  std::vector<double> memory;

  explicit Work(Int row_count, Int column_count = 1)
      : Plain(nullptr, row_count, column_count), memory(static_cast<std::size_t>(row_count * column_count)) {
    data = memory.data();
  }
};

inline Int number_in(const Array& array) { return *array.data<Int>(); }

/// For a kernel that works in place: `to`, as a copy of `from`.
template <class T = double>
Plain<T> copied(const Array& from, const Array& to) {
  std::ranges::copy(from.elements<T>(), to.data<T>());
  return Plain<T>(to);
}

template <class T = double>
Plain<T> zeroed(const Array& array) {
  std::ranges::fill(array.elements<T>(), T{});
  return Plain<T>(array);
}

}  // namespace weft::bench
