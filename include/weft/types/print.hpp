// Prints the shipped types as nested lists.
#pragma once

#include <ostream>

#include "weft/weft.hpp"

namespace weft::types::detail {

/// Like a tensor, a value with more elements than this shows only the ends of each list.
inline constexpr Index most_printed = 1000;

/// `x` with a tensor for each field, once those have passed its own checks.
template <class X>
auto validated(const X& x) {
  auto stored = weft::eval(x);
  stored.validate();
  return stored;
}

/// Prints `[a, b, c]`, where `item(i)` prints one of them.
void print_list(std::ostream& out, Index count, bool summarise, const auto& item) {
  constexpr Index edge = 3;
  out << '[';
  for (Index i = 0; i < count; ++i) {
    if (summarise && i == edge && count > 2 * edge) {
      out << ", ...";
      i = count - edge;
    }
    if (i > 0) out << ", ";
    item(i);
  }
  out << ']';
}

/// Prints the part of a tensor that begins at `offset` and spans the axes from `axis` on. `element(offset)` prints one.
template <class X>
void print_nested(std::ostream& out, const X& x, int axis, Index offset, const auto& element) {
  if (axis == X::rank) return element(offset);
  detail::print_list(out, x.extent(axis), x.size() > most_printed,
                     [&](Index i) { detail::print_nested(out, x, axis + 1, offset + (i * x.stride(axis)), element); });
}

template <class X>
void print_element(std::ostream& out, const X& x, Index offset) {
  out << Tensor<typename X::value_type>(x.data()[offset]);
}

}  // namespace weft::types::detail
