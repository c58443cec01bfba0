// A tensor's element type and shape, without any elements.
#pragma once

#include <iosfwd>
#include <string>

#include "weft/base/dtype.hpp"
#include "weft/base/shape.hpp"

namespace weft {

/// Describes the tensors that a function accepts.
template <Element T, Index... Extents>
  requires detail::ValidExtents<Extents...>
struct Spec {
  using value_type = T;
  using shape_type = detail::Shape<Extents...>;
  static constexpr int rank = sizeof...(Extents);
};

/// Describes tensors of any rank.
template <Element T>
struct AnyRank {
  using value_type = T;
};

/// Prints a spec as `float32[dyn, 4]`.
template <class Traits, class T, Index... Extents>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                             const Spec<T, Extents...>& /*spec*/) {
  std::string shape = detail::shape_text({Extents...}, true);
  shape.front() = '[';
  shape.back() = ']';
  return out << detail::name_of(detail::dtype_of<T>) + shape;
}

/// Prints a spec of any rank as `float32[...]`.
template <class Traits, class T>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, AnyRank<T> /*spec*/) {
  return out << std::string(detail::name_of(detail::dtype_of<T>)) + "[...]";
}

}  // namespace weft
