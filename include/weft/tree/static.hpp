// A field whose value is part of its type.
#pragma once

#include <cstddef>
#include <iosfwd>
#include <type_traits>

#include "weft/base/fixed_string.hpp"

namespace weft {
namespace detail {

/// Lets one template parameter take a string literal as well as any other constant.
template <class T>
struct StaticValue {
  T held;

  constexpr StaticValue(const auto& value) : held(value) {}

  [[nodiscard]] constexpr auto get() const {
    if constexpr (requires { held.view(); }) {
      return held.view();
    } else {
      return held;
    }
  }
};
template <class T>
StaticValue(T) -> StaticValue<T>;
template <std::size_t N>
StaticValue(const char (&)[N]) -> StaticValue<FixedString<N>>;

}  // namespace detail

/// A compile-time field, such as `Static<"black">` or `Static<3>`. Each value specialises a compiled function anew.
template <detail::StaticValue Value>
struct Static {
  /// A `std::string_view` for a string.
  static constexpr auto value = Value.get();
  using detail_static = Static;

  template <class Traits>
    requires requires(std::basic_ostream<char, Traits>& out) { out << value; }
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, Static /*field*/) {
    return out << value;
  }
};

namespace detail {

/// nvcc cannot match `Static<Value>` in a partial specialisation.
template <class X>
concept StaticField = std::is_same_v<typename X::detail_static, X>;

}  // namespace detail
}  // namespace weft
