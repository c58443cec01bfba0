// The structure of a value as run-time data: what a tree's type says, for programs that lack the type.
#pragma once

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/dynamic/any_tensor.hpp"
#include "weft/ops/symbol.hpp"
#include "weft/tree/extension.hpp"
#include "weft/tree/specs.hpp"

namespace weft::detail {

struct Outline {
  enum Kind : std::uint8_t { tensor, tuple, structure, constant };

  Kind kind = tuple;
  std::string name{};   // an extension type's saved name, or a `Static`'s value as text
  std::string field{};  // what its parent calls it, unless it goes by its position
  std::vector<Outline> children{};
  DType dtype = DType::boolean;
  Dims dims{};
  const void* data = nullptr;  // the elements, where it outlines a value and not a type
  bool is_number = false;      // a C++ number, which takes the element type that is wanted

  static Outline of(const ArrayRef& x) { return {tensor, {}, {}, {}, x.dtype, x.dims, x.data}; }

  [[nodiscard]] ArrayRef array() const { return {dtype, dims, data}; }

  [[nodiscard]] std::string key(std::size_t position) const {
    return children[position].field.empty() ? std::to_string(position) : children[position].field;
  }

  /// Such as "example.Masked(values=float32[dyn], mask=bool[dyn])".
  [[nodiscard]] std::string text() const {
    if (kind == constant) return "Static<" + name + ">";
    if (kind == tensor) {
      const std::string shape = shape_text(dims, true);
      return name_of(dtype) + ('[' + shape.substr(1, shape.size() - 2) + ']');
    }
    std::string all = name + '(';
    for (const char* separator = ""; const Outline& child : children)
      all += std::exchange(separator, ", ") + child.field + (child.field.empty() ? "" : "=") + child.text();
    return all + ')';
  }

  /// Calls `f(leaf)` on each tensor, in order.
  void for_each_leaf(const auto& f) const {
    if (kind == tensor) f(*this);
    for (const Outline& child : children) child.for_each_leaf(f);
  }
  [[nodiscard]] std::vector<const Outline*> leaves() const {
    std::vector<const Outline*> all;
    for_each_leaf([&](const Outline& leaf) { all.push_back(&leaf); });
    return all;
  }

  /// The path of each tensor, such as "0.values". A tensor that is the whole value is called `lone`.
  [[nodiscard]] std::vector<std::string> leaf_names(const std::string& lone) const {
    if (kind == tensor) return {lone};
    std::vector<std::string> names;
    for (std::size_t i = 0; i < children.size(); ++i)
      for (const std::string& rest : children[i].leaf_names({}))
        names.push_back(key(i) + (rest.empty() ? "" : ".") + rest);
    return names;
  }

  /// Whether the structures are the same, and each of `given`'s tensors may fit its counterpart here.
  [[nodiscard]] bool admits(const Outline& given, bool may_convert = true) const {
    if (kind != given.kind || name != given.name || children.size() != given.children.size()) return false;
    for (std::size_t i = 0; i < children.size(); ++i) {
      if (kind == structure && children[i].field != given.children[i].field && key(i) != given.key(i)) return false;
      if (!children[i].admits(given.children[i], may_convert)) return false;
    }
    const bool converts =
        may_convert && given.is_number &&
        ((is_real_floating(dtype) && !is_complex(given.dtype)) || (is_integer(dtype) && is_integer(given.dtype)));
    return kind != tensor || ((dtype == given.dtype || converts) && compatible(dims, given.dims));
  }
};

/// The extents in a type. One whose rank is open gets `Rank` that are `dyn`.
template <class X, int Rank>
constexpr Dims dims_at_rank() {
  if constexpr (Ranked<X>) return dims_in<X>;
  Dims dims;
  while (dims.rank < Rank) dims.push_back(dyn);
  return dims;
}

/// Values that differ have different texts. These are part of the file format.
template <class T>
std::string static_text([[maybe_unused]] const T& value) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    return '"' + std::string(value) + '"';
  } else if constexpr (std::is_same_v<T, bool>) {
    return value ? "true" : "false";
  } else if constexpr (std::is_enum_v<T>) {
    return std::to_string(+static_cast<std::underlying_type_t<T>>(value));
  } else if constexpr (std::is_integral_v<T>) {
    return std::to_string(+value);
  } else if constexpr (OneOf<T, float, double>) {
    char text[32];
    return {text, std::to_chars(text, std::end(text), double{value}, std::chars_format::scientific).ptr};
  } else {
    fail("a Static must hold a string, a number, a bool or an enum, to be saved or to be given to a model");
  }
}

/// The outline of the container `X`, around `outline_child(position)` for each of its children.
template <tree::Node X>
Outline outline_node(const auto& outline_child) {
  Outline outline;
  if constexpr (ExtensionType<X>) {
    outline = {.kind = Outline::structure, .name = std::string(X::detail_weft_names.saved)};
  } else if constexpr (StaticField<X>) {
    outline = {.kind = Outline::constant, .name = static_text(X::value)};
  }
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    ((outline.children.emplace_back(outline_child(std::integral_constant<std::size_t, I>{})).field =
          Structure<X>::template name<I>),
     ...);
  }(tree::Positions<X>{});
  return outline;
}

/// The outline of a tree of tensors, specs or numbers, as far as its type tells.
template <class X>
Outline outline_of_type() {
  if constexpr (tree::Node<X>)
    return outline_node<X>([](auto position) { return outline_of_type<tree::Child<decltype(position)::value, X>>(); });
  else if constexpr (Scalar<X>)
    return {.kind = Outline::tensor, .dtype = dtype_of<NumberType<X>>};
  else
    return {.kind = Outline::tensor, .dtype = dtype_of<typename X::value_type>, .dims = dims_in<X>};
}

}  // namespace weft::detail
